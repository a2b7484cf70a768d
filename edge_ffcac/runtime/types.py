"""Names for the arrays and callbacks that cross module borders."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Float32 = NDArray[np.float32]
Float64 = NDArray[np.float64]

Progress = Callable[[str, int, int], None]
"""Told what is being done, how many parts are finished, and how many there are."""


def no_progress(task: str, done: int, total: int) -> None:
    """The `Progress` of a caller that shows none."""
