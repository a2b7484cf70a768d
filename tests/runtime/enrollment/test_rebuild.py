"""What is derived from the recordings: when it is made again, what damage costs, and how much memory it takes."""

import dataclasses
import shutil
import tracemalloc

import numpy as np
import pytest

from edge_ffcac import FfcacError, Home
from edge_ffcac.runtime.enrollment import rows as stored_rows
from edge_ffcac.runtime.learning import augment
from edge_ffcac.runtime.learning.classifier import Assessment
from edge_ffcac.runtime.storage import derived
from edge_ffcac.runtime.storage.state_db import open_state
from support.disks import flip_a_bit_of_clip, query
from support.sounds import room, scene, take


def clips_embedded_by(change):
    totals = []
    change(lambda task, done, total: totals.append(total) if task == "Learning" else None)
    return len(totals)


def test_only_what_is_stale_is_embedded_and_summed(toy_taught, toy_shots, monkeypatch):
    monkeypatch.delattr("edge_ffcac.runtime.learning.background.Background.add_taught")
    toy_taught.rename("dog", "5 dog 2")
    assert clips_embedded_by(lambda progress: toy_taught.enroll({"cat": toy_shots["cat"]}, [], progress)) == 5
    assert toy_taught.classify(take("dog", 50)).label == "5 dog 2"


def test_the_built_in_background_is_summed_only_once(toy_taught, monkeypatch):
    monkeypatch.delattr("edge_ffcac.runtime.learning.background.Background.new_ridge")
    toy_taught.forget("siren")
    assert toy_taught.classify(take("dog", 50)).label == "dog"


def test_every_array_of_the_assessment_has_a_place_in_the_state():
    assert set(derived.ASSESSMENT_ARRAYS) == {field.name for field in dataclasses.fields(Assessment)}


@pytest.fixture
def upgrade(monkeypatch):
    """A later version, whose rows differ in number and in content."""

    def apply():
        monkeypatch.setattr(derived, "DERIVATION_VERSION", derived.DERIVATION_VERSION + 1)
        monkeypatch.setattr(augment, "MIXED_WINDOWS", 6)

    return apply


def test_an_upgrade_rebuilds_everything_at_the_first_look(toy_taught, new_toy_home, toy_shots, upgrade, same_state):
    before = toy_taught.classes()
    upgrade()
    with Home(toy_taught.path) as upgraded, new_toy_home() as fresh:
        assert [event.label for event in upgraded.listen(scene(5, (1, "dog")))] == ["dog", "dog"]
        fresh.enroll({info.label: toy_shots[info.label] for info in before}, [room(20)])
        same_state(upgraded, fresh)
        assert upgraded.classes() != before
        assert Home(toy_taught.path).revision() == upgraded.revision()


def test_the_old_model_serves_whole_until_it_can_be_rebuilt(toy_taught, upgrade):
    before = toy_taught.classes()
    upgrade()
    with Home(toy_taught.path) as upgraded:
        with open_state(upgraded.state_path, write=True):
            assert upgraded.classes() == before
        upgraded.tune(keep_days=3)
        assert not upgraded.snapshot().outdated
        assert upgraded.classes() != before


def test_a_model_that_lacks_an_array_is_rebuilt(toy_taught, upgrade):
    with open_state(toy_taught.state_path, write=True) as state:
        made_from = state.made_from("model")
        state.save("model", made_from, state.load("model", made_from)[: len(derived.ASSESSMENT_ARRAYS)])
    upgrade()
    assert Home(toy_taught.path).classify(take("dog", 50)).label == "dog"


def test_damaged_rows_and_sums_are_made_again(toy_taught, toy_taught_once, same_state):
    query(toy_taught.state_path, "UPDATE derived SET arrays = zeroblob(length(arrays)) WHERE name != 'model'")
    assert toy_taught.reset_room().advice == []
    same_state(toy_taught, toy_taught_once)


def test_a_damaged_recording_costs_that_recording_only(toy_taught, other_toy_bundle, toy_shots):
    shot, [background] = toy_taught.shots("dog")[2], toy_taught.ignored()
    assert toy_taught.check() == []
    for clip_id in (shot.id, background.id + 1):
        flip_a_bit_of_clip(toy_taught.state_path, clip_id)
    about_shot, about_background = toy_taught.check()
    assert str(toy_shots["dog"][2]) in about_shot
    assert about_shot.endswith(f"edge-ffcac shots dog --remove {shot.id}")
    assert about_background.startswith(f"5.0 s of ignored sound {background.id} ")

    assert toy_taught.install(other_toy_bundle).advice == [
        f"Warning: {line.partition(': edge-ffcac')[0]}." for line in (about_shot, about_background)
    ]
    assert (toy_taught.find_class("dog").shots, toy_taught.classify(toy_shots["dog"][2]).label) == (4, "dog")
    assert [info.score is None for info in toy_taught.shots("dog")] == [False, False, True, False, False]
    toy_taught.remove_shot(shot.id)
    toy_taught.remove_ignored(background.id)
    assert toy_taught.check() == []


def test_enrolling_a_damaged_shot_again_mends_it(toy_taught, toy_shots):
    flip_a_bit_of_clip(toy_taught.state_path, toy_taught.shots("dog")[0].id)
    toy_taught.enroll({"dog": toy_shots["dog"]})
    assert (toy_taught.check(), len(toy_taught.shots("dog"))) == ([], 5)


def test_damage_to_the_file_itself_is_found(toy_taught):
    [(page, size)] = query(
        toy_taught.state_path,
        "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'derived_clip'",
    )
    with toy_taught.state_path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * 16)
    with pytest.raises(FfcacError, match="is damaged"):
        toy_taught.check()


def test_memory_does_not_grow_with_the_rows_of_the_background(toy_taught, monkeypatch, tmp_path):
    width = toy_taught.bundle.manifest.width
    rows = np.random.default_rng(0).normal(0, 0.01, (500, width)).astype("f2")
    # A FAKE for speed: each stretch gives as many rows as four minutes would.
    monkeypatch.setattr(stored_rows, "embed_room", lambda *_: augment.ShotRows(rows.copy(), np.ones(len(rows), "f4")))
    monkeypatch.setattr(stored_rows, "ROOM_CLIPS_AT_ONCE", 1)

    def peak_of_renaming(stretches):
        with Home(shutil.copytree(toy_taught.path, tmp_path / str(stretches))) as home:
            home.enroll(background=[room(0.1, seed) for seed in range(stretches)])
            tracemalloc.start()
            try:
                home.rename("dog", "Rex")
                return tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()

    assert peak_of_renaming(100) - peak_of_renaming(10) < 0.05 * 90 * rows.nbytes
