"""Stretches of a recording in seconds: as people type them, and cutting them out of a stream."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from edge_ffcac.runtime.audio.resample import NO_SAMPLES, join
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

_TIME = re.compile(r"(?P<sign>[-+]?)(?P<clock>(?:\d{1,4}:){0,2})(?P<seconds>\d*\.?\d+\.?(?:e[-+]?\d\d?)?)\s*(?:s|sec)?")
_DASH = re.compile(r"\s*[-\u2013\u2014]\s*")


@dataclass(frozen=True)
class Span:
    """Seconds into a recording."""

    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def __str__(self) -> str:
        return f"{round(self.start, 2):.10g}-{round(self.end, 2):.10g}"


def parse_seconds(text: str) -> float | None:
    """From 83.5, 83,5 s or 1:23.5. None if it is no time."""
    found = _TIME.fullmatch(text.strip().lower().replace(",", "."))
    if not found or found["seconds"].count(".") > 1:
        return None
    minutes = 0
    for part in found["clock"].split(":")[:-1]:
        minutes = 60 * minutes + int(part)
    return (60 * minutes + float(found["seconds"])) * (-1 if found["sign"] == "-" else 1)


def parse_spans(text: str) -> list[Span]:
    """From 6-11 or 1:05-1:07.5, or several with commas or spaces between them."""
    joined = _DASH.sub("-", text.strip())
    spans = []
    for part in re.split(r"[\s,;]+", joined.strip(",;")) if joined.count("-") > 1 else [joined.strip(",;")]:
        start, end = (parse_seconds(time) for time in part.partition("-")[::2])
        if start is None or end is None:
            raise FfcacError(f"'{text}' is not a stretch of time. Expected seconds, as in 6-11 or 1:05-1:07.5.")
        spans.append(Span(start, end))
    return spans


def list_spans(spans: Iterable[Span]) -> str:
    """As `--at` takes them."""
    return " ".join(map(str, spans))


class Tape:
    """Reads stretches out of a stream, in order of their starts. It holds no more than the latest."""

    def __init__(self, blocks: Iterable[Float32], sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self._blocks: Iterator[Float32] = iter(blocks)
        self._held = NO_SAMPLES
        self._first = 0  # the number of the first sample that is held

    @property
    def seconds_read(self) -> float:
        """The recording's length, once a stretch has come up short."""
        return (self._first + len(self._held)) / self.sample_rate

    def cut(self, span: Span) -> Float32:
        """Fewer samples than were asked for, if the recording ends first."""
        first, last = round(span.start * self.sample_rate), round(span.end * self.sample_rate)
        while self._first + len(self._held) <= first and (block := next(self._blocks, None)) is not None:
            self._first, self._held = self._first + len(self._held), block
        passed = min(first - self._first, len(self._held))
        parts = [self._held[passed:]]
        self._first += passed
        missing = last - self._first - len(parts[0])
        while missing > 0 and (block := next(self._blocks, None)) is not None:
            parts.append(block)
            missing -= len(block)
        self._held = join(parts)
        return self._held[: last - first]
