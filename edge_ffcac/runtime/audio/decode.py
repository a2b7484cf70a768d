"""Reading the user's files, whatever they hold, as mono samples at one rate."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import av
import numpy as np

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

MAX_CLIP_SECONDS = 600

# In a folder only these are read, so that notes, pictures and system files beside the recordings do no harm.
FORMATS = """3gp aac ac3 aif aifc aiff amr au avi caf flac m4a m4b m4r m4v mka mkv mov mp2 mp3 mp4 mpeg mpg mts oga ogg
ogv opus ts w64 wav wave weba webm wma wmv wv"""
AUDIO_SUFFIXES = frozenset(f".{name}" for name in FORMATS.split())


def find_audio(paths: Iterable[Path]) -> list[Path]:
    """Each file as given, and each folder's recordings at any depth, in order of name."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise FfcacError(f"{path} does not exist.")
        files = recordings_in(path) if path.is_dir() else [path]
        if not files:
            raise FfcacError(f"{path} holds no audio files (such as .wav, .flac, .ogg, .mp3 or .m4a).")
        found += files
    return found


def recordings_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in AUDIO_SUFFIXES
        and not any(part.startswith((".", "@eaDir")) for part in path.relative_to(folder).parts)
        and path.is_file()
    )


def find_classes(folder: Path) -> dict[str, list[Path]]:
    """One class for each subfolder that holds recordings."""
    if not folder.is_dir():
        raise FfcacError(
            f"{folder} is not a folder. Expected a folder with one subfolder of recordings for each class."
        )
    subfolders = sorted(
        path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "@eaDir"))
    )
    classes = {path.name: files for path in subfolders if (files := recordings_in(path))}
    if not classes:
        raise FfcacError(f"{folder} has no subfolders with recordings. Expected one for each class, or --label NAME.")
    return classes


def decode(container: av.container.InputContainer, sample_rate: int, block_samples: int) -> Iterator[Float32]:
    """The first sound track of an open file or stream, block by block."""
    # Joined recordings can change their rate or channels midway, and each run then needs a resampler of its own.
    for _, frames in groupby(container.decode(audio=0), lambda f: (f.sample_rate, f.format.name, f.layout.name)):
        resampler = av.AudioResampler("flt", "mono", sample_rate, frame_size=block_samples)
        for frame in frames:
            frame.pts = None  # a gap in the time stamps must not stop the resampler
            yield from (block.to_ndarray()[0] for block in resampler.resample(frame))
        yield from (block.to_ndarray()[0] for block in resampler.resample(None))


def stream_file(path: Path, sample_rate: int) -> Iterator[Float32]:
    """A file of any length, in constant memory."""
    empty = True
    try:
        # WAV is read three times as fast in packets of this size.
        with av.open(f"file:{path}", options={"max_size": "32768"}, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise FfcacError(f"{path} has no sound track.")
            for block in decode(container, sample_rate, 8 * sample_rate):
                if not np.isfinite(block).all():
                    raise FfcacError(f"{path} is damaged: some of its samples are not numbers.")
                empty = False
                yield block
    except av.FFmpegError as error:
        raise FfcacError(f"{path} could not be read as audio: {error.strerror}.") from error
    if empty:
        raise FfcacError(f"{path} is empty: it has no samples.")


def read_clip(path: Path, sample_rate: int) -> Float32:
    """A whole file, of at most `MAX_CLIP_SECONDS`."""
    blocks, samples = [], 0
    for block in stream_file(path, sample_rate):
        blocks.append(block)
        samples += len(block)
        if samples > MAX_CLIP_SECONDS * sample_rate:
            raise FfcacError(f"{path} is longer than {MAX_CLIP_SECONDS // 60} minutes. Cut it into clips.")
    return np.concatenate(blocks)
