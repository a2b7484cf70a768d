"""A strict FAKE of `tensorrt`. An "engine" is the ONNX graph itself, run in onnxruntime with FP16 rounding.

It has only what the product calls, and scripts/check_nvidia_bindings.py holds each public name to NVIDIA's. The
environment steers it, so that it reaches the builder's process too:

    FAKE_TENSORRT_VERSION   as `__version__`
    FAKE_TENSORRT_FAULTS    words such as int8:wrong, with the faults wrong, nan, unparsed, unbuilt and crash
    FAKE_TENSORRT_LOG       a file that gets a line for each build: its precision, and the timings that it started with
"""

import enum
import functools
import os
import signal
import weakref
from pathlib import Path

from cuda.bindings import runtime as _cuda

__version__ = os.environ.get("FAKE_TENSORRT_VERSION", "10.3.0")


def _precision(graph):
    return "int8" if b"QuantizeLinear" in graph else "fp16" if b"Cast" in graph else "fp32"


def _faulty(graph, fault):
    return f"{_precision(graph)}:{fault}" in os.environ.get("FAKE_TENSORRT_FAULTS", "").split()


@functools.cache
def _session(graph):
    from edge_ffcac.export.checks.emulation import with_rounding
    from edge_ffcac.runtime.embedding.cpu import open_session

    return open_session(with_rounding(graph)[0].serialise(), optimise=False)


class NetworkDefinitionCreationFlag(enum.IntEnum):
    STRONGLY_TYPED = 0 if __version__.startswith("11") else 1


class MemoryPoolType(enum.Enum):
    WORKSPACE = 0


class BuilderFlag(enum.Enum):
    TF32 = 6


class DataType(enum.Enum):
    FLOAT = 0


class Logger:
    class Severity(enum.Enum):
        ERROR = 1

    def __init__(self, min_severity):
        assert isinstance(min_severity, Logger.Severity)


_first_logger = []


def _register(logger):
    assert isinstance(logger, Logger)
    _first_logger[:] = _first_logger or [logger]
    assert logger is _first_logger[0], "TensorRT ignores every logger but the first of a process"


class IProgressMonitor:
    def __init__(self):
        self._initialised = True

    def phase_start(self, phase_name, parent_phase, num_steps):
        raise NotImplementedError

    def step_complete(self, phase_name, step):
        raise NotImplementedError

    def phase_finish(self, phase_name):
        raise NotImplementedError


class INetworkDefinition:
    _graph = None


class ParserError:
    def __str__(self):
        return "In node 0: UNSUPPORTED_NODE"


class OnnxParser:
    num_errors = 0

    def __init__(self, network, logger):
        assert isinstance(network, INetworkDefinition) and isinstance(logger, Logger)
        self._network = network

    def parse(self, model):
        self.num_errors = int(_faulty(model, "unparsed") or b"com.microsoft" in model)
        self._network._graph = None if self.num_errors else model
        return not self.num_errors

    def get_error(self, index):
        assert index < self.num_errors
        return ParserError()


class ITimingCache:
    _builds = b""

    def serialize(self):
        return memoryview(self._builds)


class IBuilderConfig:
    __slots__ = ("_tf32", "_timings", "_workspace", "progress_monitor")

    def set_memory_pool_limit(self, pool, pool_size):
        assert isinstance(pool, MemoryPoolType)
        self._workspace = pool_size

    def clear_flag(self, flag):
        assert isinstance(flag, BuilderFlag)
        self._tf32 = False

    def create_timing_cache(self, serialized_timing_cache):
        cache = ITimingCache()
        cache._builds = bytes(serialized_timing_cache)
        return cache

    def set_timing_cache(self, cache, ignore_mismatch):
        assert isinstance(cache, ITimingCache) and ignore_mismatch is False
        self._timings = cache
        return True


class Builder:
    def __init__(self, logger):
        _register(logger)

    def create_network(self, flags):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return INetworkDefinition()

    def create_builder_config(self):
        return IBuilderConfig()

    def build_serialized_network(self, network, config):
        graph, monitor = network._graph, config.progress_monitor
        assert graph and monitor._initialised and config._workspace and not config._tf32
        if log := os.environ.get("FAKE_TENSORRT_LOG"):
            with Path(log).open("a") as file:
                file.write(f"{_precision(graph)} {len(config._timings._builds)}\n")
        monitor.phase_start("Building", None, 2)
        assert monitor.step_complete("Building", 0) is True
        if _faulty(graph, "crash"):
            os.kill(os.getpid(), signal.SIGKILL)
        assert monitor.step_complete("Building", 1) is True
        monitor.phase_finish("Building")
        config._timings._builds += b"."
        return None if _faulty(graph, "unbuilt") else memoryview(f"{__version__}\n".encode() + graph)


class IExecutionContext:
    _warm = False

    def set_tensor_address(self, name, memory):
        assert type(memory) is int and name in self._engine._shapes
        _cuda._gpu.get("device", memory)
        self._addresses[name] = memory
        return True

    def execute_async_v3(self, stream_handle):
        assert type(stream_handle) is int and self._addresses.keys() == self._engine._shapes.keys()
        stream = _cuda._gpu.get("stream", stream_handle)
        assert self._warm or stream.captured is None, "an engine must run once before it is captured"
        if stream.captured is not None and stream.spoiled:
            return False
        self._warm, context = True, weakref.ref(self)
        _cuda._gpu.enqueue(stream_handle, lambda: context()._compute())
        return True

    def _compute(self):
        import numpy as np

        graph, shapes = self._engine._graph, self._engine._shapes
        source, target = (np.frombuffer(_cuda._gpu.get("device", self._addresses[name]), "f4") for name in shapes)
        (result,) = _session(graph).run(None, {"spectra": source.reshape(shapes["spectra"])})
        target[:] = np.nan if _faulty(graph, "nan") else result[0, :: -1 if _faulty(graph, "wrong") else 1]


class ICudaEngine:
    def get_tensor_shape(self, name):
        return self._shapes[name]

    def get_tensor_dtype(self, name):
        assert name in self._shapes
        return DataType.FLOAT

    def create_execution_context(self):
        context = IExecutionContext()
        context._engine, context._addresses = self, {}
        gpu = _cuda._gpu
        weakref.finalize(context, gpu.free, "context", gpu.hold("context", None))
        return context


class Runtime:
    def __init__(self, logger):
        _register(logger)

    def deserialize_cuda_engine(self, serialized_engine):
        version, _, graph = serialized_engine.partition(b"\n")
        if version != __version__.encode():
            return None
        engine, session = ICudaEngine(), _session(graph)
        engine._graph = graph
        engine._shapes = {end.name: tuple(end.shape) for end in session.get_inputs() + session.get_outputs()}
        return engine
