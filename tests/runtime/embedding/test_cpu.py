"""The CPU back end's own parts."""

import onnx.parser
import pytest

from edge_ffcac.runtime.bundle import Bundle
from edge_ffcac.runtime.default import DEFAULT_BUNDLE
from edge_ffcac.runtime.embedding.cpu import PROBE, open_bundle_on_cpu


def test_the_probe_is_the_graph_that_its_comment_gives():
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 19]>'
        "g (uint8[16,16] a, int8[16,16] b) => (int32[16,16] y) { y = MatMulInteger (a, b) }"
    )
    assert model.SerializeToString().hex() == PROBE.hex()


def test_a_fake_failure_to_allocate_is_not_blamed_on_the_bundle(monkeypatch):
    def fail(graph):
        raise RuntimeError("[ONNXRuntimeError] : 1 : FAIL : Exception during loading: std::bad_alloc")

    monkeypatch.setattr("edge_ffcac.runtime.embedding.cpu.open_session", fail)
    with pytest.raises(MemoryError):
        open_bundle_on_cpu(Bundle(DEFAULT_BUNDLE), "cpu")
