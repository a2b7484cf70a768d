"""Sequences, brief calls and look-alikes, on SYNTHESISED beeps and chirps with the toy extractor."""

import numpy as np
import pytest

from edge_ffcac import FfcacError, Listener
from support.sounds import RATE, room, scene, take, takes

SMOKE, CARBON_MONOXIDE = (3, 0.5, 0.5), (4, 0.1, 0.1)


def beeps(count, length, pause, speed=1.0):
    time = np.arange(round(length / speed * RATE)) / RATE
    beep = 0.2 * np.sin(2 * np.pi * 3100 * time) * np.minimum(1, np.minimum(time, time[::-1]) / 0.005)
    return np.tile(np.pad(beep, (0, round(pause / speed * RATE))), count)


def chirp(first_hertz, last_hertz, seconds=0.09):
    hertz = np.linspace(first_hertz, last_hertz, round(seconds * RATE))
    return 0.2 * np.sin(2 * np.pi * hertz.cumsum() / RATE) * np.hanning(len(hertz)) ** 0.5


def in_room(seconds, *script, seed=0):
    samples = room(seconds, seed)
    for start, sound in script:
        samples[round(start * RATE) :][: len(sound)] += sound
    return samples


def ends(home, samples):
    return [event for event in home.listen(samples) if event.event == "end"]


@pytest.fixture(scope="module")
def alarm(new_toy_home):
    with new_toy_home() as home:
        shots = [in_room(4, (0.5, beeps(*SMOKE, 1 + seed / 100)), seed=seed) for seed in range(5)]
        advice = home.enroll({"smoke": shots}, [room(12)]).advice
        assert advice[0].startswith("'smoke' should work well nearby")
        assert home.find_class("smoke").match == "whole sequence"
        yield home


@pytest.mark.parametrize("speed", [0.88, 1, 1.13])
def test_a_sequence_is_reported_whole_and_within_a_second_of_its_end(alarm, speed):
    start, end = alarm.listen(in_room(9, (2.2, beeps(*SMOKE, speed))))
    last_beep_ends = 2.2 + 2.5 / speed
    assert (end.start, end.end) == pytest.approx((2.2, last_beep_ends), abs=0.15)
    assert start.reported_at < last_beep_ends + 1


@pytest.mark.parametrize("rhythm", [CARBON_MONOXIDE, (2, 0.5, 0.5), (1, 2.5, 0), (6, 0.25, 0.25), (3, 0.5, 1.4)])
def test_another_rhythm_at_the_same_pitch_is_not(alarm, rhythm):
    samples = in_room(9, (1, beeps(*rhythm)))
    assert ends(alarm, samples) == []
    assert alarm.classify(samples).label is None


def test_an_alarm_that_goes_on_is_one_event_whatever_the_chunks(alarm):
    samples = in_room(14, *((1 + 4 * cycle, beeps(*SMOKE)) for cycle in range(3)))
    (whole,) = ends(alarm, samples)
    assert (whole.start, whole.end) == pytest.approx((1, 11.5), abs=0.15)
    listener = Listener(alarm)
    events = [event for chunk in np.array_split(samples, 37) for event in listener.feed(chunk)] + listener.finish()
    assert (events[-1].start, events[-1].end, events[-1].score) == (whole.start, whole.end, whole.score)


def test_a_file_that_is_the_sequence_and_no_more_is_heard(alarm):
    samples = in_room(2.5, (0, beeps(*SMOKE)[: round(2.5 * RATE)]))
    assert len(ends(alarm, samples)) == 1
    assert alarm.classify(samples).label == "smoke"


def test_brief_calls_are_counted_one_by_one_among_others(toy_home):
    rng = np.random.default_rng(0)
    kinds = {"up": (2000, 4000), "down": (4000, 2000), "flat": (3000, 3000)}
    song = [(0.5 + 0.16 * number, str(rng.choice(list(kinds)))) for number in range(60)]
    samples = in_room(11, *((start, chirp(*np.multiply(kinds[kind], rng.uniform(0.99, 1.01)))) for start, kind in song))
    starts = [start for start, kind in song if kind == "up"]
    toy_home.enroll_marks(samples, [(start, start + 0.09, "up") for start in starts[:5]])
    assert toy_home.find_class("up").match == "brief calls"
    assert len(ends(toy_home, samples)) < len(starts) / 2
    toy_home.tune_class("up", merge_gap=0)
    assert [event.start for event in ends(toy_home, samples)] == pytest.approx(starts, abs=0.02)


def test_one_unbroken_sound_is_no_sequence_however_alike_its_shots(toy_home):
    toy_home.enroll({"dog": [in_room(2.1, (0.3, take("dog", number)), seed=number) for number in range(4)]})
    assert toy_home.find_class("dog").match == "any part"


def test_a_pattern_is_a_function_of_its_clips_and_goes_with_them(new_toy_home, alarm, same_state):
    with new_toy_home() as home:
        home.enroll({"dog": takes("dog", 3)}, [room(12)])
        for seed in (3, 0, 4, 1, 2):
            home.enroll({"smoke": [in_room(4, (0.5, beeps(*SMOKE, 1 + seed / 100)), seed=seed)]})
        home.forget("dog")
        same_state(home, alarm)
        ours, theirs = (each.snapshot().model.details[0].pattern for each in (home, alarm))
        np.testing.assert_array_equal(ours.weights, theirs.weights)


def test_background_that_holds_a_class_is_left_out_and_named(toy_taught):
    advice = toy_taught.enroll(background=[scene(40, (7, "dog"), (21, "cat"), (31, "dog"))]).advice
    assert [line.partition(" Those")[0] for line in advice] == ["recorded sound (2) holds 'dog' at 7, 31 s."]
    assert [event.label for event in ends(toy_taught, scene(5, (1, "dog")))] == ["dog"]
    assert toy_taught.rename("dog", "Rex").advice == []


def test_a_look_alike_is_never_reported_again_and_the_class_still_is(toy_taught):
    alike = take("dog", 50) + 0.5 * take("cat", 50)
    toy_taught.tune(sensitivity=1)
    replays = in_room(33, *((1 + 4.0625 * number, alike) for number in range(8)))
    assert [event.label for event in ends(toy_taught, replays)] == ["dog"] * 8
    toy_taught.tune(sensitivity=0.5)
    (line,) = toy_taught.enroll(background=[alike]).advice
    assert line.startswith("Some of this background would have been reported as 'dog'")
    toy_taught.tune(sensitivity=1)
    assert ends(toy_taught, replays) == []
    toy_taught.tune(sensitivity=0)
    assert [event.label for event in ends(toy_taught, scene(5, (1, "dog")))] == ["dog"]


def test_the_same_recordings_under_a_second_label_are_refused(toy_taught, toy_taught_once, toy_shots, same_state):
    with pytest.raises(FfcacError, match=r"already a shot of 'dog'.*rename it"):
        toy_taught.enroll({"hound": toy_shots["dog"]})
    same_state(toy_taught, toy_taught_once)


def test_a_change_that_makes_a_class_deaf_says_so(toy_taught):
    list(toy_taught.listen(scene(5, (1, "dog")), live=True))
    (warning,) = toy_taught.correct(1, None).advice
    assert warning.startswith("Warning: 'dog' ")
