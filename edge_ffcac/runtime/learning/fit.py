"""Shots and background in, a classifier out. The device and the evaluation both learn through this."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.learning.augment import ShotRows
from edge_ffcac.runtime.learning.classifier import Classifier
from edge_ffcac.runtime.learning.crossval import Lesson, pick_penalty, relevance
from edge_ffcac.runtime.learning.ridge import Ridge
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32, Float64

# Cross-validation sees a sample, so that its cost stops growing.
PENALTY_SHOTS = 30
RELEVANCE_CLASSES, RELEVANCE_SHOTS = 50, 8


@dataclass(frozen=True)
class Pool:
    """A kind of background. Its weight, counted in shots, is bounded, or it would drown the classes."""

    each: float
    total: float

    def share(self, count: int) -> float:
        return min(self.each, self.total / max(count, 1))


BUILT_IN = Pool(each=0.1, total=60)  # for each window
ROOM = Pool(each=0.1, total=60)
LEARNED = Pool(each=0.05, total=10)
WRONG = Pool(each=1.5, total=60)  # for each correction


@dataclass(frozen=True)
class Solution:
    penalty: float
    profile: Float64  # lambda is multiplied by this, for each value of the embedding
    factor: Float64


class Learner:
    """Give `ridge` to go on from a stored G and C, which already hold `background`."""

    def __init__(self, manifest: Manifest, background: Float32, ridge: Ridge | None = None) -> None:
        self.manifest = manifest
        self.ridge = ridge or Ridge.empty(manifest.width)
        self._shots: list[tuple[str, ShotRows]] = []
        if ridge is None:
            self.add_background(background, BUILT_IN.share(len(background)))

    def add(self, label: str, shot: ShotRows, summed: bool = False) -> None:
        """`summed` says that the stored G and C already hold this shot."""
        self._shots.append((label, shot))
        if not summed:
            self.ridge.add(shot.rows, label, shot.weights * shot.share)

    def add_background(self, rows: NDArray[np.floating], weights: Float32 | float) -> None:
        if self.manifest.recipe.background:
            self.ridge.add(rows, None, weights)

    def lessons(self) -> list[Lesson]:
        columns = {label: column for column, label in enumerate(self.ridge.targets)}
        return [(columns[label], shot) for label, shot in self._shots]

    def solve(self, like: Solution | None = None) -> Solution:
        """With `like`, its lambda is kept."""
        if like:
            return Solution(like.penalty, like.profile, self.ridge.factor(like.penalty * like.profile))
        by_class = defaultdict(list)
        for lesson in self.lessons():
            by_class[lesson[0]].append(lesson)
        # A class with one shot has nothing left when that is held out.
        classes = [lessons[:RELEVANCE_SHOTS] for lessons in by_class.values() if len(lessons) > 1][:RELEVANCE_CLASSES]
        turns = [lessons[turn] for turn in range(RELEVANCE_SHOTS) for lessons in classes if turn < len(lessons)]
        groups = self.manifest.groups
        if self.manifest.recipe.unit_length:
            shares = relevance(groups, np.array([shot.mean() for _, shot in turns]), [column for column, _ in turns])
            profile = np.repeat(1 / shares, [group.width for group in groups])
        else:
            power = np.mean([np.square(shot.weighted()).sum() for _, shot in self._shots])
            profile = np.full(self.manifest.width, power)
        penalty, factor = pick_penalty(self.ridge, profile, turns[:PENALTY_SHOTS])
        return Solution(penalty, profile, factor)

    def classifier(self, solution: Solution) -> Classifier:
        weights, cosine = self.ridge.solve_with(solution.factor), self.manifest.recipe.score == "cosine"
        if cosine:
            weights = weights / np.linalg.norm(weights, axis=0)
        return Classifier(tuple(self.ridge.targets), weights.astype(np.float32), cosine, solution.penalty)

    def fit(self) -> Classifier:
        return self.classifier(self.solve())
