"""A finished run as a device runs it. `export` writes this, and `evaluate` puts the device's classifier on it."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_ffcac.calibration.build import CALIBRATION_WINDOWS
from edge_ffcac.calibration.listening import fit_to_listen, listening_window
from edge_ffcac.calibration.sound import calibration_windows
from edge_ffcac.models.complexity import complexity
from edge_ffcac.models.network import Network
from edge_ffcac.runtime.types import Float32, Progress
from edge_ffcac.training.background import EXCERPTS, real_windows
from edge_ffcac.training.checkpoint import read_array, read_training

BACKGROUND_MACS = 1e12  # in all, so that a costly extractor still exports in minutes
LEAST_BACKGROUND = 400  # windows. With fewer, too little is known of other sound to reject it
REFERENCES = 16  # the last windows, which a bundle holds as audio for a device to check its back end by


@dataclass(frozen=True)
class Deployment:
    network: Network
    windows: Float32  # of calibration sound
    embeddings: Float32  # of those


def deploy(run: Path, trained: Network, count: int | None, calibration: Path | None, progress: Progress) -> Deployment:
    """`trained` is the run's checkpoint. Its calibration sound is also its built-in background."""
    window, rate, count = listening_window(trained), trained.sample_rate, count or background_count(trained)
    real = np.empty((0, window), np.float32)
    if (excerpts := read_array(run, EXCERPTS)) is not None:
        real = real_windows(excerpts, len(read_training(run).base), count, rate)
    others = calibration_windows(count - len(real), window, rate, calibration, progress)
    # No training audio is among the references, since a bundle may be passed on where its data may not.
    mixed = np.random.default_rng(0).permutation(np.concatenate([real, others[:-REFERENCES]]))
    windows = np.concatenate([mixed, others[-REFERENCES:]])
    network, embeddings = fit_to_listen(trained, windows, progress)
    notes = network.notes | {"complexity": complexity(network)}
    return Deployment(dataclasses.replace(network, notes=notes), windows, embeddings)


def background_count(trained: Network) -> int:
    """How many windows of calibration sound it embeds as background. A costly one takes fewer."""
    macs = trained.notes["complexity"]["all_macs"] * listening_window(trained) / trained.window_samples
    return min(max(int(BACKGROUND_MACS / macs), LEAST_BACKGROUND), CALIBRATION_WINDOWS)
