"""The one streaming path: samples to windows to events, in constant memory, following changes to the home."""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

from edge_ffcac.runtime.audio.decode import file_chunks
from edge_ffcac.runtime.audio.resample import Chunk, ChunkResampler
from edge_ffcac.runtime.audio.sound import ArrayReader, Sound
from edge_ffcac.runtime.detection.detector import Detector
from edge_ffcac.runtime.detection.event_writer import Sinks
from edge_ffcac.runtime.detection.live import LiveRecorder
from edge_ffcac.runtime.detection.windows import Window, Windows
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.learning.classifier import ClassInfo
from edge_ffcac.runtime.storage.snapshot import Snapshot
from edge_ffcac.runtime.storage.sqlite import BusyError
from edge_ffcac.runtime.types import Float32

logger = logging.getLogger(__name__)

CHECK_SECONDS = 0.4  # between looks at the state: less than a hop, so that in real time each window has a look
BREAK_SECONDS = 1.0  # a shorter gap, such as a few lost packets, is closed up so that it cuts no event in two


class ListeningHome(Protocol):
    """What a listener needs of `Home`."""

    def snapshot(self, wait: float = ...) -> Snapshot: ...

    def extractor_for(self, snapshot: Snapshot) -> Extractor: ...

    @property
    def sinks(self) -> Sinks: ...


class Listener:
    """One source's events. The size of the chunks that it is fed changes no result.

    A `live` listener also keeps its events, holds its last five minutes and learns the room.
    `sample_rate` is that of the arrays that it is fed: by
    default the extractor's as the listener starts, whichever is installed later. `channel` picks one of several,
    counted from 0. With `every_window`, no window is skipped.
    """

    def __init__(
        self,
        home: ListeningHome,
        source: str = "mic",
        live: bool = False,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
        every_window: bool = False,
    ) -> None:
        self.source = source
        self.near_misses = 0  # so far
        self._home, self._live, self._channel, self._every_window = home, live, channel, every_window
        self._checked_at = time.monotonic()
        self._trouble: str | None = None
        snapshot = home.snapshot()
        self._start(snapshot, home.extractor_for(snapshot), 0.0)
        self._arrays = ArrayReader(self.extractor_rate if sample_rate is None else sample_rate, channel)
        self._resampler = ChunkResampler()

    @property
    def sample_rate(self) -> int:
        return self._arrays.sample_rate

    @property
    def extractor_rate(self) -> int:
        return self._windows.sample_rate

    @property
    def scores(self) -> dict[str, float]:
        """Of the latest window."""
        scores = self._detector.latest.scores.tolist()
        return {info.label: score for info, score in zip(self._classes, scores, strict=True)}

    @property
    def thresholds(self) -> dict[str, float]:
        return {info.label: info.threshold for info in self._classes}

    @property
    def windows(self) -> int:
        return self._detector.cascade.windows

    @property
    def computed_windows(self) -> int:
        return self._detector.cascade.computed_windows

    def listen(self, sound: Sound | Iterable[Float32]) -> Iterator[Event]:
        """All the events of a file, an array, or arrays one after another."""
        if isinstance(sound, str | os.PathLike):
            chunks = file_chunks(Path(sound), self._channel)
        else:
            chunks = map(self._arrays.read, [sound] if isinstance(sound, np.ndarray | bytes) else sound)
        for chunk in chunks:
            yield from self.hear(chunk)
        yield from self.finish()

    def feed(self, samples: Float32) -> list[Event]:
        """The next samples, of shape (samples,) or (samples, channels)."""
        return self.hear(self._arrays.read(samples))

    def hear(self, chunk: Chunk) -> list[Event]:
        """The next chunk of a source, at any rate."""
        events = []
        if chunk.gap >= BREAK_SECONDS:
            events += self._drain() + self._break_off(chunk.gap)
        else:
            self._windows.shift(chunk.gap)
        windows = self._windows.cut(self._resampler.convert(chunk, self.extractor_rate))
        events += self._detect(windows)
        if windows and time.monotonic() - self._checked_at >= CHECK_SECONDS:
            events += self._follow_changes()
        return events

    def skip(self, samples: int) -> list[Event]:
        """That many samples were lost. Open events end, and the clock moves on."""
        return self._drain() + self._break_off(samples / self.sample_rate)

    def finish(self) -> list[Event]:
        """The source has ended. Its last samples are heard, and open events end."""
        events = self._drain() + self._detect(self._windows.tail()) + self._break_off(0.0)
        self._home.sinks.events.flush()
        return events

    @property
    def _classes(self) -> tuple[ClassInfo, ...]:
        return self._snapshot.model.classes if self._snapshot.model else ()

    def _start(self, snapshot: Snapshot, extractor: Extractor, now: float) -> None:
        """Begin afresh on that extractor, `now` seconds into the source."""
        sinks = self._home.sinks
        self._windows = Windows(extractor.manifest, now)
        self._detector = Detector(extractor, self.source, lambda: sinks.ids.next(self._live), self._every_window)
        self._recorder = LiveRecorder(sinks, extractor.manifest, snapshot, self.source) if self._live else None
        self._use(snapshot)

    def _use(self, snapshot: Snapshot) -> list[Event]:
        self._snapshot = snapshot
        if self._recorder:
            self._recorder.snapshot = snapshot
        return self._record(self._detector.use(snapshot.model))

    def _detect(self, windows: list[Window]) -> list[Event]:
        events = []
        for window in windows:
            detection = self._detector.detect(window)
            if self._recorder:
                self._recorder.record(detection, self._detector.open_events())
            events += detection.events
            self.near_misses += len(detection.misses)
        return events

    def _drain(self) -> list[Event]:
        """Hear the few samples that the choice of a channel and the resampler hold back."""
        held, rate = self._arrays.flush(), self.extractor_rate
        windows = self._windows.cut(self._resampler.convert(held, rate)) if len(held.samples) else []
        return self._detect(windows + self._windows.cut(self._resampler.flush(rate)))

    def _break_off(self, lost_seconds: float) -> list[Event]:
        self._windows.restart(lost_seconds)
        return self._record(self._detector.finish())

    def _record(self, events: list[Event]) -> list[Event]:
        if self._recorder:
            self._recorder.record_events(events)
        return events

    def _follow_changes(self) -> list[Event]:
        """Take up new classes, settings or a new extractor, without ever waiting for a writer."""
        self._checked_at = time.monotonic()
        try:
            snapshot = self._home.snapshot(wait=0)
            if snapshot is self._snapshot:
                return []
            if snapshot.bundle_name == self._snapshot.bundle_name:
                return self._use(snapshot)
            extractor = self._home.extractor_for(snapshot)
        except BusyError:
            return []
        except (FfcacError, OSError) as error:
            if str(error) != self._trouble:
                logger.warning("Listening goes on with the classes that were loaded. %s", error)
            self._trouble = str(error)
            return []
        events = self._break_off(0.0)
        self._start(snapshot, extractor, self._windows.now)
        logger.info("Now listening with %s.", extractor.manifest.name)
        return events
