"""Ids of events, of which a home never uses one twice.

The next free id is the name of an empty file, such as `next-event-id.41`. Renaming it is atomic and needs no space on
the disk, and it outlives the event history, which may be deleted while corrections still refer to its ids.
"""

import threading
from contextlib import suppress
from pathlib import Path

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.files import locked, private_mode, sync
from edge_ffcac.runtime.storage.events_db import WAIT_SECONDS, History
from edge_ffcac.runtime.storage.state_db import open_state

PREFIX = "next-event-id."
IDS_AT_ONCE = 100  # so that few events wait for the disk; a crash skips the rest


class EventIds:
    """One for each home in a process. Threads can share it."""

    def __init__(self, home: Path, state_path: Path) -> None:
        self._home, self._state_path = home, state_path
        self._next = self._reserved_until = 1
        self._lock = threading.Lock()

    def next(self, live: bool) -> int:
        """Live ids go on from the last run's. The others are not kept, and only rise within this process."""
        with self._lock:
            if live and self._next >= self._reserved_until:
                self._next = max(self._next, self._first_unstored())
                # Events are still reported from a home that cannot be written, and the next one tries again.
                with suppress(OSError):
                    self._reserve()
            self._next += 1
            return self._next - 1

    def close(self) -> None:
        """Give back the unused ids, unless another listener has reserved later ones."""
        with self._lock:
            if self._next < self._reserved_until:
                with suppress(OSError), locked(self._home):
                    self._marker(self._reserved_until).rename(self._marker(self._next))
                self._reserved_until = self._next

    def _reserve(self) -> None:
        with locked(self._home):
            marked = [int(path.suffix[1:]) for path in self._home.glob(f"{PREFIX}*") if path.suffix[1:].isdecimal()]
            self._next = max([self._next, *marked])
            marker = self._marker(self._next + IDS_AT_ONCE)
            if marked:
                self._marker(max(marked)).rename(marker)
            else:
                marker.touch()
                marker.chmod(private_mode(self._home))  # whatever the umask
            sync(self._home)
        self._reserved_until = self._next + IDS_AT_ONCE

    def _first_unstored(self) -> int:
        """Above every id that the home's files know of, since a home from an earlier version has no marker."""
        first = 1
        with suppress(FfcacError, OSError):
            first = History(self._home).first_unused_id()
        with suppress(FfcacError, OSError), open_state(self._state_path, wait=WAIT_SECONDS) as state:
            first = max([first, *(1 + (clip.event or 0) for clip in state.corrections())])
        return first

    def _marker(self, number: int) -> Path:
        return self._home / f"{PREFIX}{number}"
