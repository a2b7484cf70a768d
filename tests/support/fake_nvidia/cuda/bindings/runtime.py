"""A strict FAKE of `cuda.bindings.runtime`. No GPU is involved.

It has only what the product calls, and scripts/check_nvidia_bindings.py holds each public name to NVIDIA's. Work on a
stream happens only when the stream is synchronised, device addresses cannot be read from the host, and any misuse
raises AssertionError. Tests steer and inspect it through `_gpu`.
"""

import ctypes
import enum
import functools
import itertools
import types

cudaStreamNonBlocking = 1
cudaDeviceScheduleBlockingSync = 4


class cudaError_t(enum.IntEnum):
    cudaSuccess = 0
    cudaErrorMemoryAllocation = 2
    cudaErrorInsufficientDriver = 35
    cudaErrorStreamCaptureInvalidated = 901


class cudaMemcpyKind(enum.IntEnum):
    cudaMemcpyHostToDevice = 1
    cudaMemcpyDeviceToHost = 2


class cudaStreamCaptureMode(enum.IntEnum):
    cudaStreamCaptureModeThreadLocal = 1


class _Gpu:
    def __init__(self):
        self.name = b"Fake Orin"
        self.calls = []
        self.fail_at = None  # the number of the call that runs out of memory
        self.captures = True
        self.blocking = False
        self.last_error = cudaError_t.cudaSuccess
        self.live = {}  # every address and handle that has not been freed: (kind, what it holds)
        self._addresses = itertools.count(1 << 60, 1 << 32)

    def hold(self, kind, thing, address=None):
        address = address or next(self._addresses)
        self.live[address] = (kind, thing)
        return address

    def get(self, kind, handle):
        assert self.live.get(int(handle), (None,))[0] == kind, f"{handle} is not a live {kind}"
        return self.live[int(handle)][1]

    def free(self, kind, handle):
        self.get(kind, handle)
        del self.live[int(handle)]

    def enqueue(self, stream, work):
        stream = self.get("stream", stream)
        (stream.pending if stream.captured is None else stream.captured).append(work)


class _Handle:
    """As the real ones, it is not an int until it is made one."""

    def __init__(self, address):
        self._address = address

    def __int__(self):
        return self._address


_gpu = _Gpu()


def _api(results=0, can_fail=True):
    def decorate(function):
        @functools.wraps(function)
        def call(*arguments):
            _gpu.calls.append(function.__name__)
            if can_fail and len(_gpu.calls) == _gpu.fail_at:
                result = cudaError_t.cudaErrorMemoryAllocation
            else:
                result = function(*arguments)
            if isinstance(result, cudaError_t):
                _gpu.last_error = result
                return (result, *[None] * results)
            return (cudaError_t.cudaSuccess, *[result] * results)

        return call

    return decorate


def cudaGetLastError():
    error, _gpu.last_error = _gpu.last_error, cudaError_t.cudaSuccess
    return (error,)


@_api(1)
def cudaGetDeviceProperties(device):
    assert device == 0
    return types.SimpleNamespace(name=_gpu.name, major=8, minor=7)


@_api()
def cudaSetDeviceFlags(flags):
    _gpu.blocking = flags == cudaDeviceScheduleBlockingSync


@_api(1)
def cudaMalloc(size):
    return _gpu.hold("device", bytearray(b"\xff" * size))


@_api(1)
def cudaMallocHost(size):
    memory = (ctypes.c_ubyte * size)(*b"\xff" * size)
    return _gpu.hold("pinned", memory, ctypes.addressof(memory))


@_api(can_fail=False)
def cudaFree(devPtr):
    _gpu.free("device", devPtr)


@_api(can_fail=False)
def cudaFreeHost(ptr):
    _gpu.free("pinned", ptr)


@_api(1)
def cudaStreamCreateWithFlags(flags):
    assert flags == cudaStreamNonBlocking
    return _Handle(_gpu.hold("stream", types.SimpleNamespace(pending=[], captured=None, spoiled=False)))


@_api(can_fail=False)
def cudaStreamDestroy(stream):
    assert _gpu.get("stream", stream).captured is None, "the stream is still capturing"
    _gpu.free("stream", stream)


@_api()
def cudaStreamSynchronize(stream):
    stream = _gpu.get("stream", stream)
    assert stream.captured is None, "a capturing stream cannot be synchronised"
    while stream.pending:
        stream.pending.pop(0)()


@_api()
def cudaMemcpyAsync(dst, src, count, kind, stream):
    assert isinstance(kind, cudaMemcpyKind)
    ends = ("device", "pinned") if kind == cudaMemcpyKind.cudaMemcpyHostToDevice else ("pinned", "device")

    def copy():
        target, source = map(_gpu.get, ends, (dst, src))
        assert count == len(target) == len(source)
        memoryview(target).cast("B")[:] = bytes(source)

    _gpu.enqueue(stream, copy)


@_api()
def cudaStreamBeginCapture(stream, mode):
    stream = _gpu.get("stream", stream)
    assert isinstance(mode, cudaStreamCaptureMode) and stream.captured is None
    stream.captured, stream.spoiled = [], not _gpu.captures


@_api(1, can_fail=False)
def cudaStreamEndCapture(stream):
    stream = _gpu.get("stream", stream)
    work, stream.captured = stream.captured, None
    assert work is not None, "the stream is not capturing"
    return cudaError_t.cudaErrorStreamCaptureInvalidated if stream.spoiled else _Handle(_gpu.hold("graph", work))


@_api(1)
def cudaGraphInstantiate(graph, flags):
    return _Handle(_gpu.hold("executable graph", list(_gpu.get("graph", graph))))


@_api()
def cudaGraphLaunch(graphExec, stream):
    for work in _gpu.get("executable graph", graphExec):
        _gpu.enqueue(stream, work)


@_api(can_fail=False)
def cudaGraphDestroy(graph):
    _gpu.free("graph", graph)


@_api(can_fail=False)
def cudaGraphExecDestroy(graphExec):
    _gpu.free("executable graph", graphExec)
