"""The CPU back end's own parts."""

import onnx.parser

from edge_ffcac.runtime.embedding.cpu import PROBE


def test_the_probe_is_the_graph_that_its_comment_gives():
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 19]>'
        "g (uint8[16,16] a, int8[16,16] b) => (int32[16,16] y) { y = MatMulInteger (a, b) }"
    )
    assert model.SerializeToString().hex() == PROBE.hex()
