"""A home folder: reading it as one consistent snapshot, and changing it in one transaction."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from edge_ffcac.runtime.enrollment.advice import advise
from edge_ffcac.runtime.enrollment.rebuild import rebuild
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.learning.classifier import Model
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage.derived import load_model
from edge_ffcac.runtime.storage.events_db import History
from edge_ffcac.runtime.storage.installation import Installation, copy_bundle, remove_other_bundles
from edge_ffcac.runtime.storage.sqlite import WRITER_WAIT_SECONDS
from edge_ffcac.runtime.storage.state_db import State, open_state
from edge_ffcac.runtime.types import Progress, no_progress

SERVICE_HOME = Path("/var/lib/edge-ffcac")
STAMP_SECONDS = 2.5


def default_home() -> Path:
    if named := os.environ.get("EDGE_FFCAC_HOME"):
        return Path(named)
    return SERVICE_HOME if SERVICE_HOME.is_dir() else platformdirs.user_data_path("edge-ffcac")


@dataclass
class Change:
    """What a change did, and what the user should know about it."""

    added: int = 0
    repeated: int = 0  # clips that were there already, and count once
    advice: list[str] = field(default_factory=list)


@dataclass
class Edit:
    """A change in the making. `touched` collects the keys of the classes to give advice on."""

    state: State
    installation: Installation
    change: Change = field(default_factory=Change)
    touched: set[str] = field(default_factory=set)

    def count(self, is_new: bool) -> None:
        self.change.added += is_new
        self.change.repeated += not is_new


@dataclass(frozen=True)
class Snapshot:
    revision: int
    bundle_name: str | None
    model: Model | None
    settings: Settings


class Store:
    def __init__(self, path: Path, backend: str) -> None:
        self.path, self.state_path = path, path / "state.db"
        self.history = History(path / "events.db")
        if path.exists() and not path.is_dir():
            raise FfcacError(f"The home {path} is a file. Expected a folder.")
        self._backend = backend
        self._seen: tuple[object, float, float, Snapshot | None] = (object(), 0, 0, None)
        self._installation: Installation | None = None
        self._lock = threading.Lock()

    def snapshot(self, wait: float = WRITER_WAIT_SECONDS) -> Snapshot:
        """The same object for as long as nothing changes, in this process or another."""
        stamp, now = _stamp(self.state_path), time.monotonic()
        seen_stamp, first_seen, last_read, snapshot = self._seen
        # Two writes in one tick of the file system's clock leave the same stamp, so a fresh one proves nothing.
        if snapshot and stamp == seen_stamp and last_read - first_seen > STAMP_SECONDS:
            return snapshot
        with open_state(self.state_path, wait=wait) as state:
            revision = state.get("revision", 0)
            if snapshot is None or snapshot.revision != revision:
                snapshot = Snapshot(revision, state.get("bundle"), load_model(state), state.settings())
        self._seen = (stamp, first_seen if stamp == seen_stamp else now, now, snapshot)
        return snapshot

    def installation(self, bundle_name: str | None) -> Installation:
        if bundle_name is None:
            raise FfcacError(
                f"No extractor is installed in {self.path}. Run `edge-ffcac export` here, or run "
                "`edge-ffcac export --out FILE` on a workstation and then `edge-ffcac install FILE` here."
            )
        with self._lock:
            if self._installation is None or self._installation.bundle.path.name != bundle_name:
                self._installation = Installation(self.path / Path(bundle_name).name, self._backend)
            return self._installation

    @contextmanager
    def edit(self, progress: Progress = no_progress, solve: bool = True, bundle: Path | None = None) -> Iterator[Edit]:
        """Commit what the body does together with all that follows from it, or nothing. `bundle` is installed first."""
        if bundle is None:
            self.installation(self.snapshot().bundle_name)  # so that a mistyped --home leaves no folder behind
        with open_state(self.state_path, write=True) as state:
            if bundle:
                installation = Installation(copy_bundle(bundle, self.path), self._backend)
                installation.extractor(progress, verify=True)
                state.put("bundle", installation.bundle.path.name)
            else:
                installation = self.installation(state.get("bundle"))
            before, edit = load_model(state), Edit(state, installation)
            yield edit
            if solve:
                rebuild(state, installation.bundle, lambda: installation.extractor(progress), progress)
            origins = {clip.id: clip.origin for clip in state.clips("shot")}
            edit.change.advice = advise(before, load_model(state), edit.touched, origins)
        with self._lock:
            self._installation = installation

    def tidy(self) -> None:
        """Delete the bundles that the state does not name. The write lock keeps another install from being caught."""
        with open_state(self.state_path, write=True) as state:
            remove_other_bundles(self.path, state.get("bundle"))

    def close(self) -> None:
        if self._installation:
            self._installation.close()


def _stamp(path: Path) -> tuple[int, int, int] | None:
    """What a write changes, and costs far less to look at than the database does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
