"""Replacing runs of small ops with onnxruntime's fused ones, which its own optimiser misses in these graphs."""

import math

import numpy as np

from edge_ffcac.export.graph import ONNXRUNTIME_DOMAIN, Graph, Node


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
