"""Writing INT8 into a graph in the one form that TensorRT takes: symmetric, signed Q/DQ pairs around layers."""

from collections.abc import Mapping

import numpy as np

from edge_ffcac.calibration.ranges import LEVELS, Histogram
from edge_ffcac.export.graph.ir import Graph, Node
from edge_ffcac.export.graph.observe import observe
from edge_ffcac.export.precision.gptq import LEAST_SCALE, Rounded
from edge_ffcac.runtime.types import Float32


def measure_limits(graph: Graph, spectra: Float32, method: str) -> dict[str, float]:
    """The INT8 range of each tensor that `quantise_layers` may need."""
    skips = [add.inputs[position] for add, position in _skips(graph).values()]
    histograms = {name: Histogram() for name in [*(node.inputs[0] for node in graph.layers()), *skips]}
    for name, values in observe(graph, histograms, spectra):
        histograms[name].add(values)
    return {name: histogram.limit(method) for name, histogram in histograms.items()}


def quantise_layers(source: Graph, weights: Mapping[str, Rounded], limits: Mapping[str, float]) -> Graph:
    """A copy in which the layers that have `weights` take those, and INT8 inputs."""
    graph = source.copy()
    skips = _skips(graph)
    for name, (levels, scales) in weights.items():
        node = graph.producers[name]
        axis = 0 if node.op == "Conv" else 1
        mapping = graph.constant(scales), graph.constant(np.zeros(scales.size, np.int8))
        node.inputs[1] = graph.add("DequantizeLinear", graph.constant(levels), *mapping, axis=axis)
        for reader, position in [(node, 0), *([skips[name]] if name in skips else [])]:
            reader.inputs[position] = _pair(graph, reader.inputs[position], limits[reader.inputs[position]])
    return graph


def _pair(graph: Graph, name: str, limit: float) -> str:
    """Each reader gets a pair of its own, so that TensorRT can fuse it into that reader."""
    mapping = graph.constant(max(limit / LEVELS, LEAST_SCALE), np.float32), graph.constant(0, np.int8)
    return graph.add("DequantizeLinear", graph.add("QuantizeLinear", name, *mapping), *mapping)


def _skips(graph: Graph) -> dict[str, tuple[Node, int]]:
    """For each convolution that ends a residual branch: the sum, and which of its inputs is the skip branch.

    With that branch in INT8 too, TensorRT runs the convolution, the sum and the ReLU as one kernel.
    """
    found = {}
    for add in graph.nodes("Add"):
        if all(name in graph.producers for name in add.inputs):
            skip, main = sorted(add.inputs, key=lambda name: len(graph.nodes(outputs=(name,))))
            if graph.source(main, "Conv"):
                found[main] = (add, add.inputs.index(skip))
    return found
