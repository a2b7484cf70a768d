"""How old each event is, on a board whose clock may start in 1970, jump, or be a year ahead.

An event is dated by its boot and the uptime, which no change of the clock moves. The wall clock is asked only how long
the device was off, and only if it looks set.
"""

import sqlite3
import time
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

CLOCK_SET_AFTER = datetime(2026, 1, 1, tzinfo=timezone.utc).timestamp()  # before this program's first release
NOTE_EVERY_SECONDS = 3600.0  # how long a boot has run is written no more often, to spare the SD card
CLOCK_STEP_SECONDS = 60.0  # a smaller change of the clock is not worth a write

# Added to a history that lacks them. An earlier version passes over them, so the format's number stays.
TABLES = (
    """CREATE TABLE IF NOT EXISTS boots (
        id TEXT NOT NULL UNIQUE, first_uptime REAL NOT NULL, last_uptime REAL NOT NULL, started REAL,
        number INTEGER PRIMARY KEY)""",
    """CREATE TABLE IF NOT EXISTS moments (
        event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, boot TEXT NOT NULL, uptime REAL NOT NULL)""",
)


@dataclass(frozen=True)
class Moment:
    boot: str
    uptime: float  # seconds
    wall: float  # seconds since 1970, by the clock

    @property
    def boot_started(self) -> float | None:
        """By the clock, if that is set."""
        return self.wall - self.uptime if self.wall > CLOCK_SET_AFTER else None


def read_clocks() -> Moment:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:  # not Linux, so the wall clock is all that there is
        return Moment("", time.time(), time.time())
    return Moment(boot, time.clock_gettime(time.CLOCK_BOOTTIME), time.time())


def date_event(connection: sqlite3.Connection, event_id: int, now: Moment) -> None:
    _add_tables(connection)
    connection.execute("INSERT OR IGNORE INTO moments VALUES (?, ?, ?)", (event_id, now.boot, now.uptime))


def delete_older(connection: sqlite3.Connection, seconds: float, now: Moment) -> None:
    """It writes nothing unless an event is due or the clocks have news."""
    if not connection.execute("SELECT 1 FROM events LIMIT 1").fetchall():
        return
    _add_tables(connection)
    _date_undated(connection, now)
    _note_boot(connection, now)
    later_boots_ran = 0.0
    boots = connection.execute("SELECT id, first_uptime, last_uptime, started FROM boots ORDER BY number DESC")
    for boot, first_uptime, last_uptime, started in boots.fetchall():
        if boot == now.boot:
            since_start = last_uptime = now.uptime
        else:
            by_the_clock = now.wall - started if started else 0
            since_start = max(last_uptime + later_boots_ran, by_the_clock)
        connection.execute(
            "DELETE FROM events WHERE id IN (SELECT event FROM moments WHERE boot = ? AND uptime <= ?)",
            (boot, since_start - seconds),
        )
        later_boots_ran += last_uptime - first_uptime
    connection.execute(
        "DELETE FROM boots WHERE number < (SELECT min(number) FROM boots WHERE id IN (SELECT boot FROM moments))"
    )


def _add_tables(connection: sqlite3.Connection) -> None:
    for statement in TABLES:
        connection.execute(statement)


def _date_undated(connection: sqlite3.Connection, now: Moment) -> None:
    """An earlier version's events have only the clock's time. If that makes no sense, their days start now."""
    undated = connection.execute(
        "SELECT id, ifnull(strftime('%s', time), 0) + 0 FROM events WHERE id NOT IN (SELECT event FROM moments)"
    )
    for event_id, wall in undated.fetchall():
        age = now.wall - wall if CLOCK_SET_AFTER < wall < now.wall else 0
        connection.execute("INSERT INTO moments VALUES (?, ?, ?)", (event_id, now.boot, now.uptime - age))


def _note_boot(connection: sqlite3.Connection, now: Moment) -> None:
    connection.execute(
        """INSERT INTO boots VALUES (:boot, :uptime, :uptime, :started, NULL)
        ON CONFLICT (id) DO UPDATE SET last_uptime = :uptime, started = :started
        WHERE :uptime - last_uptime > :every OR abs(ifnull(started, 0) - ifnull(:started, 0)) > :step""",
        vars(now) | {"started": now.boot_started, "every": NOTE_EVERY_SECONDS, "step": CLOCK_STEP_SECONDS},
    )
