"""The INT8 weights of every layer, worked out once for the CPU's graph and the GPU's."""

from collections import defaultdict
from typing import Any

import numpy as np

from edge_ffcac.calibration.rounding import Rounded, round_compensating, round_nearest
from edge_ffcac.export.graph import LINEAR, Graph
from edge_ffcac.export.observe import observe
from edge_ffcac.runtime.types import Float32

LEAST_SCALE = float(np.finfo(np.float16).tiny)  # a smaller one would underflow in FP16


def round_weights(graph: Graph, spectra: Float32) -> dict[str, Rounded]:
    """By each layer's output. A head sees one row for each window, too few to learn its inputs' correlations from."""
    inputs = (node.inputs[0] for node in graph.nodes(LINEAR) if len(graph.shapes[node.output]) > 2)
    grams: dict[str, Any] = defaultdict(float)
    pending = defaultdict(list)
    for name, values in observe(graph, inputs, spectra):
        pending[name].append(values.reshape(-1, values.shape[-1]))
        if len(pending[name]) == min(8, len(spectra)):  # a product of few rows would be bound by memory
            rows = np.concatenate(pending.pop(name))
            grams[name] += rows.T @ rows
    rounded = {}
    for node in graph.layers():
        weight = graph.constants[node.inputs[1]]
        if node.inputs[0] in grams:
            rounded[node.output] = round_compensating(weight, grams[node.inputs[0]], LEAST_SCALE)
        else:
            rounded[node.output] = round_nearest(weight, int(node.op == LINEAR), LEAST_SCALE)
    return rounded
