"""The gate on its own, on made-up band energies."""

import numpy as np
import pytest

from edge_ffcac.runtime.detection.gate import SUDDEN_MARGIN, Gate

FRAMES, BANDS = 50, 64


def room(hops):
    """(hops, frames, bands): the power of steady noise, in bands that each sum four bins."""
    return np.random.default_rng(0).chisquare(8, (hops, FRAMES, BANDS)).astype(np.float32)


def active(hops, squared=True):
    gate = Gate(FRAMES, BANDS, squared)
    return [index for index, hop in enumerate(hops) if gate.is_active(hop)]


def test_steady_noise_passes_only_at_first():
    assert active(room(500)) == [0]


@pytest.mark.parametrize("gain", [1e-8, 1, 1e4])
@pytest.mark.parametrize(
    ("frames", "bands"), [(np.s_[20:22], np.s_[:]), (np.s_[:], np.s_[30:31])], ids=["a knock", "a thin beep"]
)
def test_a_sound_10_db_over_the_room_passes_at_any_gain(gain, frames, bands):
    hops = room(60)
    hops[40, frames, bands] *= 10
    assert active(gain * hops) == active(np.sqrt(gain * hops), squared=False) == [0, 40]


def test_in_a_lively_room_the_margin_for_words_passes_less_and_keeps_a_clear_rise():
    hops = room(400) * 10 ** np.random.default_rng(1).normal(0, 0.45, (400, 1, 1))
    hops[300] = 60 * room(1)[0]
    gate = Gate(FRAMES, BANDS, squared=True)
    passed = [index for index, hop in enumerate(hops) if gate.is_active(hop, SUDDEN_MARGIN)]
    assert 300 in passed
    assert len(passed) < len(active(hops)) / 2


def test_a_bang_does_not_hide_the_faint_sound_after_it():
    hops = room(60)
    hops[40] *= 1e6
    hops[42] *= 4
    assert active(hops) == [0, 40, 42]


def test_a_fan_becomes_the_room_and_its_end_is_followed_at_once():
    hops = room(200)
    hops[20:150] *= 100
    hops[152] *= 4
    found = active(hops)
    assert set(range(20, 30)) <= set(found)
    assert [index for index in found if index > 60] == [150, 152]
