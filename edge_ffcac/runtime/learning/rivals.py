"""Sound that must not be reported, though it resembles a class. It is a rival that the class has to outscore.

Raising the class's threshold over it instead would make the class deaf.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.types import Float32

# Distances are one less the cosine.
OWN_DISTANCE = 0.5  # stands in for that to the class's own rows, where they are further off or there are none
GOING_ON_RATIO = 1.15  # just after a rival was heard, the class must be nearer by this much
SAME_SOUND = 0.12  # two hearings of one sound, in a quiet room, are no further apart


@dataclass(frozen=True)
class Rivals:
    rows: NDArray[np.float16]  # of length one, as `own` are
    own: NDArray[np.float16]  # the class's
    reaches: Float32  # within this distance of it, each rival wins however near the class's own rows are

    @classmethod
    def of(cls, rows: NDArray[np.floating], own: NDArray[np.floating], inseparable: NDArray[np.bool_]) -> "Rivals":
        """An `inseparable` rival is one that the ridge still takes for the class. The user's word then outweighs it."""
        return cls(
            unit(rows).astype(np.float16), unit(own).astype(np.float16), (inseparable * SAME_SOUND).astype(np.float32)
        )

    def outscore(
        self, embeddings: NDArray[np.floating], held_out: slice = slice(0), is_going_on: bool = False
    ) -> NDArray[np.bool_]:
        """For each embedding, whether a rival is nearer than the class's own rows, less those that are `held_out`."""
        heard = unit(embeddings)
        to_own = 1 - np.delete(heard @ self.own.astype(np.float32).T, held_out, axis=1).max(
            axis=1, initial=0, keepdims=True
        )
        line = np.minimum(to_own, OWN_DISTANCE) * (GOING_ON_RATIO if is_going_on else 1)
        return np.any(1 - heard @ self.rows.astype(np.float32).T < np.maximum(line, self.reaches), axis=1)


def same_sound(rows: NDArray[np.floating], others: NDArray[np.floating]) -> NDArray[np.bool_]:
    """For each row, whether one of the others is all but that very sound."""
    return (unit(rows) @ unit(others).T).max(axis=1, initial=0) > 1 - SAME_SOUND


def unit(rows: NDArray[np.floating]) -> Float32:
    values = rows.astype(np.float32, copy=False)
    return values / (np.linalg.norm(values, axis=-1, keepdims=True) + np.float32(1e-20))
