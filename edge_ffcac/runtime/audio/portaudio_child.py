"""The child process that talks to PortAudio. `microphone.py` starts it; it imports nothing heavy.

PortAudio lists devices only once while any stream is open, hangs when its sound server freezes, and lets ALSA write to
descriptor 2. In a process of its own, a new start always sees today's devices and a kill always works.

It answers with one line of JSON on standard output. `record` follows that with interleaved float32 samples.
"""

import json
import re
import sys
from typing import Any

PREFERRED_RATE = 48000  # what most hardware runs at, so that ALSA's own poor resampler stays out of the way
MOST_REAL_CHANNELS = 16  # a sound server claims 32 or more, and mixes down to whatever is asked of it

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
    raise LookupError(f"no free microphone has '{wanted}' in its name; there is {names}")


def _inputs(audio: Any) -> list[Device]:
    default = audio.get_default_host_api_info()["defaultInputDevice"]
    return [
        {
            "index": info["index"],
            "name": info["name"],
            "channels": info["maxInputChannels"] if info["maxInputChannels"] <= MOST_REAL_CHANNELS else 1,
            "sample_rate": round(info["defaultSampleRate"]),
            "default": info["index"] == default,
        }
        for info in map(audio.get_device_info_by_index, range(audio.get_device_count()))
        if info["maxInputChannels"]
    ]


def _answer(**record: Any) -> None:
    print(json.dumps(record), flush=True)  # noqa: T201


def _record(audio: Any, sample_format: int, wanted: str, block_seconds: float) -> None:
    device = choose(_inputs(audio), wanted)
    try:
        audio.is_format_supported(PREFERRED_RATE, device["index"], device["channels"], sample_format)
        device["sample_rate"] = PREFERRED_RATE
    except ValueError:
        pass
    frames = round(block_seconds * device["sample_rate"])
    stream = audio.open(
        rate=device["sample_rate"],
        channels=device["channels"],
        format=sample_format,
        input=True,
        input_device_index=device["index"],
        frames_per_buffer=frames,
    )
    _answer(device=device, frames=frames)
    while True:
        sys.stdout.buffer.write(stream.read(frames, exception_on_overflow=False))
        sys.stdout.buffer.flush()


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
            _record(audio, pyaudio.paFloat32, arguments[0], float(arguments[1]))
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
