"""One SQLite file that is never left half changed, and never overwritten when it cannot be read."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.files import private_mode

WRITER_WAIT_SECONDS = 3600.0  # another command may be moving hundreds of classes to a new extractor
RETRY_SECONDS = 0.02  # SQLite keeps new readers out while a writer waits for a lock, so it waits in short turns
OPENING_SECONDS = 1.0  # while a writer is making the log's files, a reader that may not write is refused
LEAVING_SECONDS = 0.2  # for the readers that began during a change to finish
WRITER_SETTINGS = (
    "foreign_keys = ON",
    "synchronous = EXTRA",
    "secure_delete = ON",  # deleted audio is overwritten in the file; the disk may still hold copies
    "temp_store = MEMORY",  # or pages of audio would pass through a folder outside the home
    "cache_size = -4096",  # kilobytes. What does not fit goes to the log, where it holds up no reader
)

Journal = Literal["delete", "wal", "memory"]
"""Where a change waits until it is whole.

delete  A rollback journal, for a small change. Readers wait while it is written.
wal     A write-ahead log, beside which readers go on however long the change is. The file leaves that mode afterwards,
        because at rest in it, it could not be read by a process that may not write, nor on a full disk.
memory  It needs no space on the disk, and a crash may damage the file.
"""


class BusyError(FfcacError):
    """Another process or thread is changing the file."""


class DiskError(FfcacError):
    """The disk is full, or it failed."""


@dataclass(frozen=True)
class Schema:
    kind: str  # what the file is, for messages
    application_id: int
    version: int
    statements: tuple[str, ...]
    remedy: str  # what to do about a damaged file
    layout: str  # pragmas that hold from when the file is made


@contextmanager
def transaction(
    path: Path, schema: Schema, write: bool = False, wait: float = WRITER_WAIT_SECONDS, journal: Journal = "delete"
) -> Iterator[sqlite3.Connection]:
    """One consistent view. Writers take turns. A file that does not exist yet reads as empty."""
    if write and not path.exists():
        _create(path)
    address = f"{path.absolute().as_uri()}?mode=rw" if path.exists() else ":memory:"
    try:
        connection = sqlite3.connect(address, timeout=min(wait, RETRY_SECONDS), isolation_level=None, uri=True)
        with closing(connection):
            is_new = _begin(connection, path, schema, journal if write else None, wait)
            try:
                if is_new and not write:
                    with closing(sqlite3.connect(":memory:")) as empty:
                        yield _lay_out(empty, schema)
                else:
                    yield _lay_out(connection, schema) if is_new else connection
                if write and journal == "wal":
                    _check_room_to_grow(connection, path)
                connection.commit()
            finally:
                _leave_wal(connection, write)
    except sqlite3.DatabaseError as error:
        raise _explain(error, path, schema) from error


def wal_path(path: Path) -> Path:
    """It exists while the file is being changed, and after a crash in a change."""
    return path.with_name(f"{path.name}-wal")


def _create(path: Path) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    mode = private_mode(path.parent)
    with suppress(FileExistsError):
        path.touch(mode, exist_ok=False)
        path.chmod(mode)  # whatever the umask


def _begin(connection: sqlite3.Connection, path: Path, schema: Schema, journal: Journal | None, wait: float) -> bool:
    """Begin to read or, given a journal, to write. Says whether the file has no tables yet."""
    began = time.monotonic()
    while True:
        try:
            if journal:
                _begin_writing(connection, path, schema, journal)
            else:
                connection.execute("BEGIN")
            is_new = _is_new(connection, path, schema)
        except sqlite3.OperationalError as error:
            connection.rollback()
            if "locked" not in str(error):
                wait = 0 if journal else min(wait, OPENING_SECONDS)
            if time.monotonic() - began >= wait:
                raise
            time.sleep(RETRY_SECONDS)
        else:
            connection.execute(f"PRAGMA busy_timeout = {wait * 1000:.0f}")
            return is_new


def _begin_writing(connection: sqlite3.Connection, path: Path, schema: Schema, journal: Journal) -> None:
    for setting in WRITER_SETTINGS:
        connection.execute(f"PRAGMA {setting}")
    if not path.stat().st_size:
        connection.executescript(schema.layout)
    connection.execute("BEGIN")
    _is_new(connection, path, schema)  # it refuses another program's file before the next line can write to it
    connection.rollback()
    connection.execute(f"PRAGMA journal_mode = {journal}").fetchall()
    connection.execute("BEGIN IMMEDIATE")
    if _pragma(connection, "journal_mode") != journal:
        raise sqlite3.OperationalError("locked by a reader, which took the file out of that mode again")


def _check_room_to_grow(connection: sqlite3.Connection, path: Path) -> None:
    """A commit to the log would succeed, and copying it into the file would then fill the disk and never finish."""
    size = int(_pragma(connection, "page_count")) * int(_pragma(connection, "page_size"))
    unwritten = -1024 * int(_pragma(connection, "cache_size"))
    growth = size - path.stat().st_size
    if growth > 0 and growth + unwritten > shutil.disk_usage(path).free:
        raise sqlite3.OperationalError("database or disk is full")


def _leave_wal(connection: sqlite3.Connection, wrote: bool) -> None:
    """Only the last to use the file can, so everyone tries. Nothing is lost if it fails."""
    patience = LEAVING_SECONDS if wrote else 0
    with suppress(sqlite3.DatabaseError):
        connection.rollback()
        if _pragma(connection, "journal_mode") != "wal":
            return
        connection.execute(f"PRAGMA busy_timeout = {patience * 1000:.0f}")
        if wrote:
            _pragma(connection, "wal_checkpoint(TRUNCATE)")  # the long part, and readers can go on beside it
        deadline = time.monotonic() + patience
        while True:
            try:
                _pragma(connection, "journal_mode = delete")
                return
            except sqlite3.OperationalError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(RETRY_SECONDS)


def _pragma(connection: sqlite3.Connection, text: str) -> int | str:
    return connection.execute(f"PRAGMA {text}").fetchall()[0][0]


def _is_new(connection: sqlite3.Connection, path: Path, schema: Schema) -> bool:
    application, version = _pragma(connection, "application_id"), int(_pragma(connection, "user_version"))
    if application == 0 and not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
        return True
    if application != schema.application_id:
        raise FfcacError(f"{path} is not an edge-ffcac {schema.kind}. It was left as it is.")
    if version > schema.version:
        raise FfcacError(
            f"{path} has format {version}, and this version reads up to {schema.version}. "
            "Upgrade edge-ffcac. The file was left as it is."
        )
    return False


def _lay_out(connection: sqlite3.Connection, schema: Schema) -> sqlite3.Connection:
    for statement in schema.statements:
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {schema.application_id}")
    connection.execute(f"PRAGMA user_version = {schema.version}")
    return connection


def _explain(error: sqlite3.DatabaseError, path: Path, schema: Schema) -> FfcacError:
    text = str(error)  # Python 3.10 gives no error code
    if "locked" in text:
        return BusyError(f"{path} is being changed by another command. Try again when that has finished.")
    if "full" in text or "I/O" in text:
        return DiskError(
            f"Could not write {path} ({text}), so nothing was changed. Is the disk full? "
            "`edge-ffcac events --purge` frees the space that recent events take."
        )
    if "readonly" in text or "unable to open" in text:
        return FfcacError(f"No permission to use {path} ({text}). Check its owner and group, or choose --home.")
    return FfcacError(f"The {schema.kind} {path} is damaged ({text}). It was left as it is. {schema.remedy}")
