"""The whole way: train, evaluate, export, and then enroll and listen on the device runtime."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from safetensors.torch import save_file

from edge_ffcac.data.dataset import read_dataset
from edge_ffcac.evaluation.embeddings import Embeddings
from edge_ffcac.evaluation.protocol import Protocol, evaluate
from edge_ffcac.models.backbone import BACKBONES
from edge_ffcac.runtime.bundle import REFERENCE_WINDOWS, Bundle
from edge_ffcac.runtime.default import DEFAULT_BUNDLE
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.synthesis.sounds import synthesise
from edge_ffcac.training import deployment
from edge_ffcac.training import model as training_model
from edge_ffcac.training.checkpoint import load_checkpoint
from edge_ffcac.training.replicate import checkpoint_embeddings

WINDOWS = 200
FEW_WINDOWS = ["--calibration-windows", WINDOWS]


@pytest.fixture(autouse=True)
def few_windows_in_torch_too(monkeypatch):
    monkeypatch.setattr(deployment, "CALIBRATION_WINDOWS", WINDOWS)


def example(page):
    return re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text(), re.S)[1]


@pytest.fixture(scope="module")
def runs(resnet_run, command, notes, presets, tmp_path_factory):
    ast_run = tmp_path_factory.mktemp("ast")
    command("train", notes, "--config", presets / "mar-paper.toml", "--epochs", 10, "--out", ast_run)
    return {"mvf2p": resnet_run, "mar-paper": ast_run}


@pytest.fixture(scope="module", params=["mvf2p", "mar-paper"])
def deployed(request, runs, command, presets, tmp_path_factory):
    """A run, and a home with its bundle. The folder of weights is empty by now."""
    run, home = runs[request.param], tmp_path_factory.mktemp("deployed")
    preset = presets / f"{request.param}.toml"
    command("export", "--config", preset, "--checkpoint", run, *FEW_WINDOWS, "--home", home, weights=home)
    return run, home


def test_the_exported_checkpoint_scores_as_torch_does(deployed, command, notes):
    run, home = deployed
    (in_torch,) = command("evaluate", notes, "--checkpoint", run, "--draws", 1, "--json")
    (exported,) = command("evaluate", notes, "--home", home, "--draws", 1, "--json")
    assert exported["classes"] == in_torch["classes"] == [5, 10]
    assert exported["novel"]["aa"] > 80
    assert exported["aa"] == pytest.approx(in_torch["aa"], abs=0.5)
    assert exported["backend"] != in_torch["backend"]


@pytest.mark.parametrize("instruments", [(14, 22), (2, 7)], ids=["new", "trained on"])
def test_the_device_hears_its_classes_at_any_level_and_nothing_else(
    deployed, command, cli, write_note, tmp_path, instruments
):
    for label, instrument in zip(("low", "high"), instruments, strict=True):
        for take in range(6):
            write_note(tmp_path / ("shots" if take else "later") / label / f"{take}.wav", instrument, take)
    room = np.random.default_rng(0).normal(0, 0.002, 60 * 16_000)
    soundfile.write(tmp_path / "room.wav", room[42 * 16_000 :], 16_000)
    for label, second in (("low", 3), ("high", 8)):
        room[second * 16_000 :][:8000] = soundfile.read(tmp_path / "later" / label / "0.wav")[0]
    for stranger, second in enumerate(range(12, 42, 3)):
        room[second * 16_000 :][:8000] += synthesise(10_000 + stranger, 8000)
    home = ["--home", tmp_path / "home"]
    command("install", *deployed[1].glob("*.ffcac"), *home)
    command("enroll", "--background", tmp_path / "room.wav", *home)
    command("enroll", tmp_path / "shots", *home)
    for gain in (1, 0.03):
        soundfile.write(tmp_path / "stream.wav", gain * room[: 42 * 16_000], 16_000, "FLOAT")
        events = list(map(json.loads, cli("listen", tmp_path / "stream.wav", "--json", *home).stdout.splitlines()))
        assert [(event["event"], event["label"], round(event["start"])) for event in events] == [
            ("start", "low", 3),
            ("end", "low", 3),
            ("start", "high", 8),
            ("end", "high", 8),
        ]
        assert all(event["end"] - event["start"] < 1 for event in events if event["event"] == "end")


def test_the_bundle_has_the_defaults_recipe_and_window_and_no_training_audio(deployed):
    bundle, default = Bundle(*deployed[1].glob("*.ffcac")), Bundle(DEFAULT_BUNDLE).manifest
    assert (bundle.manifest.recipe, bundle.manifest.window_samples) == (default.recipe, default.window_samples)
    synthesised = {synthesise(seed, default.window_samples).tobytes() for seed in range(WINDOWS)}
    assert all(window.tobytes() in synthesised for window in bundle.array(REFERENCE_WINDOWS))


def test_the_papers_classifiers_take_a_checkpoint_as_it_was_trained(resnet_run, command, notes):
    (alone,) = command("evaluate", notes, "--checkpoint", resnet_run, "--classifier", "ridge", "--json")
    embeddings = Embeddings(load_checkpoint(resnet_run).extractor())
    expected = evaluate(read_dataset(notes), Protocol(classifiers=["ridge"]), embeddings).summary("ridge")
    assert alone["accuracy"] == expected["accuracy"]
    both = checkpoint_embeddings(resnet_run, Protocol(classifiers=["device", "ridge"]))
    assert both.for_classifier("ridge").extractor.manifest.identity == embeddings.extractor.manifest.identity
    assert both.for_classifier("device").extractor.manifest.recipe.real_life


def test_the_default_backbones_train_and_load_without_their_weights(command, notes, weights, tmp_path, monkeypatch):
    monkeypatch.setattr(training_model, "CALIBRATION_WINDOWS", 48)
    options = ["--classes", 3, "--shots", 4, "--epochs", 4, "--out", tmp_path, "--json"]
    (record,) = command("train", notes, *options, weights=weights)
    assert record["history"][-1]["loss"] < record["history"][0]["loss"]
    extractor = load_checkpoint(tmp_path).extractor()
    assert extractor.manifest.name == "yamnet+whisper-tiny"
    window = synthesise(0, extractor.manifest.window_samples, 16_000)
    assert np.linalg.norm(extractor.embed(window[None])) == pytest.approx(1, abs=1e-4)


def test_the_documented_backbone_trains_and_exports(command, notes, tmp_path, monkeypatch):
    (tmp_path / "small_cnn.py").write_text(example("training.md"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(BACKBONES, "small-cnn", "small_cnn:SmallCnn")
    monkeypatch.setattr(training_model, "CALIBRATION_WINDOWS", 96)
    torch.manual_seed(0)
    save_file(__import__("small_cnn").SmallCnn().state_dict(), tmp_path / "small-cnn.safetensors")
    command("train", notes, "--backbone", "small-cnn", "--classes", 5, "--out", tmp_path / "run", weights=tmp_path)
    command("export", "--checkpoint", tmp_path / "run", *FEW_WINDOWS, "--out", tmp_path / "small.ffcac")
    (result,) = command("evaluate", notes, "--bundle", tmp_path / "small.ffcac", "--draws", 1, "--json")
    assert result["novel"]["aa"] > 80
    del sys.modules["small_cnn"]


def test_evaluate_prints_steps_and_writes_splits_and_plots(resnet_run, command, notes, tmp_path):
    table = tmp_path / "table.csv"
    rows = [f"{path},${path.parent.name}^{{犬$" for path in sorted(notes.glob("*/*.wav"))]
    table.write_text("\n".join(["path,label", *rows]), "utf-8")
    # Every class has a new name, so the five that were trained on are left out.
    text = command(
        "evaluate", table, "--checkpoint", resnet_run, "--ways", 2, "--classifier", "ridge", "--out", tmp_path
    )
    assert [line.split()[:2] for line in text.splitlines()[-5:-2]] == [["0", "2"], ["1", "4"], ["2", "5"]]
    results = json.loads((tmp_path / "results.json").read_text())
    assert re.search(rf"^AA +{results['classifiers']['ridge']['aa']:.2f} \+/-", text, re.M)
    assert len(results["draws"]) == 10
    for name in ("accuracy.png", "confusion-ridge.png"):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")


def test_evaluate_answers_as_enroll_and_classify_do(toy_home, command, write_note, tmp_path, monkeypatch, capsys):
    # Each class has some takes of its neighbour's instrument, so that there are mistakes to agree on.
    for number in range(3):
        for take in range(12):
            instrument = number + (take % 4 == 0)
            write_note(tmp_path / "clips" / f"class {number}" / f"{take}.wav", 2 * instrument, 12 * number + take)
    arguments = ["evaluate", tmp_path / "clips", "--home", toy_home.path, "--draws", 3, "--out", tmp_path, "--json"]
    (result,) = command(*arguments)
    assert 50 < result["aa"] < 95
    assert not toy_home.classes()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDGE_FFCAC_HOME", str(toy_home.path))
    exec(example("evaluation.md"))
    assert float(capsys.readouterr().out) == result["aa"]

    (shots,) = json.loads((tmp_path / "results.json").read_text())["draws"][0]["sessions"]
    toy_home.enroll(shots)
    tests = [path for path in tmp_path.glob("clips/*/*") if str(path) not in shots[path.parent.name]]
    right = sum(next(iter(toy_home.classify(path).scores)) == path.parent.name for path in tests)
    assert 100 * right / len(tests) == pytest.approx(result["aa_by_draw"][0])


def test_a_run_lends_its_base_session_to_an_untrained_extractor(resnet_run, toy_bundle, command, notes, tmp_path):
    sessions = []
    for extractor in (["--checkpoint", resnet_run], ["--bundle", toy_bundle, "--base", resnet_run]):
        command("evaluate", notes, *extractor, "--classifier", "prototypes", "--out", tmp_path)
        sessions.append([draw["sessions"] for draw in json.loads((tmp_path / "results.json").read_text())["draws"]])
    assert sessions[0] == sessions[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--bundle", "a", "--checkpoint", "b"], "not both"),
        (["--epochs", 3], "for a --config that trains"),
        (["--draws", 0], "from 1 to"),
        (["--classifier", "svm"], "one of: device, linear, prototypes, ridge"),
        (["--config", "mvf2p.toml"], "--base-classes"),
    ],
)
def test_mistaken_options_are_named(command, notes, presets, options, message, monkeypatch, tmp_path):
    monkeypatch.chdir(presets)
    with pytest.raises(FfcacError, match=message):
        command("evaluate", notes, *options, "--out", tmp_path)
