"""Where sound comes from, and the two local kinds. The others are in `stream.py` and `microphone.py`."""

import os
import struct
from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path

import numpy as np

from edge_ffcac.runtime.audio.decode import file_chunks
from edge_ffcac.runtime.audio.resample import Chunk
from edge_ffcac.runtime.audio.sound import ArrayReader
from edge_ffcac.runtime.errors import FfcacError

STALL_SECONDS = 3.5  # longer than a hiccup of Wi-Fi, and short enough that an open event soon ends
PIPE_RATE = 16000
PIPE_READ_BYTES = 1 << 18


class SourceLost(Exception):
    """A microphone or stream gives no sound now, and may again later. The message is part of a sentence."""


class Source(ABC):
    """One named supply of sound. Of several channels it gives `channel` or, with None, the first that is alive."""

    kind: str
    endless = True
    """It runs in real time: it is reopened when it fails, and what cannot be heard in time is dropped."""

    def __init__(self, name: str, origin: str, timeout: float = STALL_SECONDS, channel: int | None = None) -> None:
        self.name = name
        self.origin = origin  # for people, so never with a password
        self.timeout = timeout
        self.channel = channel
        self.wanted_rate = 0  # that its sound is heard at, if known. A source that has a choice may give just that

    @abstractmethod
    def chunks(self) -> Generator[Chunk, None, None]:
        """Open it and yield its sound. Raises `SourceLost` if it is worth opening again, else `FfcacError`."""


class File(Source):
    kind = "file"
    endless = False

    def __init__(self, path: Path, channel: int | None = None) -> None:
        super().__init__(str(path), str(path), channel=channel)
        self.path = path

    def chunks(self) -> Generator[Chunk, None, None]:
        yield from file_chunks(self.path, self.channel)


class StandardInput(Source):
    """16 kHz mono s16le."""

    kind = "stdin"
    endless = False

    def __init__(self, channel: int | None = None) -> None:
        if os.isatty(0):
            raise FfcacError(
                "'-' reads 16 kHz mono s16le samples from a pipe, but standard input is a terminal. "
                "Try: arecord -r 16000 -f S16_LE -t raw | edge-ffcac listen -"
            )
        if channel:
            raise FfcacError(f"There is no channel {channel} in standard input, which has only channel 0.")
        super().__init__("stdin", "standard input")

    def chunks(self) -> Generator[Chunk, None, None]:
        reader = ArrayReader(PIPE_RATE)
        pending, first = b"", True
        while data := os.read(0, PIPE_READ_BYTES):
            pending += _without_header(data) if first else data
            first = False
            if count := len(pending) // 2:
                yield reader.read(np.frombuffer(pending, "<i2", count))
                pending = pending[2 * count :]


def _without_header(data: bytes) -> bytes:
    """A file's bytes taken for samples would give no events and no error. `arecord` sends a WAV file by default."""
    if not data.startswith((b"RIFF", b"OggS", b"fLaC", b"ID3\3", b"ID3\4")):
        return data
    if data[12:16] + data[20:36] != struct.pack("<4sHHIIHH", b"fmt ", 1, 1, PIPE_RATE, 2 * PIPE_RATE, 2, 16):
        raise FfcacError(
            "Standard input holds an audio file, but '-' expects 16 kHz mono s16le samples. "
            "Give the file's path, or convert it on the way: ffmpeg -i FILE -ar 16000 -ac 1 -f s16le -"
        )
    return data.partition(b"data")[2][4:]
