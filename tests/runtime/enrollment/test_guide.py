"""The shot-capturing logic that the terminal and the page share, on synthesised sounds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_ffcac.runtime.audio.activity import level_db
from edge_ffcac.runtime.enrollment.guide import Guide
from edge_ffcac.runtime.errors import FfcacError
from support import sounds as synthesised
from support.rig import RATE


def performance(sounds, shots):
    return np.concatenate([sounds.room[: 4 * RATE], *(np.r_[shot, sounds.room[: 2 * RATE]] for shot in shots)])


@pytest.fixture(scope="module")
def fan():
    samples = synthesised.room(12, seed=7)
    return samples * (0.05 / samples.std())


@settings(max_examples=8)
@given(block=st.integers(100, 40000), gain=st.sampled_from([1, 0.03]), offset=st.sampled_from([0, 0.2]))
def test_each_bark_is_one_shot_and_the_room_holds_none(sounds, block, gain, offset):
    guide, samples = Guide(RATE, "dog", 5, None), gain * performance(sounds, sounds.dogs) + offset
    for start in range(0, len(samples), block):
        guide.feed(samples[start : start + block])
    shots, (room,) = guide.recordings()
    assert guide.state()["phase"] == "done"
    assert [np.abs(shot - offset).max() for shot in shots["dog"]] == pytest.approx([0.4 * gain] * 5, rel=0.05)
    assert len(room) >= 5 * RATE and np.abs(room - offset).max() < 0.03 * gain


def test_a_fan_that_is_switched_on_gives_shot_after_shot(sounds, fan):
    guide = Guide(RATE, "fan", 2, None)
    guide.feed(np.r_[sounds.room[: 4 * RATE], fan, fan])
    shots, (room,) = guide.recordings()
    assert [len(shot) for shot in shots["fan"]] == [10 * RATE, 5 * RATE]
    assert level_db(room) < level_db(fan) - 20


def test_a_fan_that_ran_from_the_start_is_not_taught_as_the_room(sounds, fan):
    guide = Guide(RATE, "fan", 1, None)
    guide.feed(np.r_[fan, fan[: 2 * RATE]])
    assert "never stops" in guide.state()["notice"]
    guide.feed(np.r_[sounds.room[: 5 * RATE], fan])
    shots, (room,) = guide.recordings()
    assert level_db(room) < level_db(shots["fan"][0]) - 15


@pytest.mark.parametrize("seconds", [5.5, 11.5])
def test_a_long_ring_is_one_shot(sounds, seconds):
    guide, ring = Guide(RATE, "phone", 5, None), 0.2 * np.sin(np.arange(seconds * RATE, dtype=np.float32))
    guide.feed(performance(sounds, [ring] * 3))
    assert [take["seconds"] for take in guide.state()["takes"]] == pytest.approx([min(seconds + 0.6, 10)] * 3, abs=0.1)


def test_barks_in_quick_succession_are_one_take_and_the_user_is_told_to_pause(sounds):
    guide, bark = Guide(RATE, "dog", 5, None, confirm=True), sounds.dogs[0][: RATE // 4]
    guide.feed(performance(sounds, [np.tile(np.r_[bark, sounds.room[: 6 * RATE // 10]], 5)]))
    assert guide.state()["pending"]["bursts"] == 5 and "Pause for two seconds" in guide.state()["notice"]


def test_takes_outlast_a_long_wait_and_a_lost_microphone(sounds):
    def status():
        return guide.state()["phase"], guide.state()["stopped"], len(guide.state()["takes"])

    guide = Guide(RATE, "dog", 3, None)
    guide.feed(np.r_[performance(sounds, sounds.dogs[:1]), synthesised.room(61), sounds.dogs[1], synthesised.room(2)])
    assert status() == ("failed", "unheard", 1) and len(guide.recordings()[0]["dog"]) == 1
    guide.resume()
    guide.feed(np.r_[performance(sounds, sounds.dogs[1:2]), sounds.dogs[2][: RATE // 2]])
    guide.fail("it was unplugged")
    assert status() == ("failed", "lost", 2)
    guide.feed(sounds.room[: 2 * RATE])
    assert status() == ("waiting", None, 2)  # the half of a bark is no take
    guide.feed(performance(sounds, sounds.dogs[2:3]))
    assert status() == ("done", None, 3)


def test_a_discarded_take_can_be_restored_until_another_has_its_place(fan):
    guide = Guide(RATE, "fan", 2, 1.0)
    guide.feed(fan)
    guide.discard(1)
    guide.restore(1)
    assert [take["id"] for take in guide.state()["takes"]] == [1, 2]
    guide.discard(1)
    guide.feed(fan)
    with pytest.raises(FfcacError, match="taken its place"):
        guide.restore(1)


def test_timed_shots_wait_for_nothing_and_take_no_room(fan):
    guide = Guide(RATE, "fan", 3, 2.0)
    guide.feed(fan)
    shots, background = guide.recordings()
    assert np.array_equal(np.concatenate(shots["fan"]), fan[: 6 * RATE]) and background == []


def test_a_clipped_take_waits_for_an_answer(sounds):
    guide = Guide(RATE, "dog", 1, None)
    guide.feed(performance(sounds, [np.clip(20 * sounds.dogs[0], -1, 1), sounds.dogs[1]]))
    state = guide.state()
    assert (state["phase"], state["pending"]["problem"], state["takes"]) == ("review", "clipped", [])
    guide.discard(state["pending"]["id"])
    guide.feed(performance(sounds, sounds.dogs[:1]))
    assert [take["problem"] for take in guide.state()["takes"]] == [None]


def test_silence_is_never_enrolled():
    timed, by_onset = Guide(RATE, None, 5, 1.0), Guide(RATE, "dog", 5, None)
    for guide in (timed, by_onset):
        guide.feed(np.zeros(65 * RATE, np.float32))
        with pytest.raises(FfcacError, match="Nothing was recorded"):
            guide.recordings()
    with pytest.raises(FfcacError, match="silent"):
        timed.keep(timed.state()["pending"]["id"])
    assert by_onset.state()["phase"] == "failed"


@pytest.mark.parametrize("plan", [(" ", 5, None), ("dog", 0, None), ("dog", 5, 0.0), ("dog", 5, float("nan"))])
def test_a_bad_plan_is_refused_before_recording(plan):
    with pytest.raises(FfcacError):
        Guide(RATE, *plan)


def test_the_retries_run_out_after_three_bad_takes_in_a_row(sounds):
    guide, left = Guide(RATE, "dog", 5, 1.0), []
    for gain in (0, 1, 0, 1000, 0):
        before = guide.state()["takes"]
        while (state := guide.state())["takes"] == before and not state["pending"]:
            guide.feed(gain * sounds.room[: RATE // 20])
        left.append(state["retries_left"])
        if state["pending"]:
            guide.discard(state["pending"]["id"])
    assert left == [2, 3, 2, 1, 0]
