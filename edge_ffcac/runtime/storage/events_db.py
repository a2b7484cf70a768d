"""Recent live events and their audio. They have a file of their own, so that keeping them never rewrites the state."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage.sqlite import Schema, transaction

MAX_EVENTS = 5000
WAIT_SECONDS = 5.0

SCHEMA = Schema(
    kind="event history",
    application_id=0x46464345,  # FFCE
    version=1,
    statements=(
        "CREATE TABLE counter (next INTEGER NOT NULL)",
        "INSERT INTO counter VALUES (1)",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY, label TEXT NOT NULL, source TEXT NOT NULL, time TEXT NOT NULL,
            start REAL NOT NULL, end REAL, score REAL NOT NULL)""",
        "CREATE TABLE audio (event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, flac BLOB NOT NULL)",
    ),
    remedy="It holds only recent events, so it can be deleted.",
    layout="PRAGMA page_size = 4096",
)


@dataclass(frozen=True)
class StoredEvent:
    id: int
    label: str
    source: str
    time: str
    start: float
    end: float | None
    score: float
    has_audio: bool
    correction: str | None = None  # "wrong", or "label" with `corrected_label`
    corrected_label: str | None = None


class History:
    def __init__(self, path: Path) -> None:
        self.path = path

    def reserve_ids(self, count: int, at_least: int) -> int:
        """The first of `count` ids that no other listener on this home will use."""
        with self._open(write=True) as connection:
            connection.execute("UPDATE counter SET next = max(next, ?) + ?", (at_least, count))
            return connection.execute("SELECT next FROM counter").fetchone()[0] - count

    def return_ids(self, first: int, stop: int) -> None:
        with self._open(write=True) as connection:
            connection.execute("UPDATE counter SET next = ? WHERE next = ?", (first, stop))

    def record(self, event: Event, flac: bytes | None, settings: Settings) -> None:
        """Add or complete an event."""
        with self._open(write=True) as connection:
            # The next event's audio overwrites what this one pushes out, so the SD card is spared a pass of zeros.
            connection.execute("PRAGMA secure_delete = OFF")
            connection.execute(
                "INSERT INTO events VALUES (:id, :label, :source, :time, :start, :end, :score) "
                "ON CONFLICT (id) DO UPDATE SET end = :end, score = :score",
                vars(event),
            )
            if flac and settings.keep_audio:
                connection.execute("REPLACE INTO audio VALUES (?, ?)", (event.id, flac))
            _prune(connection, settings)

    def prune(self, settings: Settings, compact: bool = False) -> None:
        """Apply the limit of age too. `compact` rewrites the file, so that nothing deleted is left in it."""
        oldest = (datetime.now(timezone.utc) - timedelta(days=settings.keep_days)).isoformat()
        if self.path.exists():
            with self._open(write=True, compact=compact) as connection:
                connection.execute("DELETE FROM events WHERE time < ?", (oldest,))
                _prune(connection, settings)

    def recent(self, limit: int) -> list[StoredEvent]:
        """The newest first."""
        query = "SELECT events.*, event FROM events LEFT JOIN audio ON event = id ORDER BY id DESC LIMIT ?"
        with self._open() as connection:
            rows = connection.execute(query, (min(limit, MAX_EVENTS),)).fetchall()
        return [StoredEvent(*row[:-1], has_audio=row[-1] is not None) for row in rows]  # type: ignore[misc]

    def audio(self, event_id: int) -> bytes:
        query = "SELECT flac FROM events LEFT JOIN audio ON event = id WHERE id = ?"
        with self._open() as connection:
            row = connection.execute(query, (event_id,)).fetchone() if 0 <= event_id < 2**63 else None
        if not row:
            raise FfcacError(f"There is no event {event_id}. `edge-ffcac events` lists the recent live ones.")
        if not row[0]:
            raise FfcacError(f"The audio of event {event_id} was not kept, or is past the limit of size.")
        return row[0]

    def purge(self) -> int:
        """Delete every event, overwriting its audio, and say how many there were."""
        if not self.path.exists():
            return 0
        with self._open(write=True, compact=True) as connection:
            return connection.execute("DELETE FROM events").rowcount

    @contextmanager
    def _open(self, write: bool = False, compact: bool = False) -> Iterator[sqlite3.Connection]:
        with transaction(self.path, SCHEMA, write, WAIT_SECONDS, compact) as connection:
            yield connection


def _prune(connection: sqlite3.Connection, settings: Settings) -> None:
    """Count and size go by id, so they hold whatever the clock does."""
    connection.execute(
        "DELETE FROM events WHERE id <= (SELECT id FROM events ORDER BY id DESC LIMIT ?, 1)", (MAX_EVENTS,)
    )
    connection.execute(
        "DELETE FROM audio WHERE event IN (SELECT event FROM "
        "(SELECT event, sum(length(flac)) OVER (ORDER BY event DESC) AS bytes FROM audio) WHERE bytes > ?)",
        (settings.keep_megabytes * 1e6 if settings.keep_audio else 0,),
    )
