"""Reading one source in a thread of its own, and opening it again whenever it fails."""

import gc
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

from edge_ffcac.runtime.audio.resample import Chunk
from edge_ffcac.runtime.audio.sources import Source, SourceLost
from edge_ffcac.runtime.errors import FfcacError

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 8.0  # doubling: a blip costs little, and a dead camera is not hammered
SPARE_SECONDS = 1.5  # of buffer beyond the source's timeout, which is how much a stream may send at once
GRACE_SECONDS = 0.5  # past the timeout, so that a source that can name its own fault does so first
CLOSE_SECONDS = 0.6  # a little over a microphone's chunk


@dataclass(frozen=True)
class Batch:
    """What has arrived since the last one."""

    chunks: list[Chunk]
    problem: str | None  # why nothing comes now
    ended: bool


class Reader:
    """A bounded buffer before a source. When it is full, a recording waits and real-time sound loses its oldest part.

    It is also the watchdog of every live source. `live` makes a pipe or a file one.
    """

    def __init__(self, source: Source, wake: Callable[[], None], live: bool = False) -> None:
        self.dropped_seconds = 0.0
        self.reconnects = 0
        self._source, self._wake, self._live = source, wake, live
        self._capacity_seconds = source.timeout + SPARE_SECONDS
        self._changed = threading.Condition()
        self._chunks: deque[Chunk] = deque()
        self._held_seconds = 0.0
        self._chunk_count = 0
        self._problem: str | None = None
        self._ended = self._closed = False
        self._last_chunk_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=f"read {source.name}", daemon=True)
        self._thread.start()

    def take(self) -> Batch:
        with self._changed:
            if self._chunks and not self._source.endless:
                self._last_chunk_at = time.monotonic()  # it may have been waiting for room, which is no stall
            batch = Batch(list(self._chunks), self._problem or self._stall(), self._ended)
            self._chunks.clear()
            self._held_seconds = 0.0
            self._changed.notify()
        return batch

    def close(self) -> None:
        """Have the thread close its source after the read that it is in, and wait a moment for that."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(CLOSE_SECONDS)

    def _stall(self) -> str | None:
        """A read can hang where no timeout reaches, such as on a pipe or in a name lookup."""
        watched = (self._live or self._source.endless) and not self._ended
        overdue = time.monotonic() - self._last_chunk_at > self._source.timeout + GRACE_SECONDS
        return "no sound is arriving" if watched and overdue and not self._chunks else None

    def _run(self) -> None:
        problem = None
        try:
            self._read_until_end()
        except FfcacError as error:
            problem = str(error)
        except OSError as error:
            problem = f"{self._source.origin} could not be read: {error.strerror}."
        except Exception:
            logger.exception("%s: reading failed.", self._source.name)
            problem = f"{self._source.origin} could not be read."
        with self._changed:
            self._problem, self._ended = problem, True
        self._wake()

    def _read_until_end(self) -> None:
        delay = FIRST_RETRY_SECONDS
        while not self._closed:
            count_before = self._chunk_count
            try:
                self._read_once()
                return
            except (SourceLost, OSError) as error:
                if not self._source.endless:
                    raise FfcacError(f"{self._source.origin} could not be read to its end: {error}.") from error
                problem = str(error)
            if self._chunk_count > count_before:
                delay = FIRST_RETRY_SECONDS
                gc.collect()  # PyAV's resamplers hold threads, and only the cycle collector frees them
            with self._changed:
                self._problem = problem
                self._wake()
                self._changed.wait_for(lambda: self._closed, delay)
            delay = min(2 * delay, LAST_RETRY_SECONDS)

    def _read_once(self) -> None:
        with closing(self._source.chunks()) as chunks:
            for chunk in chunks:
                self._put(chunk)
                if self._closed:
                    return

    def _put(self, chunk: Chunk) -> None:
        with self._changed:
            if not self._source.endless:
                self._changed.wait_for(lambda: self._held_seconds < self._capacity_seconds or self._closed)
            now = time.monotonic()
            if self._problem and self._chunk_count:
                self.reconnects += 1
                chunk = replace(chunk, gap=max(0.0, now - self._last_chunk_at - chunk.seconds))
            self._problem, self._last_chunk_at = None, now
            if not self._chunks:
                self._wake()
            self._chunks.append(chunk)
            self._chunk_count += 1
            self._held_seconds += chunk.seconds
            while self._source.endless and self._held_seconds > self._capacity_seconds and len(self._chunks) > 1:
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        oldest = self._chunks.popleft()
        self._held_seconds -= oldest.seconds
        self.dropped_seconds += oldest.seconds
        self._chunks[0] = replace(self._chunks[0], gap=self._chunks[0].gap + oldest.gap + oldest.seconds)
