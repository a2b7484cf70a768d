"""Picking where a bundle runs: the GPU at the lowest precision that gives right answers, else the CPU."""

import importlib.util
import logging
from functools import partial
from pathlib import Path

from edge_ffcac.runtime.bundle import Bundle
from edge_ffcac.runtime.embedding.backend import CPU_GRAPHS, GPU_GRAPHS, PRECISIONS, Backend, BackendError
from edge_ffcac.runtime.embedding.cpu import open_bundle_on_cpu
from edge_ffcac.runtime.embedding.tensorrt.cache import EngineCache
from edge_ffcac.runtime.embedding.tensorrt.cuda import Gpu, find_gpu
from edge_ffcac.runtime.embedding.tensorrt.runner import TensorrtBackend, UnreadableEngineError
from edge_ffcac.runtime.embedding.verify import verify_backend
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.board import jetson_linux
from edge_ffcac.runtime.types import Progress, no_progress

CHOICES = ("auto", "tensorrt", "cpu")

log = logging.getLogger(__name__)


def open_backend(
    bundle: Bundle, choice: str, cache: Path, progress: Progress = no_progress, verify: bool = False
) -> Backend:
    """Engines are kept in `cache`, and must reproduce the reference embeddings every time that they are opened.

    `verify` asks that of the CPU's graph too, and tries again the builds that failed before.
    """
    if choice not in CHOICES:
        raise FfcacError(f"There is no back end '{choice}'. Choose from: {', '.join(CHOICES)}.")
    if choice == "tensorrt" or (choice == "auto" and expects_gpu() and has_gpu_graphs(bundle)):
        try:
            return _open_gpu(bundle, cache, progress, retry=verify, step_down=choice == "auto")
        except BackendError as error:
            if choice == "tensorrt":
                raise BackendError(f"{error} See `edge-ffcac doctor`, or leave out --backend tensorrt.") from error
            log.warning("%s Using the CPU instead. See `edge-ffcac doctor`.", error)
            verify = True  # `install` may have seen only the GPU
    kind = _kinds(bundle, CPU_GRAPHS)[0]
    backend = open_bundle_on_cpu(bundle, kind)
    if verify:
        try:
            verify_backend(bundle, backend, PRECISIONS[kind])
        except BackendError as error:
            raise BackendError(f"{error} Export it again with this version of edge-ffcac, or with --fp32.") from error
    return backend


def expects_gpu() -> bool:
    """Whether running on the CPU would be news to the user."""
    return jetson_linux() is not None or importlib.util.find_spec("tensorrt") is not None


def has_gpu_graphs(bundle: Bundle) -> bool:
    """The bundle that comes with the package has none."""
    return any(kind in bundle.graphs for kind in GPU_GRAPHS)


def best_gpu_backend(bundle: Bundle, gpu: Gpu) -> str:
    """The name of the back end that runs when nothing fails."""
    return _name(_kinds(bundle, GPU_GRAPHS)[0], gpu)


def _kinds(bundle: Bundle, wanted: tuple[str, ...]) -> list[str]:
    if kinds := [kind for kind in wanted if kind in bundle.graphs]:
        return kinds
    raise BackendError(
        f"{bundle.path} has none of the graphs {', '.join(wanted)}. Make one that has with `edge-ffcac export`."
    )


def _name(kind: str, gpu: Gpu) -> str:
    return f"TensorRT {gpu.tensorrt} {PRECISIONS[kind]}"


def _open_gpu(bundle: Bundle, cache: Path, progress: Progress, retry: bool, step_down: bool) -> Backend:
    gpu = find_gpu()
    engines, kinds = EngineCache(cache, gpu), _kinds(bundle, GPU_GRAPHS)
    for kind, lower in zip(kinds, [*kinds[1:], None], strict=True):
        backend = TensorrtBackend(_name(kind, gpu))
        try:
            _add_engines(backend, bundle, kind, engines, progress, retry or not step_down)
            verify_backend(bundle, backend, PRECISIONS[kind])
            return backend
        except BaseException as error:
            backend.close()
            if not isinstance(error, BackendError):
                raise
            failure = f"The {PRECISIONS[kind]} engine is not used. {error}"
            if not (lower and step_down):
                raise BackendError(failure) from error
            log.warning("%s Trying %s instead.", failure, PRECISIONS[lower])
    raise AssertionError("the last kind returns or raises")


def _add_engines(
    backend: TensorrtBackend, bundle: Bundle, kind: str, engines: EngineCache, progress: Progress, retry: bool
) -> None:
    for index, block in enumerate(bundle.manifest.blocks):
        name, graph = f"{kind}-{index}", bundle.graph(kind, index)
        add = partial(backend.add, input_shape=block.input_shape(bundle.manifest.window_samples), width=block.width)
        if stored := engines.stored(name, graph, retry):
            try:
                add(stored)
                continue
            except UnreadableEngineError:
                log.warning("Rebuilding the TensorRT engine %s, as TensorRT no longer loads it.", name)
        task = f"Building the {PRECISIONS[kind]} engine of {block.name}, which can take minutes"
        add(engines.build(name, graph, partial(progress, task)))
