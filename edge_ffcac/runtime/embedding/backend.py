"""The seam between the extractor and whatever runs its graphs, and the kinds of graph that a bundle can hold."""

from typing import Protocol

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32


class BackendError(FfcacError):
    """A back end is missing, cannot build or run a graph, or gives wrong answers."""


class Backend(Protocol):
    """Runs each block of one extractor. `run` may be called from several threads at once."""

    @property
    def name(self) -> str:
        """For people, such as "onnxruntime INT8"."""

    def run(self, block: int, spectra: Float32) -> Float32:
        """(windows, views, frames, bands) to (windows, the block's width). A window's result is its own."""

    def close(self) -> None: ...


INPUT = "spectra"
OUTPUT = "embedding"

PRECISIONS = {"cpu": "INT8", "int8": "INT8", "fp16": "FP16", "fp32": "FP32"}

# The first of these that a bundle has, and that works, is the one used.
CPU_GRAPHS = ("cpu", "fp32")
GPU_GRAPHS = ("int8", "fp16", "fp32")
