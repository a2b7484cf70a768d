"""Recent live events and their audio. They have a file of their own, so that keeping them never rewrites the state."""

import json
import sqlite3
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage import event_ages
from edge_ffcac.runtime.storage.sqlite import DiskError, Journal, Schema, transaction
from edge_ffcac.runtime.times import parse_moment, stamp

MAX_EVENTS = 5000
MAX_MISSES = 100  # they are counted apart, so that they never push an event out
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

# Added to a history that lacks it. An earlier version passes over it, so the format's number stays.
DETAILS = """CREATE TABLE IF NOT EXISTS details (
    event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, began TEXT, missed INTEGER NOT NULL)"""
NO_DETAILS = "(SELECT NULL AS event, NULL AS began, NULL AS missed)"
STAMP = "'%Y-%m-%dT%H:%M:%fZ'"


@dataclass(frozen=True)
class EventFilter:
    class_ids: Collection[str] | None = None
    since: str | None = None  # stamps, against when the sound began
    until: str | None = None
    missed: bool = False  # the near misses, and not the events
    before: int | None = None  # an id


ALL_EVENTS = EventFilter()


def event_filter(
    class_ids: Collection[str] | None,
    since: str | datetime | None,
    until: str | datetime | None,
    missed: bool,
    before: int | None = None,
) -> EventFilter:
    """From times as the user gives them."""
    first = None if since is None else stamp(parse_moment(since))
    last = None if until is None else stamp(parse_moment(until, whole_day=True))
    return EventFilter(class_ids, first, last, bool(missed), before)


@dataclass(frozen=True)
class StoredEvent:
    id: int
    label: str
    source: str
    time: str  # UTC, when its end was reported
    start: float
    end: float | None
    score: float
    has_audio: bool
    correction: str | None = None  # "wrong", or "label" with `corrected_label`
    corrected_label: str | None = None
    began: str = ""  # UTC
    missed: bool = False  # it came near its class's threshold, and was not reported


class History:
    def __init__(self, home: Path) -> None:
        self.path = home / "events.db"

    def recent(self, limit: int, wanted: EventFilter = ALL_EVENTS) -> list[StoredEvent]:
        """The newest first, each with its class's id for a label."""
        columns = "id, label, source, time, start, end, score, id IN (SELECT event FROM audio), began"
        return [
            StoredEvent(*row[:-2], has_audio=bool(row[-2]), began=row[-1], missed=wanted.missed)  # type: ignore[misc]
            for row in self._select(columns, wanted, limit)
        ]

    def beginnings(self, wanted: EventFilter) -> list[tuple[str, str]]:
        """The class's id, and when the sound began."""
        return self._select("label, began", wanted, MAX_EVENTS)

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

    def record(self, event: Event, class_id: str, flac: bytes | None, settings: Settings, missed: bool = False) -> None:
        """Add an event or a near miss, or complete an event that was added while it went on."""
        statement = """INSERT INTO events VALUES (:id, :class_id, :source, :time, :start, :end, :score)
            ON CONFLICT (id) DO UPDATE SET end = :end, score = :score
            WHERE label = :class_id AND source = :source AND start = :start"""
        with transaction(self.path, SCHEMA, write=True, wait=WAIT_SECONDS) as connection:
            if not connection.execute(statement, vars(event) | {"class_id": class_id}).rowcount:
                raise FfcacError(f"Another event has the id {event.id}.")
            if flac and settings.keep_audio:
                connection.execute("REPLACE INTO audio VALUES (?, ?)", (event.id, flac))
            connection.execute(DETAILS)
            connection.execute(
                f"INSERT OR IGNORE INTO details VALUES (?, strftime({STAMP}, ?, ?), ?)",
                (event.id, event.time, f"-{max(0, event.reported_at - event.start):.3f} seconds", missed),
            )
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
        """Delete every event and near miss, and say how many there were."""
        return self._delete(lambda connection: connection.execute("DELETE FROM events").rowcount)

    def _select(self, columns: str, wanted: EventFilter, limit: int) -> list[Any]:
        values = vars(wanted) | {
            "class_ids": None if wanted.class_ids is None else json.dumps(list(wanted.class_ids)),
            "before": None if wanted.before is None else float(wanted.before),  # it may be too large for an integer
            "limit": max(0, min(limit, MAX_EVENTS)),
        }
        with transaction(self.path, SCHEMA, wait=WAIT_SECONDS) as connection:
            query = f"""SELECT {columns} FROM {_detailed_events(connection)}
                WHERE missed = :missed AND ifnull(id < :before, 1)
                AND (:class_ids IS NULL OR label IN (SELECT value FROM json_each(:class_ids)))
                AND (:since IS NULL OR began >= :since) AND (:until IS NULL OR began < :until)
                ORDER BY id DESC LIMIT :limit"""
            return connection.execute(query, values).fetchall()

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


def _detailed_events(connection: sqlite3.Connection) -> str:
    """The events with `began` and `missed`. One from an earlier version began its own length before its report."""
    has_details = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'details'").fetchall()
    guessed = f"strftime({STAMP}, time, printf('-%.3f seconds', ifnull(end, start) - start))"
    return f"""(SELECT events.*, coalesce(began, {guessed}, time) AS began, ifnull(missed, 0) AS missed
        FROM events LEFT JOIN {"details" if has_details else NO_DETAILS} ON event = id)"""


def _apply_limits(connection: sqlite3.Connection, settings: Settings) -> None:
    event_ages.delete_older(connection, settings.keep_days * SECONDS_A_DAY, event_ages.read_clocks())
    events = _detailed_events(connection)
    for missed, most in ((False, MAX_EVENTS), (True, MAX_MISSES)):
        connection.execute(
            f"DELETE FROM events WHERE id IN (SELECT id FROM {events} WHERE missed = ? ORDER BY id DESC LIMIT ?, -1)",
            (missed, most),
        )
    # A near miss is of use only with its audio, so the two kinds share the space by age alone.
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
