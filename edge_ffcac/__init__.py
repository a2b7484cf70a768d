"""Few-shot, class-incremental sound recognition for small boards. `Home` is the way in."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge_ffcac.runtime.detection.listener import Listener
    from edge_ffcac.runtime.errors import FfcacError
    from edge_ffcac.runtime.events import Event
    from edge_ffcac.runtime.home import Home

__all__ = ["Event", "FfcacError", "Home", "Listener"]


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts without NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'edge_ffcac' has no attribute '{name}'")
    return getattr(importlib.import_module("edge_ffcac.runtime.home"), name)
