"""Moving classes between devices."""

import sqlite3
from contextlib import closing

import pytest

from edge_ffcac import FfcacError
from edge_ffcac.runtime.storage.state_db import open_state


def kinds(path):
    with open_state(path) as state:
        return {clip.kind for clip in state.clips()}


def test_merging_equals_enrolling_everything_on_one_device(home, taught, shots, tmp_path, same_state):
    taught.tune_class("dog", merge_gap=4)
    home.enroll({"cat": shots["cat"], "dog": shots["dog"][:2]})
    taught.backup(tmp_path / "b", room=True)
    assert home.restore(tmp_path / "b").repeated == 2
    taught.enroll({"cat": shots["cat"]})
    same_state(home, taught)


def test_room_audio_goes_only_when_asked_for(taught, tmp_path):
    assert taught.backup(tmp_path / "b", ["DOG"]) == ["dog"]
    assert (kinds(tmp_path / "b"), (tmp_path / "b").stat().st_mode & 0o077) == ({"shot"}, 0)
    taught.backup(tmp_path / "b", room=True)
    assert kinds(tmp_path / "b") == {"shot", "room"}


def test_replace_gives_the_same_classes_on_another_extractor(home, taught, default_bundle, shots, tmp_path, cli):
    taught.tune(sensitivity=0.6)
    home.install(default_bundle)
    home.enroll({"cat": shots["cat"][:2], "DOG": shots["coughing"][:1]})
    assert cli("backup", tmp_path / "b", home=taught.path).returncode == 0
    assert cli("restore", tmp_path / "b", "--replace", home=home.path).returncode == 0
    assert [(info.label, info.shots) for info in home.classes()] == [("dog", 5), ("rooster", 5), ("siren", 5)]
    assert (home.settings().sensitivity, home.classify(shots["dog"][0]).label) == (0.6, "dog")


def test_a_bad_backup_changes_nothing(taught, taught_once, tmp_path, same_state):
    taught.backup(tmp_path / "rotten", ["dog"])
    with closing(sqlite3.connect(tmp_path / "rotten")) as connection, connection:
        connection.execute("UPDATE audio SET flac = substr(flac, 1, 3000)")
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("dog" * 100)
    for name, message in {
        "rotten": "damaged",
        "empty": "no classes",
        "text": "damaged",
        "missing": "not exist",
    }.items():
        with pytest.raises(FfcacError, match=message):
            taught.restore(tmp_path / name, replace=True)
    same_state(taught, taught_once)


def test_a_backup_replaces_nothing_but_a_backup(taught, tmp_path):
    (tmp_path / "notes.txt").write_text("mine" * 100)
    for path in (tmp_path / "notes.txt", taught.path / "state.db"):
        before = path.read_bytes()
        with pytest.raises(FfcacError, match="is not a backup"):
            taught.backup(path)
        assert path.read_bytes() == before
