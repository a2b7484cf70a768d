"""The ridge classifier of Si et al., equations 5 to 9. G and C are float64, and are all that it remembers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_factor, cho_solve

from edge_ffcac.runtime.types import Float64


@dataclass
class Ridge:
    """G = E'E (its lower triangle, in Fortran order) and C = E'Y, with one column of C for each class."""

    gram: Float64
    targets: dict[str, Float64]

    @classmethod
    def empty(cls, width: int) -> "Ridge":
        return cls(np.zeros((width, width), order="F"), {})

    def add(self, rows: NDArray[np.floating], label: str | None, weight: float = 1.0) -> None:
        """Equations 8 and 9. With no label the rows are background: their target is zero, so only G changes."""
        exact = np.ascontiguousarray(rows, np.float64)
        self.gram = blas.dsyrk(weight, exact.T, beta=1.0, c=self.gram, lower=True, overwrite_c=True)
        if label is not None:
            self.targets[label] = self.targets.get(label, 0.0) + weight * exact.sum(axis=0)

    def factor(self, penalty: float) -> Float64:
        """The lower Cholesky factor of G + lambda I."""
        matrix = self.gram.copy(order="F")
        matrix[np.diag_indices_from(matrix)] += penalty
        return cho_factor(matrix, lower=True, overwrite_a=True, check_finite=False)[0]

    def solve(self, penalty: float) -> Float64:
        """Equation 5: (width, classes), in the order of `targets`."""
        return cho_solve((self.factor(penalty), True), np.stack(list(self.targets.values()), 1), check_finite=False)
