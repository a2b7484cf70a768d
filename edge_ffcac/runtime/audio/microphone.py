"""Microphones and the loudspeaker, through PortAudio in a child process (see `portaudio_child.py`)."""

import json
import os
import select
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edge_ffcac.runtime.audio import portaudio_child
from edge_ffcac.runtime.audio.activity import is_silent, level_db
from edge_ffcac.runtime.audio.addresses import shown
from edge_ffcac.runtime.audio.channels import ChannelPicker
from edge_ffcac.runtime.audio.faults import CLIPPING_ADVICE, is_clipped
from edge_ffcac.runtime.audio.resample import Chunk, Resampler, join
from edge_ffcac.runtime.audio.sources import STALL_SECONDS, Source, SourceLost
from edge_ffcac.runtime.errors import FfcacError, needs_extra
from edge_ffcac.runtime.types import Float32

START_SECONDS = 20.0  # PortAudio opens every device in turn, which is slow on a small board
PLAY_RATE = 48000  # an output with no sound server before it may take no lower rate
CHUNK_SECONDS = 0.5  # waking up costs more than the work, and each window is complete at the end of such a chunk
CHECK_SECONDS = 1.0
SOUND_CARDS = Path("/proc/asound/cards")


@dataclass(frozen=True)
class MicrophoneInfo:
    name: str
    channels: int
    sample_rate: int
    default: bool


@dataclass(frozen=True)
class MicrophoneCheck:
    name: str
    level_db: float
    problem: Literal["silent", "clipping"] | None = None
    advice: str | None = None


class Microphone(Source):
    """The microphone whose name holds `device`. With none, the default one or, if that is silent, one with sound."""

    kind = "microphone"

    def __init__(
        self, name: str = "mic", device: str | None = None, timeout: float = STALL_SECONDS, channel: int | None = None
    ) -> None:
        _check_installed()
        super().__init__(name, shown(device or "the default microphone"), timeout, channel)
        self.chunk_seconds = min(CHUNK_SECONDS, timeout / 2)
        self._device = device or ""

    def chunks(self) -> Generator[Chunk, None, None]:
        # While the choice is open and has given only zeros, a card that is plugged in later deserves a look.
        cards = None if self._device else _sound_cards()
        asked_rate = self.wanted_rate
        with _portaudio("record", self._device, *map(str, (self.chunk_seconds, self.channel or 0, asked_rate))) as pipe:
            answer = _read_answer(pipe, START_SECONDS)
            device = answer["device"]
            self.origin, sample_rate, channels = device["name"], device["sample_rate"], device["channels"]
            picker = ChannelPicker(f"the microphone '{self.origin}'", sample_rate, channels, self.channel)
            while True:
                data = _read(pipe, 4 * channels * answer["frames"], self.timeout)
                samples = picker.pick(np.frombuffer(data, np.float32).reshape(-1, channels))
                if cards is not None and not is_silent(samples):
                    cards = None
                if cards is not None and cards != _sound_cards():
                    raise SourceLost("the sound cards changed")
                if self.wanted_rate > sample_rate == asked_rate:
                    raise SourceLost("the extractor now needs a higher sample rate")
                yield Chunk(samples, sample_rate)


def check_microphone(device: str | None = None, channel: int | None = None) -> MicrophoneCheck:
    """Record a second from the microphone that `listen` would take, and judge it."""
    microphone = Microphone(device=device, channel=channel)
    count = round(CHECK_SECONDS / microphone.chunk_seconds)
    try:
        with closing(microphone.chunks()) as chunks:
            # The first chunk often holds the pop of switching on.
            samples = join([chunk.samples for chunk in islice(chunks, 1, 1 + count)])
    except SourceLost as error:
        raise FfcacError(f"The microphone could not be opened: {error}.") from error
    name, level = microphone.origin, level_db(samples)
    if is_silent(samples):
        advice = "Unmute it (see `alsamixer`), or give --device a name from `edge-ffcac devices`."
        return MicrophoneCheck(name, level, "silent", advice)
    if is_clipped(samples):
        return MicrophoneCheck(name, level, "clipping", CLIPPING_ADVICE)
    return MicrophoneCheck(name, level)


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
    padded = np.concatenate([samples, np.zeros(sample_rate // 4)]).astype(np.float32)  # drivers cut the end short
    data = Resampler(sample_rate, PLAY_RATE).convert(padded).tobytes()
    try:
        with _portaudio("play", str(PLAY_RATE), data=data) as pipe:
            _read_answer(pipe, START_SECONDS + len(padded) / sample_rate)
    except SourceLost as error:
        raise FfcacError(f"The sound could not be played: {error}. Is there a loudspeaker?") from error


def _check_installed() -> None:
    with needs_extra("mic"):
        import pyaudio  # noqa: F401


def _sound_cards() -> str:
    return SOUND_CARDS.read_text(errors="replace") if SOUND_CARDS.exists() else ""


@contextmanager
def _portaudio(task: str, *arguments: str, data: bytes = b"") -> Iterator[int]:
    """Run one task of `portaudio_child.py`, and yield the descriptor that it writes to."""
    _check_installed()
    child = subprocess.Popen(
        [sys.executable, "-m", portaudio_child.__name__, task, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # -m imports from the working folder, so that is the one that holds this package, and not the user's.
        cwd=Path(__file__).parents[__name__.count(".")],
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
