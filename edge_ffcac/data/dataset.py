"""Labelled clips, from a folder of classes, a table or a published data set."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edge_ffcac.data.published import Entry, find_layout
from edge_ffcac.data.tables import read_rows
from edge_ffcac.runtime.audio.decode import find_classes
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.files import file_digest
from edge_ffcac.runtime.labels import clean_label, label_key
from edge_ffcac.runtime.types import Progress, no_progress

FOLDER_TABLE = "clips.csv"
IGNORED_SPLITS = ("val", "valid", "validation", "dev")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clip:
    path: Path
    digest: str  # of the file's bytes, by which it is known again under any name
    group: str  # clips of one group are never on both sides of a test
    split: str  # "train", "test", or empty where either will do


@dataclass(frozen=True)
class Dataset:
    source: Path
    classes: dict[str, list[Clip]]
    published: str | None = None  # such as "ls-100"

    @property
    def digest(self) -> str:
        """Of the clips and all that is said of them, wherever their files lie."""
        rows = [(label, clip.digest, clip.group, clip.split) for label, clips in self.classes.items() for clip in clips]
        return hashlib.sha256(repr(sorted(rows)).encode()).hexdigest()


def read_dataset(data: Path, audio: Path | None = None, progress: Progress = no_progress) -> Dataset:
    """A table's paths start from `audio`, or else from the table's own folder."""
    if not data.exists():
        raise FfcacError(f"{data} does not exist. Expected a folder with one subfolder for each class, or a CSV table.")
    folder = data if data.is_dir() else data.parent
    table = data / FOLDER_TABLE if data.is_dir() else data
    if layout := find_layout(data):
        entries = layout.entries(folder, audio or folder)
    elif table.exists():
        entries = list(_table_entries(table, audio or folder))
    else:
        entries = [Entry(str(data), path, label) for label, paths in find_classes(data).items() for path in paths]
    if not entries:
        raise FfcacError(f"{table} lists no clips.")
    if missing := [entry for entry in entries if not entry.path.is_file()]:
        others = f" Nor are {len(missing) - 1} others." if len(missing) > 1 else ""
        raise FfcacError(
            f"{missing[0].where}: {missing[0].path} is not there.{others} "
            "Correct the row, or give the folder that holds the audio with --audio."
        )
    classes = _gather(entries, progress)
    _warn_of_shared_files(classes)
    return Dataset(data, classes, layout.name if layout else None)


def _table_entries(table: Path, audio: Path) -> Iterator[Entry]:
    for where, row in read_rows(table, ("path", "label")):
        split = row.get("split", "").lower()
        if split in IGNORED_SPLITS:
            continue
        if split not in ("", "train", "test"):
            raise FfcacError(f"{where} has the split '{row['split']}'. Expected train, test, val or nothing.")
        yield Entry(where, audio / row["path"].replace("\\", "/"), row["label"], row.get("group", ""), split)


def _gather(entries: list[Entry], progress: Progress) -> dict[str, list[Clip]]:
    labels: dict[str, str] = {}
    classes: dict[str, dict[str, Clip]] = defaultdict(dict)
    for done, entry in enumerate(entries):
        progress("Reading the data", done, len(entries))
        try:
            label = labels.setdefault(label_key(entry.label), clean_label(entry.label))
        except FfcacError as error:
            raise FfcacError(f"{entry.where}: {error}") from error
        digest = file_digest(entry.path)
        # A second copy of a file would be a test of the shot itself.
        classes[label].setdefault(digest, Clip(entry.path, digest, entry.group or digest, entry.split))
    if copies := len(entries) - sum(map(len, classes.values())):
        log.warning("%d files repeat another file of their class, and count once.", copies)
    return {label: list(clips.values()) for label, clips in classes.items()}


def _warn_of_shared_files(classes: dict[str, list[Clip]]) -> None:
    owners: dict[str, list[str]] = defaultdict(list)
    for label, clips in classes.items():
        for clip in clips:
            owners[clip.digest].append(label)
    for labels, count in Counter(tuple(labels) for labels in owners.values() if len(labels) > 1).most_common(20):
        names = " and ".join(f"'{label}'" for label in labels)
        log.warning("%s share %d files. A file can be right for only one of them, which caps accuracy.", names, count)
