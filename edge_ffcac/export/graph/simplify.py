"""Bringing every linear layer of a traced graph to one form, so that later steps know only Conv and Linear."""

import numpy as np

from edge_ffcac.export.graph.ir import LINEAR, Graph, Node

SWAP = [0, 2, 1]  # between (batch, channels, time) and (batch, time, channels)


def simplify(graph: Graph) -> None:
    users = graph.consumers()
    for node in graph.nodes("Conv", "Gemm", "MatMul"):
        weight = graph.constants.get(node.inputs[1])
        if weight is None or (node.op == "MatMul" and weight.ndim != 2):
            continue
        if node.op == "MatMul":
            _absorb_bias(graph, node, users[node.output])
            continue
        if node.op == "Gemm":
            node.inputs[1] = graph.constant(weight.T if node.attributes.get("transB") else weight)
            node.op, node.attributes = LINEAR, {}
        if len(node.inputs) == 2:
            node.inputs.append(graph.constant(np.zeros(graph.shapes[node.output][1], np.float32)))
        if weight.ndim == 3 and node.attributes["group"] == 1:
            _unfold_convolution(graph, node)


def _absorb_bias(graph: Graph, node: Node, users: list[Node]) -> None:
    width = graph.shapes[node.output][-1]
    output, bias = node.output, graph.constant(np.zeros(width, np.float32))
    if len(users) == 1 and users[0].op == "Add" and np.shape(graph.constants.get(users[0].inputs[1], 0)) == (width,):
        output, bias = users[0].output, users[0].inputs[1]
    graph.add(LINEAR, *node.inputs, bias, output=output, layer=node.layer)


def _unfold_convolution(graph: Graph, node: Node) -> None:
    """A convolution over time is a linear layer on neighbouring frames, for which back ends have better kernels."""
    weight = graph.constants[node.inputs[1]]
    (width, _, kernel), steps = weight.shape, graph.shapes[node.output][2]
    (before, after), (stride,), (dilation,) = (node.attributes[key] for key in ("pads", "strides", "dilations"))
    frames = graph.add("Transpose", node.inputs[0], perm=SWAP)
    padded = graph.add("Pad", frames, graph.constant([0, before, 0, 0, after, 0], np.int64))
    neighbours = np.add.outer(stride * np.arange(steps), dilation * np.arange(kernel)).ravel()
    gathered = graph.add("Gather", padded, graph.constant(neighbours, np.int64), axis=1)
    rows = graph.add("Reshape", gathered, graph.constant([1, steps, -1], np.int64))
    matrix = graph.constant(weight.transpose(2, 1, 0).reshape(-1, width))
    product = graph.add(LINEAR, rows, matrix, node.inputs[2], layer=node.layer)
    graph.shapes[product] = (1, steps, width)
    graph.add("Transpose", product, output=node.output, perm=SWAP)
