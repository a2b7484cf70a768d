"""Writing FP16 into a graph. TensorRT builds it strongly typed, so each tensor has exactly the type given here."""

from collections.abc import Collection

import numpy as np
from onnx import TensorProto

from edge_ffcac.export.graph.ir import Graph, Node
from edge_ffcac.export.graph.observe import observe
from edge_ffcac.runtime.embedding.backend import OUTPUT
from edge_ffcac.runtime.types import Float32

HALF_MAX = float(np.finfo(np.float16).max)
SAFE_PEAK = HALF_MAX / 8  # real sound may go further than calibration sound did


def overflowing(graph: Graph, spectra: Float32) -> set[str]:
    """The outputs of the nodes that read or write values too large to trust to FP16."""
    nodes = _candidates(graph)
    names = {name for node in nodes for name in (*node.inputs, *node.outputs)}
    constants = [(name, graph.constants[name]) for name in names if _is_float(graph, name)]
    seen = observe(graph, sorted(names & graph.producers.keys()), spectra)
    large = {name for pairs in (constants, seen) for name, x in pairs if max(x.max(), -x.min()) > SAFE_PEAK}
    return {node.output for node in nodes if large.intersection(node.inputs + node.outputs)}


def to_half(source: Graph, keep: Collection[str]) -> Graph:
    """FP16 inside and FP32 at both ends. LayerNorm, pooling and the nodes that give `keep` stay in FP32."""
    graph = source.copy()
    nodes = graph.nodes()
    halved = {node for node in _candidates(graph) if node.output not in keep}
    converted: dict[tuple[str, bool], str] = {}

    def convert(name: str, half: bool) -> str:
        if name in graph.constants:
            return graph.constant(graph.constants[name], np.float16) if half and _is_float(graph, name) else name
        if not name or (graph.producers.get(name) in halved) == half:
            return name
        return graph.add("Cast", name, to=TensorProto.FLOAT16 if half else TensorProto.FLOAT)

    for node in nodes:
        for position, name in enumerate(node.inputs):
            key = (name, node in halved)
            if key not in converted:
                converted[key] = convert(*key)
            node.inputs[position] = converted[key]
    if (last := graph.producers[OUTPUT]) in halved:
        graph.add("Cast", graph.detach(last), output=OUTPUT, to=TensorProto.FLOAT)
    return graph


def _candidates(graph: Graph) -> list[Node]:
    """Every layer, and all that leads to the backbone's layers. The rest is pooling: cheap, and prone to cancel."""
    layers = graph.layers()
    trunk = graph.nodes(outputs=tuple(node.output for node in layers if len(graph.shapes[node.output]) > 2))
    chosen = dict.fromkeys(trunk + layers + graph.nodes("QuantizeLinear", "DequantizeLinear"))
    return [node for node in chosen if node.op != "LayerNormalization"]


def _is_float(graph: Graph, name: str) -> bool:
    return name in graph.constants and graph.constants[name].dtype == np.float32
