"""One long take: which sound is meant, and what is stored."""

import logging
import re

import numpy as np
import pytest
import soundfile

from edge_ffcac import FfcacError, Home
from edge_ffcac.runtime.audio.spans import parse_spans
from edge_ffcac.runtime.enrollment.take import CutTake
from support.sounds import RATE, room, scene, take

BARKS = scene(22, (1, "dog"), (5, "dog"), (9, "siren"), (13, "dog"), (18, "dog"))


def starts(spans):
    return [round(span.start) for span in spans]


def test_each_time_that_the_sound_recurs_is_a_shot_and_the_rest_is_background(toy_home):
    wails = scene(22, (1, "siren"), (5, "siren"), (9, "clapping"), (13, "siren"), (18, "siren"))
    change = toy_home.enroll({"siren": [wails]})
    assert starts(parse_spans(re.search("gave 4 shots, at (.*) s[.]", change.advice[0])[1])) == [1, 5, 13, 18]
    assert [shot.seconds for shot in toy_home.shots("siren")] == pytest.approx([2.1] * 4, abs=0.11)
    (background,) = toy_home.ignored()
    assert 3 < background.seconds < 22 - 4 * 2.1
    assert starts(toy_home.listen(wails))[::2] == [1, 5, 13, 18]


def test_two_sounds_that_recur_get_a_question_and_nothing_is_stored(toy_home):
    both = scene(22, (1, "dog"), (5, "siren"), (9, "siren"), (13, "dog"), (18, "dog"))
    with pytest.raises(FfcacError, match=r"--at 1\S+ 13\S+ 18\S+\n  --at 5-6.5 9-10.5\nNothing was enrolled"):
        toy_home.enroll({"dog": [both]})
    assert toy_home.classes() == [] and toy_home.cut_take(both).cuts == []


def test_sounds_in_a_hurry_are_still_told_apart(toy_home):
    hurried = scene(13, *((1 + 2.1 * index, "siren") for index in range(5)))
    assert starts(toy_home.cut_take(hurried).cuts) == [1, 3, 5, 7, 9]


@pytest.mark.parametrize("quiet_seconds", [0.1, 25])
def test_a_steady_sound_gives_five_shots_and_is_never_its_own_background(toy_home, quiet_seconds):
    fan = 20 * room(20, seed=3)
    fan[5 * RATE :][:200] += 0.9  # a knock
    change = toy_home.enroll({"fan": [np.r_[room(quiet_seconds), fan]]})
    assert "a steady sound, so it was cut into 5 shots" in change.advice[0] and toy_home.ignored() == []
    assert all(float(shot.origin.split()[-2].split("-")[0]) > quiet_seconds - 0.2 for shot in toy_home.shots("fan"))


def test_a_distant_sound_is_never_passed_over_for_the_quiet_room_around_it(toy_home):
    samples = room(20)
    for start in (3, 9, 15):
        samples[start * RATE :][: RATE // 5] += 0.012 * np.sin(np.arange(RATE // 5))
    found = toy_home.cut_take(samples)
    assert not found.steady and starts(found.candidates[0]) == [3, 9, 15]


def test_a_long_silence_is_refused_and_ten_seconds_are_one_shot(toy_home):
    with pytest.raises(FfcacError, match="is silent"):
        toy_home.enroll({"dog": [np.zeros(20 * RATE, np.float32)]})
    toy_home.enroll({"dog": [BARKS[: 10 * RATE]]})
    assert [shot.seconds for shot in toy_home.shots("dog")] == [10]


@pytest.mark.parametrize("seconds", [3, 15])
def test_a_whistle_too_high_to_hear_is_refused_and_a_hum_is_not(toy_home, seconds):
    hiss, time = room(3 * seconds), np.arange(3 * seconds * RATE) / (3 * RATE)
    whistle = 0.3 * np.sin(2 * np.pi * 12_000 * time) * np.sin(np.pi * time / 1.5) ** 4
    with pytest.raises(FfcacError, match="Nothing below 8 kHz stands out"):
        toy_home.enroll({"whistle": [hiss + whistle]}, sample_rate=3 * RATE)
    assert toy_home.enroll({"hum": [hiss + 0.3 * np.sin(2 * np.pi * 200 * time)]}, sample_rate=3 * RATE).added


def test_the_user_may_drop_and_add_cuts(toy_home):
    first, second, *_ = toy_home.cut_take(BARKS).cuts
    toy_home.enroll({"dog": [CutTake(BARKS, [first, (18, 19.5)], dropped=[second, (13, 14.5)]), take("dog")]})
    assert toy_home.find_class("dog").shots == 3 and toy_home.ignored()[0].seconds < 22 - 2 * 2.1 - 2 * 1.5


def test_a_damaged_take_gets_one_warning(toy_home, tmp_path, caplog):
    soundfile.write(path := tmp_path / "cut.wav", BARKS, RATE)
    path.write_bytes(path.read_bytes()[:-RATE])
    with caplog.at_level(logging.WARNING):
        toy_home.enroll({"dog": [path]})
    assert caplog.text.count("is damaged") == 1


def test_real_crows_are_cut_and_real_talk_is_never_taken_for_beeps(data, tmp_path):
    with Home(tmp_path) as home:
        crows, beeps = (home.cut_take(data / "cases" / f"{name}.opus") for name in ("five_crows", "beeps_then_talk"))
    assert [cut.start for cut in crows.cuts] == pytest.approx([2, 9.5, 16, 25, 33], abs=0.2)
    assert beeps.cuts == [] and starts(beeps.candidates[0]) == [6]
