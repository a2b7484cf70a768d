"""Microphones and the loudspeaker, through PortAudio in a child process (see `portaudio_child.py`)."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge_ffcac.runtime.audio.resample import Resampler
from edge_ffcac.runtime.audio.sources import STALL_SECONDS, Source, SourceLost
from edge_ffcac.runtime.errors import FfcacError, import_extra
from edge_ffcac.runtime.types import Float32

START_SECONDS = 20.0  # PortAudio opens every device in turn, which is slow on a small board


@dataclass(frozen=True)
class MicrophoneInfo:
    name: str
    channels: int
    sample_rate: int
    default: bool


class Microphone(Source):
    """The microphone whose name holds `device`, or the default one, at any rate and channel count."""

    kind = "microphone"
    block_seconds = 0.25  # waking up costs more than the work, so blocks are as long as a prompt event allows

    def __init__(self, name: str = "mic", device: str | None = None, timeout: float = STALL_SECONDS) -> None:
        import_extra("pyaudio", "mic")
        super().__init__(name, device or "the default microphone", timeout)
        self._device = device or ""

    def blocks(self, sample_rate: int) -> Generator[Float32, None, None]:
        with _portaudio("record", self._device, str(self.block_seconds)) as pipe:
            answer = _read_answer(pipe, START_SECONDS)
            device = answer["device"]
            self.origin = device["name"]
            resampler = Resampler(device["sample_rate"], sample_rate)
            mix = np.full(device["channels"], 1 / device["channels"], np.float32)
            while True:
                data = _read(pipe, 4 * len(mix) * answer["frames"], self.timeout)
                yield resampler.convert(np.frombuffer(data, np.float32).reshape(-1, len(mix)) @ mix)


def microphones() -> list[MicrophoneInfo]:
    """The inputs that are free now. ALSA hides one that a program holds."""
    try:
        with _portaudio("list") as pipe:
            devices = _read_answer(pipe, START_SECONDS)["devices"]
    except SourceLost as error:
        raise FfcacError(f"The microphones could not be listed: {error}.") from error
    return [MicrophoneInfo(each["name"], each["channels"], each["sample_rate"], each["default"]) for each in devices]


def play(samples: Float32, sample_rate: int) -> None:
    """Play mono samples on the default output, and return when they have sounded."""
    rate = 48000  # an output with no sound server before it may take no lower rate
    padded = np.concatenate([samples, np.zeros(sample_rate // 4)]).astype(np.float32)  # drivers cut the end short
    try:
        with _portaudio("play", str(rate), data=Resampler(sample_rate, rate).convert(padded).tobytes()) as pipe:
            _read_answer(pipe, START_SECONDS + len(padded) / sample_rate)
    except SourceLost as error:
        raise FfcacError(f"The sound could not be played: {error}. Is there a loudspeaker?") from error


@contextmanager
def _portaudio(task: str, *arguments: str, data: bytes = b"") -> Iterator[int]:
    """Run one task of `portaudio_child.py`, and yield the descriptor that it writes to."""
    import_extra("pyaudio", "mic")
    child = subprocess.Popen(
        [sys.executable, "-m", "edge_ffcac.runtime.audio.portaudio_child", task, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[3],  # -m imports from the working folder, which must not be the user's
        start_new_session=True,  # Ctrl-C is for the parent
    )
    assert child.stdin and child.stdout
    try:
        try:
            with child.stdin:
                child.stdin.write(data)
        except BrokenPipeError:
            pass  # it has gone, and its answer says why
        yield child.stdout.fileno()
    finally:
        child.kill()
        child.wait()
        child.stdout.close()


def _read(pipe: int, size: int, timeout: float) -> bytes:
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    data = b""
    while len(data) < size:
        if not poller.poll(1000 * timeout):
            raise SourceLost(f"the sound system sent nothing for {timeout:g} s")
        if not (part := os.read(pipe, size - len(data))):
            raise SourceLost("the device went away")
        data += part
    return data


def _read_answer(pipe: int, timeout: float) -> dict[str, Any]:
    line = b""
    while not line.endswith(b"\n"):
        line += _read(pipe, 1, timeout)  # byte by byte, because samples follow at once
    answer: dict[str, Any] = json.loads(line)
    if "error" in answer:
        raise SourceLost(answer["error"])
    return answer
