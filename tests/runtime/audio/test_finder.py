"""Finding separate sounds, on synthesised ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_ffcac.runtime.audio import finder
from edge_ffcac.runtime.audio.spans import Span
from support.sounds import RATE, room, scene

SCENE = scene(14, (0, "siren"), (4, "dog"), (8, "cat"), (12.5, "coughing"))


def found(samples, block=RATE, longest=12):
    blocks = (samples[start : start + block] for start in range(0, len(samples), block))
    sounds = finder.sounds_in(finder.rise_in(finder.measure(blocks, RATE), longest))
    return np.array([(sound.start, sound.end) for sound in sounds])


@settings(max_examples=10)
@given(st.integers(300, 200_000), st.sampled_from([1, 0.05]), st.sampled_from([0, 0.2]))
def test_the_same_sounds_at_any_gain_and_in_any_blocks(block, gain, offset):
    expected = [(0, 1.5), (4, 5.5), (8, 9.5), (12.5, 14)]
    np.testing.assert_allclose(found(gain * SCENE + offset, block), expected, atol=0.11)


@pytest.mark.parametrize("samples", [room(20), np.zeros(RATE, np.float32), room(0.2), room(0.01)], ids=len)
def test_a_room_alone_has_none(samples):
    assert not len(found(samples))


def test_a_room_that_gets_louder_or_starts_muted_is_no_sound():
    samples = np.r_[np.zeros(RATE, np.float32), room(15), 8 * room(15, seed=2)]
    samples[24 * RATE :][: 2 * RATE] += SCENE[: 2 * RATE]
    np.testing.assert_allclose(found(samples), [(24, 25.5)], atol=0.11)


def test_a_thin_beep_stands_out_in_a_rumbling_room():
    samples = room(10) + 0.05 * np.sin(2 * np.pi * 120 * np.arange(10 * RATE) / RATE).astype(np.float32)
    samples[5 * RATE :][: RATE // 5] += 0.01 * np.sin(2 * np.pi * 3300 * np.arange(RATE // 5) / RATE)
    np.testing.assert_allclose(found(samples), [(5, 5.2)], atol=0.06)


def test_a_margin_stops_at_the_ends_and_half_way_to_the_next_sound():
    wide = finder.with_margins([Span(0.1, 1), Span(1.2, 2), Span(5, 14.8), Span(19, 19.9)], 20)
    np.testing.assert_allclose([(s.start, s.end) for s in wide], [(0, 1.1), (1.1, 2.3), (4.9, 14.9), (18.7, 20)])
