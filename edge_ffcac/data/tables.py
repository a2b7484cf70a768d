"""Reading a CSV table as people and spreadsheets save it."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge_ffcac.runtime.errors import FfcacError

MAX_TABLE_BYTES = 100 << 20
MAX_TITLE_ROWS = 20


def read_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that is not blank: where it is, for messages, and its cells by lower-case column name."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise FfcacError(f"{path} is larger than {MAX_TABLE_BYTES >> 20} MB. Expected a table with one row a clip.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        delimiter, header, header_line = _find_header(path, text, required)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for row in reader:
            cells = [cell.strip() for cell in row]
            if reader.line_num <= header_line or not any(cells):
                continue
            where = f"{path}, row {reader.line_num}"
            if any(cells[len(header) :]):
                raise FfcacError(
                    f"{where} has more cells than the header. Put quotes around text with a '{delimiter}'."
                )
            named = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            if empty := [column for column in required if not named[column]]:
                raise FfcacError(f"{where} has no {empty[0]}. Fill it in, or delete the row.")
            yield where, named
    except (UnicodeDecodeError, csv.Error) as error:
        raise FfcacError(f"{path} is not a CSV table in UTF-8 ({error}). Save it as 'CSV UTF-8'.") from error


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, list[str], int]:
    for number, line in enumerate(text.split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS], 1):
        for delimiter in ",;\t|":
            header = [
                cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
            if set(required) <= set(header):
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise FfcacError(f"{path} has two columns called '{twice[0]}'. Rename or delete one.")
                return delimiter, header, number
    raise FfcacError(f"{path} has no header row with the columns {', '.join(required)}. It starts: {text[:60]!r}")
