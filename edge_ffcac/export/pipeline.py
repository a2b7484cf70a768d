"""From pretrained backbones or a checkpoint to a bundle whose graphs are known to match torch."""

import dataclasses
from pathlib import Path

import numpy as np

from edge_ffcac.calibration.build import CALIBRATION_WINDOWS, build_network
from edge_ffcac.calibration.ranges import DEFAULT_RANGE_METHOD
from edge_ffcac.calibration.sound import calibration_windows
from edge_ffcac.export.checks.emulation import open_on_cpu
from edge_ffcac.export.checks.parity import ParityCheck
from edge_ffcac.export.checks.tensorrt_rules import broken_rules
from edge_ffcac.export.graph.trace import trace
from edge_ffcac.export.report import ExportReport, GraphReport
from edge_ffcac.export.variants import Variant, Variants
from edge_ffcac.models.network import Network
from edge_ffcac.runtime.bundle import BACKGROUND, KNOWN, REFERENCE_EMBEDDINGS, REFERENCE_WINDOWS, write_bundle
from edge_ffcac.runtime.default import DEFAULT_RUN
from edge_ffcac.runtime.embedding.backend import GPU_GRAPHS, PRECISIONS
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.manifest import Manifest, backbone_names
from edge_ffcac.runtime.types import Float32, Progress, no_progress
from edge_ffcac.training.checkpoint import load_checkpoint, read_array
from edge_ffcac.training.deployment import REFERENCES, background_count, deploy

# The kinds of graph that each precision puts in a bundle.
KINDS = {"fp32": ("fp32",), "fp16": ("fp16", "cpu"), "int8": ("int8", "fp16", "cpu"), "cpu": ("cpu",)}
TITLES = {"fp32": "FP32 graph", "fp16": "GPU FP16 graph", "int8": "GPU INT8 graph", "cpu": "CPU INT8 graph"}
ADVICE = {"fp32": "Please report this.", "int8": "Try another --range, --calibration with real audio, or --fp16."}

ANY_WINDOW_BACKBONES = "yamnet+whisper-tiny"  # the default was trained for one window, and its teachers take any

# Each pass over calibration sound takes fewer windows of a costly network, so that an export stays a matter of minutes.
AST_WINDOWS = 400
RANGE_WINDOWS = 500  # enough for ranges and parity, where the windows are not also the background
SAMPLE_MACS, SAMPLE_WINDOWS = 3e10, (16, 96)
WINDOWS_PER_REPORT = 8  # of progress


def export_bundle(
    out: Path,
    *,
    backbone: str | None = None,
    checkpoint: Path | None = None,
    precision: str = "fp16",
    window: float | None = None,
    calibration: Path | None = None,
    weights: Path | None = None,
    count: int | None = None,
    range_method: str = DEFAULT_RANGE_METHOD,
    progress: Progress = no_progress,
) -> ExportReport:
    """Write a bundle, calibrated on `count` windows. If any graph fails its checks, nothing is written.

    With no backbone, checkpoint or window, it is the extractor that comes with the package.
    """
    if checkpoint is None and (backbone or window):
        backbone = backbone or ANY_WINDOW_BACKBONES
        count = count or (AST_WINDOWS if "ast" in backbone_names(backbone) else CALIBRATION_WINDOWS)
        network, windows, embeddings = build_network(backbone, weights, window, calibration, count, progress)
        return export_network(out, network, windows, embeddings, precision, range_method, progress)
    if backbone or window:
        raise FfcacError("A checkpoint keeps the backbone and window that it trained with. Leave out those options.")
    network = load_checkpoint(run := checkpoint or DEFAULT_RUN)
    if (background := read_array(run, BACKGROUND)) is None:
        made = deploy(run, network, count, calibration, progress)
        return export_network(out, made.network, made.windows, made.embeddings, precision, range_method, progress)
    # A distilled run was made to listen with, and brings its background.
    known, count = read_array(run, KNOWN), count or (background_count(network) if calibration else RANGE_WINDOWS)
    windows = calibration_windows(count, network.window_samples, network.sample_rate, calibration, progress)
    embeddings = _embed(network.extractor(), windows, progress)
    if calibration:
        background = np.concatenate([background, embeddings])
    return export_network(out, network, windows, embeddings, precision, range_method, progress, background, known)


def export_network(
    out: Path,
    network: Network,
    windows: Float32,
    embeddings: Float32,
    precision: str = "fp16",
    range_method: str = DEFAULT_RANGE_METHOD,
    progress: Progress = no_progress,
    background: Float32 | None = None,
    known: Float32 | None = None,
) -> ExportReport:
    """Trace, quantise, check and write.

    `embeddings` are torch's, of the calibration `windows`. They are the built-in background if no other is given.
    `known` reads the built-in sounds from an embedding.
    """
    progress("Tracing the network", 0, 0)
    graphs = [trace(block, network.window_samples) for block in network.blocks]
    macs = sum(graph.total_macs() for graph in graphs)

    # Ranges come from the first windows and parity from the last, which the ranges have therefore never seen.
    sample = min(sample_size(macs), len(windows) // 2)
    blocks = [
        Variants(spec.name, graph, spectrograms(spec.views, windows[:sample]), range_method, progress)
        for spec, graph in zip(network.manifest.blocks, graphs, strict=True)
    ]
    parity_check = ParityCheck(network.manifest, training=embeddings[:-sample], expected=embeddings[-sample:])
    models, reports = {}, {}
    for kind in KINDS[precision]:
        variants = [block.build(kind) for block in blocks]
        progress(f"Checking the {TITLES[kind]}", 0, 0)
        models[kind] = [variant.model for variant in variants]
        reports[kind] = _check(kind, variants, network.manifest, windows[-sample:], parity_check)

    notes = network.notes | {"parity": {kind: str(report.parity) for kind, report in reports.items()}}
    manifest = dataclasses.replace(network.manifest, notes=notes)
    arrays: dict[str, np.ndarray] = {
        REFERENCE_WINDOWS: windows[-REFERENCES:],
        REFERENCE_EMBEDDINGS: embeddings[-REFERENCES:],
        BACKGROUND: (embeddings if background is None else background).astype(np.float16),
    }
    if known is not None:
        arrays[KNOWN] = known.astype(np.float16)
    write_bundle(out, manifest, models, arrays)
    return ExportReport(manifest, macs, reports)


def sample_size(macs: int) -> int:
    """How many windows each pass over a network of that cost takes."""
    return int(np.clip(SAMPLE_MACS / macs, *SAMPLE_WINDOWS))


def _embed(extractor: Extractor, windows: Float32, progress: Progress) -> Float32:
    rows = []
    for start in range(0, len(windows), WINDOWS_PER_REPORT):
        progress("Embedding calibration sound", start, len(windows))
        rows.append(extractor.embed(windows[start : start + WINDOWS_PER_REPORT]))
    return np.concatenate(rows)


def _check(
    kind: str, variants: list[Variant], manifest: Manifest, windows: Float32, parity_check: ParityCheck
) -> GraphReport:
    """Refuse a kind of graph that TensorRT would not take, or that does not match torch."""
    named = list(zip(manifest.blocks, variants, strict=True))
    if kind in GPU_GRAPHS:
        for spec, variant in named:
            if faults := broken_rules(variant.model, spectrograms(spec.views, windows)):
                raise FfcacError(
                    f"The {TITLES[kind]} of {spec.name} does not suit TensorRT 10.3: {'; '.join(faults)}. "
                    "Nothing was written."
                )
    backend = open_on_cpu(kind, [variant.model for variant in variants])
    parity = parity_check.compare(PRECISIONS[kind], Extractor(manifest, backend).embed(windows))
    if not parity.passed:
        advice = ADVICE.get(kind, "Try --calibration with real audio, or --fp32.")
        raise FfcacError(f"The {TITLES[kind]} does not match torch: {parity}. Nothing was written. {advice}")
    return GraphReport(
        title=TITLES[kind],
        size_bytes=sum(len(variant.model) for variant in variants),
        int8_share=sum(variant.int8_macs for variant in variants) / sum(variant.macs for variant in variants),
        left_in_float={spec.name: variant.left_in_float for spec, variant in named if variant.left_in_float},
        parity=parity,
    )
