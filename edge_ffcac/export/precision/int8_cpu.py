"""The CPU's own INT8 graph, in onnxruntime's integer ops.

Convolutions stay in 8 bits from one to the next, with calibrated ranges. Linear layers find their range on each window.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from edge_ffcac.export.graph.ir import LINEAR, ONNXRUNTIME_DOMAIN, Graph, Node
from edge_ffcac.export.graph.observe import observe_channels
from edge_ffcac.export.precision.gptq import Rounded, round_nearest
from edge_ffcac.runtime.types import Float32

HEADROOM = 1.25  # over the calibrated range, for sounds that go further
MAX_VIEWS = 4  # a convolution with no more input channels than this is reading the spectrogram


class Bytes(NamedTuple):
    """The names of an unsigned 8-bit tensor and of what maps it to real values."""

    values: str
    scale: str
    zero: str


def cpu_graph(source: Graph, weights: Mapping[str, Rounded], spectra: Float32) -> Graph:
    graph = source.copy()
    _Convolutions(graph, spectra).quantise()
    fuse(graph)
    for node in graph.nodes(LINEAR):
        # Up to 1.23, onnxruntime guards against saturation on x86 only where the zero point is written out.
        zero = graph.constant(0, np.int8)
        inputs = (node.inputs[0], *map(graph.constant, weights[node.output]), zero, node.inputs[2])
        graph.add("DynamicQuantizeMatMul", *inputs, output=node.output, domain=ONNXRUNTIME_DOMAIN)
    return graph


class _Convolutions:
    """Each result is also defined in FP32 under its old name, and that is dropped where nothing reads it."""

    def __init__(self, graph: Graph, spectra: Float32) -> None:
        self._graph = graph
        self._bytes: dict[str, Bytes] = {}
        self._users = graph.consumers()
        # The first convolution stays in FP32: it is cheap, and 8 bits are far too coarse for the spectrogram.
        self._layers = [node for node in graph.nodes("Conv") if graph.shapes[node.inputs[0]][1] > MAX_VIEWS]
        self._sums = [node for node in graph.nodes("Add") if any(graph.source(name, "Conv") for name in node.inputs)]
        names = [node.inputs[0] for node in self._layers] + list(map(self._activated, self._layers + self._sums))
        self._seen = observe_channels(graph, names, spectra)

    def quantise(self) -> None:
        for node in self._graph.nodes("Conv", "Add"):
            if node in self._layers:
                self._convolution(node)
            elif node in self._sums and all(name in self._bytes for name in node.inputs):
                inputs = (part for name in node.inputs for part in self._bytes[name])
                self._define(self._activated(node), "QLinearAdd", *inputs, domain=ONNXRUNTIME_DOMAIN)

    def _convolution(self, node: Node) -> None:
        graph, source = self._graph, self._as_bytes(node.inputs[0])
        weight, bias = (graph.constants[name] for name in node.inputs[1:])
        step = graph.constants[source.scale]
        # The bias is counted in steps of the product, and a dead channel's tiny step would overflow it.
        levels, scales = round_nearest(weight, 0, least=np.abs(bias) / step / 2**30 + 1e-20)
        kernel = (graph.constant(levels), graph.constant(scales), graph.constant(0, np.int8))
        counted = graph.constant(np.rint(bias / (step * scales)), np.int32)
        self._define(self._activated(node), "QLinearConv", *source, *kernel, after=(counted,), **node.attributes)

    def _define(self, name: str, op: str, *inputs: str, after: tuple[str, ...] = (), **attributes: Any) -> None:
        mapping = self._mapping(name)
        self._bytes[name] = Bytes(self._graph.add(op, *inputs, *mapping, *after, **attributes), *mapping)
        self._graph.add("DequantizeLinear", *self._bytes[name], output=name)

    def _as_bytes(self, name: str) -> Bytes:
        if name not in self._bytes:
            mapping = self._mapping(name)
            self._bytes[name] = Bytes(self._graph.add("QuantizeLinear", name, *mapping), *mapping)
        return self._bytes[name]

    def _mapping(self, name: str) -> tuple[str, str]:
        """The scale and zero point. A range from zero does a ReLU's work, and one that ends at 6 a ReLU6's."""
        seen = self._seen[name]
        low = HEADROOM * float(seen.low.min(initial=0))
        high = min(HEADROOM * float(seen.high.max(initial=1e-6)), self._ceiling(name) or math.inf)
        step = (high - low) / 255
        return self._graph.constant(step, np.float32), self._graph.constant(round(-low / step), np.uint8)

    def _activated(self, node: Node) -> str:
        """The node's result, after its ReLU or ReLU6 if it has one."""
        users = self._users[node.output]
        return users[0].output if len(users) == 1 and self._ceiling(users[0].output) else node.output

    def _ceiling(self, name: str) -> float | None:
        """6 for what a ReLU6 gives, infinity for what a ReLU gives, and None for anything else."""
        if clip := self._graph.source(name, "Clip"):
            bounds = [self._graph.constants.get(bound) for bound in clip.inputs[1:]]
            return 6.0 if bounds == [0, 6] else None
        return math.inf if self._graph.source(name, "Relu") else None


def fuse(graph: Graph) -> None:
    for node in graph.nodes("Mul"):
        _fuse_gelu(graph, node)


def _chain(graph: Graph, name: str, *ops: str) -> list[Node]:
    """The nodes that lead to a tensor, last first, if they have these ops. Each follows its one variable input."""
    nodes = []
    for op in ops:
        if not (node := graph.source(name, op)):
            return []
        nodes.append(node)
        name = next(source for source in node.inputs if source not in graph.constants)
    return nodes


def _fuse_gelu(graph: Graph, product: Node) -> None:
    """x * (0.5 * (1 + erf(x / sqrt(2))))."""
    source = product.inputs[0]
    chain = _chain(graph, product.inputs[1], "Mul", "Add", "Erf", "Div")
    numbers = [graph.constants[name] for node in chain for name in node.inputs if name in graph.constants]
    if len(numbers) != 3 or chain[-1].inputs[0] != source or not np.allclose(numbers, [0.5, 1, math.sqrt(2)]):
        return
    if swap := graph.source(source, "Transpose"):  # moved past the GELU, it meets the Transpose that undoes it
        activated = graph.add("Gelu", *swap.inputs, domain=ONNXRUNTIME_DOMAIN)
        graph.add("Transpose", activated, output=product.output, **swap.attributes)
    else:
        graph.add("Gelu", source, output=product.output, domain=ONNXRUNTIME_DOMAIN)
