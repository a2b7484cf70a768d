"""Opening one recording through FFmpeg, which must take it for nothing else."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av

from edge_ffcac.runtime.audio.container import decode, open_container, track_problem
from edge_ffcac.runtime.audio.resample import Chunk
from edge_ffcac.runtime.audio.wav import RIFF_HEADER_BYTES, header_fault, is_wav
from edge_ffcac.runtime.errors import FfcacError

CHUNK_SECONDS = 8.0
READ_ERRORS = (av.FFmpegError, OSError)

# These formats name other files or addresses for FFmpeg to open, and it knows them by their content, not their suffix.
PLAYLIST_FORMATS = {"concat", "dash", "hls", "imf", "sdp", "vobsub", "avisynth", "vapoursynth"}
PLAYLIST_STARTS = (b"#EXTM3U", b"ffconcat", b"[playlist]")
OPTIONS = {
    "format_whitelist": ",".join(av.formats_available - PLAYLIST_FORMATS),
    "max_size": "32768",  # WAV is read three times as fast in packets of this size
}


def stated_seconds(path: Path) -> float:
    """Its length as its header has it, which may be wrong. Zero if that is not known."""
    with suppress(*READ_ERRORS):
        if path.is_file():
            with open_container(f"file:{path}", OPTIONS | {"max_probe_packets": "1"}) as container:
                return max(0.0, (container.duration or 0) / av.time_base)
    return 0.0


def decode_file(path: Path, channel: int | None, damage: set[str]) -> Iterator[Chunk]:
    """Adds to `damage` a few words on each kind that it meets."""
    options = dict(OPTIONS)
    if path.is_file():  # and not a named pipe, which can be read only once
        with path.open("rb") as file:
            start, fault = file.read(RIFF_HEADER_BYTES), header_fault(file)
        if start.startswith(PLAYLIST_STARTS):
            raise FfcacError(f"{path} is a playlist, not a recording. Give the recordings that it lists.")
        if is_wav(start):
            # FFmpeg would search a megabyte of the samples for a compressed format, which takes longer than decoding.
            options["max_probe_packets"] = "1"
        if fault == "stale":
            options["ignore_length"] = "1"
        if fault:
            damage.add("its header gives the wrong length")
    with open_container(f"file:{path}", options) as container:
        if problem := track_problem(container):
            raise FfcacError(f"{path} {problem}.")
        yield from decode(
            container, str(path), CHUNK_SECONDS, channel, lambda: damage.add("part of it cannot be decoded")
        )
