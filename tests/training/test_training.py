import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from edge_ffcac.data.dataset import read_dataset
from edge_ffcac.evaluation.protocol import Protocol
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.types import no_progress
from edge_ffcac.training import batches
from edge_ffcac.training.checkpoint import load_checkpoint, read_class_weights, read_training
from edge_ffcac.training.model import CosineModel, start_network
from edge_ffcac.training.replicate import checkpoint_embeddings
from edge_ffcac.training.run import train
from edge_ffcac.training.settings import train_settings

# 15 clips in batches of 8 and 7, so that two processes get shares of different sizes.
SHORT = {"backbone": "resnet18", "classes": 3, "shots": 5, "batch_size": 8, "epochs": 2}
RUN_FILES = ["excerpts.npy", "model.safetensors", "run.json"]
PROGRAM = [sys.executable, "-c", "from edge_ffcac.cli.main import main; main()"]


def options(**changes):
    return [word for key, value in (SHORT | changes).items() for word in (f"--{key.replace('_', '-')}", str(value))]


def tensors(run):
    return load_file(run / "model.safetensors")


@pytest.fixture(scope="module")
def short_run(command, notes, tmp_path_factory):
    run = tmp_path_factory.mktemp("short")
    command("train", notes, *options(), "--out", run)
    return run


@torch.no_grad()
def test_the_loss_is_equation_1(small_weights):
    network = start_network(train_settings(backbone="ast", extras=False), 0.5, small_weights, no_progress)
    model, spectra = CosineModel(network, 4, 16), torch.randn(1, 1, 51, 128)
    terms = torch.exp(16 * torch.cosine_similarity(network.blocks[0](spectra), model.class_weights))
    loss = torch.nn.functional.cross_entropy(model([spectra]), torch.tensor([2]))
    torch.testing.assert_close(loss, -torch.log(terms[2] / terms.sum()))


def test_training_learns_the_classes(resnet_run):
    history = read_training(resnet_run).history
    assert history[-1].loss < history[0].loss / 4
    assert history[-1].accuracy > 90
    assert sorted(path.name for path in resnet_run.iterdir()) == RUN_FILES


def test_uncertain_clips_weigh_clearly_more(resnet_run):
    assert max(greatest / least for least, greatest in (each.weights for each in read_training(resnet_run).history)) > 2


def test_the_spread_of_the_loss_weights_is_logged(command, notes, tmp_path, caplog):
    with caplog.at_level("INFO"):
        (record,) = command("train", notes, *options(epochs=1), "--out", tmp_path, "--json")
    assert "Loss weights from {:.2f} to {:.2f}".format(*record["history"][0]["weights"]) in caplog.text


def test_a_run_keeps_the_classifier_that_it_trained(resnet_run, notes):
    embeddings, dataset = checkpoint_embeddings(resnet_run, Protocol(classifiers=["linear"])), read_dataset(notes)
    labels, head = zip(*embeddings.class_weights.items(), strict=True)
    means = np.stack([embeddings.clips(dataset.classes[label]).mean(axis=0) for label in labels])
    assert (means @ np.transpose(head)).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


def test_a_run_with_no_steps_keeps_no_classifier(command, notes, tmp_path):
    command("train", notes, *options(epochs=0), "--out", tmp_path)
    assert read_class_weights(tmp_path) == {}


@pytest.mark.parametrize(("noisy_view", "direction"), [(0, -1), (1, 1)])
def test_alpha_turns_to_the_view_that_tells_the_classes_apart(
    notes, small_weights, tmp_path, monkeypatch, noisy_view, direction
):
    rng = np.random.default_rng(0)

    def with_one_view_of_noise(views, windows):
        spectra = spectrograms(views, windows)
        spectra[:, noisy_view] = rng.normal(size=spectra[:, noisy_view].shape)
        return spectra

    monkeypatch.setattr(batches, "spectrograms", with_one_view_of_noise)
    monkeypatch.setattr(batches, "CACHE_BYTES", 0)  # so that the noise is new each time, and cannot be learned
    monkeypatch.setattr(batches, "on_every_core", map)  # and is drawn in one order
    settings = train_settings(**SHORT | {"epochs": 10, "perturbations": 0, "learning_rate": 0.1, "seconds": 0.5})
    train(read_dataset(notes), settings, tmp_path, small_weights)
    alpha = tensors(tmp_path)["0.backbone.alpha_logit"].sigmoid().item()
    assert direction * (alpha - 0.5) > 0.03


@pytest.mark.parametrize("change", [{}, {"seed": 1}, {"perturbations": 0}, {"precision": "bf16"}])
def test_the_same_settings_give_the_same_weights_and_others_do_not(command, notes, short_run, tmp_path, change):
    command("train", notes, *options(**change), "--out", tmp_path)
    assert (load_checkpoint(tmp_path).manifest.identity == load_checkpoint(short_run).manifest.identity) == (not change)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_run_interrupted_within_an_epoch_ends_as_an_unbroken_one(notes, small_weights, tmp_path, precision):
    dataset, settings = (
        read_dataset(notes),
        train_settings(**SHORT | {"backbone": "ast", "precision": precision, "seconds": 0.4}),
    )
    steps = []

    def interrupt(task, done, total):
        steps.append(done)
        if steps == [0, 1, 2, 3]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(dataset, settings, tmp_path / "broken", small_weights, interrupt, save_seconds=0)
    with pytest.raises(FfcacError, match="has not finished"):
        load_checkpoint(tmp_path / "broken")
    resumed = train(dataset, settings, tmp_path / "broken", small_weights, interrupt)
    assert steps == [0, 1, 2, 3, 3]
    assert resumed == train(dataset, settings, tmp_path / "whole", small_weights)
    torch.testing.assert_close(tensors(tmp_path / "broken"), tensors(tmp_path / "whole"), atol=0, rtol=0)


def test_a_killed_command_resumes(command, notes, small_weights, tmp_path, caplog):
    arguments = ["train", str(notes), *options(epochs=15), "--out"]
    with subprocess.Popen([*PROGRAM, *arguments, tmp_path, "--weights", small_weights, "--save-every", "0"]) as process:
        while process.poll() is None and not (tmp_path / "resume.safetensors").exists():
            time.sleep(0.005)
        process.kill()
    with caplog.at_level("INFO"):
        (record,) = command(*arguments, tmp_path, "--json")
    assert "Resuming at step" in caplog.text
    assert len(record["history"]) == 15
    assert sorted(path.name for path in tmp_path.iterdir()) == RUN_FILES


def test_two_processes_under_torchrun_equal_one(notes, small_weights, short_run, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--no-python"]
    launcher += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    arguments = ["train", notes, *options(), "--weights", small_weights, "--out", tmp_path, "--json"]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [*launcher, *PROGRAM, *arguments], capture_output=True, text=True, env=environment, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["processes"] == 2
    torch.testing.assert_close(tensors(tmp_path), tensors(short_run), atol=1e-4, rtol=1e-4)
    for two, one in zip(read_training(tmp_path).history, read_training(short_run).history, strict=True):
        assert (two.loss, *two.weights) == pytest.approx((one.loss, *one.weights), abs=1e-3)


def test_a_finished_run_is_never_overwritten(command, notes, short_run, small_weights, tmp_path):
    written = (short_run / "model.safetensors").stat().st_mtime_ns
    command("train", notes, *options(), "--out", short_run)
    with pytest.raises(FfcacError, match="epochs was 2"):
        command("train", notes, *options(epochs=3), "--out", short_run)
    assert (short_run / "model.safetensors").stat().st_mtime_ns == written
    with pytest.raises(FfcacError, match="already holds"):
        command("train", notes, *options(), "--out", shutil.copytree(small_weights / "resnet18", tmp_path / "copy"))


def test_a_runs_record_has_the_keys_of_format_1(short_run):
    saved = json.loads((short_run / "run.json").read_text())
    assert list(saved) == ["format", "blocks", "sizes", "recipe", "notes"]
    assert [(block["name"], block["groups"]) for block in saved["blocks"]] == [("resnet18", [[32, 1.0]])]
    training = saved["notes"]["training"]
    assert training.keys() == {
        "data",
        "device",
        "precision",
        "processes",
        "history",
        "settings",
        "starting_weights",
        "base",
    }
    assert training["history"][0].keys() == {"loss", "accuracy", "weights"}


def test_a_damaged_or_newer_run_is_named(short_run, tmp_path):
    run = shutil.copytree(short_run, tmp_path / "run")
    (run / "model.safetensors").write_bytes((run / "model.safetensors").read_bytes()[:-9])
    with pytest.raises(FfcacError, match="damaged"):
        load_checkpoint(run)
    (run / "run.json").write_text((run / "run.json").read_text().replace('"base"', '"bass"'))
    with pytest.raises(FfcacError, match=r"damaged.*`base`"):
        read_training(run)
    (run / "run.json").write_text('{"format": 99}')
    with pytest.raises(FfcacError, match="newer version"):
        load_checkpoint(run)
    with pytest.raises(FfcacError, match="not a training run"):
        load_checkpoint(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[train]\nepoch = 3", "Did you mean 'epochs'"),
        ("[trian]\nepochs = 3", "Did you mean 'train'"),
        ("", "holds no settings"),
        ("train = 3", "Expected a table"),
        ('[train]\nepochs = "3"', "Expected a whole number"),
        ("[train]\nepochs = true", "Expected a whole number"),
        ("[train]\nlearning_rate = nan", "from 0 to 10"),
        ('[train.ls-100]\nhead = "mean"', "one of: fusion, last, pooling"),
        ("[train]\nbatch-size = 8\nbatch_size = 16", "batch_size twice"),
        ('[train]\nbackbone = "yamnet"\nshift_samples = 240', "a setting of ast and resnet18"),
    ],
)
def test_a_faulty_preset_names_the_cause(tmp_path, text, message):
    (tmp_path / "preset.toml").write_text(text)
    with pytest.raises(FfcacError, match=message):
        train_settings(tmp_path / "preset.toml")


def test_options_override_the_data_sets_table_which_overrides_the_presets(presets):
    preset = presets / "mar-code.toml"
    assert train_settings(preset).frame_samples == 2048
    assert train_settings(preset, "ls-100").frame_samples == 400
    assert train_settings(preset, "ls-100", frame_samples=512, epochs=None).frame_samples == 512
