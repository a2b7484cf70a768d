"""Telling a muted or clipping source from a pause or a bang."""

import numpy as np
import pytest

from edge_ffcac.runtime.audio.faults import ClippingDetector, MuteDetector
from edge_ffcac.runtime.audio.resample import Chunk

RATE = 8000
SOUND = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
CLIPPED = (10 * SOUND).clip(-1, 1)
ZEROS = 0 * SOUND


def states(detector, name, seconds, parts=1):
    """The detector's answer after each second."""
    answers = []
    for second in seconds:
        for part in np.array_split(second, parts):
            detector.feed(Chunk(part, RATE))
        answers.append(getattr(detector, name))
    return answers


@pytest.mark.parametrize("parts", [1, 7])
def test_clipping_is_steady_after_five_seconds_and_over_after_a_clean_minute(parts):
    found = states(ClippingDetector(), "clipping", [CLIPPED, SOUND] * 6 + [SOUND] * 60, parts)
    assert found == [False] * 8 + [True] * 62 + [False] * 2


def test_a_bang_now_and_then_or_a_normalised_recording_is_not_clipping():
    assert not any(states(ClippingDetector(), "clipping", ([CLIPPED] + [SOUND] * 19) * 10))
    assert not any(states(ClippingDetector(), "clipping", [SOUND / np.abs(SOUND).max()] * 10))


@pytest.mark.parametrize("zeros", [ZEROS, ZEROS + 8 / 32768], ids=["PCM", "A-law"])
def test_muting_is_noticed_in_four_seconds_each_time(zeros):
    found = states(MuteDetector(), "muted", ([SOUND] * 70 + [zeros] * 5) * 3)
    assert found == ([False] * 73 + [True] * 2) * 3


def test_a_noise_gate_is_taken_for_muting_only_once():
    found = states(MuteDetector(), "muted", ([ZEROS] * 30 + [SOUND] * 2) * 5)
    assert found[29] and not any(found[30:])
