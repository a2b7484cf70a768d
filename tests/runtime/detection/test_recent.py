"""The last minutes of a live source, and the near misses in them."""

import io
import tracemalloc

import numpy as np
import pytest
import soundfile

from edge_ffcac import FfcacError, Listener
from edge_ffcac.runtime.detection.recent import SoundMemory
from support.sounds import RATE, room, scene, take

HALL = scene(20, (3, "cat"), (9, "dog"), (15, "cat"))


@pytest.fixture
def listener(toy_taught):
    listener = Listener(toy_taught, "hall", live=True)
    listener.feed(HALL)
    return listener


def test_a_sound_that_just_happened_is_picked_and_then_reported(toy_taught, listener):
    recent = toy_taught.recent()
    assert [(sound.start, sound.ago) for sound in recent.sounds] == [
        (pytest.approx(start, abs=0.1), pytest.approx(20.5 - start, abs=1.5)) for start in (15, 9, 3)
    ]
    listener.feed(room(5))  # the view stays as it was
    np.testing.assert_allclose(recent.samples(8.9, 10.6), HALL[round(8.9 * RATE) : round(10.6 * RATE)], atol=2e-5)
    assert soundfile.info(io.BytesIO(recent.audio(3, 4.5))).duration == 1.5
    toy_taught.enroll_recent("cat", recent, recent.sounds[:1])
    (shot,) = toy_taught.shots("cat")
    assert shot.seconds == pytest.approx(2.1, abs=0.1) and shot.origin.startswith("hall at 2")
    assert [event.label for event in toy_taught.listen(HALL)][::2] == ["cat", "dog", "cat"]
    quiet, _ = soundfile.read(io.BytesIO(toy_taught.ignored_audio(toy_taught.ignored()[-1].id)))
    assert np.abs(quiet).max() < 6 * quiet.std()  # no other sound of those minutes is stored


@pytest.mark.parametrize("cut", [(30, 31), (-1, 2), (5, 4), (1, float("nan"))])
def test_a_cut_outside_what_is_held_is_refused(toy_taught, listener, cut):
    with pytest.raises(FfcacError, match="no part of them"):
        toy_taught.enroll_recent("cat", toy_taught.recent("hall"), [cut])


def test_nothing_is_held_of_a_file_nor_with_kept_audio_off(toy_taught, monkeypatch):
    monkeypatch.setattr("edge_ffcac.runtime.detection.listener.CHECK_SECONDS", 0)
    file, live = Listener(toy_taught, "file"), Listener(toy_taught, "hall", live=True)
    file.feed(HALL)
    live.feed(HALL)
    with pytest.raises(FfcacError, match="Nothing has been heard live from file"):
        toy_taught.recent("file")
    toy_taught.tune(keep_audio=False)
    with pytest.raises(FfcacError, match="kept audio is off"):
        toy_taught.recent()
    live.feed(room(1))
    live.feed(room(1))
    toy_taught.tune(keep_audio=True)
    with pytest.raises(FfcacError, match="Nothing was heard from hall"):
        toy_taught.recent()


def test_five_minutes_are_held_in_ten_megabytes_and_a_break_counts_as_time():
    memory, block = SoundMemory("hall", RATE), room(0.5)
    tracemalloc.start()
    for count in range(1, 700):
        memory.add(block, count / 2, follows=True)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert memory.freeze().seconds == pytest.approx(300, abs=2) and size < 10e6
    memory.add(take("dog"), 351 + 200, follows=False)
    assert memory.freeze().seconds == pytest.approx(100, abs=2)
    assert len(memory.between(540, 560)) == len(take("dog"))


def test_a_near_miss_is_kept_apart_and_a_correction_makes_it_a_shot(toy_taught):
    stream = scene(11, (1, "rooster"), (6, "dog"))
    score = max(event.score for event in toy_taught.listen(stream) if event.label == "dog")
    toy_taught.tune_class("dog", threshold=1.1 * score)
    assert [event.label for event in toy_taught.listen(stream, live=True)] == ["rooster"] * 2
    (miss,) = toy_taught.events(missed=True)
    assert (miss.label, miss.missed, miss.has_audio) == ("dog", True, True) and miss.start == pytest.approx(6, abs=0.3)
    assert [event.label for event in toy_taught.events()] == ["rooster"]
    toy_taught.correct(miss.id, "dog")
    assert toy_taught.find_class("dog").shots == 6 and toy_taught.events(missed=True)[0].corrected_label == "dog"
    assert toy_taught.purge_events() == 2
