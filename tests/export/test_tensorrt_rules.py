"""Our graphs meet a real compiler, TensorRT-RTX, which builds engines with no GPU but cannot run them."""

import importlib.util

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

from edge_ffcac.export.checks.tensorrt_rules import broken_rules
from edge_ffcac.runtime.embedding.backend import BackendError
from edge_ffcac.runtime.embedding.tensorrt.builder import build_engine

SPECTRA = np.full((1, 1, 8, 8), 3, np.float32)
SOUND = """
<ir_version: 9, opset_import: ["" : 19, "com.microsoft" : 1]>
sound (float[1,1,8,8] spectra) => (float[1,1,8,8] embedding) {
    half = Cast <to = 10> (spectra)
    q = QuantizeLinear (half, scale, zero)
    dq = DequantizeLinear (q, scale, zero)
    weight = DequantizeLinear <axis = 1> (levels, scales, zeros)
    product = MatMul (dq, weight)
    sum = Add (product, bias)
    embedding = Cast <to = 1> (sum)
}"""
CONSTANTS = {
    "scale": np.float16(0.1),
    "zero": np.int8(0),
    "levels": np.eye(8, dtype=np.int8) * 100,
    "scales": np.linspace(0.01, 0.02, 8).astype(np.float16),
    "zeros": np.zeros(8, np.int8),
    "bias": np.ones(8, np.float16),
}


def model(old="", new="", **constants):
    assert old in SOUND
    proto = parser.parse_model(SOUND.replace(old, new))
    proto.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(v), k) for k, v in (CONSTANTS | constants).items()
    )
    return proto.SerializeToString()


INT32_BIAS = ("sum = Add (product, bias)", "b = DequantizeLinear (bias, scale, nought) sum = Add (product, b)")
DYNAMIC = ("half = Cast <to = 10> (spectra)", "u, s, z = DynamicQuantizeLinear (spectra) half = Cast <to = 10> (u)")
# What our check says of each, and whether TensorRT-RTX refuses it too.
BROKEN = {
    "zero point": (model(zero=np.int8(3)), "not 0", True),
    "unsigned": (model(zero=np.uint8(0)), "not signed INT8", False),
    "INT32 bias": (model(*INT32_BIAS, bias=np.ones(8, np.int32), nought=np.int32(0)), "bias stays in float", True),
    "zero scale": (model(scale=np.float16(0)), "scale that is zero", True),
    "mixed types": (model(bias=np.ones(8, np.float32)), "do not agree", True),
    "dynamic quantisation": (model(*DYNAMIC), "DynamicQuantizeLinear is not supported", True),
    "onnxruntime op": (
        model("Add (product, bias)", "com.microsoft.QuickGelu (product)"),
        "QuickGelu is not supported",
        True,
    ),
    "dynamic shape": (model("float[1,1,8,8] spectra", "float[n,1,8,8] spectra"), "no static shape", True),
    "subnormal scale": (model(scale=np.float16(1e-6)), "underflows", False),
    "wrong axis": (model("axis = 1", "axis = 0"), "axis=1 written out", False),
    "no axis": (model("<axis = 1>", ""), "axis=1 written out", False),
    "one weight scale": (model(scales=np.float16(0.01), zeros=np.int8(0)), "each output channel", False),
    "activation by channel": (
        model("(half, scale, zero)", "<axis = 3> (half, scales, zeros)"),
        "more than one scale",
        False,
    ),
    "newer op": (model("Add (product, bias)", "DFT (product)"), "DFT is not supported", False),
    "opset": (model('"" : 19', '"" : 21'), "opset 21", False),
    "IR version": (model("ir_version: 9", "ir_version: 11"), "IR version 11", False),
    "FP16 LayerNorm": (model("Add (product, bias)", "LayerNormalization (product, bias)"), "not computed in", False),
    "FP16 output": (
        model("float[1,1,8,8] embedding", "float16[1,1,8,8] embedding").replace(b"\x02to\x18\x01", b"\x02to\x18\x0a"),
        "embedding is not FP32",
        False,
    ),
    "headroom": (model(bias=np.full(8, 40_000, np.float16)), "FP16's limit", False),
    "infinite weight": (model(bias=np.full(8, np.inf, np.float16)), "not finite", False),
}


@pytest.fixture
def compile_engine(tmp_path, monkeypatch):
    """The production build function, whose child process finds TensorRT-RTX under the name `tensorrt`."""
    if not importlib.util.find_spec("tensorrt_rtx"):
        pytest.skip("TensorRT-RTX is for x86-64 only")
    (tmp_path / "tensorrt.py").write_text("from tensorrt_rtx import *\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return lambda graph, progress=lambda done, total: None: build_engine(graph, b"", progress)[0]


@pytest.mark.parametrize("kind", ["fp16", "int8"])
@pytest.mark.parametrize(("export", "block"), [("real", 0), ("real", 1), ("narrow", 0), ("narrow", 1)])
def test_every_backbone_compiles(compile_engine, request, export, block, kind):
    graph, steps = request.getfixturevalue(export).bundle.graph(kind, block), []
    assert len(compile_engine(graph, lambda *step: steps.append(step))) > len(graph) / 2
    assert steps and all(0 < done <= total for done, total in steps)
    assert ("QuantizeLinear" in {node.op_type for node in onnx.load_from_string(graph).graph.node}) == (kind == "int8")


def test_the_graph_that_the_broken_ones_start_from_is_sound(compile_engine):
    assert broken_rules(model(), SPECTRA) == []
    assert compile_engine(model())


@pytest.mark.parametrize("name", BROKEN)
def test_our_check_names_each_broken_rule(name):
    graph, words, _ = BROKEN[name]
    assert words in "\n".join(broken_rules(graph, SPECTRA))


@pytest.mark.parametrize("name", [name for name, (_, _, refused) in BROKEN.items() if refused])
def test_the_compiler_refuses_what_it_can_see(compile_engine, name):
    with pytest.raises(BackendError, match="TensorRT"):
        compile_engine(BROKEN[name][0])
