"""The GPU back end: TensorRT engines, run through the CUDA runtime on a stream of our own."""

import ctypes
import functools
import logging
import math
import threading
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from edge_ffcac.runtime.embedding.backend import INPUT, OUTPUT, BackendError
from edge_ffcac.runtime.embedding.tensorrt.cuda import Cuda, load_tensorrt
from edge_ffcac.runtime.types import Float32

log = logging.getLogger(__name__)


class UnreadableEngineError(BackendError):
    """TensorRT refused to load an engine, which a new build may mend."""


@functools.cache
def _logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process, and ignores any other."""
    return trt.Logger(trt.Logger.Severity.ERROR)


class TensorrtBackend:
    """Add each block's engine in order. Everything is allocated there, and `close` frees it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._trt, self._cuda = load_tensorrt(), Cuda()
        self._blocks: list[_Block] = []
        self._lock = threading.Lock()
        self._held = ExitStack()
        # By default a thread spins until the GPU has finished.
        self._cuda.call("cudaSetDeviceFlags", self._cuda.runtime.cudaDeviceScheduleBlockingSync)
        self._stream = self._cuda.call("cudaStreamCreateWithFlags", self._cuda.runtime.cudaStreamNonBlocking)
        self._held.callback(self._cuda.call, "cudaStreamDestroy", self._stream)

    def add(self, serialised: bytes, input_shape: tuple[int, ...], width: int) -> None:
        # An engine keeps its runtime alive, and a context its engine.
        engine = self._trt.Runtime(_logger(self._trt)).deserialize_cuda_engine(serialised)
        if engine is None:
            raise UnreadableEngineError("TensorRT cannot load the engine.")
        shapes = {INPUT: input_shape, OUTPUT: (1, width)}
        for name, shape in shapes.items():
            found, kind = engine.get_tensor_shape(name), engine.get_tensor_dtype(name)
            if found != shape or kind != self._trt.DataType.FLOAT:
                raise BackendError(f"The engine's {name} is {found} of {kind}, and {shape} of FP32 is expected.")
        buffers = {name: _Buffer(self._cuda, shape, self._held) for name, shape in shapes.items()}
        self._blocks.append(_Block(self._cuda, self._stream, engine, buffers, self._held))

    def run(self, block: int, spectra: Float32) -> Float32:
        with self._lock:
            if not self._blocks:
                raise BackendError(f"{self.name} has been closed.")
            return self._blocks[block].run(spectra)

    def close(self) -> None:
        with self._lock:
            self._blocks.clear()
            try:
                self._held.close()
            except BackendError as error:  # after a fault on the GPU, every call repeats it; that one was reported
                log.debug("While freeing the GPU: %s", error)


class _Buffer:
    """A tensor on the GPU, and its twin in pinned host memory."""

    def __init__(self, cuda: Cuda, shape: tuple[int, ...], held: ExitStack) -> None:
        self.size = 4 * math.prod(shape)
        self.host = cuda.call("cudaMallocHost", self.size)
        held.callback(cuda.call, "cudaFreeHost", self.host)
        self.device = cuda.call("cudaMalloc", self.size)
        held.callback(cuda.call, "cudaFree", self.device)
        self.array = np.ctypeslib.as_array(ctypes.cast(self.host, ctypes.POINTER(ctypes.c_float)), shape)
        self.array.fill(0)


class _Block:
    def __init__(self, cuda: Cuda, stream: Any, engine: Any, buffers: dict[str, _Buffer], held: ExitStack) -> None:
        self._cuda, self._stream = cuda, stream
        self._input, self._output = buffers[INPUT], buffers[OUTPUT]
        self._context = engine.create_execution_context()
        if self._context is None:
            raise BackendError("TensorRT could not make an execution context. The GPU may be out of memory.")
        held.callback(delattr, self, "_context")  # which frees it, after the CUDA graph and before the buffers
        for name, buffer in buffers.items():
            if not self._context.set_tensor_address(name, buffer.device):
                raise BackendError(f"TensorRT refused the address of {name}.")
        self._enqueue()  # the first run finishes TensorRT's own setting up, which cannot be captured
        cuda.call("cudaStreamSynchronize", stream)
        self._graph = None
        try:
            self._graph = self._capture()
            held.callback(cuda.call, "cudaGraphExecDestroy", self._graph)
        except BackendError as error:
            log.info("Running without a CUDA graph, which takes a little more CPU: %s", error)
            with suppress(BackendError):
                cuda.call("cudaGetLastError")  # reading the failure clears it

    def run(self, spectra: Float32) -> Float32:
        results = np.empty((len(spectra), self._output.array.shape[1]), np.float32)
        for window, result in zip(spectra, results, strict=True):
            self._input.array[0] = window
            if self._graph is None:
                self._enqueue()
            else:
                self._cuda.call("cudaGraphLaunch", self._graph, self._stream)
            self._cuda.call("cudaStreamSynchronize", self._stream)
            result[:] = self._output.array[0]
        return results

    def _enqueue(self) -> None:
        call, kinds, stream = self._cuda.call, self._cuda.runtime.cudaMemcpyKind, self._stream
        source, result = self._input, self._output
        call("cudaMemcpyAsync", source.device, source.host, source.size, kinds.cudaMemcpyHostToDevice, stream)
        if not self._context.execute_async_v3(int(stream)):
            raise BackendError("TensorRT could not run the engine.")
        call("cudaMemcpyAsync", result.host, result.device, result.size, kinds.cudaMemcpyDeviceToHost, stream)

    def _capture(self) -> Any:
        """Both copies and every kernel, as one launch."""
        call, modes = self._cuda.call, self._cuda.runtime.cudaStreamCaptureMode
        with ExitStack() as held:
            call("cudaStreamBeginCapture", self._stream, modes.cudaStreamCaptureModeThreadLocal)
            try:
                self._enqueue()
            finally:
                graph = call("cudaStreamEndCapture", self._stream)
                held.callback(call, "cudaGraphDestroy", graph)
            return call("cudaGraphInstantiate", graph, 0)
