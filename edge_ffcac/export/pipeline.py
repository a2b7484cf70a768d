"""From pretrained backbones or a checkpoint to a bundle whose graphs are known to match torch."""

from pathlib import Path

import numpy as np

from edge_ffcac.calibration.untrained import CALIBRATION_WINDOWS, build_network
from edge_ffcac.export.cpu import cpu_graph
from edge_ffcac.export.parity import Judge
from edge_ffcac.export.trace import trace
from edge_ffcac.runtime.backends.onnx import OnnxBackend, open_session
from edge_ffcac.runtime.bundle import BACKGROUND, REFERENCE_EMBEDDINGS, REFERENCE_WINDOWS, write_bundle
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.extractor import Extractor
from edge_ffcac.runtime.types import Progress, no_progress


def export_bundle(
    out: Path,
    *,
    backbone: str | None = None,
    checkpoint: Path | None = None,
    precision: str = "fp16",
    window: float | None = None,
    calibration: Path | None = None,
    weights: Path | None = None,
    count: int = CALIBRATION_WINDOWS,
    progress: Progress = no_progress,
) -> str:
    if checkpoint:
        from edge_ffcac.calibration.sound import calibration_windows
        from edge_ffcac.training.checkpoint import load_checkpoint

        network = load_checkpoint(checkpoint)
        windows = calibration_windows(
            min(count, 128), network.window_samples, network.sample_rate, calibration, progress
        )
        embeddings = network.extractor().embed(windows)
    else:
        network, windows, embeddings = build_network(backbone, weights, window, calibration, count, progress)
    traced = [trace(block, network.window_samples) for block in network.blocks]
    kind, name = ("fp32", "FP32") if precision == "fp32" else ("cpu", "INT8")
    graphs = [(graph if precision == "fp32" else cpu_graph(graph)).serialise() for graph in traced]
    found = Extractor(network.manifest, OnnxBackend([open_session(g) for g in graphs], name)).embed(windows[-64:])
    parity = Judge(network.manifest, embeddings[:-64][:256]).compare(name, embeddings[-64:], found)
    if not parity.passed:
        raise FfcacError(f"The {name} graph does not match torch: {parity}.")
    arrays = {
        REFERENCE_WINDOWS: windows[-16:],
        REFERENCE_EMBEDDINGS: embeddings[-16:],
        BACKGROUND: embeddings.astype(np.float16),
    }
    write_bundle(out, network.manifest, {kind: graphs}, arrays)
    return f"{name}: {parity}"
