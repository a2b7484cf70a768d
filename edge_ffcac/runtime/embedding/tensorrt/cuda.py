"""The CUDA runtime, with every result checked."""

import importlib
from dataclasses import dataclass
from typing import Any

from edge_ffcac.runtime.embedding.backend import BackendError

OLDEST_TENSORRT = (10, 3)


@dataclass(frozen=True)
class Gpu:
    """All that an engine is tied to, apart from its graph."""

    name: str
    tensorrt: str


class Cuda:
    def __init__(self) -> None:
        self.runtime = load("cuda.bindings.runtime")

    def call(self, function: str, *arguments: Any) -> Any:
        """What the function gives beside its status, if anything."""
        try:
            status, *results = getattr(self.runtime, function)(*arguments)
        except RuntimeError as error:  # how some versions of the bindings say that there is no driver
            raise BackendError(f"{function} failed: {error}.") from error
        if status != self.runtime.cudaError_t.cudaSuccess:
            raise BackendError(f"{function} failed with {status.name}.")
        return results[0] if results else None


def load(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise BackendError(f"{module} cannot be imported ({error}).") from error


def find_gpu() -> Gpu:
    """The first GPU, if TensorRT can use it."""
    version = load("tensorrt").__version__
    if tuple(map(int, version.split(".")[:2])) < OLDEST_TENSORRT:
        raise BackendError(f"TensorRT is {version}, and 10.3 or later is needed, as in JetPack 6.1.")
    device = Cuda().call("cudaGetDeviceProperties", 0)
    return Gpu(f"{device.name.decode()} (compute capability {device.major}.{device.minor})", version)
