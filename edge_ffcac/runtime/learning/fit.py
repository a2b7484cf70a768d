"""From a summed ridge to a classifier. The device and the evaluation both learn through this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge_ffcac.runtime.learning.augment import ShotRows
from edge_ffcac.runtime.learning.background import LEARNED, Background
from edge_ffcac.runtime.learning.classifier import Classifier
from edge_ffcac.runtime.learning.crossval import LabelledShot, relevance, search_penalty
from edge_ffcac.runtime.learning.ridge import Ridge, cholesky_solve
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32, Float64

# Cross-validation sees a sample of the shots, so that its cost stops growing.
SAMPLED_CLASSES = 50
SAMPLED_SHOTS_EACH = 8
PENALTY_SHOTS = 30  # of that sample, since they are scored again for each lambda

LEARNED_SCORE_LIMIT = 0.25  # a learned window that scores more is, or has become, too like a class to be room

Classes = Mapping[str, Sequence[ShotRows]]
"""Each class's shots, in the order of the classifier's columns."""


@dataclass(frozen=True)
class Solution:
    labels: tuple[str, ...]
    targets: Float64  # C: (width, classes)
    penalty: float  # lambda
    profile: Float64  # lambda is multiplied by this, for each value of the embedding
    factor: Float64  # the lower Cholesky factor of G + lambda x profile
    cosine: bool

    @cached_property
    def weights(self) -> Float64:
        """(width, classes)."""
        return cholesky_solve(self.factor, self.targets)

    def leading_weights(self, width: int) -> Float64:
        """Those of a ridge that sees only the first `width` values of the embedding, which needs no new factor."""
        return cholesky_solve(self.factor[:width, :width], self.targets[:width])

    def classifier(self) -> Classifier:
        weights = self.weights / np.linalg.norm(self.weights, axis=0) if self.cosine else self.weights
        return Classifier(self.labels, weights.astype(np.float32), self.cosine, self.penalty)


def add_shot(ridge: Ridge, label: str, shot: ShotRows) -> None:
    ridge.add(shot.rows, label, shot.weights * shot.share)


def solve(manifest: Manifest, ridge: Ridge, classes: Classes) -> Solution:
    """`ridge` holds the background and every shot of `classes`."""
    sample = _validation_sample(classes)
    profile = _penalty_profile(manifest, classes, sample)
    targets = ridge.target_matrix(classes)
    penalty, factor = search_penalty(ridge, targets, profile, sample[:PENALTY_SHOTS])
    return Solution(tuple(classes), targets, penalty, profile, factor, cosine=manifest.recipe.score == "cosine")


def add_learned_room(ridge: Ridge, solution: Solution, rows: Float32) -> Solution:
    """Add the windows that resemble no class to `ridge`, and solve it again with the same lambda."""
    rows = rows[solution.classifier().scores(rows).max(axis=1) < LEARNED_SCORE_LIMIT]
    ridge.add(rows, None, LEARNED.weight_of_each(len(rows)))
    return replace(solution, factor=ridge.factor(solution.penalty * solution.profile))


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


def _penalty_profile(manifest: Manifest, classes: Classes, sample: Sequence[LabelledShot]) -> Float64:
    if not manifest.recipe.unit_length:
        # The grid of lambdas is for rows of length one, so it is scaled to these.
        power = np.mean([np.square(shot.weighted()).sum() for shots in classes.values() for shot in shots])
        return np.full(manifest.width, power)
    means = np.array([shot.mean() for _, shot in sample])
    shares = relevance(manifest.groups, means, [column for column, _ in sample])
    return np.repeat(1 / shares, [group.width for group in manifest.groups])


class Learner:
    """The same steps for shots that are all in memory, as an evaluation has them."""

    def __init__(self, manifest: Manifest, background: Float32) -> None:
        self._manifest = manifest
        self._ridge = Background(background).new_ridge(manifest)
        self._classes: dict[str, list[ShotRows]] = {}

    def add(self, label: str, shot: ShotRows) -> None:
        self._classes.setdefault(label, []).append(shot)
        add_shot(self._ridge, label, shot)

    def fit(self) -> Classifier:
        return solve(self._manifest, self._ridge, self._classes).classifier()
