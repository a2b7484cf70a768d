"""One source in the service: its reader, its listener, and what is shown of them."""

from collections import deque
from collections.abc import Callable
from typing import Any

from edge_ffcac.runtime.audio.activity import level_db
from edge_ffcac.runtime.audio.resample import NO_SAMPLES, Chunk, ChunkResampler, join
from edge_ffcac.runtime.audio.sources import Source
from edge_ffcac.runtime.batch.run import RecordingEnd
from edge_ffcac.runtime.detection.listener import Listener
from edge_ffcac.runtime.enrollment.guide import Guide
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.types import Float32
from edge_ffcac.service.listening.health import CLIPPING, SourceHealth, State
from edge_ffcac.service.listening.reader import Batch, Reader
from edge_ffcac.service.listening.scoreboard import Scoreboard

RECENT_CHUNKS = 12  # over a second of a stream's chunks, which are the shortest
LEVEL_SECONDS = 0.25  # the meters are drawn four times a second


class WatchedSource:
    """The listening thread drives it. Other threads see it as a `SourceView`."""

    def __init__(self, home: Home, source: Source, live: bool = False, every_window: bool = False) -> None:
        self.name, self.kind = source.name, source.kind
        self.sample_rate = source.wanted_rate = home.extractor.manifest.sample_rate
        self.scoreboard = Scoreboard()
        self.guide: Guide | None = None
        self.windows = self.computed_windows = self.near_misses = 0
        self._home, self._source, self._live, self._every_window = home, source, live, every_window
        self._health = SourceHealth(source)
        self._reader: Reader | None = None
        self._listener: Listener | None = None
        self._resampler = ChunkResampler()
        self.heard_seconds = 0.0
        self._recent: deque[tuple[int, Float32]] = deque(maxlen=RECENT_CHUNKS)  # each with where it ends
        self._position = 0  # samples

    @property
    def state(self) -> State:
        return self._health.state

    @property
    def reason(self) -> str | None:
        return self._health.reason

    @property
    def clipping(self) -> bool:
        return self._health.clipping

    @property
    def endless(self) -> bool:
        return self._source.endless

    @property
    def live(self) -> bool:
        """Whether it has a watchdog, its events are kept and its room is learned."""
        return self._live or self.endless

    @property
    def running(self) -> bool:
        return self._reader is not None and self.state not in ("ended", "failed")

    def start(self, wake: Callable[[], None]) -> None:
        self._reader = Reader(self._source, wake, self._live)

    def advance(self) -> list[Event]:
        """Listen to whatever has arrived."""
        assert self._reader
        batch, before = self._reader.take(), self.state
        events = [event for chunk in batch.chunks for event in self._hear(chunk)]
        self._health.report_drops(self._reader.dropped_seconds)
        self._health.update(batch, self.live)
        if batch.ended:
            return self._count(events) + self.finish()
        if batch.problem and (before != "lost" or batch.chunks):
            if guide := self.guide:
                guide.fail(batch.problem)
            events += self._listener.skip(0) if self._listener else []
        return self._count(events)

    def finish(self) -> list[Event]:
        """End the events that are open, and let go of the source."""
        if self._reader:
            self._reader.close()
        listener, self._listener = self._listener, None
        self._recent.clear()
        if listener is None:
            return []
        tail = Chunk(self._resampler.flush(self.sample_rate), self.sample_rate)
        return self._count(listener.hear(tail) + listener.finish())

    def end_batch(self, end: RecordingEnd) -> None:
        """It was heard in a batch, and never started here."""
        self.heard_seconds = end.seconds
        self._health.update(Batch([], str(end.error) if end.error else None, ended=True), live=False)

    def status(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "kind": self.kind,
            "origin": self._source.origin,
            "channel": self._source.channel,
            "state": self.state,
            "reason": self.reason,
            "warning": CLIPPING if self.clipping else None,
            "heard_seconds": round(self.heard_seconds, 1),
            "dropped_seconds": round(self._reader.dropped_seconds, 1) if self._reader else 0.0,
            "reconnects": self._reader.reconnects if self._reader else 0,
        }

    def recent(self) -> tuple[int, Float32]:
        recent = list(self._recent)
        if not recent:
            return 0, NO_SAMPLES
        samples = join([samples[-self.sample_rate :] for _, samples in recent])
        return recent[-1][0], samples[-self.sample_rate :]

    def level_db(self) -> float:
        heard = self.recent()[1] if self.state == "heard" else NO_SAMPLES
        return level_db(heard[-round(LEVEL_SECONDS * self.sample_rate) :])

    def _hear(self, chunk: Chunk) -> list[Event]:
        if self._listener is None:  # only now is it known whether a URL is a stream or a file
            self._listener = Listener(self._home, self.name, self.live, every_window=self._every_window)
        listener = self._listener
        if chunk.gap or listener.extractor_rate != self.sample_rate:
            self._recent.clear()
        self.sample_rate = self._source.wanted_rate = listener.extractor_rate
        samples = self._resampler.convert(chunk, self.sample_rate)
        self.heard_seconds += chunk.seconds
        self._position += round(chunk.gap * self.sample_rate) + len(samples)
        self._recent.append((self._position, samples))
        self._feed_guide(samples)
        events = listener.hear(Chunk(samples, self.sample_rate, chunk.gap))
        if listener.windows != self.windows:
            self.windows, self.computed_windows = listener.windows, listener.computed_windows
            self.near_misses = listener.near_misses
            self.scoreboard.score(listener.scores, listener.thresholds)
        return events

    def _feed_guide(self, samples: Float32) -> None:
        guide = self.guide
        if guide and guide.sample_rate == self.sample_rate:
            guide.feed(samples)
        elif guide:
            guide.fail("an extractor with another sample rate was installed")

    def _count(self, events: list[Event]) -> list[Event]:
        for event in events:
            self.scoreboard.count(event)
        return events
