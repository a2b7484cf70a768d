"""The state is a function of the stored clips, and nothing leaves it half changed."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edge_ffcac import FfcacError, Home
from edge_ffcac.runtime.storage.sqlite import wal_path
from edge_ffcac.runtime.storage.state_db import open_state
from support.disks import files_up_to, on_a_small_disk, query, with_own_mounts
from support.sounds import RATE, room, scene, take

COMMAND = Path(sys.executable).with_name("edge-ffcac")
TAUGHT = {"dog": 5, "rooster": 5, "siren": 5}


def labels(home):
    return {info.label: info.shots for info in home.classes()}


@pytest.mark.parametrize("seed", range(3))
def test_any_order_and_grouping_gives_the_same_state(toy_home, toy_taught_once, toy_shots, same_state, seed):
    rng = np.random.default_rng(seed)
    items = [(None, room(20)), *((label, path) for label in TAUGHT for path in toy_shots[label])]
    for batch in np.array_split(rng.permutation(len(items)), 3 + seed):
        chosen = [items[index] for index in batch]
        classes = {label: [sound for other, sound in chosen if other == label] for label, _ in chosen}
        toy_home.enroll(classes, classes.pop(None, []))
    same_state(toy_home, toy_taught_once)


def test_forgetting_equals_never_having_enrolled(toy_taught, toy_taught_once, toy_shots, same_state):
    toy_taught.enroll({"cat": toy_shots["cat"], "dog": toy_shots["coughing"][:1]})
    toy_taught.forget(" CAT")
    toy_taught.remove_shot(toy_taught.shots("dog")[-1].id)
    same_state(toy_taught, toy_taught_once)


def test_shots_add_up_under_any_spelling_and_count_once(toy_home, toy_shots):
    toy_home.enroll({"Dog": toy_shots["dog"][:1]})
    change = toy_home.enroll({" dog": [*toy_shots["dog"][:4], toy_shots["dog"][3]]})
    assert (change.added, change.repeated, labels(toy_home)) == (3, 2, {"Dog": 4})
    assert toy_home.find_class("DOG ").label == "Dog"
    with pytest.raises(FfcacError, match=r"no class 'cat'\. The classes are: Dog\."):
        toy_home.find_class("cat")


def test_a_class_keeps_its_id_and_no_other_gets_it(toy_taught, toy_shots):
    toy_taught.rename("dog", "Rex")
    toy_taught.rename("rex", "REX")
    toy_taught.enroll({"dog": toy_shots["cat"][:1]})
    toy_taught.rename("siren", "alarm")
    toy_taught.forget("alarm")
    toy_taught.enroll({"alarm": toy_shots["siren"][:1]})
    ids = {info.label: info.id for info in toy_taught.classes()}
    assert ids == {"REX": "dog", "dog": "dog (2)", "rooster": "rooster", "alarm": "alarm"}


def test_another_extractor_keeps_every_class(
    toy_taught, toy_taught_once, toy_bundle, other_toy_bundle, toy_shots, same_state
):
    toy_taught.tune_class("dog", threshold=0.6)
    toy_taught.install(other_toy_bundle)
    assert (toy_taught.extractor.manifest.sample_rate, labels(toy_taught)) == (24_000, TAUGHT)
    assert (toy_taught.classify(toy_shots["siren"][0]).label, toy_taught.classes()[0].threshold) == ("siren", 0.6)
    toy_taught.install(toy_bundle)
    toy_taught.tune_class("dog", threshold=None)
    same_state(toy_taught, toy_taught_once)
    assert len(list(toy_taught.path.glob("*.ffcac"))) == 1


def test_the_user_is_told_when_a_class_loses_its_own_shots(toy_taught):
    assert "'dog' now recognises only 0 of its own 5" in toy_taught.tune_class("dog", threshold=1.9).advice[0]


@pytest.mark.parametrize("moment", ["the change begins", "the log is written"])
@pytest.mark.parametrize("command", ["enroll", "install"])
def test_a_kill_loses_nothing(toy_taught, toy_shots, other_toy_bundle, command, moment):
    arguments = {"enroll": ["--label", "cat", *toy_shots["cat"]], "install": [other_toy_bundle]}[command]
    log = wal_path(toy_taught.state_path)

    def reached():
        try:
            return log.stat().st_size > 0 or moment == "the change begins"
        except FileNotFoundError:
            return False

    with subprocess.Popen([COMMAND, command, *arguments, "--home", toy_taught.path]) as process:
        while not reached() and process.poll() is None:
            time.sleep(0.0005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    with Home(toy_taught.path) as again:
        assert labels(again) in (TAUGHT, TAUGHT | {"cat": 5})
        assert not log.exists()
        assert (again.classify(toy_shots["dog"][0]).label, again.check()) == ("dog", [])
        again.enroll({"cat": toy_shots["cat"]})
        assert labels(again) == TAUGHT | {"cat": 5}


def test_a_write_that_fails_changes_nothing(toy_taught, toy_taught_once, cli, toy_shots, same_state):
    result = cli("enroll", "--label", "cat", *toy_shots["cat"], home=toy_taught.path, **files_up_to(100_000))
    assert result.returncode == 1
    assert "nothing was changed. Is the disk full?" in result.stderr
    same_state(toy_taught, toy_taught_once)


def test_a_change_that_fits_only_in_the_log_is_refused_and_leaves_the_disk_as_it_was(toy_taught, tmp_path):
    soundfile.write(noise := tmp_path / "noise.wav", room(120, seed=5), RATE)  # 4 MB once it is stored
    (disk := tmp_path / "disk").mkdir()
    script = f"""
        df --output=avail "$disk" | tail -1
        {COMMAND} enroll --background {noise} 2>&1 | tail -1
        df --output=avail "$disk" | tail -1
        {COMMAND} forget siren --yes"""
    free_before, message, free_after, forgot = on_a_small_disk(toy_taught, disk, 7000, script).splitlines()
    assert "Is the disk full?" in message
    assert free_after == free_before
    assert forgot.startswith("Forgot siren")


def test_two_enrollments_at_once_both_land(toy_home, new_toy_home, toy_shots, same_state):
    taught = {label: toy_shots[label] for label in ("dog", "cat")}
    commands = [[COMMAND, "enroll", "--label", label, *taught[label], "--home", toy_home.path] for label in taught]
    assert [process.wait() for process in [subprocess.Popen(command) for command in commands]] == [0, 0]
    with new_toy_home() as expected:
        expected.enroll(taught)
        same_state(toy_home, expected)


@contextmanager
def during_a_large_change(home):
    """A change that is far larger than SQLite's cache is held open."""
    with open_state(home.state_path, write=True) as state:
        for part in range(10):
            state.save(f"ballast {part}", "", [np.zeros(4_000_000, np.uint8)])
        state.rename_class("dog", "DOG")
        yield


def test_no_reader_waits_for_a_large_change(toy_taught, tmp_path):
    with during_a_large_change(toy_taught), Home(toy_taught.path) as other:
        assert {info.label for info in other.snapshot(wait=0).classes} == set(TAUGHT)
        assert (len(other.shots("dog")), other.backup(tmp_path / "b")) == (5, list(TAUGHT))
        list(other.listen(scene(5, (1, "dog")), live=True))
        assert [(event.label, event.has_audio) for event in other.events()] == [("dog", True)]
    assert [event.label for event in other.events()] == ["DOG"]
    assert not wal_path(toy_taught.state_path).exists()


def test_no_reader_waits_for_a_writer_that_waits_for_a_long_reader(toy_taught):
    with ThreadPoolExecutor(1) as pool:
        with open_state(toy_taught.state_path):
            renaming = pool.submit(toy_taught.rename, "dog", "Rex")
            for _ in range(10):
                time.sleep(0.03)
                assert len(Home(toy_taught.path).snapshot(wait=10).classes) == 3
            assert not renaming.done()
        renaming.result()
    assert "Rex" in labels(toy_taught)


def test_a_reader_that_outlasts_a_change_puts_the_log_away(toy_taught):
    began, committed = threading.Event(), threading.Event()

    def read():
        with open_state(toy_taught.state_path) as state:
            began.set()
            committed.wait(60)
            return state.labels()["dog"]

    with ThreadPoolExecutor(1) as pool:
        with during_a_large_change(toy_taught):
            reading = pool.submit(read)
            began.wait()
        seen_meanwhile = labels(toy_taught)
        committed.set()
        assert (reading.result(), "DOG" in seen_meanwhile) == ("dog", True)
    assert query(toy_taught.state_path, "PRAGMA journal_mode") == [("delete",)]


def test_a_home_that_cannot_be_written_is_read_at_rest_and_during_a_change(toy_taught, toy_shots, tmp_path):
    list(toy_taught.listen(scene(5, (1, "siren")), live=True))
    home = shlex.quote(str(toy_taught.path))
    script = f"""
        mount --bind -o ro {home} {tmp_path}
        test ! -w {tmp_path}/state.db
        {COMMAND} classify {toy_shots["dog"][0]} --json --home {tmp_path}
        {COMMAND} events --json --home {tmp_path}"""

    def heard():
        return [json.loads(line)["label"] for line in with_own_mounts(script).splitlines()]

    assert heard() == ["dog", "siren"]
    with during_a_large_change(toy_taught):
        assert heard() == ["dog", "siren"]


DAMAGE = {
    "cut short": (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged"),
    "not a database": (lambda path: path.write_bytes(b"hello" * 1000), "is damaged"),
    "flipped bits": (lambda path: query(path, "UPDATE derived SET arrays = zeroblob(length(arrays))"), "checksum"),
    "newer": (lambda path: query(path, "PRAGMA user_version = 99"), "Upgrade edge-ffcac"),
    "another program's": (lambda path: query(path, "PRAGMA application_id = 7"), "is not an edge-ffcac state"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_state_that_cannot_be_read_is_named_and_left_alone(toy_taught, toy_shots, toy_bundle, kind):
    damage, message = DAMAGE[kind]
    damage(toy_taught.state_path)
    before = toy_taught.state_path.read_bytes()
    home = Home(toy_taught.path)
    for act in (home.classes, lambda: home.enroll({"cat": toy_shots["cat"]}), lambda: home.install(toy_bundle)):
        with pytest.raises(FfcacError, match=message):
            act()
    assert toy_taught.state_path.read_bytes() == before


@pytest.mark.parametrize(
    ("kind", "message"), [("cut", "damaged"), ("flipped", "checksum"), ("newer", "Upgrade"), ("wide", "out of range")]
)
def test_a_bad_bundle_is_refused_and_the_old_one_stays(toy_taught, toy_bundle, tmp_path, kind, message):
    content, bad = bytearray(toy_bundle.read_bytes()), tmp_path / "bad.ffcac"
    content[len(content) // 2] ^= 1
    bad.write_bytes(content[: len(content) // 2] if kind == "cut" else content)
    edits = {"newer": (b'"format": 2', b'"format": 99'), "wide": (b'"window_samples": ', b'"window_samples": 999')}
    if kind in edits:
        with zipfile.ZipFile(toy_bundle) as source, zipfile.ZipFile(bad, "w") as target:
            for name in source.namelist():
                target.writestr(name, source.read(name).replace(*edits[kind]))
    with pytest.raises(FfcacError, match=message):
        toy_taught.install(bad)
    assert Home(toy_taught.path).classify(take("dog")).label == "dog"


def test_a_state_that_was_long_unchanged_is_still_followed(toy_taught, monkeypatch):
    monkeypatch.setattr("edge_ffcac.runtime.storage.snapshot.STAMP_SECONDS", 0)
    assert [toy_taught.settings().sensitivity for _ in range(3)] == [0.5] * 3
    Home(toy_taught.path).tune(sensitivity=0.25)
    assert toy_taught.settings().sensitivity == 0.25


def test_a_deleted_state_is_not_taken_for_an_empty_one(toy_taught, toy_bundle, toy_shots):
    assert toy_taught.revision() == 2
    toy_taught.state_path.unlink()
    with pytest.raises(FfcacError, match="has been deleted"):
        toy_taught.snapshot()
    with Home(toy_taught.path) as anew:
        anew.install(toy_bundle)
        anew.enroll({"cat": toy_shots["cat"]})
    assert (toy_taught.revision(), labels(toy_taught)) == (2, {"cat": 5})


def test_recordings_are_for_their_owner_alone(toy_taught):
    list(toy_taught.listen(scene(5, (1, "dog")), live=True))
    with during_a_large_change(toy_taught):
        modes = {path.name: path.stat().st_mode & 0o077 for path in toy_taught.path.glob("*.db*")}
    assert modes == dict.fromkeys(["events.db", "state.db", "state.db-wal", "state.db-shm"], 0)
