"""One SQLite file that is never left half changed, and never overwritten when it cannot be read."""

import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from edge_ffcac.runtime.errors import FfcacError

WRITER_WAIT_SECONDS = 3600.0  # another command may be moving hundreds of classes to a new extractor
# Deleted audio is overwritten, and a change of up to 128 MB waits in memory, so readers are not locked out.
WRITER_SETTINGS = ("foreign_keys = ON", "synchronous = EXTRA", "secure_delete = ON", "cache_size = -131072")


class BusyError(FfcacError):
    """Another process or thread is changing the file."""


@dataclass(frozen=True)
class Schema:
    kind: str  # what the file is, for messages
    application_id: int
    version: int
    statements: tuple[str, ...]
    remedy: str  # what to do about a damaged file
    layout: str  # pragmas that hold from when the file is made


def private_mode(folder: Path) -> int:
    """Recordings are for their owner alone or, in a setgid home that a service shares, for its group too."""
    return 0o660 if folder.stat().st_mode & stat.S_ISGID else 0o600


@contextmanager
def transaction(
    path: Path, schema: Schema, write: bool = False, wait: float = WRITER_WAIT_SECONDS, compact: bool = False
) -> Iterator[sqlite3.Connection]:
    """One consistent view. Writers take turns, and readers wait only for a commit or a very large change.

    The rollback journal, unlike a write-ahead log, lets a process read a home that it cannot write. A file that does
    not exist yet reads as empty.
    """
    if write and not path.exists():
        _create(path)
    address = f"{path.absolute().as_uri()}?mode=rw" if path.exists() else ":memory:"
    try:
        with closing(sqlite3.connect(address, wait, isolation_level=None, uri=True)) as connection:
            if write:
                for setting in WRITER_SETTINGS:
                    connection.execute(f"PRAGMA {setting}")
                if not path.stat().st_size:
                    connection.executescript(schema.layout)
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if not _is_new(connection, path, schema):
                yield connection
            elif write:
                yield _lay_out(connection, schema)
            else:
                with closing(sqlite3.connect(":memory:")) as empty:
                    yield _lay_out(empty, schema)
            connection.execute("COMMIT")
            if compact:
                connection.execute("VACUUM")
    except sqlite3.DatabaseError as error:
        raise _explain(error, path, schema) from error


def _create(path: Path) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    mode = private_mode(path.parent)
    with suppress(FileExistsError):
        path.touch(mode, exist_ok=False)
        path.chmod(mode)  # whatever the umask


def _is_new(connection: sqlite3.Connection, path: Path, schema: Schema) -> bool:
    ((application,), (version,)) = (
        connection.execute(f"PRAGMA {p}").fetchone() for p in ("application_id", "user_version")
    )
    if application == 0 and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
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
        return FfcacError(f"Could not write {path} ({text}), so nothing was changed. Is the disk full?")
    if "readonly" in text or "unable to open" in text:
        return FfcacError(f"No permission to use {path} ({text}). Check its owner and group, or choose --home.")
    return FfcacError(f"The {schema.kind} {path} is damaged ({text}). It was left as it is. {schema.remedy}")
