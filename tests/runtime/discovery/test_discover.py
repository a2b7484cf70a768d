"""Grouping what recurs."""

import itertools
import json

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac import FfcacError
from edge_ffcac.runtime.discovery import grouping
from edge_ffcac.runtime.discovery.grouping import Pool
from support.sounds import RATE, room, scene


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def pool_of(vectors):
    pool = Pool()
    for vector in vectors:
        pool.add(vector)
    return pool


@given(st.integers(0, 12), st.integers(0, 1000), st.floats(-0.5, 0.9))
def test_the_linkage_is_the_plain_one(count, seed, least):
    vectors = unit(np.random.default_rng(seed).normal(size=(count, 3)))

    def likeness(pair):
        return (vectors[pair[0]] @ vectors[pair[1]].T).mean()

    plain = [[index] for index in range(count)]
    while len(plain) > 1 and likeness(pair := max(itertools.combinations(plain, 2), key=likeness)) >= least:
        plain = [members for members in plain if members not in pair] + [pair[0] + pair[1]]
    assert sorted(sorted(cluster.members) for cluster in pool_of(vectors).alike(least)) == sorted(map(sorted, plain))


def test_a_full_pool_keeps_its_size_and_still_finds_a_rare_sound(monkeypatch):
    monkeypatch.setattr(grouping, "POOL_SIZE", 40)
    monkeypatch.setattr(grouping, "POOL_SLACK", 20)
    rng = np.random.default_rng(0)
    kinds = np.where(np.arange(1000) % 200 == 0, 3, rng.integers(0, 3, 1000))
    pool = pool_of(unit(np.eye(64)[kinds] + 0.06 * rng.normal(size=(1000, 64))))
    found = sorted(sorted(cluster.members) for cluster in pool.distinct(0.2))
    assert found == sorted(np.flatnonzero(kinds == kind).tolist() for kind in range(4))
    assert len(pool.alike(2)) < 60


def test_the_very_same_sound_over_and_over_is_one_group():
    (cluster,) = pool_of(np.tile(unit(np.arange(1.0, 9)[None]), (30, 1))).distinct(0.2)
    assert len(cluster.members) == 30


def test_groups_span_recordings_and_their_folders_can_be_enrolled(toy_home, cli, tmp_path):
    (folder := tmp_path / "week").mkdir()
    for name in ("a.wav", "b.wav"):
        script = [(1, "dog"), (5, "siren"), (9, "dog"), (13, "siren" if name == "a.wav" else "cat"), (17, "dog")]
        soundfile.write(folder / name, scene(20, *script) + room(20, seed=ord(name[0])), RATE)
    (folder / "broken.wav").write_bytes(b"RIFF")
    result = cli("discover", folder, "--json", "--out", tmp_path / "found", home=toy_home.path)
    assert result.returncode == 1 and "broken.wav could not be read" in result.stderr
    dogs, sirens = map(json.loads, result.stdout.splitlines())
    assert (dogs["group"], dogs["hint"], len(dogs["sounds"])) == (1, "Dog", 6)
    assert [(sound["path"][-5:], sound["start"]) for sound in sirens["sounds"]] == [
        ("a.wav", 5),
        ("a.wav", 13),
        ("b.wav", 5),
    ]
    for found, label in zip(sorted((tmp_path / "found").iterdir()), ("dog", "siren"), strict=True):
        found.rename(found.with_name(label))
    result = cli("enroll", tmp_path / "found", home=toy_home.path)
    assert result.stdout == "Enrolled dog: 6 shots.\nEnrolled siren: 3 shots.\n"
    with pytest.raises(FfcacError, match="not an empty folder"):
        toy_home.write_groups([], tmp_path / "found")
    assert toy_home.discover(room(15)) == []
