"""The extractor that needs no training: pretrained backbones, pooled and calibrated."""

import logging
from pathlib import Path

import numpy as np

from edge_ffcac.calibration.projection import calibrate_block
from edge_ffcac.calibration.sound import calibration_windows
from edge_ffcac.models.backbone import SAMPLE_RATE, Backbone, load_backbone
from edge_ffcac.models.network import Network, choose_hop
from edge_ffcac.models.weights import WeightsUnavailableError
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.manifest import backbone_names
from edge_ffcac.runtime.types import Float32, Progress, no_progress

# The default's backbones, and what is lost without each.
DEFAULT_BACKBONES = {
    "yamnet": "Everyday sounds will be told apart less well.",
    "whisper-tiny": "Spoken words will be told apart much less well.",
}
DEFAULT_WINDOW_SECONDS = 0.975  # 96 frames, which YAMNet was trained on
WINDOW_SECONDS_RANGE = (0.4, 10.0)
CALIBRATION_WINDOWS = 2500  # several for each axis of the widest group; they are also the built-in background

log = logging.getLogger(__name__)


def build_network(
    backbone: str | None = None,
    weights: Path | None = None,
    window_seconds: float | None = None,
    calibration: Path | None = None,
    count: int = CALIBRATION_WINDOWS,
    progress: Progress = no_progress,
) -> tuple[Network, Float32, Float32]:
    """The network for "A" or "A+B", its `count` calibration windows, and their embeddings."""
    seconds = DEFAULT_WINDOW_SECONDS if window_seconds is None else window_seconds
    shortest, longest = WINDOW_SECONDS_RANGE
    if not shortest <= seconds <= longest:
        raise FfcacError(f"The window is {seconds} s. Expected {shortest} to {longest} s.")
    window = round(seconds * SAMPLE_RATE)
    backbones = _load(backbone, weights, window)
    windows = calibration_windows(count, window, SAMPLE_RATE, calibration, progress)
    calibrated = [calibrate_block(name, model, windows, progress) for name, model in backbones.items()]
    blocks = tuple(block for block, _ in calibrated)
    notes = {
        "weights": {name: model.origin for name, model in backbones.items()},
        "missing": [] if backbone else [name for name in DEFAULT_BACKBONES if name not in backbones],
        "calibration": "synthesised and the user's audio" if calibration else "synthesised",
    }
    network = Network(blocks, SAMPLE_RATE, window, choose_hop(blocks, SAMPLE_RATE, window), notes=notes)
    extractor = network.extractor()
    embeddings = np.hstack([extractor.normalise(index, output) for index, (_, output) in enumerate(calibrated)])
    return network, windows, embeddings


def _load(backbone: str | None, weights: Path | None, window: int) -> dict[str, Backbone]:
    if backbone is not None:
        return {name: load_backbone(name, weights, window) for name in backbone_names(backbone)}
    loaded, refusals = {}, {}
    for name in DEFAULT_BACKBONES:
        try:
            loaded[name] = load_backbone(name, weights, window)
        except WeightsUnavailableError as error:
            refusals[name] = str(error)
    if not loaded:
        raise FfcacError("\n".join(refusals.values()))
    for name, refusal in refusals.items():
        log.warning("%s\nBuilding without %s. %s", refusal, name, DEFAULT_BACKBONES[name])
    return loaded
