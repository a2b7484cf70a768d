"""Reading one source in a thread of its own, and opening it again whenever it fails."""

import gc
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from edge_ffcac.runtime.audio.sources import Source, SourceLost
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 8.0
SPARE_SECONDS = 1.5
CLOSE_SECONDS = 0.3


@dataclass(frozen=True)
class Batch:
    """What has arrived since the last one."""

    blocks: list[tuple[int, Float32]]  # each with its first sample's place in the source; a jump means lost sound
    problem: str | None  # why nothing comes now
    ended: bool


class Feed:
    """A bounded buffer before a source. When it is full, a recording waits and live sound loses its oldest part."""

    def __init__(self, source: Source, sample_rate: int, wake: Callable[[], None]) -> None:
        self.dropped_samples = 0
        self.reconnects = 0
        self._source, self._sample_rate, self._wake = source, sample_rate, wake
        # A stream with a long timeout sends that much at once.
        self._capacity = round((source.timeout + SPARE_SECONDS) * sample_rate)
        self._changed = threading.Condition()
        self._blocks: deque[tuple[int, Float32]] = deque()
        self._held = self._position = 0
        self._problem: str | None = None
        self._ended = self._closed = False
        self._last_block_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=f"read {source.name}", daemon=True)
        self._thread.start()

    def take(self) -> Batch:
        with self._changed:
            problem = self._problem
            # A read can hang where no timeout reaches, such as in a name lookup.
            overdue = time.monotonic() - self._last_block_at > self._source.timeout + 0.5
            if overdue and self._source.endless and not problem and not self._blocks:
                problem = "no sound is arriving"
            batch = Batch(list(self._blocks), problem, self._ended)
            self._blocks.clear()
            self._held = 0
            self._changed.notify()
        return batch

    def close(self) -> None:
        """Have the thread close its source after the read that it is in, and wait a moment for that."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(CLOSE_SECONDS)

    def _run(self) -> None:
        try:
            self._read_until_end()
        except FfcacError as error:
            self._problem = str(error)
        except OSError as error:
            self._problem = f"{self._source.origin} could not be read: {error.strerror}."
        except Exception:
            logger.exception("%s: reading failed.", self._source.name)
            self._problem = f"{self._source.origin} could not be read."
        with self._changed:
            self._ended = True
        self._wake()

    def _read_until_end(self) -> None:
        delay = FIRST_RETRY_SECONDS
        while not self._closed:
            before = self._position
            try:
                with closing(self._source.blocks(self._sample_rate)) as blocks:
                    for block in blocks:
                        if not self._put(block):
                            break
                return
            except (SourceLost, OSError) as error:
                if not self._source.endless:
                    raise FfcacError(f"{self._source.origin} could not be read to its end: {error}.") from error
                if self._position > before:
                    delay = FIRST_RETRY_SECONDS
                    gc.collect()  # PyAV's resamplers hold threads, and only the cycle collector frees them
                with self._changed:
                    self._problem = str(error)
                    self._wake()
                    retry_at = time.monotonic() + delay
                    while not self._closed and (left := retry_at - time.monotonic()) > 0:
                        self._changed.wait(left)
                delay = min(2 * delay, LAST_RETRY_SECONDS)

    def _put(self, block: Float32) -> bool:
        with self._changed:
            if not self._source.endless:
                self._changed.wait_for(lambda: self._held < self._capacity or self._closed)
            now = time.monotonic()
            if self._problem and self._position:
                self.reconnects += 1
                self._position += max(1, round((now - self._last_block_at) * self._sample_rate) - len(block))
            self._problem, self._last_block_at = None, now
            if not self._blocks:
                self._wake()
            self._blocks.append((self._position, block))
            self._position += len(block)
            self._held += len(block)
            while self._source.endless and self._held > self._capacity and len(self._blocks) > 1:
                lost = len(self._blocks.popleft()[1])
                self._held -= lost
                self.dropped_samples += lost
            return not self._closed
