"""Checking a WAV file's header against its size. FFmpeg believes the header, and says nothing if it is wrong."""

import os
import struct
from typing import BinaryIO, Literal

RIFF_HEADER_BYTES = 12
CHUNK_HEADER = struct.Struct("<4sI")
UNKNOWN_SIZE = 0x7FFF0000  # a program that writes to a pipe gives this size or more
MOST_CHUNKS = 100  # before the samples; real files have a handful


def is_wav(riff_header: bytes) -> bool:
    return riff_header.startswith(b"RIFF") and riff_header.endswith(b"WAVE")


def header_fault(file: BinaryIO) -> Literal["stale", "cut"] | None:
    """Stale, as after a power cut, if samples go on past the header's length; cut if they end before it."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if not is_wav(file.read(RIFF_HEADER_BYTES)):
        return None
    size = _find_samples(file)
    if size is None or size >= UNKNOWN_SIZE:
        return None
    if file.tell() + size > file_size:
        return "cut"
    file.seek(size, os.SEEK_CUR)
    after = file.read(1 + CHUNK_HEADER.size).removeprefix(b"\0" * (size % 2))
    return None if _is_metadata(after, file_size) else "stale"


def _find_samples(file: BinaryIO) -> int | None:
    """Move to the first sample, and return the size that the header gives them."""
    for _ in range(MOST_CHUNKS):
        header = file.read(CHUNK_HEADER.size)
        if len(header) < CHUNK_HEADER.size:
            break
        name, size = CHUNK_HEADER.unpack(header)
        if name == b"data":
            return int(size)
        file.seek(size + size % 2, os.SEEK_CUR)
    return None


def _is_metadata(after: bytes, file_size: int) -> bool:
    """Whether the bytes that follow the samples are nothing, a tag or another chunk."""
    if len(after) < CHUNK_HEADER.size or after.startswith((b"ID3", b"TAG", b"APETAG")):
        return True
    name, size = CHUNK_HEADER.unpack_from(after)
    # RIFF starts a second recording that was joined on.
    return name != b"RIFF" and all(32 <= letter < 127 for letter in name) and size < file_size
