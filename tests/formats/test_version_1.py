"""Files that release 0.1.0 wrote open whole. They are never written again: a change of format needs a migration.

version_1/ holds a toy extractor (support/toy_model.py, at 8 kHz) and a home that was taught synthesised sounds. It has
three classes, one with overrides, a background, a learned room, four events, and corrections to the same class, to a
new class and to no class. expected.json is what that release said of them; audio is a digest of the samples.
"""

import hashlib
import io
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import soundfile

from edge_ffcac import Home
from edge_ffcac.runtime.bundle import BACKGROUND, Bundle

FILES = Path(__file__).with_name("version_1")
EXPECTED = json.loads((FILES / "expected.json").read_text(encoding="utf-8"))
# These are automatic. The sound that was marked wrong is now a rival, and the doorbell is now a sequence.
LOWERED_THRESHOLDS = {"mobile": 0.32, "Türklingel 2": 0.39}


@pytest.fixture
def released(tmp_path):
    (path := tmp_path / "released").mkdir()
    for name in ("state.db", "events.db"):
        shutil.copyfile(FILES / name, path / name)
    shutil.copyfile(FILES / "bundle.ffcac", path / EXPECTED["bundle_name"])
    with Home(path) as home:
        yield home


def digest(wav):
    samples, _ = soundfile.read(io.BytesIO(wav), dtype="int16")
    return hashlib.sha256(samples.tobytes()).hexdigest()[:16]


def fields(thing, like, **others):
    """What `thing` has now under the names that `like` had."""
    return {name: others[name] if name in others else getattr(thing, name) for name in like}


def assert_classes(home, expected):
    assert [info.label for info in home.classes()] == [info["label"] for info in expected]
    for info, before in zip(home.classes(), expected, strict=True):
        now = before | {"threshold": LOWERED_THRESHOLDS.get(info.label, before["threshold"])}
        assert fields(info, before) == pytest.approx(now, abs=0.02)


def assert_hears_the_doorbell(home):
    [event] = [event for event in home.listen(FILES / "doorbell.flac") if event.event == "end"]
    [before] = EXPECTED["heard"]
    # It is now matched as a whole sequence, which scores higher and leaves out the faint end of the last note.
    assert home.find_class(event.label).match == "whole sequence"
    assert fields(event, before) == pytest.approx(before | {"end": 2.1, "score": 0.96}, abs=0.05)


def shots_of(home):
    return [shot for info in home.classes() for shot in home.shots(info.label)]


def kinds_of_clip(home):
    with closing(sqlite3.connect(home.path / "state.db")) as state:
        return dict(state.execute("SELECT kind, count(*) FROM clips GROUP BY kind"))


def test_the_bundle(tmp_path):
    bundle = Bundle(FILES / "bundle.ffcac")
    manifest = bundle.manifest
    assert manifest.identity == EXPECTED["identity"]
    assert (manifest.sample_rate, manifest.window_samples, manifest.hop_samples) == (8000, 7800, 4000)
    assert bundle.array(BACKGROUND).shape == (300, manifest.width) == (300, 48)
    with Home(tmp_path) as home:
        home.install(bundle.path)  # which checks the front end and the graphs against the reference embeddings
        assert home.bundle.manifest.identity == EXPECTED["identity"]


def test_the_state(released):
    assert fields(released.settings(), EXPECTED["settings"]) == EXPECTED["settings"]
    assert_classes(released, EXPECTED["classes"])
    like = EXPECTED["shots"][0]
    shots = [fields(shot, like, audio=digest(released.shot_audio(shot.id))) for shot in shots_of(released)]
    assert shots == EXPECTED["shots"]
    assert_hears_the_doorbell(released)


def test_the_state_loses_nothing_when_it_is_changed(released):
    released.enroll({"extra": [FILES / "doorbell.flac"]})
    released.forget("extra")
    assert_classes(released, EXPECTED["classes"])
    assert kinds_of_clip(released) == {"shot": 8, "room": 1, "wrong": 1}
    assert_hears_the_doorbell(released)

    with_learned_room = released.classes()
    released.reset_room()
    assert released.classes() != with_learned_room


def test_the_event_history(released):
    like = EXPECTED["events"][0]
    events = [fields(event, like, audio=digest(released.event_audio(event.id))) for event in released.events()]
    assert events == EXPECTED["events"]

    released.undo_correction(2)
    assert [info.label for info in released.classes()] == ["phone", "Türklingel 2"]
    assert next(released.listen(FILES / "doorbell.flac", live=True)).id > events[0]["id"]


def test_the_backup(tmp_path):
    backup = shutil.copyfile(FILES / "backup.db", tmp_path / "backup.db")
    with Home(tmp_path / "new") as home:
        home.install(FILES / "bundle.ffcac")
        home.restore(backup, replace=True)
        assert home.settings().sensitivity == EXPECTED["settings"]["sensitivity"]
        assert_classes(home, EXPECTED["restored_classes"])
        assert {digest(home.shot_audio(shot.id)) for shot in shots_of(home)} == {s["audio"] for s in EXPECTED["shots"]}
        assert kinds_of_clip(home) == {"shot": 8, "room": 1, "wrong": 1}
        assert_hears_the_doorbell(home)
    assert backup.read_bytes() == (FILES / "backup.db").read_bytes()
