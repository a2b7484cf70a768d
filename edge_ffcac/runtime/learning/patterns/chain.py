"""Finding a chain of parts in a fine spectrogram. Each part is rigid, and the distances between them may vary."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.typing import NDArray

from edge_ffcac.runtime.learning.patterns.frames import FRAMES_PER_SECOND, moving_sum
from edge_ffcac.runtime.types import Float32

COMPRESSION = 0.75  # a power, so that level makes no difference to a correlation
LEAST_VARYING = 1e-7  # of the loudest patch's energy; below it lie rounding errors
PEAK_RADIUS, LONGEST_PEAK_RADIUS_SECONDS = 0.6, 0.15  # of the last part's length; a longer one would delay every report
LEAST_FIT = 0.15  # noise alone correlates about this well with a part


@dataclass(frozen=True)
class Part:
    examples: Float32  # (examples, steps, bands), as `as_examples` makes them, with the part in the middle
    length: float  # its usual one, in steps
    reach: float  # the length that is cut out to be embedded

    @property
    def steps(self) -> int:
        return int(self.examples.shape[1])


class Placing(NamedTuple):
    """Where a chain lies. Times are in seconds."""

    fit: float  # the correlation of the part that fits worst
    total: float  # the sum over the parts
    cuts: NDArray[np.float64]  # (parts, 2): each part's start and end, with room for a slow one
    start: float
    end: float

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


@dataclass(frozen=True)
class Chain:
    step: int  # frames that are pooled into one, which is the chain's time scale
    emphasis: Float32  # (bands,): those that the sound does not use count for less, since other sound may fill them
    parts: tuple[Part, ...]
    distances: NDArray[np.int64]  # (parts - 1, 2): the least and most steps from one part's middle to the next

    @property
    def step_seconds(self) -> float:
        return self.step / FRAMES_PER_SECOND

    @cached_property
    def radius(self) -> int:
        """A placing must be the best within this many steps."""
        return max(1, round(min(PEAK_RADIUS * self.parts[-1].length, LONGEST_PEAK_RADIUS_SECONDS / self.step_seconds)))

    @cached_property
    def lead(self) -> int:
        """The steps before the last part's middle that a placing depends on."""
        return int(self.distances[:, 1].sum()) + self.parts[0].steps // 2 + self.radius

    @cached_property
    def lag(self) -> int:
        """And those after it."""
        return self.parts[-1].steps // 2 + self.radius + 1

    def find(self, levels: Float32, first: int = 0, last: int | None = None) -> list[Placing]:
        """In time order, the placings whose last part's middle lies in that range of steps.

        `levels` is (steps, bands), above the backdrop.
        """
        skipped = max(0, first - self.lead)
        levels = levels[skipped : last and last + self.lag]
        first, last = first - skipped, last and last - skipped
        features = levels**COMPRESSION * self.emphasis
        fits = [correlate(features, part.examples) for part in self.parts]
        totals = [fits[0]]
        for fit, (least, most) in zip(fits[1:], self.distances, strict=True):
            earlier = sliding_window_view(np.pad(totals[-1], (most, 0), constant_values=-np.inf), most - least + 1)
            totals.append(fit + earlier[: len(fit)].max(axis=1))
        around = sliding_window_view(np.pad(totals[-1], self.radius, constant_values=-np.inf), 2 * self.radius + 1)
        is_peak = (around.argmax(axis=1) == self.radius) & (totals[-1] >= LEAST_FIT * len(fits))
        loudness = np.square(levels).sum(axis=1)
        placings = []
        for end in first + np.flatnonzero(is_peak[first:last]):
            middles = self._trace_back(totals, int(end))
            worst = min(float(fit[middle]) for fit, middle in zip(fits, middles, strict=True))
            placings.append(self._place(middles, worst, float(totals[-1][end]), loudness, skipped))
        return placings

    def _trace_back(self, totals: Sequence[Float32], end: int) -> list[int]:
        middles = [end]
        for total, (least, most) in zip(totals[-2::-1], self.distances[::-1], strict=True):
            earliest = max(0, middles[0] - most)
            middles.insert(0, earliest + int(total[earliest : middles[0] - least + 1].argmax()))
        return middles

    def _place(self, middles: Sequence[int], fit: float, total: float, loudness: Float32, skipped: int) -> Placing:
        """Two parts meet at the quietest step between them."""
        reaches = np.array([(-part.reach / 2, part.reach / 2) for part in self.parts])
        cuts = np.array(middles)[:, None] + 0.5 + reaches
        for index, (left, right) in enumerate(pairwise(middles)):
            inset = (right - left) // 5
            meeting = left + inset + int(loudness[left + inset : right - inset + 1].argmin()) + 0.5
            cuts[index, 1], cuts[index + 1, 0] = min(cuts[index, 1], meeting), max(cuts[index + 1, 0], meeting)
        start, end = middles[0] + 0.5 - self.parts[0].length / 2, middles[-1] + 0.5 + self.parts[-1].length / 2
        seconds = self.step_seconds
        return Placing(fit, total, (skipped + cuts) * seconds, (skipped + start) * seconds, (skipped + end) * seconds)


def as_examples(levels: Float32, emphasis: Float32) -> Float32:
    """(examples, steps, bands), so that the product of each with a patch is their correlation."""
    features = levels**COMPRESSION * emphasis
    features = features - features.mean(axis=1, keepdims=True)
    return (features / (np.linalg.norm(features, axis=(1, 2), keepdims=True) + 1e-20)).astype(np.float32)


def correlate(features: Float32, examples: Float32) -> Float32:
    """For the patch about each step, its correlation with the example that fits it best.

    What is steady in a band counts for nothing, so a constant tone does not match a beep.
    """
    count, steps, bands = examples.shape
    padded = np.pad(features, ((steps // 2, steps - 1 - steps // 2), (0, 0)))
    products = (examples.reshape(-1, bands) @ padded.T).reshape(count, steps, len(padded))
    each, down, along = products.strides
    diagonals = as_strided(products, (count, steps, len(features)), (each, down + along, along), writeable=False)
    # An example's bands sum to zero, so only the patch's length needs its steady part removed.
    sums, squares = (moving_sum(values, steps) for values in (padded, np.square(padded).sum(axis=1)))
    varying = squares - np.square(sums).sum(axis=1) / steps
    return diagonals.sum(axis=1).max(axis=0) / np.sqrt(np.maximum(varying, LEAST_VARYING * squares.max() + 1e-30))
