"""The ridge classifier of Si et al., equations 5 to 9. G and C are float64, and are all that it remembers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_factor, cho_solve

from edge_ffcac.runtime.types import Float64

ROWS_AT_ONCE = 1024


@dataclass
class Ridge:
    """G = E'E (its lower triangle, in Fortran order) and C = E'Y, with one column of C for each class."""

    gram: Float64
    targets: dict[str, Float64]

    @classmethod
    def empty(cls, width: int) -> "Ridge":
        return cls(np.zeros((width, width), order="F"), {})

    def add(self, rows: NDArray[np.floating], label: str | None, weights: NDArray[np.floating] | float = 1.0) -> None:
        """Equations 8 and 9. With no label the rows are background: their target is zero, so only G changes."""
        roots = np.broadcast_to(np.sqrt(weights, dtype=np.float64), len(rows))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            scaled = rows[part] * roots[part, None]
            self.gram = blas.dsyrk(1.0, scaled.T, beta=1.0, c=self.gram, lower=True, overwrite_c=True)
            if label is not None:
                self.targets[label] = self.targets.get(label, 0.0) + roots[part] @ scaled

    def factor(self, penalty: Float64 | float) -> Float64:
        """The lower Cholesky factor of G + lambda I. Lambda is one number, or one for each value of the embedding."""
        matrix = self.gram.copy(order="F")
        matrix[np.diag_indices_from(matrix)] += penalty
        return cho_factor(matrix, lower=True, overwrite_a=True, check_finite=False)[0]

    def solve(self, penalty: Float64 | float) -> Float64:
        """Equation 5: (width, classes), in the order of `targets`."""
        return self.solve_with(self.factor(penalty))

    def solve_with(self, factor: Float64) -> Float64:
        """A leading square of the factor gives the classifier that sees only the leading values of the embedding."""
        targets = np.stack(list(self.targets.values()), axis=1)
        return cho_solve((factor, True), targets[: len(factor)], check_finite=False)
