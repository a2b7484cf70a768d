"""Writing a file so that a crash or a power cut leaves the old one or the new."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replace_durably(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty draft beside `path`, and move it there, synced, if the body succeeds."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
        _sync(draft)
        draft.replace(path)
        _sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
