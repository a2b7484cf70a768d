"""Whether a source is being heard, and saying so once when that changes."""

import logging
import math
import time
from typing import Literal

from edge_ffcac.runtime.audio.faults import CLIPPING_ADVICE, ClippingDetector, MuteDetector
from edge_ffcac.runtime.audio.resample import Chunk
from edge_ffcac.runtime.audio.sources import Source
from edge_ffcac.service.listening.reader import Batch

logger = logging.getLogger(__name__)

State = Literal["starting", "heard", "silent", "lost", "ended", "failed"]

REPEAT_SECONDS = 600.0  # between two warnings of one kind, so that a lasting fault does not fill the journal
CLIPPING = f"its sound is clipping. {CLIPPING_ADVICE}"


class SourceHealth:
    def __init__(self, source: Source) -> None:
        self.state: State = "starting"
        self.reason: str | None = None  # why it is not heard
        self._source = source
        self._mute, self._clipping = MuteDetector(), ClippingDetector()
        self._reasons_given: set[str] = set()  # in this outage
        self._warned_at: dict[str, float] = {}
        self._drops_reported = 0.0

    @property
    def clipping(self) -> bool:
        return self.state == "heard" and self._clipping.clipping

    def update(self, batch: Batch, live: bool) -> None:
        for chunk in batch.chunks:
            self._watch_for_clipping(chunk)
            if live:
                self._mute.feed(chunk)
        if batch.ended:
            self.state, self.reason = "failed" if batch.problem else "ended", batch.problem
        elif batch.problem:
            self._lose(batch.problem)
        elif batch.chunks and self._mute.muted:
            if self.state != "silent":
                logger.warning("%s: gives only zeros. Is it muted?", self._source.name)
            self.state, self.reason = "silent", "it gives only zeros, and may be muted"
        elif batch.chunks and self.state != "heard":
            if self.state != "starting":
                logger.info("%s: heard again (%s).", self._source.name, self._source.origin)
            elif self._source.endless:
                logger.info("%s: hearing %s.", self._source.name, self._source.origin)
            self.state, self.reason = "heard", None

    def report_drops(self, seconds: float) -> None:
        """`seconds` is all that has been dropped so far."""
        if seconds > self._drops_reported and self._is_due("drops"):
            self._drops_reported = seconds
            logger.warning(
                "%s: listening fell behind, and %.1f s of sound was dropped so far.", self._source.name, seconds
            )

    def _watch_for_clipping(self, chunk: Chunk) -> None:
        before = self._clipping.clipping
        self._clipping.feed(chunk)
        if self._clipping.clipping and not before and self._is_due("clipping"):
            logger.warning("%s: %s", self._source.name, CLIPPING)

    def _lose(self, reason: str) -> None:
        if self.state != "lost":
            self._reasons_given.clear()
            logger.warning("%s: not heard: %s. Trying again until it is back.", self._source.name, reason)
        elif reason not in self._reasons_given:  # the cause is often known only once another try has failed
            logger.warning("%s: the last try failed: %s.", self._source.name, reason)
        self._reasons_given.add(reason)
        self.state, self.reason = "lost", reason

    def _is_due(self, kind: str) -> bool:
        now = time.monotonic()
        if now - self._warned_at.get(kind, -math.inf) < REPEAT_SECONDS:
            return False
        self._warned_at[kind] = now
        return True
