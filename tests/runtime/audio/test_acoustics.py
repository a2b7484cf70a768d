import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac.runtime.audio.acoustics import room_response, transmit


@given(seed=st.integers(0, 2**32), rate=st.sampled_from([8000, 16_000, 44_100]))
def test_a_room_spreads_a_click_forwards_and_keeps_its_energy(seed, rate):
    rng, click = np.random.default_rng(seed), np.zeros(rate // 2, np.float32)
    click[rate // 4] = 1
    power = np.square(transmit(click, room_response(rate, rng), rate, rng))
    assert power.sum() == pytest.approx(1, rel=1e-3)
    assert power[: rate // 5].sum() < 1e-3
    assert power[rate // 4 + rate // 100 :].sum() > 0.02
