"""The INT8 weights of every layer, worked out once for the CPU's graph and the GPU's."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.calibration.ranges import LEVELS
from edge_ffcac.export.graph.ir import LINEAR, Graph, Node
from edge_ffcac.export.graph.observe import observe
from edge_ffcac.runtime.types import Float32

DAMPING = 0.1  # real sound also goes in directions that calibration sound did not
LEAST_SCALE = float(np.finfo(np.float16).tiny)  # a smaller one would underflow in FP16
# Products of fewer rows would be bound by memory.
ROWS_AT_ONCE, WINDOWS_AT_ONCE = 64, 8


class Rounded(NamedTuple):
    levels: NDArray[np.int8]
    scales: Float32  # (output channels,)


def round_nearest(weight: Float32, axis: int, least: Float32 | float) -> Rounded:
    """Output channels lie along `axis`. No scale is below `least`."""
    peaks = np.abs(weight).max(axis=tuple(other for other in range(weight.ndim) if other != axis), keepdims=True)
    scales = np.maximum(peaks.ravel() / LEVELS, least).astype(np.float32)
    return Rounded(np.rint(weight / scales.reshape(peaks.shape)).astype(np.int8), scales)


def round_compensating(weight: Float32, gram: Float32, least: float) -> Rounded:
    """For an (in, out) weight whose inputs X have X'X = `gram`, as in GPTQ (Frantar et al.).

    Inputs are correlated, so the error of rounding one row can be largely undone in the rows still to be rounded.
    """
    scales = round_nearest(weight, 1, least).scales
    damped = gram + np.diag(np.full(len(gram), DAMPING * gram.diagonal().mean() + 1e-12, np.float32))
    factor = np.linalg.cholesky(damped)
    feedback = (factor / factor.diagonal()).T
    exact = weight / scales
    levels, errors = np.empty(weight.shape, np.int8), np.zeros_like(exact)
    for end in range(len(weight), 0, -ROWS_AT_ONCE):
        start = max(0, end - ROWS_AT_ONCE)
        wanted = exact[start:end] + feedback[start:end, end:] @ errors[end:]
        for row in reversed(range(start, end)):
            target = wanted[row - start] + feedback[row, row + 1 : end] @ errors[row + 1 : end]
            levels[row] = np.rint(target).clip(-LEVELS, LEVELS)
            errors[row] = exact[row] - levels[row]
    return Rounded(levels, scales)


def round_weights(graph: Graph, spectra: Float32) -> dict[str, Rounded]:
    """By each layer's output."""
    grams = _input_grams(graph, spectra)
    return {node.output: round_layer(graph, node, grams.get(node.inputs[0])) for node in graph.layers()}


def round_layer(graph: Graph, node: Node, gram: Float32 | None) -> Rounded:
    weight = graph.constants[node.inputs[1]]
    if gram is None:
        return round_nearest(weight, axis=1 if node.op == LINEAR else 0, least=LEAST_SCALE)
    return round_compensating(weight, gram, LEAST_SCALE)


def _input_grams(graph: Graph, spectra: Float32) -> dict[str, Float32]:
    """X'X of what enters each linear layer. A head gets none: one row a window is too few to show correlations."""
    inputs = (node.inputs[0] for node in graph.nodes(LINEAR) if len(graph.shapes[node.output]) > 2)
    grams: dict[str, Float32] = {}
    pending = defaultdict(list)
    for name, values in observe(graph, inputs, spectra):
        pending[name].append(values.reshape(-1, values.shape[-1]))
        if len(pending[name]) == min(WINDOWS_AT_ONCE, len(spectra)):
            rows = np.concatenate(pending.pop(name))
            grams[name] = grams.get(name, 0) + rows.T @ rows
    return grams
