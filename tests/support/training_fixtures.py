"""Stand-ins that let the papers' code run in seconds: narrow models with seeded weights, and synthesised notes."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from edge_ffcac.cli.main import app
from support.seeded_weights import write_seeded_weights


@pytest.fixture(scope="session")
def presets():
    return Path(__file__).parents[2] / "export"


@pytest.fixture(scope="session")
def small_weights(tmp_path_factory):
    """With all twelve of AST's layers, which the papers' presets fuse."""
    folder = tmp_path_factory.mktemp("small-weights")
    return write_seeded_weights(folder, ast_width=32, ast_layers=12, resnet_widths=[8, 16, 32])


@pytest.fixture(scope="session")
def write_note():
    def write(path, instrument, take, rate=16_000, seconds=0.5):
        """An instrument is a pitch, a decay and a set of overtones. Its takes differ in tuning, level and noise."""
        voice, rng = np.random.default_rng(instrument), np.random.default_rng([instrument, take])
        time = np.arange(round(seconds * rate)) / rate
        hertz = 140 * 1.25 ** (instrument % 12) * rng.uniform(0.99, 1.01)
        tone = sum(level * np.sin(2 * np.pi * hertz * k * time) for k, level in enumerate(voice.uniform(0.2, 1, 4), 1))
        sound = tone * np.exp(-voice.uniform(0, 6) * time) * rng.uniform(0.1, 0.15) + rng.normal(0, 0.002, len(time))
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, sound, rate)

    return write


@pytest.fixture(scope="session")
def notes(tmp_path_factory, write_note):
    """Ten classes of eight clips, one folder a class."""
    folder = tmp_path_factory.mktemp("notes")
    for instrument in range(10):
        for take in range(8):
            write_note(folder / f"note {instrument}" / f"{take}.wav", instrument, take)
    return folder


@pytest.fixture(scope="session")
def command(small_weights):
    """The command line in this process, which saves importing torch each time. Gives the output, parsed if JSON."""

    def run(*arguments, weights=small_weights):
        environment = {"EDGE_FFCAC_WEIGHTS": str(weights)}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()] if "--json" in arguments else result.stdout

    return run


@pytest.fixture(scope="session")
def resnet_run(tmp_path_factory, command, notes, presets):
    """The method of Fang et al., on five of the ten notes."""
    run = tmp_path_factory.mktemp("runs") / "resnet"
    options = ["--classes", 5, "--epochs", 12, "--batch-size", 10]
    command("train", notes, "--config", presets / "mvf2p.toml", *options, "--out", run)
    return run
