"""The rewrites, on small graphs whose right answers are known."""

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from onnx import numpy_helper, parser

from edge_ffcac.calibration.ranges import Histogram
from edge_ffcac.export.checks.emulation import open_on_cpu
from edge_ffcac.export.checks.tensorrt_rules import broken_rules
from edge_ffcac.export.graph.ir import Graph
from edge_ffcac.export.graph.simplify import simplify
from edge_ffcac.export.precision.fp16 import to_half
from edge_ffcac.export.precision.gptq import round_compensating, round_nearest
from edge_ffcac.export.precision.sensitivity import MIN_MAC_SHARE, MIN_WEIGHT_SHARE, LayerCost, choose_layers
from edge_ffcac.export.precision.smoothquant import smooth_channels
from edge_ffcac.export.variants import Variants
from edge_ffcac.runtime.embedding.verify import relative_errors
from edge_ffcac.runtime.types import no_progress

seeds = st.integers(0, 2**32 - 1)
SPECTRA = np.random.default_rng(0).normal(size=(32, 1, 12, 16)).astype(np.float32)


def graph_of(body, width, **constants):
    header = f'<ir_version: 9, opset_import: ["" : 19]> g (float[1,1,12,16] spectra) => (float[1,{width}] embedding)'
    model = parser.parse_model(f"{header} {{ {body} }}")
    for name, value in constants.items():
        value = np.asarray(value)
        model.graph.initializer.append(
            numpy_helper.from_array(value.astype("f4") if value.dtype == "f8" else value, name)
        )
    graph = Graph(onnx.shape_inference.infer_shapes(model, strict_mode=True))
    simplify(graph)
    return graph


def chain(weights):
    """Linear layers, one after another."""
    body = [f"x{i + 1} = MatMul (x{i}, w{i})" for i in range(len(weights))]
    body = ["x0 = Identity (spectra)", *body, f"embedding = Flatten (x{len(weights)})"]
    graph = graph_of("\n".join(body), 12 * 16, **{f"w{i}": weight for i, weight in enumerate(weights)})
    for index, node in enumerate(graph.layers()):
        node.layer = f"layer {index}"
    return graph


def run(graph, kind="fp32"):
    return open_on_cpu(kind, [graph if isinstance(graph, bytes) else graph.serialise()]).run(0, SPECTRA)


@given(seeds, st.integers(1, 4), st.integers(1, 3), st.integers(1, 2), st.integers(0, 2))
def test_a_convolution_over_time_equals_the_linear_layer_it_becomes(seed, kernel, stride, dilation, pad):
    weight = np.random.default_rng(seed).normal(size=(5, 12, kernel)).astype(np.float32)
    expected = torch.conv1d(torch.tensor(SPECTRA[:, 0]), torch.tensor(weight), None, stride, pad, dilation).flatten(1)
    settings = f"group = 1, pads = [{pad}, {pad}], strides = [{stride}], dilations = [{dilation}]"
    body = f"x = Squeeze (spectra, axes) y = Conv <{settings}> (x, w) embedding = Flatten (y)"
    graph = graph_of(body, expected.shape[1], axes=[1], w=weight)
    assert not graph.nodes("Conv")
    np.testing.assert_allclose(run(graph), expected, atol=1e-4)


def test_smoothing_keeps_the_result_and_rescues_int8_from_an_outlier_channel():
    rng, gain = np.random.default_rng(0), np.r_[300.0, np.ones(15)]
    body = "x = LayerNormalization (spectra, gain, offset) y = MatMul (x, w) embedding = Flatten (y)"
    graph = graph_of(body, 192, gain=gain, offset=gain / 2, w=rng.normal(size=(16, 16)) / gain[:, None])
    even = graph.copy()
    smooth_channels(even, SPECTRA)
    np.testing.assert_allclose(run(even), run(graph), atol=1e-4)
    integer = Variants("test", graph, SPECTRA, "max", no_progress).build("cpu").model
    assert relative_errors(run(graph), run(integer, "cpu")).mean() < 0.05


def test_the_cpu_graph_writes_out_the_zero_point_that_older_onnxruntime_needs():
    model = Variants("test", chain([np.eye(16)] * 2), SPECTRA, "max", no_progress).build("cpu").model
    graph = Graph(onnx.load_from_string(model))
    assert [graph.constants[node.inputs[3]] for node in graph.nodes("DynamicQuantizeMatMul")] == [0, 0]


def test_fp16_is_really_rounded_after_every_op():
    body = "x = Add (spectra, big) y = Sub (x, big) z = MatMul (y, w) embedding = Flatten (z)"
    found = run(to_half(graph_of(body, 192, big=1024.0, w=np.eye(16)), ()), "fp16")
    assert np.array_equal(found, (SPECTRA.astype("f2") + np.float16(1024) - np.float16(1024)).reshape(32, -1))


def test_a_layer_that_would_overflow_fp16_is_found_and_stays_in_fp32():
    graph = chain([np.eye(16) * 300, np.eye(16) * 300, np.eye(16) / 300, np.eye(16) / 300, np.eye(16)])
    careless = to_half(graph, ()).serialise()
    assert not np.isfinite(run(careless, "fp16")).all() and "FP16's limit" in broken_rules(careless, SPECTRA)[0]
    variants = Variants("test", graph, SPECTRA, "max", no_progress)
    for kind, limit in (("fp16", 0.002), ("int8", 0.05)):
        variant = variants.build(kind)
        assert broken_rules(variant.model, SPECTRA) == []
        assert relative_errors(run(graph), run(variant.model, kind)).mean() < limit
        assert any("layer 1" in name for name in variant.left_in_float)


def test_the_layer_that_int8_damages_is_the_one_left_in_float():
    # Layer 6 must cancel a large part that all of its inputs share, and so needs more than 8 bits.
    weights = [np.linalg.qr(np.random.default_rng(seed).normal(size=(16, 16)))[0] for seed in range(8)]
    weights[5] = np.eye(16) + 3
    weights[6] = np.linalg.inv(weights[5])
    variant = Variants("test", chain(weights), SPECTRA, "max", no_progress).build("int8")
    assert variant.left_in_float == ("layer 6",) and variant.int8_macs == variant.macs * 7 / 8


@given(seeds, st.integers(1, 60))
def test_however_much_damage_there_is_most_of_the_work_stays_in_int8(seed, count):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.ones(count), 2)
    chosen = choose_layers([LayerCost(str(i), *shares[:, i], rng.lognormal(-6, 3)) for i in range(count)])
    assert sum(c.macs for c in chosen) >= MIN_MAC_SHARE and sum(c.weights for c in chosen) >= MIN_WEIGHT_SHARE


@given(seeds, st.floats(1e-4, 1e4))
def test_range_methods_clip_a_rare_outlier_and_max_does_not(seed, scale):
    values = np.random.default_rng(seed).normal(0, scale, 200_000).astype(np.float32)
    values[0] = -12 * scale
    histogram = Histogram()
    for part in np.split(values, 4):
        histogram.add(part)
    assert 12 <= histogram.limit("max") / scale * 1.0001 < 12.5
    assert 3.5 < histogram.limit("percentile") / scale < 6.5
    assert 3.5 < histogram.limit("mse") / scale < 11


@pytest.mark.parametrize("method", ["max", "percentile", "mse"])
def test_a_tensor_of_zeros_has_a_range(method):
    histogram = Histogram()
    histogram.add(np.zeros(10, np.float32))
    assert 0 < histogram.limit(method) < 1e-30


@given(seeds)
def test_compensated_rounding_beats_nearest_on_correlated_inputs(seed):
    rng = np.random.default_rng(seed)
    rows = (rng.normal(size=(500, 8)) @ rng.normal(size=(8, 100)) + rng.normal(0, 0.1, (500, 100))).astype("f4")
    weight = rng.normal(size=(100, 20)).astype("f4")
    roundings = round_compensating(weight, rows.T @ rows, 1e-9), round_nearest(weight, 1, 1e-9)
    compensated, nearest = (np.linalg.norm(rows @ (weight - levels * scales)) for levels, scales in roundings)
    assert compensated < 0.6 * nearest
