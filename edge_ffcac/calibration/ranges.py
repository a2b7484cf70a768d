"""What values a tensor takes on calibration sound, and the INT8 range that suits them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from edge_ffcac.runtime.types import Float32

RangeMethod = Literal["percentile", "mse", "max"]
DEFAULT_RANGE_METHOD: RangeMethod = "percentile"
LEVELS = 127  # on each side of zero
PERCENTILE = 99.999  # clips only the rarest values, which would otherwise coarsen all the rest

# A float's exponent and five leading bits name its bin, so bins are 3% wide at most and need no range in advance.
_DROPPED_BITS = 18
_BINS = 1 << (31 - _DROPPED_BITS)


@dataclass
class Channels:
    """The lowest, highest and mean value along the last axis."""

    low: Float32
    high: Float32
    mean: Float32
    batches: int = 1

    @classmethod
    def of(cls, values: Float32) -> "Channels":
        rows = values.reshape(-1, values.shape[-1])
        return cls(rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0))

    def add(self, values: Float32) -> None:
        new = Channels.of(values)
        self.batches += 1
        self.low, self.high = np.minimum(self.low, new.low), np.maximum(self.high, new.high)
        self.mean = self.mean + (new.mean - self.mean) / self.batches


class Histogram:
    """Of the magnitudes in a whole tensor."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, np.int64)

    def add(self, values: Float32) -> None:
        self._counts += np.bincount(np.abs(values).ravel().view(np.int32) >> _DROPPED_BITS, minlength=_BINS)

    def limit(self, method: str) -> float:
        """The magnitude that becomes 127. Anything larger is clipped."""
        (bins,) = self._counts.nonzero()
        counts = self._counts[bins]
        tops = ((bins + 1) << _DROPPED_BITS).astype(np.int32).view(np.float32).astype(np.float64)
        if method == "max":
            return float(tops[-1])
        if method == "percentile":
            return float(tops[np.searchsorted(counts.cumsum(), counts.sum() * PERCENTILE / 100)])
        limits = tops[tops > tops[-1] / 100, None]  # the candidates for the least squared error
        rounding = np.minimum(tops**2, (limits / LEVELS) ** 2 / 12)  # what is below half a step loses only itself
        errors = (rounding + np.maximum(tops - limits, 0) ** 2) @ counts
        return float(limits[errors.argmin(), 0])
