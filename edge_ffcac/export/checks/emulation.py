"""Running a GPU graph on the CPU with real half-precision rounding.

onnxruntime's CPU provider computes an FP16 graph in FP32, which would hide rounding and overflow alike. Here every
FP16 result is rounded before the next op reads it. Sums inside one op are still in FP32.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto

from edge_ffcac.export.graph.ir import Graph
from edge_ffcac.runtime.embedding.backend import CPU_GRAPHS, PRECISIONS
from edge_ffcac.runtime.embedding.cpu import OnnxBackend, open_session


def open_on_cpu(kind: str, models: Sequence[bytes]) -> OnnxBackend:
    """A back end for any kind of graph, with one model for each block."""
    if kind in CPU_GRAPHS:
        return OnnxBackend([open_session(model) for model in models], PRECISIONS[kind])
    # The optimiser would fuse the rounding away.
    sessions = [open_session(with_rounding(model)[0].serialise(), optimise=False) for model in models]
    return OnnxBackend(sessions, f"as a GPU's {PRECISIONS[kind]}")


def with_rounding(model: bytes) -> tuple[Graph, dict[str, str]]:
    """An FP32 graph that rounds as the model does, and for each FP16 tensor the name of its value before rounding."""
    typed = onnx.shape_inference.infer_shapes(onnx.load_from_string(model))
    halves = {v.name for v in typed.graph.value_info if v.type.tensor_type.elem_type == TensorProto.FLOAT16}
    graph, unrounded = Graph(typed), {}
    graph.constants = {
        name: x.astype(np.float32) if x.dtype == np.float16 else x for name, x in graph.constants.items()
    }
    for node in graph.nodes():
        name = node.output
        if node.op == "DequantizeLinear" and node.inputs[0] in graph.constants:
            levels, scales = (graph.constants[constant] for constant in node.inputs[:2])
            shape = [-1 if axis == node.attributes.get("axis", 1) else 1 for axis in range(levels.ndim)]
            graph.constants[name] = (levels * scales.reshape(shape)).astype(np.float16).astype(np.float32)
            del graph.producers[name]
        elif name in halves:
            if node.op == "Cast":
                node.op, node.attributes = "Identity", {}
            unrounded[name] = graph.detach(node)
            rounded = graph.add("Cast", unrounded[name], to=TensorProto.FLOAT16)
            graph.add("Cast", rounded, output=name, to=TensorProto.FLOAT)
    return graph, unrounded
