"""Each class's threshold and timing, set from nothing but its shots and the background."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.learning.augment import PAUSE_SECONDS, ShotRows
from edge_ffcac.runtime.learning.classifier import Assessment, Classifier
from edge_ffcac.runtime.learning.crossval import held_out
from edge_ffcac.runtime.learning.fit import Learner, Solution
from edge_ffcac.runtime.types import Float32

# threshold = BASE + HELD_OUT x the class's held-out score + BACKGROUND x the background's highest scores
BASE, HELD_OUT, BACKGROUND = 0.25, 0.15, 0.7
FEW, ENOUGH_CLASSES = 0.16, 8  # with few classes, no other class shows what a real sound of another kind is like
COSINE_SHARE, LEAST_THRESHOLD = 0.7, 0.01
MARGIN = 1.05  # over sound that must not be reported
BACKGROUND_QUANTILE = 0.998
USUAL_HELD_OUT = 0.4  # for a class with one shot
GOOD_WINDOW = 0.75  # a listener gets several windows of a sound, and needs only one

BRIEF_SECONDS, BRIEF_GAP_SECONDS = 1.0, 0.5  # a word said twice is two events
GAP_SECONDS, LONGEST_GAP_SECONDS = 1.1, 6.0
LONGEST_LEAST_SECONDS = 0.4


def assess(
    learner: Learner,
    solution: Solution,
    classifier: Classifier,
    shot_ids: Sequence[int],
    built_in: Float32,
    room: NDArray[np.floating],
    mistakes: Sequence[ShotRows] = (),
) -> Assessment:
    lessons, count = learner.lessons(), len(classifier.labels)
    weights = learner.ridge.solve_with(solution.factor)
    first_width = learner.manifest.blocks[0].width
    scouting = len(learner.manifest.blocks) > 1 and not classifier.cosine
    scout = learner.ridge.solve_with(solution.factor[:first_width, :first_width]) if scouting else np.empty((0, count))
    lengths = np.linalg.norm(weights, axis=0)
    table = []
    for (column, shot), (unseen, seen) in zip(lessons, held_out(solution.factor, weights, lessons), strict=True):
        if classifier.cosine:
            scale = np.linalg.norm(shot.rows.astype(np.float32), axis=1, keepdims=True) * lengths
            unseen, seen = unseen / scale, seen / scale
        means = shot.weights @ unseen
        mean, means[column] = means[column], -np.inf
        scouted = shot.mean()[: len(scout)] @ scout[:, column]
        good = np.sort(unseen[:, column])[round(GOOD_WINDOW * (len(unseen) - 1))]
        own = seen[:, column]
        table.append((mean, good, own.max(), shot.weights @ own, scouted, means.argmax(), means.max(), *shot.timing))
    mean, good, own_best, own_mean, scouted, rivals, rival_scores, bursts, pauses = np.array(table, np.float32).T
    columns = np.array([column for column, _ in lessons])
    members = [np.flatnonzero(columns == column) for column in range(count)]
    alone = np.array([len(shots) == 1 for shots in members])

    def each_class(values: Float32) -> Float32:
        return np.array([values[shots].mean() for shots in members])

    room_noise = _high_scores(classifier, room)
    noise = np.maximum(_high_scores(classifier, built_in), room_noise)
    if classifier.cosine:
        # No background is in G, so some synthesised sound outscores the shots, and heeding it would leave a class deaf.
        typical = np.where(alone, each_class(own_mean) / 2, each_class(mean))
        thresholds = np.maximum(COSINE_SHARE * typical, MARGIN * room_noise).clip(LEAST_THRESHOLD)
    else:
        thresholds = BASE + HELD_OUT * np.where(alone, USUAL_HELD_OUT, each_class(mean).clip(0)) + BACKGROUND * noise
        thresholds += FEW * max(0, 1 / count - 1 / ENOUGH_CLASSES)
    for mistake in mistakes:  # a sound that the user called wrong must not be reported again
        thresholds = np.maximum(thresholds, MARGIN * classifier.scores(mistake.rows.astype(np.float32)).max(axis=0))
    burst, pause = (np.array([np.median(values[shots]) for shots in members]) for values in (bursts, pauses))
    shortest = np.array([bursts[shots].min() for shots in members])
    brief = (burst < BRIEF_SECONDS) & (pause < PAUSE_SECONDS)
    return Assessment(
        scout=scout.astype(np.float32),
        scout_reach=(each_class(scouted) / each_class(own_mean).clip(1e-6)).astype(np.float32),
        thresholds=thresholds.astype(np.float32),
        min_durations=((shortest - BRIEF_SECONDS / 2) / 3).clip(0, LONGEST_LEAST_SECONDS),
        merge_gaps=np.where(brief, BRIEF_GAP_SECONDS, 1.25 * pause + GAP_SECONDS).clip(max=LONGEST_GAP_SECONDS),
        shot_ids=np.array(shot_ids),
        shot_columns=columns,
        own_scores=own_best,
        held_out_scores=np.where(alone[columns], np.float32("nan"), good),
        rival_columns=rivals.astype(np.int64),
        rival_scores=rival_scores,
    )


def _high_scores(classifier: Classifier, rows: NDArray[np.floating]) -> Float32:
    if not len(rows):
        return np.zeros(len(classifier.labels), np.float32)
    return np.quantile(classifier.scores(rows.astype(np.float32, copy=False)), BACKGROUND_QUANTILE, axis=0).clip(0)
