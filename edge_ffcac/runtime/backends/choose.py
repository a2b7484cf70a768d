"""Picking where a bundle runs."""

from pathlib import Path

from edge_ffcac.runtime.backends.base import Backend
from edge_ffcac.runtime.backends.graphs import CPU_GRAPHS, PRECISIONS
from edge_ffcac.runtime.backends.onnx import OnnxBackend, open_session
from edge_ffcac.runtime.backends.verify import verify_backend
from edge_ffcac.runtime.bundle import Bundle
from edge_ffcac.runtime.types import Progress, no_progress


def open_backend(
    bundle: Bundle, choice: str, cache: Path, progress: Progress = no_progress, verify: bool = False
) -> Backend:
    kind = next(kind for kind in CPU_GRAPHS if kind in bundle.graphs)
    sessions = [open_session(bundle.graph(kind, block)) for block in range(len(bundle.manifest.blocks))]
    backend = OnnxBackend(sessions, PRECISIONS[kind])
    if verify:
        verify_backend(bundle, backend, PRECISIONS[kind])
    return backend
