"""Several channels become one, and no sound cancels or is lost."""

import subprocess

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac.runtime.audio.channels import ChannelPicker
from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.errors import FfcacError

RATE = 16000


def noise(level, seed, seconds=4):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def during(samples, start, end):
    time = np.arange(len(samples)) / RATE
    return samples * ((start <= time) & (time < end))


def picked(*channels, cuts=(), channel=None):
    picker = ChannelPicker("a test", RATE, len(channels), channel)
    parts = [picker.pick(part) for part in np.split(np.stack(channels, axis=1), cuts)]
    return np.concatenate([*parts, picker.flush()])


MICROPHONE = noise(0.002, 0) + during(noise(0.1, 1), 1.01, 2)
ZEROS = 0 * MICROPHONE
UNPLUGGED = noise(3e-5, 2) + MICROPHONE / 1000 + 0.01  # hiss, crosstalk and an offset
PLAYBACK = noise(0.2, 3)


@pytest.mark.parametrize(
    "channels",
    [
        [MICROPHONE, -MICROPHONE],
        [MICROPHONE, -1.4 * MICROPHONE],
        [MICROPHONE, np.roll(MICROPHONE, 8)],
        [ZEROS, MICROPHONE],
        [UNPLUGGED, MICROPHONE],
        [ZEROS, UNPLUGGED, UNPLUGGED, MICROPHONE, ZEROS, ZEROS],
        [MICROPHONE, *[2 * np.roll(MICROPHONE, 3)] * 4, PLAYBACK],
    ],
    ids=["opposite", "uneven", "spaced", "left dead", "left unplugged", "fourth of six", "array with playback"],
)
def test_the_microphone_comes_through_whole(channels):
    assert np.array_equal(picked(*channels), MICROPHONE)


def test_a_sound_on_either_side_of_a_pair_is_heard():
    left, right = noise(0.002, 0) + during(noise(0.1, 1), 0.5, 1), noise(0.002, 2) + during(noise(0.1, 3), 2.5, 3)
    mono = picked(left, right)
    assert np.array_equal(during(mono, 0.5, 1), during(left, 0.5, 1))
    assert np.array_equal(during(mono, 2.5, 3), during(right, 2.5, 3))


def test_a_channel_that_dies_is_left_at_once():
    assert np.array_equal(picked(during(MICROPHONE, 0, 1.5), MICROPHONE), MICROPHONE)


def test_a_channel_on_the_line_is_not_switched_in_and_out():
    faint, loud = noise(0.025, 0), noise(0.1, 1)
    assert np.array_equal(picked(faint, loud), faint)


def test_the_channel_that_is_named_is_taken_even_if_it_is_dead():
    assert not picked(MICROPHONE, ZEROS, channel=1).any()
    for channel in (-1, 2, "1"):
        with pytest.raises(FfcacError, match="has channels 0 to 1"):
            picked(MICROPHONE, ZEROS, channel=channel)


@given(st.lists(st.integers(0, RATE), max_size=8), st.integers(2, 6), st.integers(0, 1000))
def test_the_size_of_the_chunks_changes_no_sample(cuts, count, seed):
    gains = np.random.default_rng(seed).choice(np.float32([0, 1e-4, 0.01, 1]), (count, 9)).repeat(1777, axis=1)
    channels = [gain * noise(0.1, index)[: len(gain)] for index, gain in enumerate(gains)]
    whole = picked(*channels)
    assert np.array_equal(picked(*channels, cuts=sorted(cuts)), whole)
    assert (whole == np.array(channels)).any(axis=0).all()


@pytest.mark.parametrize(
    ("name", "count", "used"), [("a.wav", 6, 3), ("a.wav", 9, 0), ("a.m4a", 8, 1), ("a.mp3", 2, 1)]
)
def test_a_file_with_sound_on_one_channel(tmp_path, name, count, used):
    tone = 0.2 * np.sin(np.arange(RATE) / 2)
    soundfile.write(tmp_path / "all.wav", np.outer(tone, np.arange(count) == used), RATE)
    subprocess.run(["ffmpeg", "-v", "error", "-i", tmp_path / "all.wav", tmp_path / name], check=True)
    assert read_clip(tmp_path / name, RATE)[:RATE].std() == pytest.approx(tone.std(), rel=0.1)
