"""Evening out the channels that enter each linear layer, without changing what the graph computes.

A transformer has a few channels that are far larger than the rest, and one INT8 range for all of them would leave the
rest a handful of levels. So each channel is scaled down and its weights up, as in SmoothQuant (Xiao et al.).
"""

import numpy as np

from edge_ffcac.export.graph.ir import LINEAR, Graph
from edge_ffcac.export.graph.observe import observe_channels
from edge_ffcac.runtime.types import Float32

ALIVE = 1e-3  # of the largest channel


def smooth_channels(graph: Graph, spectra: Float32) -> None:
    users = graph.consumers()
    for name, seen in observe_channels(graph, (node.inputs[0] for node in graph.nodes(LINEAR)), spectra).items():
        layers = [node for node in users[name] if node.op == LINEAR]
        weights = [graph.constants[node.inputs[1]] for node in layers]
        norm = graph.source(name, "LayerNormalization") if layers == users[name] else None
        norm = norm if norm and len(norm.inputs) == 3 else None  # one with no offset has nowhere to put the centre
        # Centring is free inside a LayerNorm, and nearly so on the single row that enters a head.
        centred = norm is not None or len(graph.shapes[layers[0].output]) == 2
        centre = seen.mean * centred
        scale = _balance(np.maximum(seen.high - centre, centre - seen.low), np.hstack(weights))
        if norm:
            gain, offset = (graph.constants[constant] for constant in norm.inputs[1:])
            norm.inputs[1:] = graph.constant(gain / scale), graph.constant((offset - centre) / scale)
        else:
            if centred:
                name = graph.add("Sub", name, graph.constant(centre))
            name = graph.add("Mul", name, graph.constant(1 / scale))
        for node, weight in zip(layers, weights, strict=True):
            bias = graph.constants[node.inputs[2]] + centre.astype(np.float64) @ weight
            node.inputs = [name, graph.constant(weight * scale[:, None]), graph.constant(bias, np.float32)]


def _balance(peak: Float32, weight: Float32) -> Float32:
    """What to divide each channel by, so that activations and weights share the unevenness."""
    weight_rms = np.sqrt(np.mean(weight**2, axis=1))
    # A channel that calibration sound left quiet may be loud on real sound, so it is not scaled up far.
    peak, weight_rms = (np.maximum(x, max(_usual(x) / 2, 1e-6)) for x in (peak, weight_rms))
    scale = np.sqrt(peak / weight_rms)
    return scale / np.median(scale)


def _usual(values: Float32) -> float:
    """The median of the channels that are alive. After YAMNet's last layer, calibration sound leaves most dead."""
    return float(np.median(values[values >= ALIVE * values.max()]))
