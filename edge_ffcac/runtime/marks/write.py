"""Events as the rows of a table, which Audacity, Raven or a spreadsheet opens and `read_marks` reads back."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.marks.cells import guard

FORMATS = ("csv", "audacity", "raven")
CSV_HEADER = "start,end,label,score,file"
RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
    "Annotation\tScore\tBegin Path\tFile Offset (s)"
)


def csv_line(cells: Sequence[object]) -> str:
    """One row, in which text stays text."""
    text = io.StringIO()
    csv.writer(text).writerow([guard(cell) if isinstance(cell, str) else cell for cell in cells])
    return text.getvalue().removesuffix("\r\n")


def _check_format(name: str) -> str:
    if (known := name.strip().lower()) not in FORMATS:
        raise FfcacError(f"There is no format '{name}'. The formats are: {', '.join(FORMATS)}.")
    return known


class TableWriter:
    """Gives a table's lines, one event at a time. `highest_hertz` is the top of the band that was heard.

    Raven and Audacity lay `several` recordings end to end, so there the times count from the first one's start, and
    each row also has its file and its time in that.
    """

    def __init__(
        self,
        format: str,
        highest_hertz: float,
        several: bool = False,
        channel: int | None = None,
        is_ascii: bool = True,
    ) -> None:
        self._format, self._highest_hertz = _check_format(format), highest_hertz
        self._several, self._channel = several, channel or 0
        self._mark = "" if is_ascii else "\ufeff"  # without which Excel does not take a file for UTF-8
        self._rows = 0
        self._elapsed = 0.0  # seconds of the recordings before this one

    def header(self) -> list[str]:
        return {"csv": [self._mark + CSV_HEADER], "raven": [RAVEN_HEADER]}.get(self._format, [])

    def row(self, event: Event) -> str:
        """Of an event that has ended."""
        assert event.end is not None
        self._rows += 1
        if self._format == "csv":
            return csv_line([event.start, event.end, event.label, event.score, event.source])
        times = [f"{self._elapsed + event.start:.6f}", f"{self._elapsed + event.end:.6f}"]
        source = Path(event.source)
        place = [" ".join(str(source.absolute() if source.exists() else source).splitlines()), f"{event.start:.6f}"]
        if self._format == "audacity":
            return "\t".join([*times, event.label, *(place if self._several else [])])
        view = [str(self._rows), "Spectrogram 1", str(self._channel + 1)]
        band = ["0.0", f"{self._highest_hertz:.1f}"]
        return "\t".join([*view, *times, *band, guard(event.label), str(event.score), *place])

    def pass_recording(self, seconds: float) -> None:
        """The rows that follow are of the next recording."""
        self._elapsed += seconds
