"""Scores for classes that are built-in sounds, from the logits that the default extractor keeps in its embedding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.known import KnownSounds, logit_coordinates
from edge_ffcac.runtime.learning.augment import ShotRows
from edge_ffcac.runtime.types import Float32

THRESHOLD = 0.5  # the score at a sound's line
# A sound's line is a logit. It is higher for one that real strangers bring near, as they do for a broad name.
LINE_BASE, LINE_SLOPE, LINE_RANGE, STRANGER_QUANTILE = 0.2, 0.4, (-1.5, 1.0), 0.998
LOGITS_PER_SCORE = 1.25  # so that the release and the sensitivity reach as far as they do with a ridge's score
# Where the built-in sound hears the shots, the two scores are witnesses: one alone must be surer, and both may be less.
LONE_DOUBT, SECOND_WEIGHT = 0.25, 0.45
FAINTLY_HEARD = 0.15


@dataclass(frozen=True)
class KnownScorer:
    columns: NDArray[np.int64]  # of those classes, in the classifier
    first: int  # of the embedding's values that hold the logits
    readout: Float32  # (values, classes), with each line taken off already
    are_witnesses: NDArray[np.bool_]  # (classes,): it has shots, and the built-in sound hears one of them

    def join(self, scores: NDArray[Any], embeddings: NDArray[np.floating]) -> NDArray[Any]:
        """The ridge's scores, with the built-in sounds' joined to them. The first backbone's values are enough."""
        heard, taught = self.hear(embeddings), scores[:, self.columns].clip(0)
        higher, lower = np.maximum(heard, taught), np.minimum(heard, taught)
        joined = scores.copy()
        joined[:, self.columns] = higher + self.are_witnesses * (SECOND_WEIGHT * lower - LONE_DOUBT * higher)
        return joined

    def hear(self, embeddings: NDArray[np.floating]) -> Float32:
        margins = logit_coordinates(embeddings[:, self.first : self.first + len(self.readout)]) @ self.readout
        return np.where(embeddings[:, :1] != 0, (1 + np.tanh(margins / (2 * LOGITS_PER_SCORE))) / 2, 0)


def known_scorer(
    sounds: KnownSounds, names: Mapping[int, str], shots: Sequence[Sequence[ShotRows]], built_in: Float32
) -> KnownScorer | None:
    """`names` has the built-in sound of some columns, and `shots` every column's shots."""
    if not (names := {column: name for column, name in names.items() if name in sounds.names}):
        return None
    chosen = [sounds.names.index(name) for name in names.values()]
    strangers = np.quantile(sounds.logits(built_in, chosen), STRANGER_QUANTILE, axis=0)
    readout = sounds.readout[:, chosen].copy()
    readout[-1] -= (LINE_BASE + LINE_SLOPE * strangers).clip(*LINE_RANGE)
    scorer = KnownScorer(np.array(list(names)), sounds.first, readout, np.zeros(len(names), bool))
    for index, column in enumerate(names):
        scorer.are_witnesses[index] = any(scorer.hear(s.rows)[:, index].max() >= FAINTLY_HEARD for s in shots[column])
    return scorer
