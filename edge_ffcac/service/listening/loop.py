"""The loop that listens to every source with one extractor and tells the outputs."""

import logging
import queue
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

from edge_ffcac.runtime.audio.sources import File, Source
from edge_ffcac.runtime.batch.run import BatchRun, RecordingEnd
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.storage.snapshot import Snapshot
from edge_ffcac.service.listening.watched import WatchedSource
from edge_ffcac.service.outputs.base import Outbox, Output

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.4  # between two ticks of the outputs: less than a microphone's chunk, so that each chunk brings one
WAIT_SECONDS = 0.7  # the loop turns this often with no sound, to notice a stall. A chunk comes sooner
CLASSES_SECONDS = 2.0  # a new class has its sensor before anyone has opened Home Assistant to look
STUCK_SECONDS = 30.0  # longer than loading another extractor takes


class Monitor:
    """Live sources are heard side by side, and files beside them in turn. Files alone are heard on every core.

    `live` treats recordings as live sound. Other threads see it as a `ServiceView`.
    """

    def __init__(self, home: Home, sources: Sequence[Source], live: bool = False, every_window: bool = False) -> None:
        self.home = home
        self.sources = [WatchedSource(home, source, live, every_window) for source in sources]
        files = [source for source in sources if isinstance(source, File) and source.path.is_file()]
        self.is_batch = len(files) == len(sources) > 0 and not live
        self._batch = None
        if self.is_batch:
            self._batch = BatchRun(home, home.path, [file.path for file in files], files[0].channel, every_window)
        self.outputs: list[Output] = []
        self.labels: list[str] = []
        self._published = 0
        self._wakes: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._stopping = False
        self._snapshot = home.snapshot()
        self._classes_due = 0.0
        self._ticked_at = time.monotonic()

    def run(self) -> None:
        """Listen until every source has ended or `stop` is called. Open events are always ended."""
        if self._batch:
            self._run_batch(self._batch)
            return
        if any(source.live for source in self.sources):
            self.home.sinks.events.start()  # old events are pruned even if nothing is ever heard
        files = deque(source for source in self.sources if source.kind == "file")
        running = [source for source in self.sources if source.kind != "file"]
        for source in running:
            source.start(self._wake)
        try:
            self._tick()
            while (running or files) and not self._stopping:
                if files and not any(source.kind == "file" for source in running):
                    running.append(files.popleft())
                    running[-1].start(self._wake)
                self._wait()
                for source in running:
                    self._advance(source)
                running = [source for source in running if source.running]
                if time.monotonic() - self._ticked_at >= TICK_SECONDS:
                    self._tick()
        finally:
            for source in running:
                self._publish(source.finish())

    def stop(self) -> None:
        """Safe in a signal handler and in any thread."""
        self._stopping = True
        if self._batch:
            self._batch.stop()
        for outbox in self.outboxes:
            outbox.hurry()
        self._wake()

    @property
    def event_count(self) -> int:
        return self._published + sum(source.near_misses for source in self.sources)

    @property
    def outboxes(self) -> list[Outbox]:
        return [output.outbox for output in self.outputs if output.outbox]

    def source(self, name: str | None) -> WatchedSource:
        for source in self.sources:
            if name in (None, source.name):
                return source
        names = ", ".join(source.name for source in self.sources)
        raise FfcacError(f"There is no source '{name}'. The sources are: {names}.")

    def healthy(self) -> bool:
        expected = [source for source in self.sources if source.endless or (source.live and source.running)]
        turning = time.monotonic() - self._ticked_at < STUCK_SECONDS
        return turning and all(source.state == "heard" for source in expected)

    def warnings(self) -> list[str]:
        return ["clipping"] if any(source.clipping for source in self.sources) else []

    def snapshot(self) -> Snapshot:
        with suppress(FfcacError, OSError):
            self._snapshot = self.home.snapshot(wait=0)
        return self._snapshot

    def _run_batch(self, batch: BatchRun) -> None:
        def progress(task: str, done: int, total: int) -> None:
            for output in self.outputs:
                output.show_progress(task, done, total)
            if time.monotonic() - self._ticked_at >= TICK_SECONDS:
                self._tick()

        self._tick()
        unheard = deque(self.sources)
        with closing(batch.run(progress)) as run:
            for heard in run:
                if isinstance(heard, RecordingEnd):
                    unheard[0].end_batch(heard)
                    self._end_recording(unheard.popleft())
                else:
                    unheard[0].scoreboard.count(heard)
                    self._publish([replace(heard, source=unheard[0].name)])
        if unheard:
            logger.warning("Stopped before the end of %s.", unheard[0].name)

    def _end_recording(self, source: WatchedSource) -> None:
        for output in self.outputs:
            output.recording_ended(source.name, source.heard_seconds)

    def _wake(self) -> None:
        self._wakes.put(None)

    def _wait(self) -> None:
        with suppress(queue.Empty):
            self._wakes.get(timeout=WAIT_SECONDS)
        while not self._wakes.empty():
            self._wakes.get()

    def _advance(self, source: WatchedSource) -> None:
        before = source.state
        self._publish(source.advance())
        if source.kind == "file" and not source.running:
            self._end_recording(source)
        if source.state != before:
            for output in self.outputs:
                output.source_changed(source.name, source.state == "heard")

    def _publish(self, events: list[Event]) -> None:
        self._published += len(events)
        for event in events:
            for output in self.outputs:
                output.send(event)

    def _tick(self) -> None:
        self._ticked_at = time.monotonic()
        if self._ticked_at >= self._classes_due:
            self._classes_due = self._ticked_at + CLASSES_SECONDS
            model = self.snapshot().model
            classes = model.classes if model else ()
            self.labels = [info.label for info in classes]
            for output in self.outputs:
                output.set_classes(classes)
        for output in self.outputs:
            output.tick()
