"""Rounding a layer's weights to symmetric INT8, with one scale for each output channel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky

from edge_ffcac.calibration.ranges import LEVELS
from edge_ffcac.runtime.types import Float32

DAMPING = 0.1  # real sound also goes in directions that calibration sound did not
ROWS_AT_ONCE = 64


class Rounded(NamedTuple):
    levels: NDArray[np.int8]
    scales: Float32  # (output channels,)


def round_nearest(weight: Float32, axis: int, least: Float32 | float) -> Rounded:
    """Output channels lie along `axis`. No scale is below `least`."""
    peaks = np.abs(weight).max(axis=tuple(other for other in range(weight.ndim) if other != axis), keepdims=True)
    scales = np.maximum(peaks.ravel() / LEVELS, least).astype(np.float32)
    return Rounded(np.rint(weight / scales.reshape(peaks.shape)).astype(np.int8), scales)


def round_compensating(weight: Float32, gram: Float32, least: float) -> Rounded:
    """For an (in, out) weight whose inputs X have X'X = `gram`, as in GPTQ (Frantar et al.).

    Inputs are correlated, so the error of rounding one row can be largely undone in the rows still to be rounded.
    """
    scales = round_nearest(weight, 1, least).scales
    damped = gram + np.diag(np.full(len(gram), DAMPING * gram.diagonal().mean() + 1e-12, np.float32))
    factor = cholesky(damped, lower=True, overwrite_a=True, check_finite=False)
    feedback = (factor / factor.diagonal()).T
    exact = weight / scales
    levels, errors = np.empty(weight.shape, np.int8), np.zeros_like(exact)
    for end in range(len(weight), 0, -ROWS_AT_ONCE):
        start = max(0, end - ROWS_AT_ONCE)
        wanted = exact[start:end] + feedback[start:end, end:] @ errors[end:]
        for row in reversed(range(start, end)):
            target = wanted[row - start] + feedback[row, row + 1 : end] @ errors[row + 1 : end]
            levels[row] = np.rint(target).clip(-LEVELS, LEVELS)
            errors[row] = exact[row] - levels[row]
    return Rounded(levels, scales)
