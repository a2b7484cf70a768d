"""The seam between the extractor and whatever runs its graphs."""

from typing import Protocol

from edge_ffcac.runtime.types import Float32


class Backend(Protocol):
    """Runs each block of one extractor. `run` may be called from several threads at once."""

    @property
    def name(self) -> str:
        """For people, such as "onnxruntime INT8"."""

    def run(self, block: int, spectra: Float32) -> Float32:
        """(windows, views, frames, bands) to (windows, the block's width). A window's result is its own."""

    def close(self) -> None: ...
