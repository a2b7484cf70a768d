"""Where sound comes from: files, standard input and network streams. Microphones are in `microphone.py`."""

import os
import re
import ssl
import struct
from abc import ABC, abstractmethod
from collections.abc import Generator
from pathlib import Path

import av
import numpy as np

from edge_ffcac.runtime.audio.decode import decode, stream_file
from edge_ffcac.runtime.audio.resample import Resampler
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

STALL_SECONDS = 3.5
CONNECT_SECONDS = 10.0
PIPE_RATE = 16000
STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "tcp", "udp")
LARGEST_DOWNLOAD = 2**29  # cameras announce an endless stream as a file of a gigabyte or more


class SourceLost(Exception):
    """A microphone or stream gives no sound now, and may again later. The message is part of a sentence."""


class Source(ABC):
    """One named supply of sound."""

    kind: str
    endless = True
    """It runs in real time: it is reopened when it fails, and what cannot be heard in time is dropped."""

    def __init__(self, name: str, origin: str, timeout: float = STALL_SECONDS) -> None:
        self.name = name
        self.origin = origin  # for people, so never with a password
        self.timeout = timeout

    @abstractmethod
    def blocks(self, sample_rate: int) -> Generator[Float32, None, None]:
        """Open it and yield mono samples. Raises `SourceLost` if it is worth opening again, else `FfcacError`."""


class File(Source):
    kind = "file"
    endless = False

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), str(path))
        self._path = path

    def blocks(self, sample_rate: int) -> Generator[Float32, None, None]:
        yield from stream_file(self._path, sample_rate)


class StandardInput(Source):
    """16 kHz mono s16le."""

    kind = "stdin"
    endless = False

    def __init__(self) -> None:
        if os.isatty(0):
            raise FfcacError(
                "'-' reads 16 kHz mono s16le samples from a pipe, but standard input is a terminal. "
                "Try: arecord -r 16000 -f S16_LE -t raw | edge-ffcac listen -"
            )
        super().__init__("stdin", "standard input")

    def blocks(self, sample_rate: int) -> Generator[Float32, None, None]:
        resampler = Resampler(PIPE_RATE, sample_rate)
        pending, first = b"", True
        while data := os.read(0, 1 << 18):
            pending += _without_header(data) if first else data
            first = False
            if count := len(pending) // 2:
                yield resampler.convert(np.divide(np.frombuffer(pending, "<i2", count), 32768, dtype=np.float32))
                pending = pending[2 * count :]


class Stream(Source):
    """A camera or other network stream. A URL that turns out to be a whole file is heard once, like a file."""

    kind = "stream"

    def __init__(self, url: str, name: str | None = None, timeout: float = STALL_SECONDS, verify: bool = True) -> None:
        scheme, separator, rest = url.partition("://")
        if not separator or scheme.lower() not in STREAM_SCHEMES:
            raise FfcacError(f"A stream's URL must start with one of {', '.join(f'{s}://' for s in STREAM_SCHEMES)}.")
        origin = public_address(url)
        super().__init__(name or origin.partition("://")[2], origin, timeout)
        self._url = f"{scheme.lower()}://{rest}"
        self._verify = verify

    def blocks(self, sample_rate: int) -> Generator[Float32, None, None]:
        options = {
            "rtsp_transport": "tcp",
            "allowed_media_types": "audio",
            "analyzeduration": "500000",  # microseconds; by default, five seconds pass before the first sample
            "probesize": "32768",
            "max_size": "4096",  # of a WAV packet
            "tls_verify": str(int(self._verify)),
        }
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities  # the FFmpeg inside PyAV's wheel does not know where this system has them
        timeouts = (max(CONNECT_SECONDS, self.timeout), self.timeout)
        try:
            with av.open(self._url, options=options, timeout=timeouts, metadata_errors="ignore") as container:
                if not container.streams.audio:
                    raise SourceLost("the stream has no sound track")
                self.endless = not (container.duration and 0 < (container.size or 0) < LARGEST_DOWNLOAD)
                for block in decode(container, sample_rate, sample_rate // 10):
                    yield np.nan_to_num(block, posinf=0.0, neginf=0.0)
        # From None, because FFmpeg's errors quote the whole URL.
        except av.ExitError:
            raise SourceLost("the stream stalled") from None
        except av.FFmpegError as error:
            raise SourceLost(error.strerror) from None
        if self.endless:
            raise SourceLost("the stream ended")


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


def public_address(url: str) -> str:
    """The scheme, host and port alone: cameras and webhooks also put passwords in the path and the query."""
    scheme, _, rest = url.partition("://")
    authority, *later = re.split(r"[/?#]", rest)
    # An @ further on means a password with an unescaped / ? or #, and then no part is known to be public.
    return f"{scheme}://{'(hidden)' if '@' in ''.join(later) else authority.rpartition('@')[2]}"
