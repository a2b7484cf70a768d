"""Few-shot, class-incremental sound recognition for small boards. `Home` is the way in."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_ffcac.runtime.detection.listener import Listener
    from edge_ffcac.runtime.enrollment.take import CutTake
    from edge_ffcac.runtime.errors import FfcacError
    from edge_ffcac.runtime.events import Event
    from edge_ffcac.runtime.home import Home

__all__ = ["CutTake", "Event", "FfcacError", "Home", "Listener"]

# onnxruntime stores a device id and starts reporting as it is imported, so its own switch comes too late.
# Child processes inherit this one.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_MODULES = {
    "CutTake": "edge_ffcac.runtime.enrollment.take",
    "Event": "edge_ffcac.runtime.events",
    "FfcacError": "edge_ffcac.runtime.errors",
    "Home": "edge_ffcac.runtime.home",
    "Listener": "edge_ffcac.runtime.detection.listener",
}


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts without NumPy.
    if name not in _MODULES:
        raise AttributeError(f"module 'edge_ffcac' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)
