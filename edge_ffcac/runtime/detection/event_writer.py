"""What live listening writes: events with their audio, and the learned room, off the listening thread."""

import logging
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.audio.flac import Recording
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage.snapshot import Store
from edge_ffcac.runtime.types import Float32

IDS_AT_ONCE = 100
MAX_WAITING = 32
PATIENCE_SECONDS = 1.0  # once: enough for a recording that is heard faster than its events can be written
CLOSE_SECONDS = 5.0

log = logging.getLogger(__name__)


class Keeper:
    """One for each home in a process. Its thread starts with the first thing to write."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._jobs: queue.Queue[Callable[[], None] | None] = queue.Queue(MAX_WAITING)
        self._thread: threading.Thread | None = None
        self._learner: threading.Thread | None = None
        self._lock = threading.Lock()
        self._next_id = self._stop_id = 1
        self._failing = False

    def next_id(self, live: bool) -> int:
        """Live ids go on from the last run's. They are reserved in batches, so that few events wait for the disk."""
        with self._lock:
            if live and self._next_id >= self._stop_id:
                with suppress(FfcacError, OSError):  # the failure is reported when the event is written
                    self._next_id = self._store.history.reserve_ids(IDS_AT_ONCE, self._next_id)
                self._stop_id = self._next_id + IDS_AT_ONCE
            self._next_id += 1
            return self._next_id - 1

    def keep(self, event: Event, samples: Float32 | None, sample_rate: int) -> None:
        def write() -> None:
            flac = Recording.of(samples, sample_rate).flac if samples is not None and len(samples) else None
            # The settings of this moment: the user may have turned audio off since the event began.
            self._store.history.record(event, flac, self._store.snapshot().settings)

        self._submit(write)

    def prune(self, settings: Settings) -> None:
        self._submit(lambda: self._store.history.prune(settings))

    def learn(self, identity: str, rows: NDArray[np.float16]) -> None:
        """Solving needs SciPy and a hundred megabytes, so it is left to a process that then exits."""
        command = [
            sys.executable,
            "-m",
            "edge_ffcac.runtime.detection.room_sampler",
            str(self._store.path.absolute()),
            identity,
        ]

        def run() -> None:
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
            result = subprocess.run(command, input=rows.tobytes(), capture_output=True, env=environment, cwd="/")
            if result.returncode:
                log.warning("The room was not learned this time: %s", result.stderr.decode(errors="replace").strip())

        if os.access(self._store.state_path, os.W_OK) and not (self._learner and self._learner.is_alive()):
            self._learner = threading.Thread(target=run, name="room", daemon=True)
            self._learner.start()

    def wait_for_room(self) -> None:
        if self._learner:
            self._learner.join()

    def flush(self) -> None:
        """Wait, though not for ever, until what has been handed over is written."""
        if self._thread:
            written = threading.Event()
            self._submit(written.set)
            written.wait(CLOSE_SECONDS)

    def close(self) -> None:
        self.flush()
        with self._lock:
            if self._thread:
                self._thread = None
                with suppress(queue.Full):
                    self._jobs.put_nowait(None)
            if self._next_id < self._stop_id:
                with suppress(FfcacError, OSError):
                    self._store.history.return_ids(self._next_id, self._stop_id)
                self._stop_id = self._next_id

    def _submit(self, job: Callable[[], None]) -> None:
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="keeper", daemon=True)
                self._thread.start()
        try:
            self._jobs.put(job, timeout=0 if self._failing else PATIENCE_SECONDS)
        except queue.Full:
            self._report("the disk is too slow")

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                job()
            except (FfcacError, OSError) as error:
                self._report(str(error))

    def _report(self, reason: str) -> None:
        if not self._failing:
            log.warning("Events are still reported, but some are not being kept: %s", reason)
        self._failing = True
