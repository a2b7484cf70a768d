"""Corrections, what is ignored, and the room that is learned while listening."""

import io

import numpy as np
import pytest
import soundfile

from edge_ffcac import FfcacError, Home
from edge_ffcac.runtime.detection import room_sampler
from edge_ffcac.runtime.storage.derived import load_learned_room
from edge_ffcac.runtime.storage.state_db import open_state
from support.sounds import RATE, room, scene, take

STREAM = scene(16, (1, "rooster"), (6, "siren"), (11, "dog"))


def heard(events):
    return [event.label for event in events if event.event == "start"]


def samples_of(wav):
    return soundfile.read(io.BytesIO(wav), dtype="float32")[0]


@pytest.fixture
def lived(toy_taught):
    """A home whose live events are a rooster, a siren and a dog, with ids 1 to 3."""
    assert heard(toy_taught.listen(STREAM, live=True)) == ["rooster", "siren", "dog"]
    return toy_taught


def test_only_live_events_are_kept_and_each_with_its_own_sound(toy_taught):
    list(toy_taught.listen(STREAM))
    assert toy_taught.events() == []
    for run in range(2):
        with Home(toy_taught.path) as home:
            assert [event.id for event in home.listen(STREAM, live=True)][::2] == [3 * run + n for n in (1, 2, 3)]
    for event in toy_taught.events():
        samples = samples_of(toy_taught.event_audio(event.id))
        assert toy_taught.classify(samples).label == event.label
        assert len(samples) / RATE == pytest.approx(event.end - event.start + 1, abs=0.3)


def test_a_correction_takes_effect_can_be_replaced_and_can_be_undone(lived, toy_taught_once, cli, same_state):
    assert cli("correct", 3, "--wrong", home=lived.path).returncode == 0
    assert heard(lived.listen(STREAM)) == ["rooster", "siren"]
    assert lived.events()[0].correction == "wrong"
    lived.correct(3, "Wolf")
    assert (lived.events()[0].corrected_label, len(lived.shots("wolf"))) == ("Wolf", 1)
    lived.tune_class("wolf", merge_gap=3)
    lived.correct(3, "wolf")
    assert lived.find_class("wolf").merge_gap == 3
    lived.undo_correction(3)
    same_state(lived, toy_taught_once)
    with pytest.raises(FfcacError, match="no correction"):
        lived.undo_correction(3)


def test_a_correction_outlives_the_history_and_no_later_event_takes_its_id(lived):
    lived.correct(2, "bell")
    lived.close()
    (lived.path / "events.db").unlink()
    with Home(lived.path) as later:
        assert next(later.listen(STREAM, live=True)).id == 4
        with pytest.raises(FfcacError, match="There is no event 2"):
            later.correct(2, None)
        assert later.find_class("bell").shots == 1


def test_events_follow_their_class_through_renaming(lived, toy_shots):
    lived.rename("dog", "Rex")
    lived.rename("siren", "dog")
    list(lived.listen(STREAM, live=True))
    assert [event.label for event in lived.events()] == ["Rex", "dog", "rooster"] * 2
    lived.forget("dog")
    assert [event.label for event in lived.events()] == ["Rex", "rooster"] * 2


@pytest.mark.parametrize("way", ["forget", "remove its shots", "restore without it"])
def test_events_and_their_audio_go_with_their_class(lived, tmp_path, way):
    history = lived.path / "events.db"
    size = history.stat().st_size
    if way == "forget":
        lived.forget("siren")
    elif way == "remove its shots":
        for shot in lived.shots("siren"):
            lived.remove_shot(shot.id)
    else:
        lived.backup(tmp_path / "b", ["dog", "rooster"])
        lived.restore(tmp_path / "b", replace=True)
    assert [event.label for event in lived.events()] == ["dog", "rooster"]
    assert history.stat().st_size < 0.8 * size


def test_what_is_ignored_is_listed_played_and_removed_one_by_one(lived, toy_taught_once, tmp_path, same_state):
    soundfile.write(path := tmp_path / "kitchen.wav", scene(90, (72, "cat")), RATE)
    lived.enroll(background=[path, room(7, seed=3)])
    lived.correct(3, None)
    lived.purge_events()
    _, kitchen, second, wrong = lived.ignored()
    assert (kitchen.kind, kitchen.seconds, kitchen.origin) == ("background", 90, str(path))
    assert (second.seconds, second.origin) == (7, "recorded sound (2)")
    assert (wrong.kind, wrong.origin) == ("wrong", "event 3")

    assert len(samples_of(lived.ignored_audio(kitchen.id))) == 60 * RATE
    played, original = (
        samples_of(lived.ignored_audio(kitchen.id, start=71.5)),
        soundfile.read(path)[0][int(71.5 * RATE) :],
    )
    assert np.corrcoef(played, original)[0, 1] > 0.999
    for start in (90, -1, float("nan")):
        with pytest.raises(FfcacError, match=r"is 90\.0 s long"):
            lived.ignored_audio(kitchen.id, start)
    assert toy_taught_once.classify(samples_of(lived.ignored_audio(wrong.id))).label == "dog"

    lived.remove_ignored(wrong.id)
    assert lived.classify(take("dog", 102)).label == "dog"
    lived.remove_ignored(kitchen.id)
    assert lived.ignored()[1:] == [second]
    lived.remove_ignored(second.id)
    same_state(lived, toy_taught_once)
    with pytest.raises(FfcacError, match="no ignored sound"):
        lived.remove_ignored(lived.shots("dog")[0].id)
    lived.forget_background()
    assert lived.ignored() == []


def test_the_room_is_learned_unless_frozen_and_can_be_reset(toy_taught, toy_taught_once, same_state):
    identity = toy_taught.bundle.manifest.identity
    rows = np.array([toy_taught.embed(take(label)) for label in ("cat", "clapping")], "f2")
    for learn in (False, True):
        toy_taught.tune(learn_room=learn)
        toy_taught.sinks.room.update(identity, rows)
        toy_taught.sinks.room.wait()
        with open_state(toy_taught.state_path) as state:
            assert (load_learned_room(state, identity) is not None) == learn
    assert heard(toy_taught.listen(STREAM)) == ["rooster", "siren", "dog"]
    toy_taught.reset_room()
    same_state(toy_taught, toy_taught_once)


def test_nothing_near_an_event_is_learned_as_room():
    sampler = room_sampler.RoomSampler(room_sampler.FIRST_SECONDS / 30)
    samples = [sampler.offer(np.float32([index]), 0.9 if index == 12 else 0.1) for index in range(30)]
    assert samples[-1].ravel().tolist() == [*range(8), *range(17, 26)]
