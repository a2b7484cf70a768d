"""What TensorRT 10.3 accepts. Its successors take more, and it accepts some graphs that it then computes wrongly."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto

from edge_ffcac.export.checks.emulation import with_rounding
from edge_ffcac.export.graph.ir import Graph, Node
from edge_ffcac.export.graph.observe import observe
from edge_ffcac.export.precision.fp16 import HALF_MAX
from edge_ffcac.runtime.types import Float32

OPSETS = range(9, 21)
MAX_IR_VERSION = 10
MIN_HEADROOM = 2.0  # below FP16's limit, for sound that goes further than the windows tried
# The feed-forward ops that the ONNX parser of every TensorRT 10 supports.
OPS = (
    "Abs Add AveragePool BatchNormalization Cast Clip Concat Conv ConvTranspose Cos DequantizeLinear Div Elu Erf Exp "
    "Expand Flatten Gather Gelu Gemm GlobalAveragePool GlobalMaxPool Greater HardSigmoid HardSwish Identity "
    "InstanceNormalization LayerNormalization LeakyRelu Less Log LogSoftmax MatMul Max MaxPool Min Mul Neg Pad Pow "
    "PRelu QuantizeLinear Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum Relu Reshape Resize Sigmoid "
    "Sin Slice Softmax Softplus Split Sqrt Squeeze Sub Tanh Tile Transpose Unsqueeze Where"
)


def broken_rules(model: bytes, spectra: Float32) -> list[str]:
    """One line for each fault. Headroom is measured on `spectra`, once the rest is in order."""
    proto = onnx.load_from_string(model)
    if faults := list(_check_file(proto)):
        return faults
    try:
        typed = onnx.shape_inference.infer_shapes(proto, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError as error:
        return [f"types or shapes do not agree: {str(error).splitlines()[0]}"]
    graph = Graph(typed)
    return [*_check_tensors(typed, graph), *_check_quantisation(graph)] or list(_check_headroom(model, spectra))


def _check_file(model: onnx.ModelProto) -> Iterator[str]:
    if model.ir_version > MAX_IR_VERSION:
        yield f"IR version {model.ir_version} is above {MAX_IR_VERSION}"
    for opset in model.opset_import:
        if not opset.domain and opset.version not in OPSETS:
            yield f"opset {opset.version} is outside {OPSETS[0]} to {OPSETS[-1]}"
    for op in sorted({f"{node.domain}.{node.op_type}".lstrip(".") for node in model.graph.node} - set(OPS.split())):
        yield f"op {op} is not supported"


def _check_tensors(model: onnx.ModelProto, graph: Graph) -> Iterator[str]:
    ends = [*model.graph.input, *model.graph.output]
    types = {value.name: value.type.tensor_type.elem_type for value in [*ends, *model.graph.value_info]}
    for end in ends:
        if types[end.name] != TensorProto.FLOAT:
            yield f"{end.name} is not FP32"
    computed = [model.graph.input[0].name, *graph.producers]
    if dynamic := [name for name in computed if 0 in graph.shapes.get(name, (0,))]:
        yield f"{dynamic[0]} has no static shape"
    for node in graph.nodes("LayerNormalization"):
        if types[node.output] != TensorProto.FLOAT:
            yield f"LayerNorm {node.output} is not computed in FP32"
    for name, value in graph.constants.items():
        if not np.isfinite(value).all():
            yield f"constant {name} is not finite"


def _check_quantisation(graph: Graph) -> Iterator[str]:
    users = graph.consumers()
    for node in graph.nodes("QuantizeLinear", "DequantizeLinear"):
        if len(node.inputs) < 3 or not all(name in graph.constants for name in node.inputs[1:]):
            yield f"{node.output} needs a constant scale and zero point"
            continue
        scale, zero = (graph.constants[name] for name in node.inputs[1:])
        if zero.dtype != np.int8:
            yield f"{node.output} is {zero.dtype}, not signed INT8 (and a bias stays in float)"
        if zero.any():
            yield f"{node.output} has a zero point that is not 0"
        if (scale < np.finfo(scale.dtype).tiny).any():
            yield f"{node.output} has a scale that is zero, negative or underflows"
        if node.inputs[0] in graph.constants:
            yield from _check_weight(node, graph.constants[node.inputs[0]], scale, users[node.output])
        elif scale.size != 1:
            yield f"activation {node.output} has more than one scale"
        if node.op == "QuantizeLinear" and [user.op for user in users[node.output]] != ["DequantizeLinear"]:
            yield f"{node.output} is not followed by one DequantizeLinear"


def _check_weight(node: Node, weight: NDArray[Any], scale: NDArray[Any], users: list[Node]) -> Iterator[str]:
    for user in users:
        axis = {"Conv": 0, "MatMul": weight.ndim - 1, "Gemm": 1 - user.attributes.get("transB", 0)}.get(user.op)
        if axis is None or user.inputs[1] != node.output:
            yield f"{node.output} is a quantised constant, but not a layer's weight"
        elif node.attributes.get("axis") != axis or scale.shape != (weight.shape[axis],):
            yield f"weight {node.output} needs one scale for each output channel, with axis={axis} written out"


def _check_headroom(model: bytes, spectra: Float32) -> Iterator[str]:
    graph, unrounded = with_rounding(model)
    names = {before: name for name, before in unrounded.items()}
    for before, values in observe(graph, names, spectra):
        if not (peak := float(np.abs(values).max())) * MIN_HEADROOM <= HALF_MAX:
            yield f"{names[before]} reaches {peak:.0f}, too close to FP16's limit of {HALF_MAX:.0f}"
            return
