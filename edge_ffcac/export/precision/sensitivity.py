"""Finding, by measurement, the layers that INT8 would damage most for what it would save."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from edge_ffcac.export.graph.ir import Graph
from edge_ffcac.export.precision.gptq import Rounded
from edge_ffcac.export.precision.int8_gpu import quantise_layers
from edge_ffcac.runtime.embedding.backend import INPUT
from edge_ffcac.runtime.embedding.cpu import open_session
from edge_ffcac.runtime.embedding.verify import relative_errors
from edge_ffcac.runtime.types import Float32

HARMLESS_ERROR = 0.02  # of the whole graph, in the units of `Deviation`; below this nothing more is left in float
MIN_MAC_SHARE = 0.8  # in INT8, or it would hardly be faster than FP16
MIN_WEIGHT_SHARE = 0.65  # which keeps the file under 35% of the FP32 one
LEAST_DAMAGE_SHARE = 0.005  # a layer that does less of the damage is not worth leaving in float
LARGE_CONSTANT = 4096  # values


@dataclass(frozen=True)
class LayerCost:
    output: str
    macs: float  # as shares of the whole graph's
    weights: float
    damage: float  # the mean squared error of the embedding when this layer alone is in INT8


def measure_layers(
    graph: Graph,
    weights: Mapping[str, Rounded],
    limits: Mapping[str, float],
    spectra: Float32,
    progress: Callable[[int, int], None],
) -> list[LayerCost]:
    layers = graph.layers()
    macs = graph.total_macs()
    sizes = [graph.constants[node.inputs[1]].size for node in layers]
    expected = _run(graph, spectra)
    costs = []
    for done, (node, size) in enumerate(zip(layers, sizes, strict=True)):
        progress(done, len(layers))
        alone = quantise_layers(graph, {node.output: weights[node.output]}, limits)
        damage = float(np.mean(relative_errors(expected, _run(alone, spectra)) ** 2))
        costs.append(LayerCost(node.output, macs=graph.macs(node) / macs, weights=size / sum(sizes), damage=damage))
    return costs


def choose_layers(costs: Collection[LayerCost]) -> list[LayerCost]:
    """The layers for INT8. The errors of different layers are nearly independent, so their squares add."""
    chosen = list(costs)
    for worst in sorted(costs, key=lambda cost: cost.damage / (cost.macs + cost.weights), reverse=True):
        damage = sum(cost.damage for cost in chosen)
        if damage <= HARMLESS_ERROR**2:
            break
        rest = [cost for cost in chosen if cost is not worst]
        enough = sum(c.macs for c in rest) >= MIN_MAC_SHARE and sum(c.weights for c in rest) >= MIN_WEIGHT_SHARE
        if enough and worst.damage > LEAST_DAMAGE_SHARE * damage:
            chosen = rest
    return chosen


def _run(graph: Graph, spectra: Float32) -> Float32:
    # With the weights as inputs, a session opens in milliseconds however large they are.
    used = (name for node in graph.nodes() for name in node.inputs if name in graph.constants)
    weights = {name: graph.constants[name] for name in used if graph.constants[name].size > LARGE_CONSTANT}
    session = open_session(graph.serialise(fed=weights), optimise=False)
    return np.concatenate([session.run(None, {INPUT: window[None], **weights})[0] for window in spectra])
