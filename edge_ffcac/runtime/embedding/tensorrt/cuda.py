"""The CUDA runtime, with every result checked."""

import importlib
from dataclasses import dataclass
from typing import Any

from edge_ffcac.runtime.embedding.backend import BackendError

OLDEST_TENSORRT = (10, 3)


class TensorrtMissingError(BackendError):
    """TensorRT cannot be imported."""


class BindingsError(BackendError):
    """CUDA's Python bindings cannot be imported, or are newer than the driver."""


@dataclass(frozen=True)
class Gpu:
    """All that an engine is tied to, apart from its graph."""

    name: str
    tensorrt: str


class Cuda:
    def __init__(self) -> None:
        self.runtime = _load("cuda.bindings.runtime", BindingsError)

    def call(self, function: str, *arguments: Any) -> Any:
        """What the function gives beside its status, if anything."""
        try:
            status, *results = getattr(self.runtime, function)(*arguments)
        except RuntimeError as error:  # how some versions of the bindings say that there is no driver
            raise BackendError(f"{function} failed: {error}.") from error
        if status == self.runtime.cudaError_t.cudaErrorInsufficientDriver:
            raise BindingsError(f"{function} failed with {status.name}.")
        if status != self.runtime.cudaError_t.cudaSuccess:
            raise BackendError(f"{function} failed with {status.name}.")
        return results[0] if results else None


def load_tensorrt() -> Any:
    return _load("tensorrt", TensorrtMissingError)


def _load(module: str, failure: type[BackendError]) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise failure(f"{module} cannot be imported ({error}).") from error


def find_gpu() -> Gpu:
    """The first GPU, if TensorRT can use it."""
    version = load_tensorrt().__version__
    if tuple(map(int, version.split(".")[:2])) < OLDEST_TENSORRT:
        raise BackendError(f"TensorRT is {version}, and 10.3 or later is needed, as in JetPack 6.1.")
    device = Cuda().call("cudaGetDeviceProperties", 0)
    return Gpu(f"{device.name.decode()} (compute capability {device.major}.{device.minor})", version)
