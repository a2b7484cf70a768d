"""Real PortAudio and ALSA, with PulseAudio in the place of a sound card."""

import json
import os
import signal
from contextlib import closing as closed
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from edge_ffcac.runtime.audio.microphone import Microphone, check_microphone, play
from edge_ffcac.runtime.audio.portaudio_child import choose
from edge_ffcac.runtime.audio.resample import at_rate
from edge_ffcac.runtime.audio.sources import SourceLost
from support.rig import RATE, Running

USB = "pcm.usb_mic { type pulse }\n"
TONE = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(RATE, dtype=np.float32) / RATE)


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
    assert all(line.startswith(("Listening for 2 classes with ", "mic: ")) for line in listen.messages)


FAKE_PYAUDIO = """
import array, math
paFloat32 = 1
class PyAudio:
    def get_default_host_api_info(self): return {"defaultInputDevice": 0}
    def get_device_count(self): return len(CARDS)
    def get_device_info_by_index(self, index):
        name, gains = CARDS[index]
        return {"index": index, "name": name, "maxInputChannels": len(gains), "defaultSampleRate": 44100.0}
    def is_format_supported(self, rate, *others): raise ValueError("Invalid sample rate")
    def open(self, rate, channels, input_device_index, **others):
        self.gains = CARDS[input_device_index][1]
        if self.gains == ["busy"]: raise OSError("Device unavailable")
        assert (rate, channels) == (44100, len(self.gains))
        return self
    def close(self): pass
    def read(self, frames, **others):
        tone = [math.sin(2 * math.pi * 1000 * n / 44100) for n in range(frames)]
        return array.array("f", [max(-1, min(1, gain * sample)) for sample in tone for gain in self.gains]).tobytes()
"""


@pytest.fixture
def fake_cards(folder, monkeypatch):
    """FAKE cards, since no ALSA plug-in refuses a format as hardware does. The first is the default.

    Each takes only 44.1 kHz, and has a name and the gain of a 1 kHz tone on each of its channels.
    """

    def install(*cards):
        (folder / "pyaudio.py").write_text(f"CARDS = {cards!r}{FAKE_PYAUDIO}")
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    return install


def second_of(microphone):
    with closed(microphone.chunks()) as chunks:
        return np.concatenate(list(islice(at_rate(chunks, RATE), 6)))[-RATE:]


@pytest.mark.parametrize(
    ("gains", "channel", "peak"), [([0, 0, 0, 0, 0.6, 0], None, 0.6), ([0.6, -0.6], None, 0.6), ([0.6, 0.2], 1, 0.2)]
)
def test_a_fake_card_with_only_44100_hz_and_several_channels(fake_cards, gains, channel, peak):
    fake_cards(("fake", gains))
    samples = second_of(Microphone(channel=channel))
    assert np.abs(np.fft.rfft(samples)).argmax() == 1000
    assert samples.max() == pytest.approx(peak, rel=0.03)


def test_a_fake_jetsons_usb_microphone_is_preferred_to_its_silent_default(fake_cards):
    ports = [(f"NVIDIA Jetson Orin Nano APE: - (hw:1,{number})", [0, 0]) for number in range(20)]
    fake_cards(("default", [0, 0]), *ports, ("Held (hw:2,0)", ["busy"]), ("USB Audio (hw:3,0)", [0.1]))
    found = check_microphone()
    assert (found.name, found.problem, round(found.level_db)) == ("USB Audio (hw:3,0)", None, -23)
    assert check_microphone("default").problem == "silent"


@pytest.mark.parametrize(("gain", "other", "problem"), [(0.1, 0.5, None), (0, 0, "silent"), (3, 0.1, "clipping")])
def test_a_fake_default_card_is_kept_and_judged(fake_cards, gain, other, problem):
    fake_cards(("default", [gain]), ("USB Audio (hw:3,0)", [other]))
    found = check_microphone()
    assert (found.name, found.problem, bool(found.advice)) == ("default", problem, bool(problem))


def test_a_fake_card_that_is_plugged_in_later_ends_the_wait_on_a_silent_one(fake_cards, folder, monkeypatch):
    fake_cards(("default", [0]))
    monkeypatch.setattr("edge_ffcac.runtime.audio.microphone.SOUND_CARDS", folder / "cards")
    with closed(Microphone().chunks()) as chunks:
        next(chunks)
        (folder / "cards").write_text("2 [USB]")
        with pytest.raises(SourceLost, match="cards changed"):
            next(chunks)


def loud_chunk(chunks):
    return next(samples for samples in islice(at_rate(chunks, RATE), 100) if samples.std() > 0.2)


def test_what_is_played_reaches_the_output(in_pulse):
    with closed(Microphone(device="default").chunks()) as chunks:
        next(chunks)
        play(TONE, RATE)
        assert np.abs(np.fft.rfft(loud_chunk(chunks), RATE)).argmax() == pytest.approx(1000, abs=5)


def test_a_pair_in_opposite_phase_does_not_cancel_in_the_sound_server(in_pulse):
    with closed(Microphone(device="default").chunks()) as chunks:
        next(chunks)
        in_pulse.play(np.c_[TONE, -TONE])
        assert loud_chunk(chunks).max() == pytest.approx(0.5, rel=0.1)


def test_a_sound_server_gives_the_wanted_rate_until_a_higher_one_is_wanted(in_pulse):
    microphone = Microphone(device="default")
    microphone.wanted_rate = RATE
    with closed(microphone.chunks()) as chunks:
        assert next(chunks).sample_rate == RATE
        in_pulse.play(np.tile(TONE, 2))
        assert np.abs(np.fft.rfft(loud_chunk(chunks), RATE)).argmax() == pytest.approx(1000, abs=5)
        microphone.wanted_rate = 44100
        with pytest.raises(SourceLost, match="higher sample rate"):
            next(chunks)
    with closed(microphone.chunks()) as chunks:
        assert next(chunks).sample_rate == 44100


def test_a_fake_card_that_refuses_the_wanted_rate_keeps_its_own(fake_cards):
    fake_cards(("USB Audio (hw:3,0)", [0.5]))
    microphone = Microphone()
    microphone.wanted_rate = RATE
    with closed(microphone.chunks()) as chunks:
        assert next(chunks).sample_rate == 44100


def test_listening_to_a_sound_server_leaves_ffmpeg_unloaded(pulse, start, sounds):
    listen = start("listen", "--json", env=pulse.env)
    listen.said("hearing")
    pulse.play(sounds.wail)
    listen.heard(label="siren")
    assert "libavcodec" not in Path(f"/proc/{listen.process.pid}/maps").read_text()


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
