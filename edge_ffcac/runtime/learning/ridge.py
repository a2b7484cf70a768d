"""The ridge classifier of Si et al., equations 5 to 9. G and C are float64, and are all that it remembers."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.types import Float64

ROWS_AT_ONCE = 512  # each update passes over all of G, so rows are gathered first
FACTOR_BLOCK = 64  # rows of the Cholesky factor at a time; 48 and 128 are no faster
SOLVE_BLOCK = 32  # a triangle of this many rows is cheap to invert, which every solve does anew


class Ridge:
    """The Gram matrix G = E'E of the rows E, and C = E'Y, whose column for each class is in `targets`."""

    def __init__(self, gram: Float64, targets: dict[str, Float64]) -> None:
        self.targets = targets
        self._gram = gram
        self._gathered: list[Float64] = []  # weighted rows that are in C, and not yet in G

    @classmethod
    def empty(cls, width: int) -> "Ridge":
        return cls(np.zeros((width, width)), {})

    @property
    def gram(self) -> Float64:
        self._update_gram()
        return self._gram

    def copy(self) -> "Ridge":
        return Ridge(self.gram.copy(), dict(self.targets))

    def add(self, rows: NDArray[np.floating], label: str | None, weights: NDArray[np.floating] | float = 1.0) -> None:
        """Equations 8 and 9. With no label the rows are background: their target is zero, so only G changes."""
        roots = np.broadcast_to(np.sqrt(weights, dtype=np.float64), len(rows))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            weighted = rows[part] * roots[part, None]
            if label is not None:
                self.targets[label] = self.targets.get(label, 0.0) + roots[part] @ weighted
            self._gathered.append(weighted)
            if sum(map(len, self._gathered)) >= ROWS_AT_ONCE:
                self._update_gram()

    def remove_background(self, rows: NDArray[np.floating], weights: NDArray[np.floating] | float) -> None:
        """Undo `add` with no label."""
        weighted = rows * np.sqrt(weights, dtype=np.float64).reshape(-1, 1)
        self._gram -= weighted.T @ weighted

    def target_matrix(self, labels: Iterable[str]) -> Float64:
        """C: (width, classes), with its columns in that order. That of a class with no shot is zero."""
        return np.stack([self.targets.get(label, np.zeros(len(self._gram))) for label in labels], axis=1)

    def factor(self, penalty: Float64 | float) -> Float64:
        """The lower Cholesky factor of G + lambda I. Lambda is one number, or one for each value of the embedding."""
        gram = self.gram
        penalties = np.broadcast_to(penalty, len(gram))
        # Block by block, as NumPy's own routine would hold three more copies of G, and is slower for it.
        upper = np.zeros(gram.shape)
        for start in range(0, len(gram), FACTOR_BLOCK):
            block = slice(start, start + FACTOR_BLOCK)
            panel = gram[block, start:] - upper[:start, block].T @ upper[:start, start:]
            size = len(panel)
            corner = np.linalg.cholesky(panel[:, :size] + np.diag(penalties[block]))
            upper[block, block] = corner.T
            upper[block, start + size :] = np.linalg.inv(corner) @ panel[:, size:]
        return upper.T

    def solve(self, penalty: Float64 | float) -> Float64:
        """Equation 5: (width, classes), in the order of `targets`."""
        return cholesky_solve(self.factor(penalty), self.target_matrix(self.targets))

    def _update_gram(self) -> None:
        if self._gathered:
            rows = np.concatenate(self._gathered)
            self._gathered = []
            self._gram += rows.T @ rows


def forward_substitute(lower: Float64, right: Float64) -> Float64:
    """L^-1 B for a lower triangular L."""
    result = np.array(right, np.float64, order="C")
    _substitute(lower, result, is_lower=True)
    return result


def cholesky_solve(lower: Float64, right: Float64) -> Float64:
    """(L L')^-1 B."""
    result = forward_substitute(lower, right)
    _substitute(lower.T, result, is_lower=False)
    return result


def _substitute(triangle: Float64, right: Float64, is_lower: bool) -> None:
    """Solve a triangular system in place. NumPy has no such solver, and by halves nearly all of it is products."""
    if len(triangle) <= SOLVE_BLOCK:
        right[:] = np.linalg.inv(triangle) @ right
        return
    top, bottom = slice(len(triangle) // 2), slice(len(triangle) // 2, None)
    first, second = (top, bottom) if is_lower else (bottom, top)
    _substitute(triangle[first, first], right[first], is_lower)
    right[second] -= triangle[second, first] @ right[first]
    _substitute(triangle[second, second], right[second], is_lower)
