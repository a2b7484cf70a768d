"""One source with its listener: what is being heard, and what to say when it is not."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from edge_ffcac.runtime.audio.resample import Resampler
from edge_ffcac.runtime.audio.sources import Source
from edge_ffcac.runtime.detection.listener import Listener
from edge_ffcac.runtime.enrollment.guide import Guide, level_db
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.types import Float32
from edge_ffcac.service.listening.reader import Batch, Feed
from edge_ffcac.service.listening.scoreboard import Scoreboard

logger = logging.getLogger(__name__)

ZEROS_SECONDS = 4.0
RECENT_BLOCKS = 12
DROP_REPORT_SECONDS = 600.0


class Channel:
    """`state` is starting, heard, silent (only zeros), lost, ended or failed. Other threads only read it."""

    def __init__(self, home: Home, source: Source, live: bool, skip: bool = True) -> None:
        self.source = source
        self.state = "starting"
        self.reason: str | None = None
        self.guide: Guide | None = None  # an enrollment that also gets this source's sound
        self.listener: Listener | None = None
        self.feed: Feed | None = None
        self.sample_rate = home.extractor.manifest.sample_rate
        self.heard_samples = 0
        self.scoreboard = Scoreboard()
        self._home, self._live, self._skip = home, live, skip
        self._recent: deque[tuple[int, Float32]] = deque(maxlen=RECENT_BLOCKS)
        self._position = self._zeros = 0
        self._resampler: tuple[int, Resampler] | None = None
        self._drops_reported = (0, -math.inf)

    @property
    def live(self) -> bool:
        """Whether its events are kept and its room is learned."""
        return self._live or self.source.endless

    @property
    def over(self) -> bool:
        return self.state in ("ended", "failed")

    def start(self, wake: Callable[[], None]) -> None:
        self.feed = Feed(self.source, self.sample_rate, wake)

    def advance(self) -> list[Event]:
        """Listen to whatever has arrived."""
        assert self.feed
        batch = self.feed.take()
        events = [event for position, block in batch.blocks for event in self._hear(position, block)]
        self._report_drops(self.feed.dropped_samples)
        return self._count(events) + self._judge(batch)

    def finish(self) -> list[Event]:
        """End the events that are open, and let go of the source."""
        if self.feed:
            self.feed.close()
        listener, self.listener = self.listener, None
        self._recent.clear()
        return self._count(listener.finish()) if listener else []

    def status(self) -> dict[str, Any]:
        return {
            "name": self.source.name,
            "kind": self.source.kind,
            "origin": self.source.origin,
            "state": self.state,
            "reason": self.reason,
            "heard_seconds": round(self.heard_samples / self.sample_rate, 1),
            "dropped_seconds": round(self.feed.dropped_samples / self.sample_rate, 1) if self.feed else 0.0,
            "reconnects": self.feed.reconnects if self.feed else 0,
        }

    def recent(self) -> tuple[int, Float32]:
        """The last second or so of sound, and the place in the source at which it ends."""
        blocks = list(self._recent)
        if not blocks:
            return 0, np.empty(0, np.float32)
        samples = np.concatenate([block[-self.sample_rate :] for _, block in blocks])
        return blocks[-1][0] + len(blocks[-1][1]), samples[-self.sample_rate :]

    def level_db(self) -> float:
        return level_db(self.recent()[1][-self.sample_rate // 4 :]) if self.state == "heard" else -100.0

    def _hear(self, position: int, block: Float32) -> list[Event]:
        if not len(block):
            return []
        if self.listener is None:  # only now is it known whether a URL is a stream or a file
            self.listener = Listener(self._home, source=self.source.name, live=self.live, skip=self._skip)
        rate = self.listener.sample_rate
        events = []
        if position > self._position:
            events += self.listener.skip((position - self._position) * rate // self.sample_rate)
            self._recent.clear()
        self._position = position + len(block)
        self._zeros = 0 if block.any() else self._zeros + len(block)
        self.heard_samples += len(block)
        self._recent.append((position, block))
        if guide := self.guide:
            guide.feed(block)
        if rate != self.sample_rate:  # an extractor with another rate was installed meanwhile
            if not self._resampler or self._resampler[0] != rate:
                self._resampler = (rate, Resampler(self.sample_rate, rate))
            block = self._resampler[1].convert(block)
        windows = self.listener.windows
        events += self.listener.feed(block)
        if self.listener.windows != windows:
            self.scoreboard.score(self.listener.scores, self.listener.thresholds)
        return events

    def _judge(self, batch: Batch) -> list[Event]:
        """Move to the state that the batch shows, and say so once."""
        name = self.source.name
        if batch.ended:
            self.state, self.reason = "failed" if batch.problem else "ended", batch.problem
            return self.finish()
        if batch.problem:
            self.reason = batch.problem
            if self.state != "lost":
                self.state = "lost"
                logger.warning("%s: not heard: %s. Trying again until it is back.", name, batch.problem)
                if guide := self.guide:
                    guide.fail(batch.problem)
                return self._count(self.listener.skip(0)) if self.listener else []
        elif self.source.endless and batch.blocks and self._zeros >= ZEROS_SECONDS * self.sample_rate:
            if self.state != "silent":
                logger.warning("%s: gives only zeros. Is it muted?", name)
            self.state, self.reason = "silent", "it gives only zeros, and may be muted"
        elif batch.blocks and self.state != "heard":
            if self.state != "starting":
                logger.info("%s: heard again (%s).", name, self.source.origin)
            elif self.source.endless:
                logger.info("%s: hearing %s.", name, self.source.origin)
            self.state, self.reason = "heard", None
        return []

    def _count(self, events: list[Event]) -> list[Event]:
        for event in events:
            self.scoreboard.count(event)
        return events

    def _report_drops(self, dropped: int) -> None:
        reported, when = self._drops_reported
        if dropped > reported and time.monotonic() - when > DROP_REPORT_SECONDS:
            seconds = dropped / self.sample_rate
            logger.warning(
                "%s: listening fell behind, and %.1f s of sound was dropped so far.", self.source.name, seconds
            )
            self._drops_reported = (dropped, time.monotonic())
