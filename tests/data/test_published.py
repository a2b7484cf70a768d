"""Small trees in the layouts of LS-100, NSynth-100 and FSC-89, filled with synthesised notes."""

import json

import pytest

from edge_ffcac.data.dataset import read_dataset
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.training.checkpoint import load_checkpoint

CLASSES = 12
TAKES = {"train": range(6), "val": range(6, 7), "test": range(7, 9)}


def ls_row(number, take):
    name = f"{1000 + number}_{take}.wav"
    return f"{name},{1000 + number},{number}", f"100spks_segments/{name}"


def nsynth_row(number, take):
    instrument = f"reed_acoustic_{99 - number:03}"
    name = f"{instrument}-{60 + take:03}-100"
    return f"{name},{instrument},reed,acoustic,nsynth-train", f"nsynth-train/audio/{name}.wav"


def fsc_row(number, take):
    # 0.35 x 44100 is 15434.999999999998, which the authors' code truncates.
    return (
        f"base_train,soundscape_{number}{take}.wav,0.35,{number}",
        f"audio/base_train/soundscape_{number}{take}_15434.wav",
    )


SETS = {
    "ls-100": ("librispeech_fscil", "filename,speaker_id,label", ls_row, 16_000),
    "nsynth-100": (
        "nsynth-100-fs",
        "filename,instrument,instrument_family,instrument_source,audio_source",
        nsynth_row,
        16_000,
    ),
    "fsc-89": ("Fsc89-setup1-fsci", "data_folder,FSD_MIX_SED_filename,start_time,label", fsc_row, 44_100),
}


@pytest.fixture(scope="module")
def trees(tmp_path_factory, write_note):
    found = {}
    for name, (stem, header, describe, rate) in SETS.items():
        tables, audio = found[name] = tmp_path_factory.mktemp("tables"), tmp_path_factory.mktemp("audio")
        for split, takes in TAKES.items():
            rows = [header]
            for number in reversed(range(CLASSES)):
                for take in takes:
                    row, file = describe(number, take)
                    rows.append(row)
                    write_note(audio / file, number, take, rate, seconds=1)
            (tables / f"{stem}_{split}.csv").write_text("\n".join(rows))
    vocabulary = {f"reed_acoustic_{99 - number:03}": number for number in range(CLASSES)}
    (found["nsynth-100"][0] / "nsynth-100-fs_vocab.json").write_text(json.dumps(vocabulary))
    return found


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("ls-100", "ls-100/0", "ls-100/11"),
        ("nsynth-100", "reed_acoustic_099", "reed_acoustic_088"),
        ("fsc-89", "fsc-89/0", "fsc-89/11"),
    ],
)
def test_classes_come_in_the_published_order_with_their_splits(trees, name, first, last):
    dataset = read_dataset(*trees[name])
    labels = list(dataset.classes)
    assert (dataset.published, len(labels), labels[0], labels[-1]) == (name, CLASSES, first, last)
    assert [clip.split for clip in dataset.classes[first]] == ["train"] * 6 + ["test"] * 2


def test_audio_that_is_elsewhere_is_asked_for(trees):
    with pytest.raises(FfcacError, match=r"librispeech_fscil_train\.csv, row \d+.*--audio"):
        read_dataset(trees["ls-100"][0])


@pytest.mark.parametrize(
    ("preset", "name", "rate", "shift"),
    [
        ("mar-paper", "ls-100", 16_000, 240),
        ("mar-paper", "fsc-89", 44_100, 661),
        ("mar-code", "nsynth-100", 16_000, 1024),
    ],
)
def test_one_command_trains_for_each_draw(trees, command, presets, tmp_path, preset, name, rate, shift):
    tables, audio = trees[name]
    arguments = ["evaluate", tables, "--audio", audio, "--config", presets / f"{preset}.toml", "--out", tmp_path]
    arguments += ["--classes", 10, "--json", *(["--epochs", 1] if preset == "mar-paper" else [])]
    (alone,) = command(*arguments, "--draws", 1)
    (result,) = command(*arguments, "--draws", 2)  # carries on from the first
    assert (result["classifier"], result["classes"], result["data"]) == ("ridge", [5, 10], name)
    assert result["aa_by_draw"][0] == alone["aa"] > 50
    draws = json.loads((tmp_path / "results.json").read_text())["draws"]
    runs = [json.loads((tmp_path / f"draw-{n}/run.json").read_text())["notes"]["training"] for n in range(2)]
    assert draws[0]["identity"] != draws[1]["identity"]
    assert runs[0]["settings"]["seed"] != runs[1]["settings"]["seed"]
    for draw, run in zip(draws, runs, strict=True):
        assert {k: len(v) for k, v in run["base"].items()} == dict.fromkeys(draw["sessions"][0], 5)
    assert (set(runs[0]["base"]) == set(runs[1]["base"])) == (preset == "mar-code")
    manifest = load_checkpoint(tmp_path / "draw-0").manifest
    assert (manifest.sample_rate, manifest.blocks[0].views[0].hop_samples) == (rate, shift)
    assert not (tmp_path / "draw-1/model.safetensors").exists()
    with pytest.raises(FfcacError, match="another protocol"):
        command(*arguments, "--draws", 2, "--ways", 2)


def test_one_command_trains_a_large_base_once(trees, command, presets, tmp_path):
    tables, audio = trees["ls-100"]
    options = ["--base-classes", 7, "--epochs", 2, "--draws", 2, "--out", tmp_path, "--json"]
    linear, ridge = command("evaluate", tables, "--audio", audio, "--config", presets / "mvf2p.toml", *options)
    assert (linear["classifier"], ridge["classifier"], linear["classes"]) == ("linear", "ridge", [7, 12])
    assert linear["novel"]["accuracy"][0] is None
    base, novel = linear["base"]["accuracy"][1], linear["novel"]["accuracy"][1]
    assert linear["accuracy"][1] == pytest.approx((7 * base + 5 * novel) / 12)
    first, second = json.loads((tmp_path / "results.json").read_text())["draws"]
    assert {k: len(v) for k, v in first["sessions"][0].items()} == {f"ls-100/{n}": 6 for n in range(7)}
    assert first["sessions"][0] == second["sessions"][0]
    assert first["sessions"][1] != second["sessions"][1]
