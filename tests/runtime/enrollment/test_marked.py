"""Enrolling a recording with marks, on synthesised sound."""

import io

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac import FfcacError
from edge_ffcac.runtime.audio.spans import Span, Tape
from support.sounds import RATE, room, scene

GARDEN = scene(30, (3, "dog"), (9, "rooster"), (14, "dog"), (25, "dog"))


@pytest.fixture
def garden(tmp_path):
    soundfile.write(tmp_path / "garden.wav", GARDEN, RATE, "FLOAT")
    return tmp_path / "garden.wav"


def lengths(home, label):
    return sorted(round(shot.seconds, 3) for shot in home.shots(label))


@given(st.lists(st.integers(1, 30), min_size=1), st.lists(st.tuples(st.integers(0, 200), st.integers(0, 50))))
def test_a_tape_gives_each_stretch_whatever_its_blocks(sizes, stretches):
    samples = np.arange(sum(sizes), dtype=np.float32)
    tape = Tape(np.split(samples, np.cumsum(sizes[:-1], dtype=int)), 1)
    for start, length in sorted(stretches):
        assert tape.cut(Span(start, start + length)).tolist() == samples[start : start + length].tolist()


def test_a_shot_is_just_the_marked_samples_and_the_background_ends_at_the_last_mark(toy_home):
    toy_home.enroll_marks(GARDEN, [(14, 15.5, "dog"), (9, 10.5, "rooster"), (3, 4.5, "dog")])
    stored, _ = soundfile.read(io.BytesIO(toy_home.shot_audio(toy_home.shots("rooster")[0].id)))
    assert np.corrcoef(stored, GARDEN[9 * RATE : round(10.5 * RATE)])[0, 1] > 0.9999
    (background,) = toy_home.ignored()
    assert background.seconds == pytest.approx(14 - 3 - 5 * 0.15, abs=0.01)
    assert [event.label for event in toy_home.listen(GARDEN)][::2] == ["dog", "rooster", "dog", "dog"]


def test_the_gaps_between_quick_calls_are_joined(toy_home):
    song = room(8)
    calls = [(start, start + 0.03) for start in np.arange(0.1, 7, 0.5)]
    for start, _ in calls:
        song[round(start * RATE) :][:480] += 0.3 * np.sin(np.arange(480, dtype=np.float32))
    toy_home.enroll_marks(song, calls, "call")
    (background,) = toy_home.ignored()
    assert lengths(toy_home, "call") == [0.03] * len(calls) and 5 < background.seconds < 6.2
    played, _ = soundfile.read(io.BytesIO(toy_home.ignored_audio(background.id)))
    assert np.abs(played).max() < 6 * played.std()  # no call is in it


def test_an_unsure_mark_is_neither_shot_nor_background(toy_home, garden, tmp_path):
    (tmp_path / "marks.txt").write_text("3\t4.5\tdog\n6\t6\there\n9\t10.5\t?\n14\t15.5\tdog\n")
    advice = "\n".join(toy_home.enroll_marks(garden, tmp_path / "marks.txt").advice)
    assert "row 2 is a point" in advice and "row 3 has no sure label" in advice
    assert [info.label for info in toy_home.classes()] == ["dog"] and toy_home.ignored()[0].seconds < 10.5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("3,4,dog\n29,31,dog\n40,41,dog", r"row 3 ends at 31 s, outside the 30.00 s of .*\n.*row 4 ends at 41"),
        ("3,4,dog\n-1,1,dog", "row 3 lies outside"),
        ("4,3,dog", "row 2 ends at 3 s, before it starts"),
        ("3,4,\n5,6,", "--label NAME"),
    ],
)
def test_a_bad_mark_is_named_with_its_row_and_nothing_is_stored(toy_home, garden, tmp_path, rows, message):
    (tmp_path / "marks.csv").write_text(f"start,end,label\n{rows}\n")
    with pytest.raises(FfcacError, match=message):
        toy_home.enroll_marks(garden, tmp_path / "marks.csv")
    assert toy_home.classes() == toy_home.ignored() == []


def test_raven_says_which_channel_was_marked(toy_home, tmp_path):
    soundfile.write(tmp_path / "two.wav", np.c_[scene(6, (3, "siren")), GARDEN[: 6 * RATE]], RATE)
    (tmp_path / "marks.txt").write_text("View\tChannel\tBegin Time (s)\tEnd Time (s)\nSpectrogram 1\t2\t3\t4.5\n")
    toy_home.enroll_marks(tmp_path / "two.wav", tmp_path / "marks.txt", "dog")
    assert toy_home.classify(GARDEN[14 * RATE : 16 * RATE]).label == "dog"


def test_the_command_takes_times_or_a_file_of_marks(toy_home, cli, garden, tmp_path):
    result = cli("enroll", "--label", "dog", garden, "--at", "3-4.5", "0:14-0:15.25", home=toy_home.path)
    assert result.stdout == "Enrolled dog: 2 shots.\n" and lengths(toy_home, "dog") == [1.25, 1.5]
    (tmp_path / "marks.csv").write_text("label;start;end\ncock;9;10,5\n")
    result = cli("enroll", garden, "--marks", tmp_path / "marks.csv", home=toy_home.path)
    assert result.stdout == "Enrolled cock: 1 shot.\n"
