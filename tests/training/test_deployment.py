"""Runs of every shape become extractors that a device can listen with."""

import numpy as np
import pytest

from edge_ffcac.data.dataset import read_dataset
from edge_ffcac.runtime.types import no_progress
from edge_ffcac.training import model as training_model
from edge_ffcac.training.checkpoint import load_checkpoint
from edge_ffcac.training.deployment import deploy
from edge_ffcac.training.run import train
from edge_ffcac.training.settings import train_settings


@pytest.mark.parametrize(
    ("preset", "changes", "window"),
    [
        pytest.param("mar-code", {"seconds": 3.0}, 2048 + 15 * 1024, id="long frames need a longer window"),
        pytest.param("mar-code", {"seconds": 0.5, "sample_rate": 44_100}, 42_998, id="another rate"),
        pytest.param("mvf2p", {"head": "pooling", "gammatone": False}, 15_600, id="a pooling head"),
        pytest.param("mvf2p", {"extras": True, "seconds": 0.6}, 9600, id="a window that was chosen for listening"),
    ],
)
def test_its_window_at_any_level(notes, small_weights, presets, tmp_path, monkeypatch, preset, changes, window):
    monkeypatch.setattr(training_model, "CALIBRATION_WINDOWS", 32)
    settings = train_settings(presets / f"{preset}.toml", classes=2, shots=2, epochs=0, **changes)
    train(read_dataset(notes), settings, tmp_path, small_weights)
    made = deploy(tmp_path, load_checkpoint(tmp_path), 32, None, no_progress)
    assert made.windows.shape == (32, window) == (32, made.network.window_samples)
    assert made.network.hop_samples <= made.network.sample_rate / 2
    np.testing.assert_allclose(made.network.extractor().embed(made.windows / 32), made.embeddings, atol=0.01)
