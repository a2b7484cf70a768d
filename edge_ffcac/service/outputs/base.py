"""The seam for outputs, and the queue that keeps a slow one from stalling the listening."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.learning.classifier import ClassInfo

Item = TypeVar("Item")

QUEUE_LENGTH = 1000
CLOSE_SECONDS = 2.0


class Outbox(Generic[Item]):
    """A bounded queue with a thread that delivers it in order. `deliver` returns whether the item arrived.

    When it is full the oldest item is dropped and counted, unless it is `patient`: a recording can wait.
    """

    def __init__(self, name: str, deliver: Callable[[Item], bool], patient: bool = False) -> None:
        self.name = name
        self.delivered = self.dropped = 0
        self._deliver, self._patient = deliver, patient
        self._items: deque[Item] = deque()
        self._busy = self._closed = False
        self._changed = threading.Condition()
        threading.Thread(target=self._run, name=name, daemon=True).start()

    @property
    def waiting(self) -> int:
        return len(self._items) + self._busy

    def put(self, item: Item) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._patient or len(self._items) < QUEUE_LENGTH)
            if len(self._items) >= QUEUE_LENGTH:
                self._items.popleft()
                self.dropped += 1
            self._items.append(item)
            self._changed.notify_all()

    def hurry(self) -> None:
        """Stop being patient, because the user wants to leave. Safe in a signal handler: the lock is re-entrant."""
        with self._changed:
            self._patient = False
            self._changed.notify_all()

    def close(self) -> int:
        """Give what waits a moment to go out. Returns how many items did not."""
        with self._changed:
            self._changed.wait_for(lambda: not self._patient or not self.waiting)
            self._changed.wait_for(lambda: not self.waiting, CLOSE_SECONDS)
            self._closed = True
            self._changed.notify_all()
            return self.waiting

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closed)
                if self._closed:
                    return
                item, self._busy = self._items.popleft(), True
            arrived = self._deliver(item)
            with self._changed:
                self.delivered += arrived
                self.dropped += not arrived
                self._busy = False
                self._changed.notify_all()


class Output:
    """Something that is told what the monitor hears. No method may wait for the outside world, except `close`."""

    outbox: Outbox | None = None

    def send(self, event: Event) -> None:
        """A sound started or ended."""

    def source_changed(self, source: str, heard: bool) -> None:
        """A source began or ceased to be heard."""

    def recording_ended(self, source: str, seconds: float) -> None:
        """All of a file's events have been sent."""

    def show_progress(self, task: str, done: int, total: int) -> None:
        """Called again and again, while only recordings are heard."""

    def set_classes(self, classes: Sequence[ClassInfo]) -> None:
        """Called at the start, and then every few seconds."""

    def tick(self) -> None:
        """Called about twice a second for as long as the loop turns."""

    def close(self) -> None:
        """Listening is over."""
