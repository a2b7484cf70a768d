"""Dividing recordings into parts that can be heard side by side, and hearing one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge_ffcac.runtime.audio.decode import file_chunks
from edge_ffcac.runtime.audio.resample import Chunk
from edge_ffcac.runtime.detection.listener import Listener, ListeningHome
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event

SHORTEST_PART_SECONDS = 600.0  # less is heard before another process has started
SETTLING_SECONDS = 60.0  # by then a listener that began midway follows the room as one that heard it all


@dataclass(frozen=True)
class Part:
    """It has the events that start in it, however long they go on."""

    path: Path
    seconds: float  # about, for showing progress
    channel: int | None
    every_window: bool
    start: float = 0.0
    end: float = math.inf
    overlap: float = 0.0  # is heard on each side as well


@dataclass(frozen=True)
class Report:
    position: float  # seconds into the recording
    events: list[Event] = field(default_factory=list)
    is_last: bool = False
    problem: str | None = None


def divide(
    home: ListeningHome, paths: Sequence[Path], cores: int, channel: int | None, every_window: bool
) -> list[Part]:
    """In order. A recording is divided only if the other cores would otherwise wait for it."""
    from edge_ffcac.runtime.audio.files import stated_seconds  # a microphone needs no FFmpeg

    snapshot = home.snapshot()
    manifest = home.extractor_for(snapshot).manifest
    # At these whole seconds a window starts, so that each part has the windows that one listener would have.
    grid = math.lcm(manifest.hop_samples, manifest.sample_rate) // manifest.sample_rate
    longest_wait = max((info.merge_gap + info.min_duration for info in snapshot.classes), default=0)
    overlap = grid * math.ceil((SETTLING_SECONDS + longest_wait) / grid)
    lengths = [stated_seconds(path) for path in paths]
    wanted_seconds = sum(lengths) / cores / 4 + 1
    parts = []
    for path, seconds in zip(paths, lengths, strict=True):
        most = min(cores, int(seconds / max(SHORTEST_PART_SECONDS, 4 * overlap)))
        count = max(1, min(most, math.ceil(seconds / wanted_seconds)))
        starts = [grid * round(seconds * index / count / grid) for index in range(count)]
        for start, end in zip(starts, [*starts[1:], math.inf], strict=True):
            parts.append(Part(path, seconds / count, channel, every_window, start, end, overlap))
    return parts


def hear_part(home: ListeningHome, part: Part) -> Iterator[Report]:
    """What comes before the part is decoded and passed over, since no seek is exact in every format."""
    begin, position = max(0.0, part.start - part.overlap), 0.0
    open_ids: set[int] = set()

    def own(events: list[Event]) -> list[Event]:
        kept = []
        for event in events:
            if event.event == "start" and part.start <= event.start < part.end:
                open_ids.add(event.id)
            if event.id in open_ids:
                kept.append(event)
            if event.event == "end":
                open_ids.discard(event.id)
        return kept

    try:
        listener = Listener(home, str(part.path), every_window=part.every_window)
        for chunk in file_chunks(part.path, part.channel, warn=part.end == math.inf):
            heard_to, chunk_start = position, position + chunk.gap
            position = chunk_start + chunk.seconds
            if position <= begin:
                continue
            if begin and heard_to <= begin:
                passed = max(0, round((begin - chunk_start) * chunk.sample_rate))
                chunk = Chunk(chunk.samples[passed:], chunk.sample_rate, gap=max(begin, chunk_start))
            yield Report(position, own(listener.hear(chunk)))
            if position >= part.end + part.overlap and not open_ids:
                break
        yield Report(position, own(listener.finish()), is_last=True)
    except FfcacError as error:
        yield Report(position, is_last=True, problem=str(error))
