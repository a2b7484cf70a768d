"""From a summed ridge to a classifier. The device and the evaluation both learn through this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.learning.augment import ShotRows
from edge_ffcac.runtime.learning.background import BUILT_IN, LEARNED, Background
from edge_ffcac.runtime.learning.classifier import Classifier
from edge_ffcac.runtime.learning.crossval import LabelledShot, relevance, search_penalty
from edge_ffcac.runtime.learning.known import KnownScorer
from edge_ffcac.runtime.learning.ridge import Ridge
from edge_ffcac.runtime.learning.triangle import Factor
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32, Float64

# Cross-validation sees a sample of the shots, so that its cost stops growing.
SAMPLED_CLASSES = 50
SAMPLED_SHOTS_EACH = 8
PENALTY_SHOTS = 30  # of that sample, since they are scored again for each lambda

# Shots that were made in one sitting share a backdrop and a distance, so holding one out favours a lambda that learns
# those too. This bound is divided by the number of classes, since many classes need the detail to be told apart.
LEAST_PENALTY = 0.5

LEARNED_SCORE_LIMIT = 0.25  # a learned window that scores more is, or has become, too like a class to be room
BUILT_IN_SCORE_LIMIT = 0.45  # about a threshold: below it lie the look-alikes that a class most needs to learn from

Classes = Mapping[str, Sequence[ShotRows]]
"""Each class's shots, in the order of the classifier's columns."""


@dataclass(frozen=True)
class Solution:
    labels: tuple[str, ...]
    ridge: Ridge  # less the background that was left out
    targets: Float64  # C: (width, classes)
    penalty: float  # lambda
    profile: Float64  # lambda is multiplied by this, for each value of the embedding
    factor: Factor  # of G + lambda x profile
    strangers: NDArray[np.bool_]  # which rows of the built-in background resemble no class, and so count
    known: KnownScorer | None = None

    @cached_property
    def weights(self) -> Float64:
        """(width, classes)."""
        return self.factor.solve(self.targets)

    def leading_weights(self, width: int) -> Float64:
        """Those of a ridge that sees only the first `width` values of the embedding, which needs no new factor."""
        return self.factor.leading(width).solve(self.targets[:width])

    def classifier(self) -> Classifier:
        return Classifier(self.labels, self.weights.astype(np.float32), self.penalty, self.known)


def add_shot(ridge: Ridge, label: str, shot: ShotRows) -> None:
    ridge.add(shot.rows, label, shot.weights * shot.share)


def solve(
    manifest: Manifest, ridge: Ridge, classes: Classes, built_in: Float32, learned: NDArray[np.float16] | None = None
) -> Solution:
    """`ridge` holds the background, `built_in` included, and every shot of `classes`. It is left as it is.

    Nobody has vouched that real built-in sound or the `learned` room holds no class. So a first solution says which
    of their rows resemble one, and the second, with the same lambda, does without those.
    """
    sample = _validation_sample(classes)
    profile = _penalty_profile(manifest, sample)
    targets = ridge.target_matrix(classes)
    least = LEAST_PENALTY / max(1, sum(map(bool, classes.values()))) if manifest.recipe.real_life else 0
    penalty, factor = search_penalty(ridge, targets, profile, sample[:PENALTY_SHOTS], least)
    first = Solution(tuple(classes), ridge, targets, penalty, profile, factor, np.ones(len(built_in), bool))

    classifier, strangers = first.classifier(), first.strangers
    if manifest.recipe.real_life:
        strangers = classifier.scores(built_in).max(axis=1) < BUILT_IN_SCORE_LIMIT
    if strangers.all() and learned is None:
        return first
    vetted = ridge.copy()
    vetted.remove_background(built_in[~strangers], BUILT_IN.weight_of_each(len(built_in)))
    if learned is not None:
        room = learned.astype(np.float32)
        room = room[classifier.scores(room).max(axis=1) < LEARNED_SCORE_LIMIT]
        vetted.add(room, None, LEARNED.weight_of_each(len(room)))
    return replace(first, ridge=vetted, factor=vetted.factor(penalty * profile), strangers=strangers)


def _validation_sample(classes: Classes) -> list[LabelledShot]:
    """Each class's first shot, then each one's second, and so on, so that any leading part is spread over them."""
    # A class with one shot has nothing left when that is held out.
    usable = [(column, shots) for column, shots in enumerate(classes.values()) if len(shots) > 1]
    return [
        LabelledShot(column, shots[turn])
        for turn in range(SAMPLED_SHOTS_EACH)
        for column, shots in usable[:SAMPLED_CLASSES]
        if turn < len(shots)
    ]


def _penalty_profile(manifest: Manifest, sample: Sequence[LabelledShot]) -> Float64:
    means = np.array([shot.mean() for _, shot in sample])
    shares = relevance(manifest.groups, means, [column for column, _ in sample])
    return np.repeat(1 / shares, [group.width for group in manifest.groups])


class Learner:
    """The same steps for shots that are all in memory, as an evaluation has them."""

    def __init__(self, manifest: Manifest, background: Float32) -> None:
        self._manifest, self._background = manifest, background
        self._ridge = Background(background).new_ridge(manifest)
        self._classes: dict[str, list[ShotRows]] = {}

    def add(self, label: str, shot: ShotRows) -> None:
        self._classes.setdefault(label, []).append(shot)
        add_shot(self._ridge, label, shot)

    def fit(self) -> Classifier:
        return solve(self._manifest, self._ridge, self._classes, self._background).classifier()
