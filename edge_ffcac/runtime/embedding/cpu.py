"""The CPU back end, through onnxruntime."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_ffcac.runtime.bundle import Bundle
from edge_ffcac.runtime.embedding.backend import INPUT, OUTPUT, PRECISIONS, BackendError
from edge_ffcac.runtime.types import Float32

# The device has no `onnx` to build this graph with. tests/runtime/embedding/test_cpu.py builds it, and compares.
# (uint8[16,16] a, int8[16,16] b) => (int32[16,16] y) { y = MatMulInteger (a, b) }
PROBE = bytes.fromhex(
    "08093a5e0a1a0a01610a0162120179220d4d61744d756c496e74656765723a001201675a130a0161120e0a0c080212080a0208100a02"
    "08105a130a0162120e0a0c080312080a0208100a02081062130a0179120e0a0c080612080a0208100a02081042040a001013"
)


def open_session(graph: bytes, optimise: bool = True) -> Any:
    """A session on one thread. Callers that want more cores run several windows at once."""
    # Some versions abort on Orin as they load, so nothing imports this until the CPU is really wanted.
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that imported onnxruntime before this package
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures are raised, and need not also be printed
    if _sums_saturate():
        options.add_session_config_entry("session.x64quantprecision", "1")  # exact kernels, which are slower
    # A graph can name files to read weights from. Ours never do, and no file lies below this path.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    session._model_bytes = None  # a second copy of the weights, which only a change of provider would read
    return session


@functools.cache
def _sums_saturate() -> bool:
    """Whether the quick INT8 kernels overflow their 16-bit sums, as they do on x86 without VNNI."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(PROBE, options, providers=["CPUExecutionProvider"])
    (sums,) = session.run(None, {"a": np.full((16, 16), 255, np.uint8), "b": np.full((16, 16), 127, np.int8)})
    return bool((sums != 16 * 255 * 127).any())


class OnnxBackend:
    """One session for each block."""

    def __init__(self, sessions: Sequence[Any], precision: str) -> None:
        self.name = f"onnxruntime {precision}"
        self._sessions = list(sessions)

    def run(self, block: int, spectra: Float32) -> Float32:
        session = self._sessions[block]
        spectra = np.ascontiguousarray(spectra, np.float32)
        return np.concatenate([session.run(None, {INPUT: window[None]})[0] for window in spectra])

    def close(self) -> None:
        self._sessions.clear()


def open_bundle_on_cpu(bundle: Bundle, kind: str) -> OnnxBackend:
    sessions = []
    for index, block in enumerate(bundle.manifest.blocks):
        graph = bundle.graph(kind, index)
        try:
            sessions.append(open_session(graph))
        except Exception as error:  # onnxruntime's errors have no base class of their own
            if "bad_alloc" in str(error):
                raise MemoryError from error
            raise BackendError(
                f"onnxruntime cannot load the graph of {block.name} in {bundle.path} ({error}). "
                "See `edge-ffcac doctor`."
            ) from error
        found = [(end.name, tuple(end.shape)) for end in sessions[-1].get_inputs() + sessions[-1].get_outputs()]
        if found != [(INPUT, block.input_shape(bundle.manifest.window_samples)), (OUTPUT, (1, block.width))]:
            raise BackendError(
                f"The graph of {block.name} in {bundle.path} does not fit its manifest. Export it again."
            )
    return OnnxBackend(sessions, PRECISIONS[kind])
