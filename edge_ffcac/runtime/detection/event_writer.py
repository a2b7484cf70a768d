"""Keeping live events and their audio, on a thread of its own, so that listening never waits for the disk."""

import logging
import queue
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.audio.flac import Recording
from edge_ffcac.runtime.detection.recent import SoundMemory
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.storage.event_ids import EventIds
from edge_ffcac.runtime.storage.events_db import History
from edge_ffcac.runtime.storage.snapshot import HomeReader, Snapshot
from edge_ffcac.runtime.types import Float32

MAX_WAITING = 32  # events, of up to half a megabyte each
PATIENCE_SECONDS = 1.0  # for a place in the queue: enough for a recording that is heard faster than it can be written
FLUSH_SECONDS = 5.0  # a hung disk must not keep the program from ending
PRUNE_SECONDS = 600.0  # how long an event may outlive its days

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Heard:
    event: Event
    class_id: str
    samples: Float32 | None
    sample_rate: int
    missed: bool


_Job = _Heard | threading.Event | None
"""An event to write, a flag to set once all before it are written, or the end."""


class _Outage:
    """Logs when something stops working and when it works again, and nothing in between."""

    def __init__(self, failing: str, mended: str) -> None:
        self._failing, self._mended = failing, mended
        self.ongoing = False

    def begin(self, error: Exception) -> None:
        if not self.ongoing:
            is_bug = not isinstance(error, FfcacError | OSError)
            log.warning("%s: %s", self._failing, error, exc_info=error if is_bug else None)
        self.ongoing = True

    def end(self) -> None:
        if self.ongoing:
            log.info(self._mended)
        self.ongoing = False


class EventWriter:
    """One for each home in a process. While its thread runs, it also prunes the history."""

    def __init__(self, reader: HomeReader, history: History) -> None:
        self._reader, self._history = reader, history
        self._jobs: queue.Queue[_Job] | None = None
        self._lock = threading.Lock()
        self._keeping = _Outage("Events are still reported, but some are not being kept", "Events are kept again.")
        self._pruning = _Outage("Old events are not being deleted", "Old events are deleted again.")

    def start(self) -> None:
        """Start the thread, unless it runs."""
        with self._lock:
            if self._jobs is None:
                self._jobs = queue.Queue(MAX_WAITING)
                threading.Thread(target=self._work, args=(self._jobs,), name="events", daemon=True).start()

    def keep(
        self, event: Event, class_id: str, samples: Float32 | None, sample_rate: int, missed: bool = False
    ) -> None:
        self.start()
        patience = 0 if self._keeping.ongoing else PATIENCE_SECONDS
        if not self._submit(_Heard(event, class_id, samples, sample_rate, missed), patience):
            self._keeping.begin(FfcacError("the disk is too slow"))

    def flush(self) -> None:
        """Wait, though not for ever, until what has been handed over is written."""
        written = threading.Event()
        if self._submit(written, FLUSH_SECONDS):
            written.wait(FLUSH_SECONDS)

    def close(self) -> None:
        self.flush()
        with self._lock:
            self._submit(None, 0)
            self._jobs = None

    def _submit(self, job: _Job, wait: float) -> bool:
        if jobs := self._jobs:
            with suppress(queue.Full):
                jobs.put(job, timeout=wait)
                return True
        return False

    def _work(self, jobs: "queue.Queue[_Job]") -> None:
        prune_at = time.monotonic()
        while True:
            if time.monotonic() >= prune_at:
                self._prune()
                prune_at = time.monotonic() + PRUNE_SECONDS
            try:
                job = jobs.get(timeout=max(0, prune_at - time.monotonic()))
            except queue.Empty:
                continue
            if job is None:
                return
            if isinstance(job, threading.Event):
                job.set()
                continue
            try:
                self._write(job)
            except Exception as error:  # whatever it is, the thread must live to write the next event
                self._keeping.begin(error)
            else:
                if jobs.qsize() < MAX_WAITING // 2:  # or a slow disk would be logged at every event
                    self._keeping.end()

    def _write(self, heard: _Heard) -> None:
        # The settings of this moment: the user may have turned audio off since the event began.
        snapshot = self._reader.last_good_snapshot()
        if not _has_class(snapshot, heard.class_id):
            return
        flac = None
        if heard.samples is not None and len(heard.samples):
            flac = Recording.of(heard.samples, heard.sample_rate).flac
        self._history.record(heard.event, heard.class_id, flac, snapshot.settings, heard.missed)
        # `forget` may have deleted the class's events just before this one was written.
        if not _has_class(self._reader.last_good_snapshot(), heard.class_id):
            self._history.delete_classes([heard.class_id])

    def _prune(self) -> None:
        try:
            self._history.prune(self._reader.last_good_snapshot().settings)
        except Exception as error:
            self._pruning.begin(error)
        else:
            self._pruning.end()


def _has_class(snapshot: Snapshot, class_id: str) -> bool:
    return any(info.id == class_id for info in snapshot.classes)


class RoomUpdates(Protocol):
    def update(self, identity: str, rows: NDArray[np.float16]) -> None:
        """Add windows from the extractor with that identity to the learned room. It returns at once."""

    def wait(self) -> None:
        """Until the latest update is in the state, or has failed."""


@dataclass(frozen=True)
class Sinks:
    """All that a listener hands back to its home."""

    ids: EventIds
    events: EventWriter
    room: RoomUpdates
    memories: WeakValueDictionary[str, SoundMemory] = field(default_factory=WeakValueDictionary)  # by source

    def close(self) -> None:
        self.events.close()
        self.ids.close()
