"""A TOY extractor with seeded weights, in a real bundle. It tells synthesised household sounds apart, and no more.

Like the default extractor it has two blocks, so listening with it goes through the cascade.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from edge_ffcac.runtime.bundle import BACKGROUND, REFERENCE_EMBEDDINGS, REFERENCE_WINDOWS, write_bundle
from edge_ffcac.runtime.embedding.backend import INPUT, OUTPUT
from edge_ffcac.runtime.frontend import View, spectrograms
from edge_ffcac.runtime.manifest import BlockSpec, Manifest
from edge_ffcac.synthesis.sounds import synthesise

BANDS = 40
WINDOW_SECONDS, HOP_SECONDS = 0.975, 0.5  # as in the default extractor
REFERENCE_COUNT = 2  # the fewest that have a spread to measure errors against


def write_toy_bundle(path, sample_rate=16_000, seed=0, widths=(96, 160), background_windows=400):
    """Other arguments give another identity, and so another extractor."""
    window, hop = round(WINDOW_SECONDS * sample_rate), round(HOP_SECONDS * sample_rate)
    windows = np.stack([synthesise(index, window, sample_rate) for index in range(background_windows)])
    windows = windows.astype(np.float16)  # as the references are stored
    view = _view(sample_rate)
    spectra = spectrograms([view], windows.astype(np.float32))
    rng = np.random.default_rng(seed)
    graphs, outputs = zip(*(_block(spectra, width, rng) for width in widths), strict=True)
    parts = [output / np.linalg.norm(output, axis=1, keepdims=True) for output in outputs]
    embeddings = np.hstack(parts) / len(parts) ** 0.5

    blocks = tuple(BlockSpec(f"toy{index}", (view,), width) for index, width in enumerate(widths))
    identity = "-".join(map(str, ["toy", sample_rate, seed, *widths, background_windows]))
    arrays = {
        REFERENCE_WINDOWS: windows[:REFERENCE_COUNT],
        REFERENCE_EMBEDDINGS: embeddings[:REFERENCE_COUNT],
        BACKGROUND: embeddings.astype(np.float16),
    }
    write_bundle(path, Manifest(identity, sample_rate, window, hop, blocks), {"fp32": list(graphs)}, arrays)
    return path


def _view(sample_rate):
    """Triangular bands, evenly spaced in octaves, over the 35 dB below each window's peak."""
    frame = sample_rate // 40
    fft_size = 1 << frame.bit_length()
    edges = np.geomspace(400, sample_rate / 2 + 300, BANDS + 2) - 300
    hertz = np.fft.rfftfreq(fft_size, 1 / sample_rate)
    filters = np.stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)], axis=1)
    floor = 3e-4
    return View(
        name="toy",
        taper=np.hanning(frame).astype(np.float32),
        filters=filters.astype(np.float32),
        hop_samples=sample_rate // 100,
        fft_size=fft_size,
        squared=True,
        floor=floor,
        scale=float(-1 / np.log(floor)),
        offset=1.0,
        peak=1.0,
    )


def _block(spectra, width, rng):
    """Random features of each frame, at their highest in the window, whitened. Gives the graph and its outputs."""
    mix = rng.normal(size=(BANDS, width)).astype(np.float32)
    mix -= mix.mean(axis=0)
    pooled = (spectra @ mix).max(axis=(1, 2))
    mean = pooled.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(pooled.T))
    whiten = (axes / np.sqrt(variances + 0.02 * variances.mean())).astype(np.float32)
    constants = {"mix": mix, "axes": np.array([1, 2]), "mean": mean, "whiten": whiten}
    nodes = [
        helper.make_node("MatMul", [INPUT, "mix"], ["features"]),
        helper.make_node("ReduceMax", ["features", "axes"], ["pooled"], keepdims=0),
        helper.make_node("Sub", ["pooled", "mean"], ["centred"]),
        helper.make_node("MatMul", ["centred", "whiten"], [OUTPUT]),
    ]
    graph = helper.make_graph(
        nodes,
        "toy",
        [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, (1, *spectra.shape[1:]))],
        [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, (1, width))],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    return model.SerializeToString(), (pooled - mean) @ whiten
