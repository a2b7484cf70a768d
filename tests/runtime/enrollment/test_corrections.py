"""Kept events, corrections, and the room that is learned while listening."""

import io
import time

import numpy as np
import pytest
import soundfile

from edge_ffcac import FfcacError, Home, Listener
from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.detection import room_sampler as room
from edge_ffcac.runtime.detection.listener import CHECK_SECONDS
from edge_ffcac.runtime.embedding.clips import clip_windows
from edge_ffcac.runtime.storage.state_db import open_state


def heard(events):
    return [event.label for event in events if event.event == "start"]


@pytest.fixture
def lived(taught, stream):
    """A home whose live events are a rooster, a siren and a dog, with ids 1 to 3."""
    assert heard(taught.listen(stream, live=True)) == ["rooster", "siren", "dog"]
    return taught


def test_only_live_events_are_kept_and_only_for_the_owner(taught, stream):
    list(taught.listen(stream))
    assert taught.events() == []
    for run in range(2):
        with Home(taught.path) as home:
            assert [event.id for event in home.listen(stream, live=True)][::2] == [3 * run + n for n in (1, 2, 3)]
    event = taught.events()[0]
    samples, rate = soundfile.read(io.BytesIO(taught.event_audio(event.id)), dtype="float32")
    assert (event.id, taught.classify(samples).label) == (6, "dog")
    assert len(samples) / rate == pytest.approx(event.end - event.start + 1, abs=0.3)
    assert (taught.path / "events.db").stat().st_mode & 0o077 == 0


def test_a_correction_reaches_a_running_listener_and_can_be_undone(lived, taught_once, stream, cli, same_state):
    listener = Listener(lived, live=False)
    assert cli("correct", 3, "--wrong", home=lived.path).returncode == 0
    time.sleep(CHECK_SECONDS)
    listener.feed(np.zeros(16000, np.float32))
    assert heard(listener.feed(stream)) == ["rooster", "siren"]
    assert lived.events()[0].correction == "wrong"
    lived.correct(3, "Wolf")
    assert (lived.events()[0].corrected_label, len(lived.shots("wolf"))) == ("Wolf", 1)
    lived.undo_correction(3)
    same_state(lived, taught_once)
    with pytest.raises(FfcacError, match="no correction"):
        lived.undo_correction(3)


def test_limits_of_size_and_age_and_purging(lived, stream):
    flac = lived.store.history.audio(3)
    lived.tune(keep_megabytes=(len(flac) + 1) / 1e6)
    assert [event.has_audio for event in lived.events()] == [True, False, False]
    lived.tune(keep_audio=False)
    assert flac[2000:2100] not in (lived.path / "events.db").read_bytes()
    list(lived.listen(stream, live=True))
    assert [event.has_audio for event in lived.events()] == [False] * 6
    with pytest.raises(FfcacError, match="was not kept"):
        lived.correct(3, None)
    assert (lived.purge_events(), lived.events()) == (6, [])
    list(lived.listen(stream, live=True))
    lived.tune(keep_days=0)
    assert lived.events() == []


def learned_rows(home):
    with open_state(home.store.state_path) as state:
        return sum(map(len, state.load("learned", home.bundle.manifest.identity) or []))


def test_the_room_is_learned_unless_frozen_and_can_be_reset(taught, taught_once, stream, monkeypatch, same_state):
    monkeypatch.setattr(room, "FIRST_SECONDS", 45)
    for learn in (False, True):
        taught.tune(learn_room=learn)
        list(taught.listen(stream, live=True))
        taught.keeper.wait_for_room()
        assert (learned_rows(taught) > 0) == learn
    assert heard(taught.listen(stream)) == ["rooster", "siren", "dog"]
    taught.reset_room()
    same_state(taught, taught_once)


def test_a_sound_that_was_learned_as_room_can_be_enrolled(taught, shots, data):
    manifest = taught.bundle.manifest
    others = sorted((data / "sets/sounds/clapping").iterdir())[:12]
    windows = np.concatenate([clip_windows(manifest, read_clip(path, 16000))[0] for path in others])
    room.learn_room(taught.store, manifest.identity, np.tile(taught.extractor.embed(windows), (20, 1)).astype("f2"))
    assert learned_rows(taught) == room.MAX_LEARNED
    taught.enroll({"clapping": shots["clapping"]})
    with_room = [taught.classify(path).label for path in others].count("clapping")
    taught.reset_room()
    assert with_room == [taught.classify(path).label for path in others].count("clapping") >= 9


def test_nothing_near_an_event_is_learned_as_room():
    sampler = room.RoomSampler(1, room.FIRST_SECONDS / 30)
    samples = [sampler.offer(np.float32([index]), 0.9 if index == 12 else 0.1) for index in range(30)]
    assert samples[-1].ravel().tolist() == [*range(8), *range(17, 26)]
