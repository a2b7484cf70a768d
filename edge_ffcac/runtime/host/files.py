"""Naming a file by its content, and writing one so that a crash or a power cut leaves the old or the new."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def file_digest(path: Path) -> str:
    """Sixteen hex digits of its SHA-256."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:16]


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
