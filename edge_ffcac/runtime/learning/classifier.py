"""What is solved and measured at enrollment: all that listening needs, with nothing left to compute."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.learning.known import KnownScorer
from edge_ffcac.runtime.learning.outlook import Trials
from edge_ffcac.runtime.learning.patterns.pattern import Pattern
from edge_ffcac.runtime.learning.rivals import Rivals
from edge_ffcac.runtime.types import Float32

ANY_PART, WHOLE_SEQUENCE, BRIEF_CALLS = "any part", "whole sequence", "brief calls"


@dataclass(frozen=True)
class Classifier:
    labels: tuple[str, ...]
    weights: NDArray[np.floating]  # (width, classes)
    penalty: float  # the lambda that cross-validation picked
    known: KnownScorer | None = None

    def scores(self, embeddings: NDArray[np.floating]) -> Float32:
        """(n, width) to (n, classes). A ridge score is near 1 for the class, and near 0 for anything else."""
        embeddings = embeddings.astype(self.weights.dtype, copy=False)
        scores = embeddings @ self.weights
        return self.known.join(scores, embeddings) if self.known else scores


@dataclass(frozen=True)
class Assessment:
    """Its arrays are stored, in the order that storage/derived.py lists."""

    # One column or entry for each class, in the classifier's order.
    first_stage: Float32  # the weights of a ridge on the cheapest backbone alone; no rows if there is none
    first_stage_ratios: Float32  # that ridge's score for the class's shots, over the whole classifier's
    thresholds: Float32
    min_durations: Float32
    merge_gaps: Float32

    # One entry for each shot.
    shot_ids: NDArray[np.int64]
    shot_columns: NDArray[np.int64]
    own_scores: Float32  # its best window, as it is scored now
    held_out_scores: Float32  # a good window of it, had it not been enrolled; NaN for a class's only shot
    rival_columns: NDArray[np.int64]  # the other class that it would then score highest for
    rival_scores: Float32


@dataclass(frozen=True)
class LeftOut:
    """Where a stretch of the user's background holds a class's own sound."""

    clip: int
    start: float  # seconds into the stretch


@dataclass(frozen=True)
class Details:
    """What one class has besides its column. They are stored field by field, so a change needs a new version."""

    trials: Trials | None = None
    rivals: Rivals | None = None
    left_out: tuple[LeftOut, ...] = ()
    pattern: Pattern | None = None  # with one, its column only says when to look for the pattern
    cue: float = 0.0  # the column's score at which to look; at 0, whenever there is any sound


@dataclass(frozen=True)
class ClassInfo:
    """A class, with the user's sensitivity and overrides applied."""

    label: str
    shots: int
    threshold: float
    min_duration: float
    merge_gap: float
    recognised: int  # how many of its own shots reach the threshold
    id: str = ""  # its first label, which stays when it is renamed
    match: str = ANY_PART  # what must be heard, as its shots chose: one of the three above
    known: str | None = None  # the built-in sound that it is
    outlook: str = ""  # what to expect of it, as the rest of a sentence that begins with its label
    near: float | None = None  # the share of nearby sounds that it should find, where that can be judged
    far: float | None = None


@dataclass(frozen=True)
class Model:
    classifier: Classifier  # its labels are the classes' keys
    assessment: Assessment
    classes: tuple[ClassInfo, ...]
    details: tuple[Details, ...]
