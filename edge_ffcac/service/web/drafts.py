"""Sound that a user is choosing from, held between requests. Nothing of it is in the home until it is saved."""

import secrets
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from edge_ffcac.runtime.errors import FfcacError

Draft = TypeVar("Draft")

REMEMBERED_ENDINGS = 100


class Drafts(Generic[Draft]):
    """A few at a time, each under a random id. Whoever asks for one that is over is told the reason."""

    def __init__(
        self, what: str, most: int, minutes: float | None, close: Callable[[Draft], None] = lambda draft: None
    ) -> None:
        """`what` is a noun for messages. A draft that is not asked for in `minutes` is dropped."""
        self._what, self._most, self._minutes, self._close = what, most, minutes, close
        self._open: dict[int, Draft] = {}
        self._timers: dict[int, threading.Timer] = {}
        self._endings: dict[int, str] = {}
        self._lock = threading.RLock()

    def add(self, draft: Draft) -> int:
        number = secrets.randbelow(2**48)  # not a count, which would start again with the service
        with self._lock:
            if len(self._open) == self._most:
                self.end(next(iter(self._open)), "a newer one took its place, from another page or a terminal")
            self._open[number] = draft
            self._postpone_expiry(number)
        return number

    def get(self, number: int) -> Draft:
        with self._lock:
            if number not in self._open:
                reason = self._endings.get(number, "the device has restarted since, and had not stored it yet")
                raise FfcacError(f"That {self._what} is over: {reason}.")
            self._postpone_expiry(number)
            return self._open[number]

    def all(self) -> dict[int, Draft]:
        with self._lock:
            return dict(self._open)

    def end(self, number: int, reason: str) -> None:
        with self._lock:
            if number not in self._open:
                return
            if timer := self._timers.pop(number, None):
                timer.cancel()
            self._endings[number] = reason
            if len(self._endings) > REMEMBERED_ENDINGS:
                del self._endings[next(iter(self._endings))]
            self._close(self._open.pop(number))

    def _postpone_expiry(self, number: int) -> None:
        if self._minutes is None:
            return
        if timer := self._timers.get(number):
            timer.cancel()
        reason = f"it was left alone for {self._minutes:g} minutes"
        self._timers[number] = timer = threading.Timer(60 * self._minutes, self.end, (number, reason))
        timer.daemon = True
        timer.start()
