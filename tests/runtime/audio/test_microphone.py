"""Real PortAudio and ALSA, with PulseAudio in the place of a sound card."""

import json
import signal
from contextlib import closing as closed
from itertools import islice

import numpy as np
import pytest

from edge_ffcac.runtime.audio.microphone import Microphone, play
from edge_ffcac.runtime.audio.portaudio_child import choose
from support.rig import RATE, Running

USB = "pcm.usb_mic { type pulse }\n"


@pytest.fixture
def in_pulse(pulse, monkeypatch):
    for name, value in pulse.env.items():
        monkeypatch.setenv(name, value)
    return pulse


def test_devices_lists_microphones_with_no_alsa_noise(pulse, closing):
    pulse.offer(USB)
    devices = closing(Running("devices", "--json", env=pulse.env))
    assert devices.wait() == 0
    found = {device["name"]: device["default"] for device in map(json.loads, devices.lines)}
    assert found["default"] and not found["usb_mic"]
    assert devices.messages == []


def test_a_microphone_that_is_missing_muted_unplugged_renumbered_and_frozen(pulse, start, sounds):
    listen = start("listen", "--json", "--device", "USB_mic", env=pulse.env)
    assert "no free microphone has 'USB_mic'" in listen.said("not heard")
    pulse.offer(USB)
    listen.said("heard again (usb_mic)")
    listen.said("only zeros")
    pulse.play(sounds.wail)
    siren = listen.heard(label="siren", source="mic")

    pulse.close()
    assert listen.heard(event="end", label="siren")["id"] == siren["id"]
    pulse.offer("pcm.another { type pulse }\n" + USB + "pcm.one_more { type pulse }\n")
    pulse.start()
    pulse.play(sounds.wail)
    listen.said("heard again", 3)

    pulse.process.send_signal(signal.SIGSTOP)
    assert "sent nothing for 3.5 s" in listen.said("not heard", 3)
    pulse.close()
    pulse.start()
    pulse.play(sounds.room)
    listen.said("heard again", 4)
    pulse.play(sounds.bark)
    assert listen.heard(label="dog")["start"] > siren["start"] + 3.5  # the source's clock ran on
    assert listen.stop() == 0
    assert listen.log.count("not heard") == 3
    assert all(line.startswith(("Listening for 2 classes with yamnet on onnx", "mic: ")) for line in listen.messages)


FAKE_PYAUDIO = """
import array, math
paFloat32 = 1
class PyAudio:
    def get_default_host_api_info(self): return {"defaultInputDevice": 0}
    def get_device_count(self): return 1
    def get_device_info_by_index(self, index):
        return {"index": 0, "name": "fake", "maxInputChannels": 6, "defaultSampleRate": 44100.0}
    def is_format_supported(self, rate, *others): raise ValueError("Invalid sample rate")
    def open(self, rate, channels, **others):
        assert (rate, channels) == (44100, 6)
        return self
    def read(self, frames, **others):
        tone = [0.6 * math.sin(2 * math.pi * 1000 * n / 44100) for n in range(frames)]
        return array.array("f", [value for sample in tone for value in (0, 0, 0, 0, sample, 0)]).tobytes()
"""


def test_a_fake_card_with_only_44100_hz_and_six_channels(folder, monkeypatch):
    """A fake, because no ALSA plug-in refuses a format as hardware does. Only its fifth channel is wired."""
    (folder / "pyaudio.py").write_text(FAKE_PYAUDIO)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    with closed(Microphone().blocks(RATE)) as blocks:
        samples = np.concatenate(list(islice(blocks, 6)))[-RATE:]
    assert np.abs(np.fft.rfft(samples)).argmax() == 1000
    assert samples.max() == pytest.approx(0.1, rel=0.03)


def test_what_is_played_reaches_the_output(in_pulse):
    with closed(Microphone().blocks(RATE)) as blocks:
        next(blocks)
        play(0.5 * np.sin(2 * np.pi * 1000 * np.arange(RATE // 2, dtype=np.float32) / RATE), RATE)
        loud = next(block for block in islice(blocks, 100) if block.std() > 0.2)
    assert np.abs(np.fft.rfft(loud, RATE)).argmax() == pytest.approx(1000, abs=5)


def test_a_microphone_is_chosen_by_name_whatever_its_number():
    names = ["USB Audio: - (hw:2,0)", "USB Camera: Audio (hw:3,0)", "sysdefault", "default"]
    devices = [{"name": name, "default": name == "default"} for name in names]
    assert choose(devices, "")["name"] == choose(devices, "default")["name"] == "default"
    assert choose(devices, "camera") == choose(devices, "hw:3,0") == devices[1]
    assert choose(devices, "USB Audio: - (hw:1,0)") == devices[0]
    with pytest.raises(LookupError, match="fits several"):
        choose(devices, "usb")
    with pytest.raises(LookupError, match="no microphone was found"):
        choose([], "")
