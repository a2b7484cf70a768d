"""Reading a home folder: one consistent snapshot of it, and the extractor that a snapshot names."""

import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import platformdirs

from edge_ffcac.runtime.default import DEFAULT_BUNDLE
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.learning.classifier import ClassInfo, Model
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage.derived import is_outdated, load_model
from edge_ffcac.runtime.storage.installation import Installation
from edge_ffcac.runtime.storage.sqlite import WRITER_WAIT_SECONDS, wal_path
from edge_ffcac.runtime.storage.state_db import State, open_state

SERVICE_HOME = Path("/var/lib/edge-ffcac")
STAMP_SECONDS = 2.5  # longer than a tick of any file system's clock; FAT's is two seconds


def default_home() -> Path:
    if named := os.environ.get("EDGE_FFCAC_HOME"):
        return Path(named)
    return SERVICE_HOME if SERVICE_HOME.is_dir() else platformdirs.user_data_path("edge-ffcac")


@dataclass(frozen=True)
class Snapshot:
    revision: int
    bundle_name: str | None
    model: Model | None
    settings: Settings
    outdated: bool = False  # another version of the code solved the model

    @classmethod
    def of(cls, state: State) -> "Snapshot":
        return cls(state.revision(), state.get("bundle"), load_model(state), state.settings(), is_outdated(state))

    @property
    def classes(self) -> tuple[ClassInfo, ...]:
        return self.model.classes if self.model else ()


class _Stamp(NamedTuple):
    """What a write changes. It costs far less to look at than the database does."""

    inode: int
    size: int
    changed_ns: int


class _Reading(NamedTuple):
    snapshot: Snapshot
    stamp: _Stamp | None
    stamp_since: float  # when that stamp was first seen
    settled: bool  # it was read so long after that, that any later write must change the stamp


class HomeReader:
    """It writes nothing. Threads can share it."""

    def __init__(self, path: Path, backend: str) -> None:
        if path.exists() and not path.is_dir():
            raise FfcacError(f"The home {path} is a file. Expected a folder.")
        self.path = path
        self.state_path = path / "state.db"
        self.backend = backend
        self._last: _Reading | None = None
        self._vanished = False
        self._installation: Installation | None = None
        self._lock = threading.Lock()

    def snapshot(self, wait: float = WRITER_WAIT_SECONDS) -> Snapshot:
        """The same object for as long as nothing changes, in this process or another."""
        last, stamp, now = self._last, _stamp(self.state_path), time.monotonic()
        if last and last.settled and stamp == last.stamp:
            return last.snapshot
        with open_state(self.state_path, wait=wait) as state:
            # A state that was made anew counts its revisions from the start.
            unchanged = last and not self._vanished and last.snapshot.revision == state.revision()
            snapshot = last.snapshot if last and unchanged else Snapshot.of(state)
        self._vanished = bool(last and last.snapshot.bundle_name and not snapshot.bundle_name)
        if self._vanished:
            raise FfcacError(f"{self.state_path} has been deleted. Restore a backup, or enroll again.")
        since = last.stamp_since if last and stamp == last.stamp else now
        self._last = _Reading(snapshot, stamp, since, settled=stamp is not None and now - since > STAMP_SECONDS)
        return snapshot

    def last_good_snapshot(self) -> Snapshot:
        """The home as it is or, while that cannot be read, as it last was."""
        try:
            return self.snapshot()
        except (FfcacError, OSError):
            if self._last is None:
                raise
            return self._last.snapshot

    def installation(self, bundle_name: str | None) -> Installation:
        """A home that names no bundle yet has the one that comes with the package."""
        path = self.path / Path(bundle_name).name if bundle_name else DEFAULT_BUNDLE
        with self._lock:
            if self._installation is None or self._installation.bundle.path != path:
                self._installation = Installation(path, self.backend)
            return self._installation

    def adopt(self, installation: Installation) -> None:
        """Use an extractor that is already open, which can take minutes on a GPU."""
        with self._lock:
            self._installation = installation

    def close(self) -> None:
        if self._installation:
            self._installation.close()


def _stamp(path: Path) -> _Stamp | None:
    """None if there is no file, or if a change may be in its log and not yet in the file."""
    try:
        status = path.stat()
        return None if wal_path(path).exists() else _Stamp(status.st_ino, status.st_size, status.st_ctime_ns)
    except OSError:
        return None
