"""What real recordings teach, and the advice that comes with it."""

import numpy as np

from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.embedding.clips import clip_windows
from edge_ffcac.runtime.enrollment.learn_room import MAX_LEARNED, learn_room
from edge_ffcac.runtime.storage.derived import load_learned_room
from edge_ffcac.runtime.storage.snapshot import HomeReader
from edge_ffcac.runtime.storage.state_db import open_state


def test_one_class_works_alone(home, shots, data):
    home.enroll({"dog": shots["dog"][:1]})
    assert home.classify(shots["dog"][0]).label == "dog"
    home.enroll({"dog": shots["dog"][:4]})
    assert [home.classify(shots[label][4]).label for label in ("dog", "siren")] == ["dog", None]
    home.enroll({"dog": shots["dog"][4:]})
    found = {
        name: [home.classify(path).label for path in sorted((data / "sets/sounds" / name).iterdir())]
        for name in ("dog", "siren")
    }
    assert found["dog"].count("dog") > len(found["dog"]) / 2
    assert "dog" not in found["siren"]


def test_a_class_with_many_shots_does_not_take_the_others_sounds(home, shots, data):
    babies = sorted((data / "sets/sounds/crying_baby").iterdir())
    cats = sorted((data / "sets/sounds/cat").iterdir())[:15]

    def margin():
        results = [home.classify(path).scores for path in cats]
        return np.mean([scores["cat"] - scores["baby"] for scores in results])

    home.enroll({"cat": shots["cat"], "baby": babies[:30:6]})
    before = margin()
    home.enroll({"baby": babies})
    assert margin() > before - 0.06


def test_a_class_that_is_another_under_a_new_name_is_pointed_out(taught, shots):
    twins = taught.enroll({"alarm": [read_clip(path, 16000)[160:] for path in shots["siren"]]}).advice
    assert any("'alarm' is easily confused with 'siren'" in line for line in twins)


def test_an_odd_shot_is_pointed_out(taught, shots):
    advice = taught.enroll({"dog": shots["clapping"][:1]}).advice
    assert any(f"({shots['clapping'][0]}) is unlike the others" in line for line in advice)
    assert min(taught.shots("dog"), key=lambda shot: shot.score).origin == str(shots["clapping"][0])


def test_an_event_that_was_marked_wrong_is_not_reported_again(taught, stream):
    def heard(**options):
        return [event.label for event in taught.listen(stream, **options) if event.event == "start"]

    assert heard(live=True) == ["rooster", "siren", "dog"]
    taught.correct(3, None)
    assert heard() == ["rooster", "siren"]


def test_live_listening_learns_the_room_and_still_hears_the_classes(taught, stream, monkeypatch):
    monkeypatch.setattr("edge_ffcac.runtime.detection.room_sampler.FIRST_SECONDS", 45)
    list(taught.listen(stream, live=True))
    taught.sinks.room.wait()
    with open_state(taught.state_path) as state:
        assert len(load_learned_room(state, taught.bundle.manifest.identity)) > 0
    assert [event.label for event in taught.listen(stream)][::2] == ["rooster", "siren", "dog"]


def test_a_sound_that_was_learned_as_room_can_be_enrolled(taught, shots, data):
    manifest = taught.bundle.manifest
    others = sorted((data / "sets/sounds/clapping").iterdir())[:12]
    windows = np.concatenate([clip_windows(manifest, read_clip(path, 16000))[0] for path in others])
    rows = np.tile(taught.extractor.embed(windows), (20, 1)).astype("f2")
    learn_room(HomeReader(taught.path, "cpu"), manifest.identity, rows)
    with open_state(taught.state_path) as state:
        assert len(load_learned_room(state, manifest.identity)) == MAX_LEARNED
    taught.enroll({"clapping": shots["clapping"]})
    with_room = [taught.classify(path).label for path in others].count("clapping")
    taught.reset_room()
    assert with_room == [taught.classify(path).label for path in others].count("clapping") >= 9
