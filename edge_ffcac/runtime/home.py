"""The Python API. The command line, the service and the page all go through `Home`."""

import functools
import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from edge_ffcac.runtime.audio.decode import find_audio
from edge_ffcac.runtime.audio.flac import flac_to_wav
from edge_ffcac.runtime.audio.sound import AnySound, Sound, as_sounds, described, each_recording
from edge_ffcac.runtime.batch.run import BatchRun, RecordingEnd
from edge_ffcac.runtime.bundle import Bundle
from edge_ffcac.runtime.default import DEFAULT_BUNDLE
from edge_ffcac.runtime.detection.classify import Classification, classify, classify_each, embed_sound
from edge_ffcac.runtime.detection.event_writer import EventWriter, Sinks
from edge_ffcac.runtime.detection.listener import Listener
from edge_ffcac.runtime.detection.recent import Recent
from edge_ffcac.runtime.discovery.discover import SoundGroup, discover, write_groups
from edge_ffcac.runtime.discovery.recurring import Take, cut_take
from edge_ffcac.runtime.discovery.survey import Comparer
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.enrollment import add, backup, classes, corrections, ignored
from edge_ffcac.runtime.enrollment.damage import find_damage
from edge_ffcac.runtime.enrollment.edit import Change, Edit, edit, install
from edge_ffcac.runtime.enrollment.ignored import IgnoredSound
from edge_ffcac.runtime.enrollment.known import add_known
from edge_ffcac.runtime.enrollment.learn_room import RoomLearner
from edge_ffcac.runtime.enrollment.marked import AnyMark, Marks, add_marked, as_marks
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.known import KnownSound, KnownSounds
from edge_ffcac.runtime.labels import clean_label, label_key, no_such_class
from edge_ffcac.runtime.learning.classifier import ClassInfo
from edge_ffcac.runtime.marks.write import TableWriter
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage.derived import ShotInfo, drop_learned_room, list_shots
from edge_ffcac.runtime.storage.event_counts import EventCounts, count_events
from edge_ffcac.runtime.storage.event_ids import EventIds
from edge_ffcac.runtime.storage.events_db import History, StoredEvent, event_filter
from edge_ffcac.runtime.storage.snapshot import HomeReader, Snapshot, default_home
from edge_ffcac.runtime.storage.sqlite import WRITER_WAIT_SECONDS
from edge_ffcac.runtime.storage.state_db import open_state
from edge_ffcac.runtime.types import Float32, Progress, no_progress

log = logging.getLogger(__name__)

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Home:
    """One device's extractor, classes and events. Threads and processes can share it, and see each other's changes.

    A change is whole or is not made. A mistake that the user can mend raises `FfcacError`.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, backend: str = "auto") -> None:
        self.path = Path(path or default_home()).expanduser()
        self._reader = HomeReader(self.path, backend)
        self._history = History(self.path)
        self._version_checked = False
        self.state_path = self._reader.state_path
        self.sinks = Sinks(
            ids=EventIds(self.path, self.state_path),
            events=EventWriter(self._reader, self._history),
            room=RoomLearner(self._reader),
        )

    def __enter__(self) -> "Home":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.sinks.close()
        self._reader.close()

    # The state, and the extractor

    def snapshot(self, wait: float = WRITER_WAIT_SECONDS) -> Snapshot:
        """The classes and settings as of one moment. It is the same object for as long as nothing changes."""
        snapshot = self._reader.snapshot(wait)
        first, self._version_checked = not self._version_checked, True
        return self._bring_up_to_date(snapshot) if first and snapshot.outdated else snapshot

    def revision(self) -> int:
        return self.snapshot().revision

    def check(self) -> list[str]:
        """Decode every stored recording, and name each that is damaged. It raises if the file itself is."""
        with open_state(self.state_path) as state:
            return find_damage(state)

    @property
    def bundle(self) -> Bundle:
        return self._reader.installation(self.snapshot().bundle_name).bundle

    @property
    def extractor(self) -> Extractor:
        return self.extractor_for(self.snapshot())

    def extractor_for(self, snapshot: Snapshot, progress: Progress = no_progress, verify: bool = False) -> Extractor:
        """With `verify`, one that is not open yet is checked against the bundle's reference embeddings."""
        return self._reader.installation(snapshot.bundle_name).extractor(progress, verify)

    def install(self, bundle: str | os.PathLike[str] = DEFAULT_BUNDLE, progress: Progress = no_progress) -> Change:
        """Check the bundle, by default the package's own, and move every class to its extractor."""
        Bundle(Path(bundle)).verify()
        return install(self._reader, Path(bundle), progress)

    # Teaching and hearing

    def enroll(
        self,
        shots: Mapping[str, Sequence[add.ShotSound]] | None = None,
        background: Sequence[AnySound] = (),
        progress: Progress = no_progress,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> Change:
        """Add shots to new or known classes, and sound to ignore. A path may be a folder of recordings.

        A recording of more than 10 s is cut as `cut_take` says, unless it comes as a `CutTake`.
        Here and below, `sample_rate` is that of arrays, by default the extractor's. `channel` picks one of several,
        counted from 0.
        """
        items = add.list_items(shots or {}, background, sample_rate, channel)
        return edit(self._reader, lambda making: add.add_items(making, items), progress, creates=True)

    def enroll_known(
        self,
        name: str,
        label: str | None = None,
        progress: Progress = no_progress,
        *,
        shots: Sequence[AnySound] = (),
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> Change:
        """Make a class of a built-in sound, by any of its names. It needs no `shots`, and they sharpen it."""
        sound = KnownSounds.of(self.bundle).find(name)  # first, so that a misspelling makes no home
        label = sound.label_for(name) if label is None else label
        items = add.list_items({label: shots}, (), sample_rate, channel) if len(as_sounds(shots)) else []

        def add_both(making: Edit) -> None:
            add_known(making, name, label)
            add.add_items(making, items)

        return edit(self._reader, add_both, progress, creates=True)

    def known(self, text: str = "") -> list[KnownSound]:
        """The built-in sounds: all of them, or those that the text fits, the best first."""
        return KnownSounds.of(self.bundle).search(text)

    def enroll_marks(
        self,
        recordings: AnySound | Sequence[AnySound],
        marks: Marks,
        label: str | None = None,
        progress: Progress = no_progress,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> Change:
        """Each mark is a shot, of its own label or of `label`. Unmarked sound up to the last mark is background."""
        sounds = each_recording(recordings, sample_rate, channel)
        name = None if label is None else clean_label(label)
        return edit(self._reader, lambda making: add_marked(making, sounds, marks, name), progress, creates=True)

    def cut_take(
        self,
        sound: AnySound,
        progress: Progress = no_progress,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> Take:
        """Where `enroll` would cut its shots out of a long recording. Nothing is stored."""
        progress("Finding sounds", 0, 0)
        return cut_take(described(sound, sample_rate, channel), self._comparer(progress))

    def discover(
        self,
        recordings: AnySound | Sequence[AnySound],
        progress: Progress = no_progress,
        *,
        on_error: Callable[[FfcacError], None] | None = None,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> list[SoundGroup]:
        """The sounds that recur, the best group first. `on_error` is told of an unreadable one, and the rest go on."""
        sounds, known = each_recording(recordings, sample_rate, channel), KnownSounds.of(self.bundle)
        return discover(sounds, self._comparer(progress), known, progress, on_error)

    def write_groups(
        self, groups: Sequence[SoundGroup], folder: str | os.PathLike[str], progress: Progress = no_progress
    ) -> list[Path]:
        """A folder of clips for each, in a new or empty folder."""
        return write_groups(groups, Path(folder), self.bundle.manifest.sample_rate, progress)

    def recent(self, source: str | None = None) -> Recent:
        """The last five minutes of a live listener on this object, by default the first, with the sounds in them."""
        if not self.settings().keep_audio:
            raise FfcacError("No sound is held while kept audio is off. `edge-ffcac tune --keep-audio` turns it on.")
        memories = dict(self.sinks.memories.items())
        if not (memory := memories.get(source or next(iter(memories), ""))):
            raise FfcacError(f"Nothing has been heard live{f' from {source}' if source else ''} yet.")
        return memory.freeze()

    def enroll_recent(
        self, label: str, recent: Recent, cuts: Sequence[AnyMark], progress: Progress = no_progress
    ) -> Change:
        """Each cut is a shot. Of the rest, only a few seconds of quiet are stored, as background."""
        shots, quiet = recent.recordings(as_marks(cuts))
        return self.enroll({label: shots}, quiet, progress)

    def embed(self, sound: Sound, *, sample_rate: int | None = None, channel: int | None = None) -> Float32:
        """(width,): the embedding that `classify` scores. For a long recording, the mean over its stretches."""
        return embed_sound(self.extractor, described(sound, sample_rate, channel)).mean(axis=0)

    def classify(self, sound: Sound, *, sample_rate: int | None = None, channel: int | None = None) -> Classification:
        return self._classifier()(described(sound, sample_rate, channel))

    def classify_each(
        self, sounds: Iterable[Sound], *, sample_rate: int | None = None, channel: int | None = None
    ) -> Iterator[Classification | FfcacError]:
        """In order, on every core. A sound that cannot be read gives its error, and does not stop the others."""
        return classify_each(self._classifier(), (described(sound, sample_rate, channel) for sound in sounds))

    def listen(
        self,
        sound: Sound | Iterable[Float32],
        source: str | None = None,
        live: bool = False,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
    ) -> Iterator[Event]:
        """The events of a file, an array, or arrays one after another. `live` keeps the events and learns the room."""
        name = source or (str(sound) if isinstance(sound, str | os.PathLike) else "samples")
        yield from Listener(self, name, live, sample_rate=sample_rate, channel=channel).listen(sound)

    def listen_each(
        self, recordings: Paths, progress: Progress = no_progress, *, channel: int | None = None
    ) -> Iterator[Event | RecordingEnd]:
        """The events of files and folders, in order, heard on every core. One that cannot be read stops no other."""
        return BatchRun(self, self.path, _files(recordings), channel, every_window=False).run(progress)

    def table(
        self, recordings: Paths, format: str = "csv", progress: Progress = no_progress, *, channel: int | None = None
    ) -> Iterator[str]:
        """The lines of a table of their events: csv, audacity or raven."""
        files = _files(recordings)
        writer = self.table_writer(format, list(map(str, files)), channel)
        yield from writer.header()
        for heard in self.listen_each(files, progress, channel=channel):
            if isinstance(heard, RecordingEnd):
                if heard.error:
                    raise heard.error
                writer.pass_recording(heard.seconds)
            elif heard.event == "end":
                yield writer.row(heard)

    def table_writer(self, format: str, sources: Sequence[str], channel: int | None = None) -> TableWriter:
        """For a table of the events of those sources."""
        texts = [*sources, *(info.label for info in self.classes())]
        hertz = self.bundle.manifest.sample_rate / 2
        return TableWriter(format, hertz, len(sources) > 1, channel, all(text.isascii() for text in texts))

    # Classes and their shots

    def classes(self) -> list[ClassInfo]:
        return sorted(self.snapshot().classes, key=lambda info: label_key(info.label))

    def find_class(self, label: str) -> ClassInfo:
        """Whatever the case or spacing of `label`."""
        known = {label_key(info.label): info for info in self.classes()}
        if label_key(label) not in known:
            raise no_such_class(label, [info.label for info in known.values()])
        return known[label_key(label)]

    def forget(self, label: str, progress: Progress = no_progress) -> Change:
        """Leave the home as if the class had never been enrolled. Its events go too."""
        return edit(self._reader, lambda making: classes.forget(making, label), progress)

    def rename(self, old: str, new: str) -> Change:
        """The class keeps its id, and its events take the new label."""
        return edit(self._reader, lambda making: classes.rename(making, old, new), solve=False)

    def shots(self, label: str) -> list[ShotInfo]:
        model = self.snapshot().model
        with open_state(self.state_path) as state:
            return list_shots(state, state.find_class(label), model)

    def shot_audio(self, shot_id: int) -> bytes:
        """As a WAV file."""
        with open_state(self.state_path) as state:
            return flac_to_wav(state.audio(state.find_shot(shot_id)).flac)

    def remove_shot(self, shot_id: int, progress: Progress = no_progress) -> Change:
        """A class and its events go with its last shot."""
        return edit(self._reader, lambda making: classes.remove_shot(making, shot_id), progress)

    # Sound to ignore

    def ignored(self) -> list[IgnoredSound]:
        """Each recording of background, and each event that was marked wrong."""
        with open_state(self.state_path) as state:
            return ignored.list_ignored(state)

    def ignored_audio(self, sound_id: int, start: float = 0) -> bytes:
        """Up to a minute of it, from `start` seconds on, as a WAV file."""
        sample_rate = self.bundle.manifest.sample_rate
        with open_state(self.state_path) as state:
            return ignored.ignored_audio(state, sound_id, start, sample_rate)

    def remove_ignored(self, sound_id: int, progress: Progress = no_progress) -> Change:
        return edit(self._reader, lambda making: ignored.remove_ignored(making.state, sound_id), progress)

    def forget_background(self, progress: Progress = no_progress) -> Change:
        """Remove all that `ignored` lists."""
        return edit(self._reader, lambda making: ignored.remove_all_ignored(making.state), progress)

    def reset_room(self) -> Change:
        """Drop what was learned while listening."""
        return edit(self._reader, lambda making: drop_learned_room(making.state))

    # Settings

    def settings(self) -> Settings:
        return self.snapshot().settings

    def tune(self, **changes: Any) -> Change:
        """Change fields of `Settings`."""
        change = edit(self._reader, lambda making: classes.tune(making, changes), solve=False, creates=True)
        self._history.prune(self.settings())
        return change

    def tune_class(self, label: str, **changes: float | None) -> Change:
        """Set `threshold`, `min_duration` or `merge_gap`. None makes it automatic again."""
        return edit(self._reader, lambda making: classes.tune_class(making, label, changes), solve=False)

    # Events

    def events(
        self,
        limit: int = 50,
        *,
        label: str | None = None,
        search: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        missed: bool = False,
        before: int | None = None,
    ) -> list[StoredEvent]:
        """Recent live events or, with `missed`, near misses, the newest first.

        `search` is part of a label. `before` is an id: the last of one page gives the next.
        """
        wanted = event_filter(self._classes_named(label, search), since, until, missed, before)
        recent = self._pruned_history().recent(limit, wanted)
        with open_state(self.state_path) as state:
            return corrections.describe_events(state, recent)

    def count_events(
        self,
        *,
        label: str | None = None,
        search: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        missed: bool = False,
        zone: tzinfo | None = None,
    ) -> EventCounts:
        """How many of them began in each hour of the day and on each date, by default in the device's time zone."""
        wanted = event_filter(self._classes_named(label, search), since, until, missed)
        labels = {info.id: info.label for info in self.classes()}
        beginnings = self._pruned_history().beginnings(wanted)
        return count_events(((labels.get(class_id, class_id), began) for class_id, began in beginnings), zone)

    def event_audio(self, event_id: int) -> bytes:
        """As a WAV file."""
        return flac_to_wav(self._pruned_history().audio(event_id))

    def correct(self, event_id: int, label: str | None, progress: Progress = no_progress) -> Change:
        """Learn that the event was a shot of `label` or, with None, of no class. It replaces an earlier correction."""
        flac = self._pruned_history().audio(event_id)
        return edit(self._reader, lambda making: corrections.correct(making, event_id, flac, label), progress)

    def undo_correction(self, event_id: int, progress: Progress = no_progress) -> Change:
        return edit(self._reader, lambda making: corrections.undo_correction(making, event_id), progress)

    def purge_events(self) -> int:
        """Delete the recent events and near misses with their audio, and say how many there were. Corrections stay."""
        return self._history.purge()

    # Backups

    def backup(self, path: str | os.PathLike[str], labels: Collection[str] = (), room: bool = False) -> list[str]:
        """Write those classes, or all, and return their labels. `room` adds all that `ignored` lists."""
        with open_state(self.state_path) as state:
            return backup.write_backup(state, Path(path), labels, room)

    def restore(self, path: str | os.PathLike[str], replace: bool = False, progress: Progress = no_progress) -> Change:
        """Merge a backup in or, with `replace`, bring this home to exactly its classes."""
        return edit(
            self._reader, lambda making: backup.merge_backup(making, Path(path), replace), progress, creates=True
        )

    def _classifier(self) -> Callable[[AnySound], Classification]:
        snapshot = self.snapshot()
        installation = self._reader.installation(snapshot.bundle_name)
        if snapshot.model is None:
            raise FfcacError("Nothing is enrolled yet. Start with: edge-ffcac enroll --label dog")
        return functools.partial(classify, installation.extractor(), snapshot.model)

    def _comparer(self, progress: Progress) -> Comparer:
        installation = self._reader.installation(self.snapshot().bundle_name)
        return Comparer(installation.bundle, installation.extractor(progress))

    def _classes_named(self, label: str | None, search: str | None) -> list[str] | None:
        """Their ids, or None for any class."""
        part = label_key(search) if search and search.strip() else ""
        if label is None and not part:
            return None
        named = self.classes() if label is None else [self.find_class(label)]
        return [info.id for info in named if part in label_key(info.label)]

    def _pruned_history(self) -> History:
        # A reader neither waits for another writer nor fails in a home that it cannot write.
        with suppress(FfcacError, OSError):
            if (snapshot := self._reader.snapshot()).bundle_name:  # or the limits that the user set are not known
                self._history.prune(snapshot.settings, wait=0)
        return self._history

    def _bring_up_to_date(self, outdated: Snapshot) -> Snapshot:
        """Where that cannot be done now, the old model serves as a whole, until the next change."""
        log.info("Learning the classes again, for this version of edge-ffcac.")
        try:
            edit(self._reader, wait=0 if outdated.model else WRITER_WAIT_SECONDS)
        except (FfcacError, OSError) as error:
            if outdated.model is None:
                raise
            log.warning("The classes stay as the earlier version learned them. %s", error)
        return self._reader.snapshot()


def _files(recordings: Paths) -> list[Path]:
    return find_audio(map(Path, [recordings] if isinstance(recordings, str | os.PathLike) else recordings))
