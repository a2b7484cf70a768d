"""Whether a back end gives the embeddings that torch gave. Export and the device judge by the same rule."""

from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.bundle import REFERENCE_EMBEDDINGS, REFERENCE_WINDOWS, Bundle
from edge_ffcac.runtime.embedding.backend import Backend, BackendError
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32

# The largest error allowed at each precision: over all windows, and on any one of them.
ERROR_LIMITS = {"FP32": (0.01, 0.03), "FP16": (0.05, 0.15), "INT8": (0.3, 0.7)}


@dataclass(frozen=True)
class Deviation:
    """Distance from torch's embedding, as a share of the usual distance between a sound and the average sound.

    A plain cosine would hide damage, as most of it can come from what all embeddings have in common.
    """

    typical: float
    worst: float

    def within(self, precision: str) -> bool:
        typical, worst = ERROR_LIMITS[precision]
        return self.typical <= typical and self.worst <= worst  # false for NaN too

    def __str__(self) -> str:
        return f"{self.typical:.2%} (worst window {self.worst:.2%})"


def relative_errors(expected: Float32, found: Float32) -> Float32:
    """One error for each row, in the units of `Deviation`."""
    spread = np.sqrt(expected.var(axis=0).sum())
    return np.linalg.norm(found - expected, axis=1) / max(spread, 1e-20)


def deviation(manifest: Manifest, expected: Float32, found: Float32) -> Deviation:
    """That of the worst block, so that a sound one cannot cover for a broken one."""
    errors = np.array(list(map(relative_errors, manifest.split(expected), manifest.split(found))))
    return Deviation(float(errors.mean(axis=1).max()), float(errors.max()))


def verify_backend(bundle: Bundle, backend: Backend, precision: str) -> None:
    """Raise unless the back end reproduces the bundle's reference embeddings."""
    expected = bundle.array(REFERENCE_EMBEDDINGS)
    found = Extractor(bundle.exported, backend).embed(bundle.array(REFERENCE_WINDOWS))
    if found.shape != expected.shape:
        raise BackendError(f"{backend.name} gives embeddings of shape {found.shape}, and {expected.shape} is expected.")
    if not (error := deviation(bundle.manifest, expected, found)).within(precision):
        raise BackendError(
            f"{backend.name} gives wrong answers: it is off the bundle's reference embeddings by {error}, "
            f"and {Deviation(*ERROR_LIMITS[precision])} is allowed."
        )
