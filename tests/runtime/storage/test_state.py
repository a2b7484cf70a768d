"""The state is a function of the stored clips, and nothing leaves it half changed."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge_ffcac import FfcacError, Home
from edge_ffcac.runtime.audio.decode import read_clip

COMMAND = Path(sys.executable).with_name("edge-ffcac")


def labels(home):
    return {info.label: info.shots for info in home.classes()}


@pytest.mark.parametrize("seed", range(2))
def test_any_order_and_grouping_gives_the_same_state(home, taught, shots, data, same_state, seed):
    rng = np.random.default_rng(seed)
    items = [(label, path) for label in labels(taught) for path in shots[label]] + [
        (None, data / "scenes/home/room.opus")
    ]
    for batch in np.array_split(rng.permutation(len(items)), 3 + seed):
        chosen = [items[index] for index in batch]
        classes = {label: [path for other, path in chosen if other == label] for label, _ in chosen}
        home.enroll(classes, classes.pop(None, []))
    same_state(home, taught)


def test_forgetting_equals_never_having_enrolled(taught, taught_once, shots, same_state):
    taught.enroll({"cat": shots["cat"], "dog": shots["coughing"][:1]})
    taught.forget(" CAT")
    taught.remove_shot(taught.shots("dog")[-1].id)
    same_state(taught, taught_once)


def test_one_class_works_alone_and_more_shots_add_up(home, shots, data):
    home.enroll({"Dog": shots["dog"][:1]})
    assert home.classify(shots["dog"][0]).label == "Dog"
    change = home.enroll({" dog": [*shots["dog"][:4], shots["dog"][3]]})
    assert (change.added, change.repeated, labels(home)) == (3, 2, {"Dog": 4})
    home.enroll({"DOG": shots["dog"][4:]})
    found = {
        name: [home.classify(path).label for path in sorted((data / "sets/sounds" / name).iterdir())]
        for name in ("dog", "siren")
    }
    assert found["dog"].count("Dog") > len(found["dog"]) / 2
    assert "Dog" not in found["siren"]


def test_another_extractor_keeps_every_class(taught, taught_once, default_bundle, yamnet_bundle, shots, same_state):
    taught.tune_class("dog", threshold=0.6)
    taught.install(default_bundle)
    assert (taught.extractor.manifest.name, labels(taught)) == ("yamnet+whisper-tiny", labels(taught_once))
    assert (taught.classify(shots["siren"][0]).label, taught.classes()[0].threshold) == ("siren", 0.6)
    taught.install(yamnet_bundle)
    taught.tune_class("dog", threshold=None)
    same_state(taught, taught_once)
    assert len(list(taught.path.glob("*.ffcac"))) == 1


@pytest.mark.parametrize("command", ["enroll", "install"])
def test_a_kill_in_the_middle_of_the_commit_loses_nothing(taught, shots, default_bundle, command):
    arguments = ["enroll", "--label", "cat", *shots["cat"]] if command == "enroll" else ["install", default_bundle]
    state, before = taught.path / "state.db", labels(taught)
    written = state.stat().st_mtime_ns
    with subprocess.Popen([COMMAND, *arguments, "--home", taught.path], stderr=subprocess.DEVNULL) as process:
        while state.stat().st_mtime_ns == written and process.poll() is None:
            time.sleep(0.0005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    with Home(taught.path) as again:
        assert labels(again) in (before, before | {"cat": 5})
        assert again.classify(shots["dog"][0]).label == "dog"
        again.enroll({"cat": shots["cat"]})
        assert labels(again) == before | {"cat": 5}


def test_a_full_disk_changes_nothing(taught, taught_once, cli, shots, same_state):
    size = (taught.path / "state.db").stat().st_size
    # A limit on the size of files fails a write just as a full disk does.
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}
    result = cli("enroll", "--label", "cat", *shots["cat"], home=taught.path, **full)
    assert result.returncode == 1
    assert "nothing was changed. Is the disk full?" in result.stderr
    same_state(taught, taught_once)


def test_two_enrollments_at_once_both_land(home, new_home, shots, same_state):
    commands = [[COMMAND, "enroll", "--label", label, *shots[label], "--home", home.path] for label in ("dog", "cat")]
    assert [process.wait() for process in [subprocess.Popen(command) for command in commands]] == [0, 0]
    with new_home() as expected:
        expected.enroll({label: shots[label] for label in ("dog", "cat")})
        same_state(home, expected)


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


DAMAGE = {
    "cut short": (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged"),
    "not a database": (lambda path: path.write_bytes(b"hello" * 1000), "is damaged"),
    "flipped bits": (lambda path: execute(path, "UPDATE derived SET arrays = zeroblob(length(arrays))"), "checksum"),
    "newer": (lambda path: execute(path, "PRAGMA user_version = 99"), "Upgrade edge-ffcac"),
    "another program's": (lambda path: execute(path, "PRAGMA application_id = 7"), "is not an edge-ffcac state"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_state_that_cannot_be_read_is_named_and_left_alone(taught, shots, yamnet_bundle, kind):
    damage, message = DAMAGE[kind]
    damage(taught.path / "state.db")
    before = (taught.path / "state.db").read_bytes()
    home = Home(taught.path)
    for act in (home.classes, lambda: home.enroll({"cat": shots["cat"]}), lambda: home.install(yamnet_bundle)):
        with pytest.raises(FfcacError, match=message):
            act()
    assert (taught.path / "state.db").read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "message"), [("cut", "damaged"), ("flipped", "checksum"), ("newer", "Upgrade"), ("wide", "out of range")]
)
def test_a_bad_bundle_is_refused_and_the_old_one_stays(taught, yamnet_bundle, tmp_path, shots, kind, message):
    content, bad = bytearray(yamnet_bundle.read_bytes()), tmp_path / "bad.ffcac"
    content[len(content) // 2] ^= 1
    bad.write_bytes(content[: len(content) // 2] if kind == "cut" else content)
    edits = {"newer": (b'"format": 1', b'"format": 99'), "wide": (b'"window_samples": ', b'"window_samples": 999')}
    if kind in edits:
        with zipfile.ZipFile(yamnet_bundle) as source, zipfile.ZipFile(bad, "w") as target:
            for name in source.namelist():
                target.writestr(name, source.read(name).replace(*edits[kind]))
    with pytest.raises(FfcacError, match=message):
        taught.install(bad)
    assert Home(taught.path).classify(shots["dog"][0]).label == "dog"


def test_a_state_that_was_long_unchanged_is_still_followed(taught, monkeypatch):
    monkeypatch.setattr("edge_ffcac.runtime.storage.snapshot.STAMP_SECONDS", 0)
    assert [taught.settings().sensitivity for _ in range(3)] == [0.5] * 3
    Home(taught.path).tune(sensitivity=0.25)
    assert taught.settings().sensitivity == 0.25


def test_recordings_are_for_their_owner_alone(taught):
    assert (taught.path / "state.db").stat().st_mode & 0o077 == 0


def test_the_user_is_told_when_a_class_loses_its_own_shots(taught, shots):
    assert "'dog' now recognises only 0 of its own 5" in taught.tune_class("dog", threshold=1.9).advice[0]
    twins = taught.enroll({"alarm": [read_clip(path, 16000)[160:] for path in shots["siren"]]}).advice
    assert any("'alarm' is easily confused with 'siren'" in line for line in twins)


def test_an_odd_shot_is_pointed_out(taught, shots):
    advice = taught.enroll({"dog": shots["clapping"][:1]}).advice
    assert any(f"({shots['clapping'][0]}) is unlike the others" in line for line in advice)
    assert min(taught.shots("dog"), key=lambda shot: shot.score).origin == str(shots["clapping"][0])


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
