"""Comparing a finished graph with torch, on final embeddings and on the decisions of a classifier."""

from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.embedding.verify import Deviation, deviation
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32

CLASSES, TRAINING_WINDOWS = 10, 256  # small enough to solve in no time
CLEAR_MARGIN = 0.05  # between torch's two best scores; closer calls may go either way in any precision
MIN_AGREEMENT = {"FP32": 1.0, "FP16": 0.99, "INT8": 0.9}


@dataclass(frozen=True)
class Parity:
    precision: str
    error: Deviation
    agreed: int
    decisions: int

    @property
    def passed(self) -> bool:
        return self.error.within(self.precision) and self.agreed >= MIN_AGREEMENT[self.precision] * self.decisions

    def __str__(self) -> str:
        return f"embeddings off by {self.error}, {self.agreed} of {self.decisions} decisions the same"


class ParityCheck:
    """A ridge classifier of made-up classes: each is the calibration windows that lie nearest to one of them."""

    def __init__(self, manifest: Manifest, training: Float32, expected: Float32) -> None:
        """Both are torch's embeddings: to learn from, and of the windows that graphs will be compared on."""
        self._manifest, self._expected = manifest, expected
        self._centre = training.mean(axis=0)
        rows = (training[:TRAINING_WINDOWS] - self._centre).astype(np.float64)
        directions = rows[:CLASSES] / np.linalg.norm(rows[:CLASSES], axis=1, keepdims=True)
        targets = np.eye(len(directions))[(rows @ directions.T).argmax(axis=1)]
        kernel = rows @ rows.T
        self._weights = rows.T @ np.linalg.solve(kernel + kernel.diagonal().mean() * np.eye(len(rows)), targets)

    def compare(self, precision: str, found: Float32) -> Parity:
        scores, answers = ((rows - self._centre) @ self._weights for rows in (self._expected, found))
        clear = np.diff(np.sort(scores)[:, -2:])[:, 0] >= CLEAR_MARGIN
        agreed = clear & (scores.argmax(axis=1) == answers.argmax(axis=1))
        return Parity(precision, deviation(self._manifest, self._expected, found), int(agreed.sum()), int(clear.sum()))
