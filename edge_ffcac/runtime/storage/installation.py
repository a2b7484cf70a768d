"""The bundle that a home holds, and the extractor that runs it."""

import shutil
import threading
import weakref
from pathlib import Path

from edge_ffcac.runtime.bundle import Bundle
from edge_ffcac.runtime.embedding.choose import open_backend
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.host.files import file_digest, private_mode, replace_durably
from edge_ffcac.runtime.host.memory import release_freed
from edge_ffcac.runtime.types import Progress, no_progress

PREFIX = "bundle-"


class Installation:
    """The extractor is opened when it is first needed, and closed when nothing uses it any more."""

    def __init__(self, path: Path, backend: str) -> None:
        self.bundle = Bundle(path)
        self._backend = backend
        self._extractor: Extractor | None = None
        self._closer: weakref.finalize | None = None
        self._lock = threading.Lock()

    def extractor(self, progress: Progress = no_progress, verify: bool = False) -> Extractor:
        with self._lock:
            if self._extractor is None:
                backend = open_backend(
                    self.bundle, self._backend, self.bundle.path.parent / "engines", progress, verify
                )
                self._extractor = Extractor(self.bundle.manifest, backend)
                self._closer = weakref.finalize(self._extractor, backend.close)
                release_freed()  # loading a graph takes twice what it keeps
            return self._extractor

    def close(self) -> None:
        with self._lock:
            self._extractor = None
            if self._closer:
                self._closer()


def copy_bundle(source: Path, home: Path) -> Path:
    """Named by its content, so that the one in use stays whole until the state stops naming it."""
    target = home / f"{PREFIX}{file_digest(source)}.ffcac"
    with replace_durably(target) as draft:
        draft.chmod(private_mode(home))
        shutil.copyfile(source, draft)
    return target


def remove_other_bundles(home: Path, kept: str | None) -> None:
    for pattern in (f"{PREFIX}{'[0-9a-f]' * 16}.ffcac", f".{PREFIX}*.draft"):
        for path in home.glob(pattern):
            if path.name != kept:
                path.unlink()
