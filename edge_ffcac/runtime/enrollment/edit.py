"""Changing a home: what is asked for and all that follows from it, in one transaction, or nothing."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from edge_ffcac.runtime.default import DEFAULT_BUNDLE
from edge_ffcac.runtime.enrollment.advice import advise
from edge_ffcac.runtime.enrollment.damage import name_damage
from edge_ffcac.runtime.enrollment.rebuild import rebuild
from edge_ffcac.runtime.enrollment.refusals import refuse_twins
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.storage.derived import is_outdated, load_model
from edge_ffcac.runtime.storage.events_db import History
from edge_ffcac.runtime.storage.installation import Installation, copy_bundle, remove_other_bundles
from edge_ffcac.runtime.storage.snapshot import HomeReader, Snapshot
from edge_ffcac.runtime.storage.sqlite import WRITER_WAIT_SECONDS
from edge_ffcac.runtime.storage.state_db import State, open_state
from edge_ffcac.runtime.types import Progress, no_progress


@dataclass
class Change:
    """What a change did, and what the user should know about it."""

    added: int = 0
    repeated: int = 0  # clips that were there already, and count once
    advice: list[str] = field(default_factory=list)


@dataclass
class Edit:
    """A change in the making."""

    state: State
    installation: Installation
    progress: Progress
    change: Change = field(default_factory=Change)
    touched: set[str] = field(default_factory=set)  # the keys of the classes to give advice on
    background_starts: dict[str, float] = field(default_factory=dict)  # seconds into the user's recording, by digest

    @property
    def sample_rate(self) -> int:
        return self.installation.bundle.manifest.sample_rate

    def count(self, is_new: bool) -> None:
        if is_new:
            self.change.added += 1
        else:
            self.change.repeated += 1


def edit(
    reader: HomeReader,
    action: Callable[[Edit], object] | None = None,
    progress: Progress = no_progress,
    *,
    solve: bool = True,
    creates: bool = False,
    wait: float = WRITER_WAIT_SECONDS,
) -> Change:
    """Let `action` change the recordings or the settings.

    `solve=False` is for a change that the model is blind to. Only a change that `creates` can be a home's first, so
    that a mistyped --home leaves no folder behind.
    """
    if reader.snapshot().bundle_name is None:
        if not creates:
            raise FfcacError(f"Nothing is enrolled in {reader.path} yet. Start with: edge-ffcac enroll --label dog")
        # The home takes a copy, so that upgrading the package never changes its extractor unasked.
        install(reader, DEFAULT_BUNDLE, progress, replace=False)
    with open_state(reader.state_path, write=True, wait=wait) as state:
        known = set(state.class_ids().values())
        making = Edit(state, reader.installation(state.get("bundle")), progress)
        change = _apply(making, action, solve or is_outdated(state))
        gone = known - set(state.class_ids().values())
    if gone:
        try:
            History(reader.path).delete_classes(gone)
        except FfcacError as error:
            change.advice.append(f"Warning: the events of what was forgotten are still there. {error}")
    return change


def install(reader: HomeReader, bundle: Path, progress: Progress, replace: bool = True) -> Change:
    """Copy the bundle in, and move every class to its extractor."""
    with open_state(reader.state_path) as state:
        Snapshot.of(state)  # a damaged state is refused before anything is written to it
    try:
        with open_state(reader.state_path, write=True) as state:
            if state.get("bundle") and not replace:
                return Change()
            installation = Installation(copy_bundle(bundle, reader.path), reader.backend)
            installation.extractor(progress, verify=True)
            state.put("bundle", installation.bundle.path.name)
            change = _apply(Edit(state, installation, progress), None, solve=True)
    finally:
        # The write lock keeps this from deleting the bundle of another install that is under way.
        with suppress(FfcacError, OSError), open_state(reader.state_path, write=True) as state:
            remove_other_bundles(reader.path, state.get("bundle"))
    reader.adopt(installation)
    return change


def _apply(making: Edit, action: Callable[[Edit], object] | None, solve: bool) -> Change:
    state, installation, progress = making.state, making.installation, making.progress
    before = load_model(state)
    shots_before = {shot.id for shot in state.clips("shot")}
    if action:
        action(making)
    refuse_twins(state, shots_before, making.touched)
    state.remove_empty_classes()
    if solve:
        damaged = rebuild(state, installation.bundle, lambda: installation.extractor(progress), progress)
        making.change.advice += [f"Warning: {line}" for line in name_damage(state, damaged)]
    making.change.advice += advise(state, before, making.touched, making.background_starts)
    return making.change
