"""The child process that talks to PortAudio. `microphone.py` starts it; it imports nothing heavy.

PortAudio lists devices only once while any stream is open, hangs when its sound server freezes, and lets ALSA write to
descriptor 2. In a process of its own, a new start always sees today's devices and a kill always works.

It answers with one line of JSON on standard output. `record` follows that with interleaved float32 samples.
"""

import json
import math
import re
import sys
import time
from array import array
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from edge_ffcac.runtime.audio.addresses import shown

PREFERRED_RATE = 48000  # what most hardware runs at, so that ALSA's own poor resampler stays out of the way
MOST_REAL_CHANNELS = 16  # a sound server claims 32 or more, and mixes down to whatever is asked of it
MOST_SERVER_CHANNELS = 64  # PulseAudio claims 32 and PipeWire 64. ALSA's own converter claims 128
SERVER_CHANNELS = 2  # asked for one, it would average a pair of microphones, whose sound can cancel
PROBE_SECONDS = 0.5  # a card can give zeros for a moment as it starts
SEARCH_SECONDS = 3.0  # for a card with sound; a Jetson lists twenty ports that have none

Device = dict[str, Any]


def choose(devices: list[Device], wanted: str) -> Device:
    """The microphone with that name, else the one whose name holds it. A card's number changes, so it counts last."""
    if not devices:
        raise LookupError("no microphone was found")
    if not wanted:
        return next((device for device in devices if device["default"]), devices[0])
    key = wanted.casefold()
    unnumbered = re.sub(r"\s*\(hw:\d+,\d+\)$", "", key)
    matches = (
        [device for device in devices if device["name"].casefold() == key]
        or [device for device in devices if key in device["name"].casefold()]
        or [device for device in devices if unnumbered and unnumbered in device["name"].casefold()]
    )
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(f"'{device['name']}'" for device in matches or devices)
    if matches:
        raise LookupError(f"'{wanted}' fits several microphones, so give more of the name: {names}")
    raise LookupError(f"no free microphone has '{shown(wanted)}' in its name; there is {names}")


def search_order(devices: list[Device]) -> list[Device]:
    """The default, then real cards, then ALSA's other names for them, and last a Jetson's own ports (APE)."""
    default = choose(devices, "")
    return sorted(
        devices, key=lambda device: (device is not default, " APE" in device["name"], "(hw:" not in device["name"])
    )


def _inputs(audio: Any, server_channels: int = SERVER_CHANNELS) -> list[Device]:
    default = audio.get_default_host_api_info()["defaultInputDevice"]
    return [
        {
            "index": info["index"],
            "name": info["name"],
            "channels": info["maxInputChannels"] if info["maxInputChannels"] <= MOST_REAL_CHANNELS else server_channels,
            "sample_rate": round(info["defaultSampleRate"]),
            "default": info["index"] == default,
            # A card gives a rate itself or refuses it, and a sound server has a good resampler.
            "converts_well": "(hw:" in info["name"]
            or MOST_REAL_CHANNELS < info["maxInputChannels"] <= MOST_SERVER_CHANNELS,
        }
        for info in map(audio.get_device_info_by_index, range(audio.get_device_count()))
        if info["maxInputChannels"]
    ]


def _answer(**record: Any) -> None:
    print(json.dumps(record), flush=True)  # noqa: T201


class Capture:
    """An open microphone."""

    def __init__(self, audio: Any, sample_format: int, device: Device, chunk_seconds: float, wanted_rate: int) -> None:
        for rate in (wanted_rate, PREFERRED_RATE) if wanted_rate and device["converts_well"] else (PREFERRED_RATE,):
            with suppress(ValueError):
                audio.is_format_supported(rate, device["index"], device["channels"], sample_format)
                device["sample_rate"] = rate
                break
        self.device = device
        self.frames = round(chunk_seconds * device["sample_rate"])
        self._unsent: list[bytes] = []
        self._stream = audio.open(
            rate=device["sample_rate"],
            channels=device["channels"],
            format=sample_format,
            input=True,
            input_device_index=device["index"],
            frames_per_buffer=self.frames,
        )

    def has_sound(self) -> bool:
        """Reads until a sample differs from the first of its channel. What it reads is still sent."""
        while len(self._unsent) * self.frames < PROBE_SECONDS * self.device["sample_rate"]:
            self._unsent.append(data := self._read())
            samples = array("f", data)
            if samples != samples[: self.device["channels"]] * self.frames:
                return True
        return False

    def send(self) -> None:
        _answer(device=self.device, frames=self.frames)
        while True:
            sys.stdout.buffer.write(self._unsent.pop(0) if self._unsent else self._read())
            sys.stdout.buffer.flush()

    def close(self) -> None:
        self._stream.close()

    def _read(self) -> bytes:
        return bytes(self._stream.read(self.frames, exception_on_overflow=False))


def _first_with_sound(devices: list[Device], open_device: Callable[[Device], Capture]) -> Capture | None:
    deadline = math.inf
    for device in search_order(devices):
        with suppress(OSError), ExitStack() as cleanup:
            capture = open_device(device)
            cleanup.callback(capture.close)
            if capture.has_sound():
                cleanup.pop_all()
                return capture
        # Counted from the end of the default's turn, since a port with no clock takes ten seconds to fail.
        deadline = min(deadline, time.monotonic() + SEARCH_SECONDS)
        if time.monotonic() >= deadline:
            break
    return None


def _record(audio: Any, sample_format: int, wanted: str, chunk_seconds: float, channel: int, rate: int) -> None:
    def open_device(device: Device) -> Capture:
        return Capture(audio, sample_format, device, chunk_seconds, rate)

    devices = _inputs(audio, max(SERVER_CHANNELS, channel + 1))
    found = _first_with_sound(devices, open_device) if not wanted and len(devices) > 1 else None
    (found or open_device(choose(devices, wanted))).send()


def _play(audio: Any, sample_format: int, sample_rate: int) -> None:
    stream = audio.open(rate=sample_rate, channels=1, format=sample_format, output=True)
    stream.write(sys.stdin.buffer.read())
    stream.stop_stream()
    _answer()


def main(task: str, *arguments: str) -> None:
    import pyaudio

    try:
        audio = pyaudio.PyAudio()
        if task == "record":
            wanted, chunk_seconds, channel, rate = arguments
            _record(audio, pyaudio.paFloat32, wanted, float(chunk_seconds), int(channel), int(rate))
        elif task == "play":
            _play(audio, pyaudio.paFloat32, int(arguments[0]))
        else:
            _answer(devices=_inputs(audio))
    except LookupError as error:
        _answer(error=str(error))
    except OSError as error:
        _answer(error=f"PortAudio says: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
