"""An ONNX graph in a form that is easy to rewrite: each tensor's name leads to the node or constant that gives it."""

import copy
import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from edge_ffcac.runtime.embedding.backend import INPUT, OUTPUT

OPSET = 19
IR_VERSION = 9
ONNXRUNTIME_DOMAIN = "com.microsoft"
LINEAR = "Linear"  # our own op, of input, (in, out) weight and bias: it is written as a MatMul and an Add


@dataclass(eq=False)
class Node:
    op: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    domain: str = ""
    layer: str = ""  # the torch module that it came from

    @property
    def output(self) -> str:
        return self.outputs[0]

    def protos(self) -> list[onnx.NodeProto]:
        name = f"node_{self.output}"
        if self.op != LINEAR:
            return [helper.make_node(self.op, self.inputs, self.outputs, name, domain=self.domain, **self.attributes)]
        product = f"{self.output}.product"
        return [
            helper.make_node("MatMul", self.inputs[:2], [product], f"node_{product}"),
            helper.make_node("Add", [product, self.inputs[2]], self.outputs, name),
        ]


class Graph:
    """Whatever the output does not depend on is dropped, so a rewrite only has to define a name anew."""

    def __init__(self, model: onnx.ModelProto) -> None:
        graph = model.graph
        self.constants: dict[str, NDArray[Any]] = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
        described = [*graph.input, *graph.value_info, *graph.output]
        self.shapes = {v.name: tuple(d.dim_value for d in v.type.tensor_type.shape.dim) for v in described}
        self.producers: dict[str, Node] = {}
        for proto in graph.node:
            attributes = {a.name: helper.get_attribute_value(a) for a in proto.attribute}
            node = Node(proto.op_type, list(proto.input), list(proto.output), attributes, proto.domain, proto.name)
            self.producers |= dict.fromkeys(node.outputs, node)
        self._names = 0

    def copy(self) -> "Graph":
        """A graph to rewrite. Constants are shared, as they are replaced and never changed."""
        other = copy.copy(self)
        other.constants, other.shapes = dict(self.constants), dict(self.shapes)
        other.producers = copy.deepcopy(self.producers)
        return other

    def nodes(self, *ops: str, outputs: tuple[str, ...] = (OUTPUT,)) -> list[Node]:
        """The nodes with those ops, or all, each after the ones that it needs."""
        done: dict[Node, None] = {}
        pending = [self.producers[name] for name in reversed(outputs) if name in self.producers]
        while pending:
            needed = (self.producers.get(name) for name in pending[-1].inputs)
            if first := next((node for node in needed if node and node not in done), None):
                pending.append(first)
            else:
                done[pending.pop()] = None
        return [node for node in done if not ops or node.op in ops]

    def consumers(self) -> dict[str, list[Node]]:
        users = defaultdict(list)
        for node in self.nodes():
            for name in dict.fromkeys(node.inputs):
                users[name].append(node)
        return users

    def layers(self) -> list[Node]:
        """The products in which one side is a weight."""
        return self.nodes("Conv", LINEAR)

    def macs(self, node: Node) -> int:
        """Multiplications in a layer or a matrix product."""
        if node.op == "MatMul":
            depth = self.shapes[node.inputs[0]][-1]
        else:
            weight = self.constants[node.inputs[1]]
            depth = weight[0].size if node.op == "Conv" else len(weight)
        return depth * math.prod(self.shapes[node.output])

    def total_macs(self) -> int:
        return sum(map(self.macs, self.nodes("Conv", LINEAR, "MatMul")))

    def source(self, name: str, op: str) -> Node | None:
        """The node that gives this tensor, if it has that op."""
        node = self.producers.get(name)
        return node if node and node.op == op else None

    def constant(self, value: Any, dtype: Any = None) -> str:
        name = self._new_name("constant")
        self.constants[name] = np.asarray(value, dtype, order="C")
        return name

    def add(
        self, op: str, *inputs: str, output: str | None = None, domain: str = "", layer: str = "", **attributes: Any
    ) -> str:
        """A new node. With `output`, it takes the place of whatever gave that tensor."""
        output = output or self._new_name(op)
        self.producers[output] = Node(op, list(inputs), [output], attributes, domain, layer)
        return output

    def detach(self, node: Node) -> str:
        """Give a node's result a new name, so that the old one can be defined from it."""
        new = self._new_name(node.op)
        node.outputs[0], self.producers[new] = new, node
        return new

    def serialise(self, outputs: tuple[str, ...] = (OUTPUT,), fed: Collection[str] = ()) -> bytes:
        """The ONNX file. To measure, `outputs` may be FP32 tensors inside it, and `fed` constants become inputs."""
        nodes = self.nodes(outputs=outputs)
        used = {name: self.constants[name] for node in nodes for name in node.inputs if name in self.constants}
        ends = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, self.shapes.get(n)) for n in (INPUT, *outputs)]
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(used[name].dtype), used[name].shape)
            for name in fed
        ]
        weights = [numpy_helper.from_array(value, name) for name, value in used.items() if name not in fed]
        protos = [proto for node in nodes for proto in node.protos()]
        graph = helper.make_graph(protos, "extractor", [ends[0], *inputs], ends[1:], weights)
        domains = sorted({"", *(node.domain for node in nodes)})
        opsets = [helper.make_opsetid(domain, 1 if domain else OPSET) for domain in domains]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="edge-ffcac")
        return model.SerializeToString()

    def _new_name(self, stem: str) -> str:
        self._names += 1
        name = f"{stem}.{self._names}"
        return self._new_name(stem) if name in self.producers or name in self.constants else name
