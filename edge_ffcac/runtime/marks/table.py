"""From a file of marks to rows whose cells are known by their meaning, whichever program wrote it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edge_ffcac.runtime.audio.decode import AUDIO_SUFFIXES
from edge_ffcac.runtime.audio.spans import parse_seconds
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.marks.cells import unguard

MAX_TABLE_BYTES = 20 << 20
MAX_TITLE_ROWS = 50
DELIMITERS = "\t;,| "  # a comma comes late, since it may be the decimal mark

# Each meaning's headings, the likeliest first, without their case, spaces and unit.
HEADINGS = {
    "start": "start starttime begin begintime onset onsettime from tmin",
    "end": "end endtime stop stoptime offset offsettime finish to tmax",
    "duration": "duration length deltatime",
    "label": "label labels annotation class species commonname sound eventlabel calltype name type tag category",
    "file": "beginpath path filepath beginfile file filename audiofilename recording",
    "file_offset": "fileoffset",
    "view": "view",
    "channel": "channel",
}
TIMES = ("start", "end", "duration", "file_offset")
UNITS = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 0.001, "milliseconds": 0.001, "min": 60, "minutes": 60}
NOT_LABELS = re.compile(r"note|comment|remark|file|path|date|time|view|selection", re.IGNORECASE)
_TABBED_CELL = re.compile(r'\t(?: *"((?:[^"]|"")*)" *(?=\t|$)|([^\t]*))')

# Audacity writes the first three. For several recordings, `listen` adds two that Audacity passes over.
PLAIN_COLUMNS = {"start": 0, "end": 1, "label": 2}
SEQUENCE_COLUMNS = PLAIN_COLUMNS | {"file": 3, "file_offset": 4}


class Row(NamedTuple):
    number: int  # as a spreadsheet or an editor counts
    cells: dict[str, str]  # by meaning


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    units: dict[str, float]  # seconds in one unit of a column of times
    is_raven: bool = False


class _Line(NamedTuple):
    number: int
    cells: list[str]


def read_table(path: Path) -> Table:
    text = _read_text(path)
    try:
        for delimiter in DELIMITERS:
            for line in islice(_lines(text, delimiter), MAX_TITLE_ROWS):
                if _starts_with_times(line):
                    break
                if _is_header(line):
                    return _with_header(path, line, list(_lines(text, delimiter)), delimiter)
        for delimiter in DELIMITERS:
            if any(map(_starts_with_times, islice(_lines(text, delimiter), MAX_TITLE_ROWS))):
                return _without_header(path, list(_lines(text, delimiter)), delimiter)
    except csv.Error as error:
        raise FfcacError(f"{path} cannot be read as a table ({error}). Look for a quote that is not closed.") from error
    raise FfcacError(
        f"{path} has no marks. Expected Audacity labels, a Raven selection table, or columns headed start, end and "
        f"label. It starts: {text[:60]!r}"
    )


def _read_text(path: Path) -> str:
    if not path.exists() or path.is_dir():
        raise FfcacError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}. Expected a file of marks.")
    # What is not UTF-8 does no harm in a column of notes, and is refused later if it is in a label.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_TABLE_BYTES + 1)
    if "\0" in text:
        raise FfcacError(f"{path} is not text in UTF-8. From a spreadsheet, save it as 'CSV UTF-8'.")
    if len(text) > MAX_TABLE_BYTES:
        raise FfcacError(f"{path} is larger than {MAX_TABLE_BYTES >> 20} MB. Expected a table with one row a mark.")
    return text


def _lines(text: str, delimiter: str) -> Iterator[_Line]:
    """Without those that are blank, comments, or the frequencies that Audacity puts below a label."""
    rows = _tabbed_rows(text) if delimiter == "\t" else _quoted_rows(text, delimiter)
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith(("\\", "# ")):
            yield _Line(number, cells)


def _tabbed_rows(text: str) -> Iterator[list[str]]:
    """Spreadsheets quote some cells. Audacity and Raven do not, so a label of theirs may start with a lone quote."""
    for line in io.StringIO(text):
        yield [quoted.replace('""', '"') or plain for quoted, plain in _TABBED_CELL.findall(f"\t{line.rstrip()}")]


def _quoted_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    swallowed_row = re.compile(rf"\n.*\d{re.escape(delimiter)}\d")
    for number, row in enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1):
        if any(map(swallowed_row.search, row)):
            raise csv.Error(f"a cell of row {number} runs on into the next rows")
        yield row


def _starts_with_times(line: _Line) -> bool:
    return len(line.cells) >= 2 and None not in map(parse_seconds, line.cells[:2])


def _heading(cell: str) -> tuple[str, float]:
    """Its name, and the seconds in its unit."""
    words = re.findall(r"[a-z]+", re.sub(r"\(?\b(h+:)?m+:s+(\.\w+)?\)?", "", cell.lower()))
    unit = UNITS[words.pop()] if len(words) > 1 and words[-1] in UNITS else 1
    return "".join(word for word in words if word != "in"), unit


def _columns_of(meaning: str, header: _Line) -> list[int]:
    names = [_heading(cell)[0] for cell in header.cells]
    return [column for wanted in HEADINGS[meaning].split() for column, name in enumerate(names) if name == wanted]


def _is_header(line: _Line) -> bool:
    return bool(_columns_of("start", line) and (_columns_of("end", line) or _columns_of("duration", line)))


def _with_header(path: Path, header: _Line, lines: list[_Line], delimiter: str) -> Table:
    body = [line for line in lines if line.number > header.number and line.cells != header.cells]
    for line in body:
        if len(line.cells) > len(header.cells):
            raise FfcacError(
                f"{path}, row {line.number} has more cells than the header. "
                f"Give each column a heading, and put quotes around anything that holds {delimiter!r}."
            )
    columns = {}
    for meaning in HEADINGS:
        filled = [column for column in _columns_of(meaning, header) if any(_cell(line, column) for line in body)]
        headings = [header.cells[column].lower() for column in filled]
        if filled and headings.count(headings[0]) > 1:
            raise FfcacError(f"{path} has two columns headed '{header.cells[filled[0]]}'. Rename or delete one.")
        if filled:
            columns[meaning] = filled[0]
    if "label" not in columns and len(texts := _columns_of_text(header, body, set(columns.values()))) == 1:
        columns["label"] = texts[0]
    rows = [Row(line.number, {name: unguard(_cell(line, at)) for name, at in columns.items()}) for line in body]
    units = {meaning: _heading(header.cells[columns[meaning]])[1] for meaning in TIMES if meaning in columns}
    return Table(rows, units, is_raven="view" in columns)


def _columns_of_text(header: _Line, body: list[_Line], used: set[int]) -> list[int]:
    """In Raven, people name the column of labels as they like."""
    return [
        column
        for column, heading in enumerate(header.cells)
        if column not in used
        and not NOT_LABELS.search(heading)
        and any(_cell(line, column) and parse_seconds(_cell(line, column)) is None for line in body)
    ]


def _without_header(path: Path, lines: list[_Line], delimiter: str) -> Table:
    first = next(index for index, line in enumerate(lines) if any(parse_seconds(c) is not None for c in line.cells[:2]))
    rows = []
    for number, given in lines[first:]:
        cells = [*given[:2], " ".join(given[2:])] if delimiter == " " else given
        line = _Line(number, cells)
        in_sequence = len(cells) == len(SEQUENCE_COLUMNS) and Path(cells[3]).suffix.lower() in AUDIO_SUFFIXES
        # Under unknown headings, or with decimal commas between commas, the first cells may be anything.
        third_is_a_time = parse_seconds(_cell(line, 2)) is not None
        has_more = len(cells) > len(PLAIN_COLUMNS) and not in_sequence
        if (third_is_a_time and (first or has_more)) or (has_more and delimiter == ","):
            raise FfcacError(
                f"{path}, row {number}: it is not clear which cells are the times. "
                "Add a first row with the headings start, end and label."
            )
        columns = SEQUENCE_COLUMNS if in_sequence else PLAIN_COLUMNS
        rows.append(Row(number, {name: _cell(line, at) for name, at in columns.items()}))
    return Table(rows, {})


def _cell(line: _Line, column: int) -> str:
    return line.cells[column] if column < len(line.cells) else ""
