"""The Python API. The command line, the service and the page all go through `Home`."""

import dataclasses
import functools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from edge_ffcac.runtime.audio.decode import find_audio
from edge_ffcac.runtime.audio.flac import Recording, flac_to_wav
from edge_ffcac.runtime.bundle import Bundle
from edge_ffcac.runtime.detection.classify import Classification, classify, classify_each, embed_sound
from edge_ffcac.runtime.detection.event_writer import Keeper
from edge_ffcac.runtime.detection.listener import Listener
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.enrollment.add import Sound, blocks_of, describe, room_recordings, shot_samples
from edge_ffcac.runtime.enrollment.backup import merge_backup, write_backup
from edge_ffcac.runtime.enrollment.corrections import correct, undo_correction, with_corrections
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.labels import clean_label, label_key
from edge_ffcac.runtime.learning.classifier import ClassInfo
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage.derived import ShotInfo, list_shots
from edge_ffcac.runtime.storage.events_db import StoredEvent
from edge_ffcac.runtime.storage.snapshot import Change, Store, default_home
from edge_ffcac.runtime.storage.state_db import open_state
from edge_ffcac.runtime.types import Float32, Progress, no_progress

MAX_BACKGROUND_HOURS = 12


class Home:
    """One device's extractor, classes and events. Threads and processes can share it, and see each other's changes.

    A change is whole or is not made. A mistake that the user can mend raises `FfcacError`.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, backend: str = "auto") -> None:
        self.path = Path(path or default_home()).expanduser()
        self.store = Store(self.path, backend)
        self.keeper = Keeper(self.store)

    def __enter__(self) -> "Home":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.keeper.close()
        self.store.close()

    @property
    def bundle(self) -> Bundle:
        return self.store.installation(self.store.snapshot().bundle_name).bundle

    @property
    def extractor(self) -> Extractor:
        return self.store.installation(self.store.snapshot().bundle_name).extractor()

    def revision(self) -> int:
        return self.store.snapshot().revision

    def install(self, bundle: str | os.PathLike[str], progress: Progress = no_progress) -> Change:
        """Check the bundle, and move every class to its extractor."""
        Bundle(Path(bundle)).verify()
        try:
            with self.store.edit(progress, bundle=Path(bundle)) as edit:
                return edit.change
        finally:
            with suppress(FfcacError, OSError):
                self.store.tidy()

    def enroll(
        self,
        shots: Mapping[str, Sequence[Sound]] | None = None,
        background: Sequence[Sound] = (),
        progress: Progress = no_progress,
    ) -> Change:
        """Add shots to new or known classes, and sound to ignore. A path may be a folder of recordings."""
        given = [(clean_label(label), sound) for label, sounds in (shots or {}).items() for sound in _expand(sounds)]
        tasks: list[tuple[str | None, Sound]] = [*given, *((None, sound) for sound in _expand(background))]
        if not tasks or not all(map(len, (shots or {}).values())):
            raise FfcacError("There is nothing to enroll. Give at least one recording for each label.")
        with self.store.edit(progress) as edit:
            state, rate, problems = edit.state, edit.installation.bundle.manifest.sample_rate, []
            room_seconds = sum(clip.seconds for clip in state.clips("room"))
            for done, (label, sound) in enumerate(tasks):
                progress("Reading", done, len(tasks))
                try:
                    if label is not None:
                        edit.touched.add(key := state.add_class(label))
                        shot = Recording.of(shot_samples(sound, rate), rate)
                        edit.count(state.add_clip("shot", key, shot, describe(sound)))
                        continue
                    before = room_seconds
                    for room in room_recordings(sound, rate):
                        room_seconds += room.seconds * state.add_clip("room", None, room, describe(sound))
                        if room_seconds > MAX_BACKGROUND_HOURS * 3600:
                            raise FfcacError(
                                f"{describe(sound)} takes the background past {MAX_BACKGROUND_HOURS} hours."
                            )
                    edit.count(room_seconds > before)
                except FfcacError as error:
                    problems.append(str(error))
            if problems:
                raise FfcacError("\n".join([*problems, "Nothing was enrolled."]))
        return edit.change

    def embed(self, sound: Sound) -> Float32:
        """(width,): the embedding that `classify` scores. For a long recording, the mean over its stretches."""
        return embed_sound(self.extractor, sound).mean(axis=0)

    def classify(self, sound: Sound) -> Classification:
        return self._classifier()(sound)

    def classify_each(self, sounds: Iterable[Sound]) -> Iterator[Classification | FfcacError]:
        """In order, on every core. A sound that cannot be read gives its error, and does not stop the others."""
        return classify_each(self._classifier(), sounds)

    def listen(
        self, sound: Sound | Iterable[Float32], source: str | None = None, live: bool = False
    ) -> Iterator[Event]:
        """The events of a file, of samples, or of blocks of samples. `live` keeps the events and learns the room."""
        is_file = isinstance(sound, str | os.PathLike)
        listener = Listener(self, source or (str(sound) if is_file else "samples"), live)
        if isinstance(sound, str | os.PathLike | np.ndarray):
            sound = blocks_of(sound, listener.sample_rate)
        for block in sound:
            yield from listener.feed(block)
        yield from listener.finish()

    def classes(self) -> list[ClassInfo]:
        model = self.store.snapshot().model
        return sorted(model.classes, key=lambda info: label_key(info.label)) if model else []

    def forget(self, label: str, progress: Progress = no_progress) -> Change:
        """Leave the home as if the class had never been enrolled."""
        with self.store.edit(progress) as edit:
            edit.state.remove_class(edit.state.find_class(label))
        return edit.change

    def forget_background(self, progress: Progress = no_progress) -> Change:
        """Remove the enrolled background and the corrections that said "wrong"."""
        with self.store.edit(progress) as edit:
            for clip in edit.state.clips():
                if clip.kind != "shot":
                    edit.state.remove_clip(clip)
        return edit.change

    def rename(self, old: str, new: str) -> Change:
        with self.store.edit() as edit:
            key = edit.state.find_class(old)
            if label_key(new) != key and label_key(new) in edit.state.labels():
                raise FfcacError(
                    f"There is already a class '{clean_label(new)}'. Choose another name, or forget it first."
                )
            edit.state.rename_class(key, new)
        return edit.change

    def shots(self, label: str) -> list[ShotInfo]:
        with open_state(self.store.state_path) as state:
            return list_shots(state, state.find_class(label))

    def shot_audio(self, shot_id: int) -> bytes:
        """As a WAV file."""
        with open_state(self.store.state_path) as state:
            return flac_to_wav(state.audio(state.find_shot(shot_id)).flac)

    def remove_shot(self, shot_id: int, progress: Progress = no_progress) -> Change:
        """A class goes with its last shot."""
        with self.store.edit(progress) as edit:
            shot = edit.state.find_shot(shot_id)
            edit.state.remove_clip(shot)
            edit.touched.add(str(shot.key))
        return edit.change

    def settings(self) -> Settings:
        return self.store.snapshot().settings

    def tune(self, **changes: Any) -> Change:
        """Change fields of `Settings`."""
        with self.store.edit(solve=False) as edit:
            settings = dataclasses.replace(edit.state.settings(), **changes)
            edit.state.put("settings", vars(settings))
        self.store.history.prune(settings, compact=any(name.startswith("keep") for name in changes))
        return edit.change

    def tune_class(self, label: str, **changes: float | None) -> Change:
        """Set `threshold`, `min_duration` or `merge_gap`. None makes it automatic again."""
        with self.store.edit(solve=False) as edit:
            key = edit.state.find_class(label)
            edit.state.override(key, dataclasses.replace(edit.state.overrides()[key], **changes))
        return edit.change

    def reset_room(self) -> Change:
        """Drop what was learned while listening."""
        with self.store.edit() as edit:
            edit.state.drop("learned")
        return edit.change

    def events(self, limit: int = 50) -> list[StoredEvent]:
        """Recent live events, the newest first."""
        with open_state(self.store.state_path) as state:
            return with_corrections(state, self.store.history.recent(limit))

    def event_audio(self, event_id: int) -> bytes:
        """As a WAV file."""
        return flac_to_wav(self.store.history.audio(event_id))

    def correct(self, event_id: int, label: str | None, progress: Progress = no_progress) -> Change:
        """Learn that the event was a shot of `label` or, with None, of no class. It replaces an earlier correction."""
        flac = self.store.history.audio(event_id)
        with self.store.edit(progress) as edit:
            correct(edit, event_id, flac, label)
        return edit.change

    def undo_correction(self, event_id: int, progress: Progress = no_progress) -> Change:
        with self.store.edit(progress) as edit:
            if not undo_correction(edit.state, event_id):
                raise FfcacError(f"Event {event_id} has no correction to undo.")
        return edit.change

    def purge_events(self) -> int:
        """Delete the recent events and their audio, and say how many there were. Corrections stay."""
        return self.store.history.purge()

    def backup(self, path: str | os.PathLike[str], labels: Collection[str] = (), room: bool = False) -> list[str]:
        """Write those classes, or all, and return their labels. `room` adds the background and the corrections."""
        with open_state(self.store.state_path) as state:
            return write_backup(state, Path(path), labels, room)

    def restore(self, path: str | os.PathLike[str], replace: bool = False, progress: Progress = no_progress) -> Change:
        """Merge a backup in or, with `replace`, bring this home to exactly its classes."""
        with self.store.edit(progress) as edit:
            merge_backup(edit, Path(path), replace)
        return edit.change

    def _classifier(self) -> Callable[[Sound], Classification]:
        snapshot = self.store.snapshot()
        installation = self.store.installation(snapshot.bundle_name)
        if snapshot.model is None:
            raise FfcacError("Nothing is enrolled yet. Start with: edge-ffcac enroll --label dog")
        return functools.partial(classify, installation.extractor(), snapshot.model)


def _expand(sounds: Sequence[Sound]) -> list[Sound]:
    if isinstance(sounds, str | os.PathLike) or (isinstance(sounds, np.ndarray) and sounds.ndim == 1):
        sounds = [sounds]
    return [
        part for sound in sounds for part in ([sound] if isinstance(sound, np.ndarray) else find_audio([Path(sound)]))
    ]
