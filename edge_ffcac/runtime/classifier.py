"""The solved classifier: all that listening needs, with nothing left to compute."""

from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.types import Float32


@dataclass(frozen=True)
class Classifier:
    labels: tuple[str, ...]
    weights: Float32  # (width, classes); of length one for cosine scores
    cosine: bool
    penalty: float  # the lambda that cross-validation picked

    def scores(self, embeddings: Float32) -> Float32:
        """(n, width) to (n, classes). A ridge score is near 1 for the class, and near 0 for anything else."""
        scores = embeddings @ self.weights
        return scores / np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-20) if self.cosine else scores
