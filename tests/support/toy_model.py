"""A TOY extractor with seeded weights, in a real bundle. It tells synthesised household sounds apart, and no more.

Like the default extractor it has two blocks, so listening with it goes through the cascade.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from edge_ffcac.runtime.bundle import BACKGROUND, KNOWN, REFERENCE_EMBEDDINGS, REFERENCE_WINDOWS, write_bundle
from edge_ffcac.runtime.embedding.backend import INPUT, OUTPUT
from edge_ffcac.runtime.frontend import View, spectrograms
from edge_ffcac.runtime.known import NAMES_NOTE
from edge_ffcac.runtime.manifest import BlockSpec, Manifest, Recipe
from edge_ffcac.synthesis.sounds import synthesise
from support import sounds

BANDS = 40
WINDOW_SECONDS, HOP_SECONDS = 0.975, 0.5  # as in the default extractor
KNOWN_SOUNDS = {
    "Dog": "dog",
    "Cat": "cat",
    "Siren": "siren",
    "Crowing, cock-a-doodle-doo": "rooster",
    "Cough": "coughing",
}
YARDSTICK = 3.0  # each block's last value, which is constant
REFERENCE_COUNT = 2  # the fewest that have a spread to measure errors against


def write_toy_bundle(path, sample_rate=16_000, seed=0, widths=(96, 160), background_windows=400):
    """Other arguments give another identity, and so another extractor. Only the first has built-in sounds."""
    window, hop = round(WINDOW_SECONDS * sample_rate), round(HOP_SECONDS * sample_rate)
    windows = np.stack([synthesise(index, window, sample_rate) for index in range(background_windows)])
    windows = windows.astype(np.float16)  # as the references are stored
    view = _view(sample_rate)
    spectra = spectrograms([view], windows.astype(np.float32))
    rng = np.random.default_rng(seed)
    graphs, runs = zip(*(_block(spectra, width, rng) for width in widths), strict=True)
    outputs = [run(spectra) for run in runs]
    parts = [output / np.linalg.norm(output, axis=1, keepdims=True) for output in outputs]
    embeddings = np.hstack(parts) / len(parts) ** 0.5

    blocks = tuple(BlockSpec(f"toy{index}", (view,), width) for index, width in enumerate(widths))
    identity = "-".join(map(str, ["toy", sample_rate, seed, *widths, background_windows]))
    arrays = {
        REFERENCE_WINDOWS: windows[:REFERENCE_COUNT],
        REFERENCE_EMBEDDINGS: embeddings[:REFERENCE_COUNT],
        BACKGROUND: embeddings.astype(np.float16),
    }
    notes = {}
    if (sample_rate, seed) == (sounds.RATE, 0):
        notes[NAMES_NOTE] = list(KNOWN_SOUNDS)
        arrays[KNOWN] = _readout(lambda windows: runs[0](spectrograms([view], windows)), outputs[0], window)
    manifest = Manifest(identity, sample_rate, window, hop, blocks, Recipe(real_life=True), notes)
    write_bundle(path, manifest, {"fp32": list(graphs)}, arrays)
    return path


def _readout(embed, strangers, window):
    """Logits of 5 for a built-in sound, and -5 for all else, by least squares."""
    labels = [*sounds.SOUNDS, "room"]
    clips = [[sounds.take(label, number) for number in range(200, 206)] for label in sounds.SOUNDS]
    clips.append([sounds.room(sounds.TAKE_SECONDS, number) for number in range(200, 206)])
    rows = [embed(np.array([clip[start : start + window] for clip in own for start in (0, 8000)])) for own in clips]
    is_named = np.repeat(np.equal.outer(labels, list(KNOWN_SOUNDS.values())), len(rows[0]), axis=0)
    logits = np.vstack([np.where(is_named, 5, -5), np.full((len(strangers), len(KNOWN_SOUNDS)), -5)])
    return np.linalg.lstsq(np.vstack([*rows, strangers]) / YARDSTICK, logits, rcond=1e-4)[0].astype(np.float32)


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
    """Random features of each frame, at their highest in the window, whitened. Gives the graph, and it in NumPy."""
    mix = rng.normal(size=(BANDS, width)).astype(np.float32)
    mix -= mix.mean(axis=0)
    pooled = (spectra @ mix).max(axis=(1, 2))
    mean = pooled.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(pooled.T))
    whiten = (axes / np.sqrt(variances + 0.02 * variances.mean())).astype(np.float32)
    whiten = np.ascontiguousarray(whiten[:, ::-1])  # the weakest axis gives way to the constant
    whiten[:, -1] = 0
    yardstick = np.eye(width, dtype=np.float32)[-1] * YARDSTICK
    constants = {"mix": mix, "axes": np.array([1, 2]), "mean": mean, "whiten": whiten, "yardstick": yardstick}
    nodes = [
        helper.make_node("MatMul", [INPUT, "mix"], ["features"]),
        helper.make_node("ReduceMax", ["features", "axes"], ["pooled"], keepdims=0),
        helper.make_node("Sub", ["pooled", "mean"], ["centred"]),
        helper.make_node("MatMul", ["centred", "whiten"], ["whitened"]),
        helper.make_node("Add", ["whitened", "yardstick"], [OUTPUT]),
    ]
    graph = helper.make_graph(
        nodes,
        "toy",
        [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, (1, *spectra.shape[1:]))],
        [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, (1, width))],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    return model.SerializeToString(), lambda spectra: ((spectra @ mix).max(axis=(1, 2)) - mean) @ whiten + yardstick
