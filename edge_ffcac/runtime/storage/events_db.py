"""Recent live events and their audio. They have a file of their own, so that keeping them never rewrites the state."""

import sqlite3
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage import event_ages
from edge_ffcac.runtime.storage.sqlite import DiskError, Journal, Schema, transaction

MAX_EVENTS = 5000
WAIT_SECONDS = 5.0  # every change here is small
SECONDS_A_DAY = 86_400

SCHEMA = Schema(
    kind="event history",
    application_id=0x46464345,  # FFCE
    version=1,
    statements=(
        # An earlier version allotted ids from the counter. It is only read now.
        "CREATE TABLE counter (next INTEGER NOT NULL)",
        "INSERT INTO counter VALUES (1)",
        # `label` holds the class's id, which is its first label.
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY, label TEXT NOT NULL, source TEXT NOT NULL, time TEXT NOT NULL,
            start REAL NOT NULL, end REAL, score REAL NOT NULL)""",
        "CREATE TABLE audio (event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, flac BLOB NOT NULL)",
    ),
    remedy="It holds only recent events, so it can be deleted.",
    layout="PRAGMA page_size = 4096; PRAGMA auto_vacuum = FULL",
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
    def __init__(self, home: Path) -> None:
        self.path = home / "events.db"

    def recent(self, limit: int) -> list[StoredEvent]:
        """The newest first, each with its class's id for a label."""
        query = """SELECT id, label, source, time, start, end, score, event IS NOT NULL
            FROM events LEFT JOIN audio ON event = id ORDER BY id DESC LIMIT ?"""
        with transaction(self.path, SCHEMA, wait=WAIT_SECONDS) as connection:
            rows = connection.execute(query, (min(limit, MAX_EVENTS),)).fetchall()
        return [StoredEvent(*row[:-1], has_audio=bool(row[-1])) for row in rows]  # type: ignore[misc]

    def audio(self, event_id: int) -> bytes:
        query = "SELECT flac FROM events LEFT JOIN audio ON event = id WHERE id = ?"
        with transaction(self.path, SCHEMA, wait=WAIT_SECONDS) as connection:
            row = connection.execute(query, (event_id,)).fetchone() if 0 <= event_id < 2**63 else None
        if not row:
            raise FfcacError(f"There is no event {event_id}. `edge-ffcac events` lists the recent live ones.")
        if not row[0]:
            raise FfcacError(f"The audio of event {event_id} was not kept, or is past the limit of size.")
        return row[0]

    def first_unused_id(self) -> int:
        query = "SELECT max(next, 1 + ifnull((SELECT max(id) FROM events), 0)) FROM counter"
        with transaction(self.path, SCHEMA, wait=WAIT_SECONDS) as connection:
            return connection.execute(query).fetchone()[0]

    def record(self, event: Event, class_id: str, flac: bytes | None, settings: Settings) -> None:
        """Add an event, or complete one that was added while it went on."""
        statement = """INSERT INTO events VALUES (:id, :class_id, :source, :time, :start, :end, :score)
            ON CONFLICT (id) DO UPDATE SET end = :end, score = :score
            WHERE label = :class_id AND source = :source AND start = :start"""
        with transaction(self.path, SCHEMA, write=True, wait=WAIT_SECONDS) as connection:
            if not connection.execute(statement, vars(event) | {"class_id": class_id}).rowcount:
                raise FfcacError(f"Another event has the id {event.id}.")
            if flac and settings.keep_audio:
                connection.execute("REPLACE INTO audio VALUES (?, ?)", (event.id, flac))
            event_ages.date_event(connection, event.id, event_ages.read_clocks())
            _apply_limits(connection, settings)

    def prune(self, settings: Settings, wait: float = WAIT_SECONDS) -> None:
        """Apply the limits of age, number and size."""
        self._delete(lambda connection: _apply_limits(connection, settings), wait)

    def delete_classes(self, class_ids: Collection[str]) -> int:
        """Delete their events, and say how many there were."""
        statement, rows = "DELETE FROM events WHERE label = ?", [(class_id,) for class_id in class_ids]
        return self._delete(lambda connection: connection.executemany(statement, rows).rowcount)

    def purge(self) -> int:
        """Delete every event, and say how many there were."""
        return self._delete(lambda connection: connection.execute("DELETE FROM events").rowcount)

    def _delete(self, work: Callable[[sqlite3.Connection], int | None], wait: float = WAIT_SECONDS) -> int:
        """Deleting is how a full disk is freed, so it goes without the journal if there is no room for that."""

        def attempt(journal: Journal) -> int:
            with transaction(self.path, SCHEMA, write=True, wait=wait, journal=journal) as connection:
                count = work(connection)
                connection.commit()
                _shrink_once(connection)
            return count or 0

        if not self.path.exists():
            return 0
        try:
            return attempt("delete")
        except DiskError:
            return attempt("memory")


def _apply_limits(connection: sqlite3.Connection, settings: Settings) -> None:
    event_ages.delete_older(connection, settings.keep_days * SECONDS_A_DAY, event_ages.read_clocks())
    connection.execute(
        "DELETE FROM events WHERE id <= (SELECT id FROM events ORDER BY id DESC LIMIT ?, 1)", (MAX_EVENTS,)
    )
    connection.execute(
        "DELETE FROM audio WHERE event IN (SELECT event FROM "
        "(SELECT event, sum(length(flac)) OVER (ORDER BY event DESC) AS bytes FROM audio) WHERE bytes > ?)",
        (settings.keep_megabytes * 1e6 if settings.keep_audio else 0,),
    )


def _shrink_once(connection: sqlite3.Connection) -> None:
    """An earlier version's file never shrinks, and has deleted audio in its free pages, until it is rewritten."""
    if connection.execute("PRAGMA auto_vacuum").fetchall() == [(0,)]:
        with suppress(sqlite3.OperationalError):  # the next deletion tries again
            connection.executescript("PRAGMA auto_vacuum = FULL; VACUUM")
