import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_ffcac.data.dataset import Clip, Dataset, read_dataset
from edge_ffcac.data.splits import choose_base
from edge_ffcac.evaluation.protocol import Protocol, plan_draws
from edge_ffcac.runtime.errors import FfcacError

TABLE = "path,label,group\nnote 0/0.wav,café,a\nnote 0/1.wav,café,b\nnote 1/0.wav,dog,c\n"


def read_table(text, tmp_path, notes, encoding="utf-8"):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return read_dataset(tmp_path / "table.csv", notes).classes


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE,
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\n\n,,\n"),
        TABLE.replace("\n", ",,\n"),
        TABLE.replace("path,label,group", '"Path","LABEL",Group'),
        TABLE.replace("/", "\\"),
        TABLE.replace("café,b", "CAFÉ,b"),
        TABLE + "note 0/0.wav,café,d\n",
        "My clips\n\n" + TABLE,
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, tmp_path, notes):
    expected = read_table(TABLE, tmp_path, notes)
    assert {label: [clip.group for clip in clips] for label, clips in expected.items()} == {
        "café": ["a", "b"],
        "dog": ["c"],
    }
    assert read_table(text, tmp_path, notes) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "\nnote 1/gone.wav,dog,d\n", r"row 6: .*gone\.wav is not there"),
        (TABLE + "note 1/1.wav,,d\n", "row 5 has no label"),
        (TABLE + "note 1/1.wav,dog, barking,d\n", "row 5 has more cells"),
        (TABLE.replace("label", "kind"), "no header row with the columns path, label"),
        (TABLE.replace("group", "Label"), "two columns called 'label'"),
        (TABLE.replace("group", "split"), "row 2 has the split 'a'"),
        ("path,label\n", "lists no clips"),
        ("", "no header row"),
    ],
)
def test_a_faulty_table_names_the_cause(text, message, tmp_path, notes):
    with pytest.raises(FfcacError, match=message):
        read_table(text, tmp_path, notes)


def test_a_table_in_another_encoding_is_refused(tmp_path, notes):
    with pytest.raises(FfcacError, match="UTF-8"):
        read_table(TABLE, tmp_path, notes, "cp1252")


def test_labels_that_share_files_are_reported(tmp_path, notes, caplog):
    for label in ("one", "two"):
        shutil.copytree(notes / "note 3", tmp_path / label)
    read_dataset(tmp_path)
    assert "'one' and 'two' share 8 files" in caplog.text


def test_a_folder_with_a_table_takes_its_groups(data):
    dataset = read_dataset(data / "sets" / "notes")
    assert (len(dataset.classes), sum(map(len, dataset.classes.values()))) == (53, 1582)
    (sessions,), _ = plan_draws(dataset, Protocol(), {}, [0])
    assert [len(session) for session in sessions] == [5] * 10
    for split in (split for session in sessions for split in session):
        pitches = {clip.path.name.split("-")[1] for clip in split.shots}
        others = [clip for clip in dataset.classes[split.label] if clip.path.name.split("-")[1] not in pitches]
        assert (len(pitches), split.tests) == (5, others)


def imagined(classes, groups, copies=1, split=lambda group: ""):
    """Clips without files, which is enough for drawing."""
    members = [(group, copy) for group in range(groups) for copy in range(copies)]
    return Dataset(
        "imagined",
        {f"c{c}": [Clip(None, f"{c}-{g}-{k}", f"g{g}", split(g)) for g, k in members] for c in range(classes)},
    )


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(4, 12), st.integers(2, 3), st.sampled_from([None, 3]), st.booleans(), st.integers(0, 99))
def test_nothing_taught_or_trained_on_is_tested_or_called_novel(classes, base_classes, shots, has_test_split, seed):
    dataset = imagined(classes, 8, 2, lambda group: ("train" if group < 6 else "test") if has_test_split else "")
    base = choose_base(dataset, classes=base_classes, shots=shots, holdout=0.25, ordered=False, seed=seed)
    assert {len(clips) for clips in base.values()} == {shots or 12}
    trained = {label.upper(): [clip.digest for clip in clips] for label, clips in base.items()}
    plans, has_base = plan_draws(dataset, Protocol(ways=3, shots=3, seed=seed), trained, range(2))
    assert has_base
    for first, *later in plans:
        assert {split.label: set(split.shots) for split in first} == {k: set(v) for k, v in base.items()}
        assert sorted(split.label for session in later for split in session) == sorted(set(dataset.classes) - set(base))
        for split in (split for session in (first, *later) for split in session):
            assert split.tests
            assert not {clip.group for clip in split.shots} & {clip.group for clip in split.tests}
            assert "test" not in {clip.split for clip in split.shots}
            assert "train" not in {clip.split for clip in split.tests}


def test_a_trained_class_under_a_new_name_is_left_out(caplog):
    (sessions,), has_base = plan_draws(imagined(4, 6), Protocol(), {"old name": ["2-0-0"]}, [0])
    assert (sorted(split.label for split in sessions[0]), has_base) == (["c0", "c1", "c3"], False)
    assert "'c2' is left out" in caplog.text


def test_a_class_trained_on_other_recordings_is_still_a_base_class():
    (sessions,), has_base = plan_draws(imagined(4, 6), Protocol(), {"c1": ["elsewhere"]}, [0])
    assert has_base
    assert [(split.label, len(split.shots)) for split in sessions[0]] == [("c1", 5)]


def test_draws_follow_the_seed_and_not_the_order_of_the_rows():
    dataset, rng = imagined(12, 7, 2), np.random.default_rng(0)
    mixed = Dataset("mixed", {k: list(rng.permutation(v)) for k, v in reversed(dataset.classes.items())})

    def shots(data, seed, draw):
        (sessions,), _ = plan_draws(data, Protocol(seed=seed), {}, [draw])
        return [split.shots for session in sessions for split in session]

    assert shots(dataset, 0, 1) == shots(mixed, 0, 1) != shots(dataset, 0, 0)
    assert shots(dataset, 0, 1) != shots(dataset, 1, 0)


@pytest.mark.parametrize(
    ("dataset", "trained", "message"),
    [(imagined(3, 5), {}, "lower --shots"), (imagined(2, 8), {"c0": ["0-0-0"], "c1": ["1-0-0"]}, "no other class")],
)
def test_data_with_nothing_to_measure_is_refused(dataset, trained, message):
    with pytest.raises(FfcacError, match=message):
        plan_draws(dataset, Protocol(), trained, [0])
