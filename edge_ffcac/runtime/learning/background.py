"""Sound that belongs to no class, and how much each kind of it counts in the ridge."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.learning.augment import ShotRows
from edge_ffcac.runtime.learning.ridge import ROWS_AT_ONCE, Ridge
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32


@dataclass(frozen=True)
class Pool:
    """A kind of background. Its weight, counted in shots, is bounded, or it would drown the classes."""

    each: float
    total: float

    def weight_of_each(self, count: int) -> float:
        return min(self.each, self.total / max(count, 1))


BUILT_IN = Pool(each=0.1, total=60)  # ten windows count as one shot, and all of them as twelve classes at most
ROOM = Pool(each=0.1, total=60)  # the same, so that five minutes of it reach the bound
LEARNED = Pool(each=0.05, total=10)  # less, since nobody has vouched that these windows hold no class
WRONG = Pool(each=0.7, total=60)  # more would cost the class its recall; as a rival, it is never reported anyway


@dataclass(frozen=True)
class RowBatches:
    """Rows that may be too many to hold. Each call of `read` goes through them all."""

    count: int
    read: Callable[[], Iterable[NDArray[np.floating]]]

    @classmethod
    def of(cls, rows: NDArray[np.floating], chosen: NDArray[np.bool_] | None = None) -> "RowBatches":
        """All of the rows or the `chosen` ones, of which no whole copy is made."""
        numbers = np.arange(len(rows)) if chosen is None else np.flatnonzero(chosen)
        starts = range(0, len(numbers), ROWS_AT_ONCE)
        return cls(len(numbers), lambda: (rows[numbers[start : start + ROWS_AT_ONCE]] for start in starts))


@dataclass(frozen=True)
class Background:
    built_in: Float32  # the windows that come with the extractor
    room: RowBatches = RowBatches(0, list)  # the windows of what the user enrolled as background
    mistakes: Sequence[ShotRows] = ()  # the events that the user marked wrong

    def new_ridge(self, manifest: Manifest) -> Ridge:
        """A ridge with no class yet."""
        ridge = Ridge.empty(manifest.width)
        ridge.add(self.built_in, None, BUILT_IN.weight_of_each(len(self.built_in)))
        return self.add_taught(ridge)

    def add_taught(self, ridge: Ridge) -> Ridge:
        """Add all but the built-in sound."""
        for rows in self.room.read():
            ridge.add(rows, None, ROOM.weight_of_each(self.room.count))
        for mistake in self.mistakes:
            ridge.add(mistake.rows, None, mistake.weights * WRONG.weight_of_each(len(self.mistakes)))
        return ridge
