"""The loop that listens to every source with one extractor and tells the outputs."""

import queue
import time
from collections.abc import Sequence
from contextlib import suppress

from edge_ffcac.runtime.audio.sources import Source
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.storage.snapshot import Snapshot
from edge_ffcac.service.listening.channel import Channel
from edge_ffcac.service.outputs.base import Output

TICK_SECONDS = 0.5
LABELS_SECONDS = 2.0
STUCK_SECONDS = 30.0


class Monitor:
    """Live sources are heard side by side, and files one after another. `live` treats recordings as live sound."""

    def __init__(self, home: Home, sources: Sequence[Source], live: bool = False, skip: bool = True) -> None:
        self.home = home
        self.channels = [Channel(home, source, live, skip) for source in sources]
        self.outputs: list[Output] = []
        self.labels: list[str] = []
        self.event_count = 0  # starts and ends
        self._wakes: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._stopping = False
        self._snapshot = home.store.snapshot()
        self._labels_due = 0.0
        self._ticked_at = time.monotonic()

    def run(self) -> None:
        """Listen until every source has ended or `stop` is called. Open events are always ended."""
        files = iter([channel for channel in self.channels if channel.source.kind == "file"])
        running = [channel for channel in self.channels if channel.source.kind != "file"]
        if first := next(files, None):
            running.append(first)
        for channel in running:
            channel.start(self._wake)
        try:
            self._tick()
            while running and not self._stopping:
                with suppress(queue.Empty):
                    self._wakes.get(timeout=TICK_SECONDS)
                while not self._wakes.empty():
                    self._wakes.get()
                for channel in running:
                    self._advance(channel)
                if any(channel.over and channel.source.kind == "file" for channel in running) and (
                    following := next(files, None)
                ):
                    following.start(self._wake)
                    running.append(following)
                running = [channel for channel in running if not channel.over]
                if time.monotonic() - self._ticked_at >= TICK_SECONDS:
                    self._tick()
        finally:
            for channel in running:
                self._publish(channel.finish())

    def stop(self) -> None:
        """Safe in a signal handler and in any thread."""
        self._stopping = True
        for output in self.outputs:
            if output.outbox:
                output.outbox.hurry()
        self._wake()

    def healthy(self) -> bool:
        """Whether the loop turns and every source that should be heard is."""
        heard = all(channel.state == "heard" for channel in self.channels if channel.source.endless)
        return heard and time.monotonic() - self._ticked_at < STUCK_SECONDS

    def snapshot(self) -> Snapshot:
        """The home as it is or, while it is being written or cannot be read, as it last was. It never waits."""
        with suppress(FfcacError, OSError):
            self._snapshot = self.home.store.snapshot(wait=0)
        return self._snapshot

    def channel(self, name: str | None) -> Channel:
        """The channel with that name, or the first."""
        for channel in self.channels:
            if name in (None, channel.source.name):
                return channel
        names = ", ".join(channel.source.name for channel in self.channels)
        raise FfcacError(f"There is no source '{name}'. The sources are: {names}.")

    def _wake(self) -> None:
        self._wakes.put(None)

    def _advance(self, channel: Channel) -> None:
        before = channel.state
        self._publish(channel.advance())
        if channel.state != before:
            for output in self.outputs:
                output.source_changed(channel.source.name, channel.state == "heard")

    def _publish(self, events: list[Event]) -> None:
        self.event_count += len(events)
        for event in events:
            for output in self.outputs:
                output.send(event)

    def _tick(self) -> None:
        self._ticked_at = time.monotonic()
        if self._ticked_at >= self._labels_due:
            self._labels_due = self._ticked_at + LABELS_SECONDS
            model = self.snapshot().model
            self.labels = [info.label for info in model.classes] if model else []
            for output in self.outputs:
                output.set_labels(self.labels)
        for output in self.outputs:
            output.tick()
