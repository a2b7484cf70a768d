"""The marks that a table holds, and which recording each belongs to."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from edge_ffcac.runtime.audio.spans import Span, parse_seconds
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.marks.table import TIMES, Row, Table, read_table

_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<group>[.,' \u00a0\u202f\u2019])\d{3}(?P<fraction>[.,]\d+)?")


@dataclass(frozen=True)
class Mark(Span):
    label: str = ""
    file: str = ""  # as the table names it
    where: str = field(default="", compare=False)  # its table and row, for messages
    channel: int | None = field(default=None, compare=False)  # counted from 0


def read_marks(path: Path) -> list[Mark]:
    """In the table's order. Raven has a row for each view of a selection, and those count once."""
    table = read_table(path)
    if not table.rows:
        raise FfcacError(f"{path} has no marks below its header.")
    files = {row.cells.get("file") for row in table.rows}
    if table.is_raven and len(files) > 1 and "file_offset" not in table.units:
        raise FfcacError(f"{path} covers several recordings. In Raven, add the measurement 'File Offset' to it.")
    reader = _RowReader(path, table)
    return list(dict.fromkeys(map(reader.mark, table.rows)))


def marks_by_recording(marks: Sequence[Mark], recordings: Sequence[Path]) -> dict[Path, list[Mark]]:
    """A table that names its files may cover more recordings than are given, or fewer."""
    named = {mark.file for mark in marks}
    if len(recordings) > 1 and "" in named:
        raise FfcacError(
            f"There are {len(recordings)} recordings, and the marks do not say which they are of. "
            "Give one recording, or add a column headed file."
        )
    owners = _owners(named, recordings)
    only_name = marks[0].file if len(named) == 1 else None
    # A recording may have been renamed since it was marked.
    if len(recordings) == 1 and only_name is not None and not os.path.exists(only_name):  # noqa: PTH110  (any length)
        owners[only_name] = recordings[0]
    found: dict[Path, list[Mark]] = {}
    for mark in marks:
        if not mark.file and len(named) > 1:
            raise FfcacError(f"{mark.where} names no file, and other rows do. Fill it in.")
        if owner := owners.get(mark.file):
            found.setdefault(owner, []).append(mark)
    if not found:
        raise FfcacError(
            f"No mark is of {recordings[0]}: {marks[0].where} is of {marks[0].file}. "
            "Give that recording, or correct the table's column of files."
        )
    return found


def _owners(names: Collection[str], recordings: Sequence[Path]) -> dict[str, Path]:
    """Each name goes to the recording whose path ends most like it, unless another name fits that one better."""
    namesakes: dict[str, list[Path]] = {}
    for recording in recordings:
        namesakes.setdefault(_comparable(recording).stem, []).append(recording)
    chosen: dict[str, tuple[float, Path]] = {}
    best_fits: dict[Path, float] = {}
    for name in names:
        theirs = _comparable(name)
        candidates = namesakes.get(theirs.stem) or namesakes.get(theirs.name, [])
        ranked = sorted(((_fit(theirs, _comparable(path.absolute())), path) for path in candidates), reverse=True)
        if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
            raise FfcacError(f"The marks of {name} could be of {ranked[0][1]} or of {ranked[1][1]}. Give one of them.")
        for fit, path in ranked[:1]:
            chosen[name], best_fits[path] = (fit, path), max(fit, best_fits.get(path, 0))
    return {name: path for name, (fit, path) in chosen.items() if fit == best_fits[path]}


def _comparable(path: str | Path) -> PureWindowsPath:
    """The table may come from another system. This kind of path splits at either slash."""
    return PureWindowsPath(unicodedata.normalize("NFC", str(path)).casefold())


def _fit(theirs: PureWindowsPath, ours: PureWindowsPath) -> float:
    """How many folders agree, from the innermost. The suffix only breaks ties, since recordings get converted."""
    pairs = zip(reversed(theirs.parent.parts), reversed(ours.parent.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))) + 0.5 * (theirs.suffix == ours.suffix)


class _RowReader:
    def __init__(self, path: Path, table: Table) -> None:
        self._path, self._table = path, table
        times = (row.cells.get(meaning, "") for row in table.rows for meaning in TIMES)
        self._decimal_marks = {mark for time in times if (mark := _sure_decimal_mark(time))}

    def mark(self, row: Row) -> Mark:
        where = f"{self._path}, row {row.number}"
        start = self._seconds(row, "start", where)
        if row.cells.get("end") or not row.cells.get("duration"):
            end = self._seconds(row, "end", where)
        else:
            end = start + self._seconds(row, "duration", where)
        file, label, channel = (row.cells.get(meaning, "") for meaning in ("file", "label", "channel"))
        if file and row.cells.get("file_offset"):  # `start` then counts from the first recording of a sequence
            offset = self._seconds(row, "file_offset", where)
            start, end = offset, round(offset + end - start, 9)
        if "\ufffd" in label:
            raise FfcacError(f"{where}: the label '{label}' is not in UTF-8. Save the table as 'CSV UTF-8'.")
        is_channel = self._table.is_raven and channel.isdecimal() and int(channel) > 0
        return Mark(start, end, label, file, where, int(channel) - 1 if is_channel else None)

    def _seconds(self, row: Row, meaning: str, where: str) -> float:
        text = plain = row.cells.get(meaning, "")
        if grouped := _GROUPED.fullmatch(text):
            if grouped["fraction"] or grouped["group"] not in ".,":
                plain = text.replace(grouped["group"], "", 1)
            elif self._decimal_marks and grouped["group"] not in self._decimal_marks:
                raise FfcacError(
                    f"{where}: '{text}' could be over a thousand or not, since other rows have another decimal mark. "
                    "Write the times with one decimal mark and no other."
                )
        if (seconds := parse_seconds(plain)) is None:
            got = f"is '{text[:40]}'" if text else "is missing"
            raise FfcacError(f"{where}: the {meaning} {got}. Expected seconds, such as 83.5 or 1:23.5.")
        return seconds * self._table.units.get(meaning, 1)


def _sure_decimal_mark(time: str) -> str | None:
    """1.234 and 1,234 do not tell."""
    grouped = _GROUPED.fullmatch(time)
    found = re.search(r"[.,](?=\d+$)", time)
    return found[0] if found and not (grouped and not grouped["fraction"]) else None
