"""Each class's threshold and timing, set from nothing but its shots and the background."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.learning.augment import PAUSE_SECONDS, ShotRows
from edge_ffcac.runtime.learning.background import Background, RowBatches
from edge_ffcac.runtime.learning.classifier import Assessment, Classifier
from edge_ffcac.runtime.learning.crossval import LabelledShot, ShotScores, leave_one_out
from edge_ffcac.runtime.learning.fit import Classes, Solution
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32, Float64


@dataclass(frozen=True)
class ThresholdRule:
    """A ridge score's threshold is the sum of four terms. Their sizes were chosen on the tuning classes and rooms."""

    base: float
    held_out: float  # a class whose unseen shots score high can afford a higher threshold
    background: float  # a class that the background resembles needs one
    few_classes: float  # with few classes, no other class shows what a real sound of another kind is like


WITH_SYNTHESISED_BACKGROUND = ThresholdRule(base=0.25, held_out=0.15, background=0.7, few_classes=0.16)
# Real strangers are in G already, so a class needs no company, and their scores say less that is new.
WITH_REAL_BACKGROUND = ThresholdRule(base=0.43, held_out=0.1, background=0.2, few_classes=0)
ENOUGH_CLASSES = 8  # from here on, the last term is zero
USUAL_HELD_OUT = 0.4  # stands in for the held-out score of a class with one shot

COSINE_RATIO = 0.7  # of the held-out score, which is all that says how high a cosine can get
LEAST_THRESHOLD = 0.01  # scores are divided by it
MARGIN = 1.05  # over sound that must not be reported, which never sounds quite the same twice
BACKGROUND_QUANTILE = 0.998  # and not the maximum, which one stray window would set
GOOD_WINDOW_QUANTILE = 0.75  # a listener gets several windows of a sound, and needs only one

BRIEF_SECONDS = 1.0  # one burst shorter than this is a word or a click
BRIEF_GAP_SECONDS = 0.5  # a word said twice is two events
PAUSE_GAIN = 1.25  # a pause may be longer than any in the shots
EXTRA_GAP_SECONDS = 1.1  # about one window, which a pause must outlast to be noticed
LONGEST_GAP_SECONDS = 6.0  # beyond it, the next sound is news again
LONGEST_MIN_DURATION_SECONDS = 0.4  # it delays the report of every event


@dataclass(frozen=True)
class ShotReport:
    """How one shot scores for its own class, unless the name says otherwise. Means are over its weighted rows."""

    held_out_mean: float
    held_out_good: float
    fitted_mean: float
    fitted_best: float
    first_stage_mean: float
    rival_column: int  # the other class that scores it highest when it is held out
    rival_mean: float


def assess(
    manifest: Manifest, solution: Solution, classes: Classes, shot_ids: Sequence[int], background: Background
) -> Assessment:
    """`shot_ids` names the shots of `classes`, one class after another."""
    first_stage = _first_stage(manifest, solution)
    shots = [LabelledShot(column, shot) for column, own in enumerate(classes.values()) for shot in own]
    each_scores = leave_one_out(solution.factor, solution.weights, shots)
    lengths = np.linalg.norm(solution.weights, axis=0)
    reports = []
    by_class: list[list[ShotReport]] = [[] for _ in classes]
    for labelled, scores in zip(shots, each_scores, strict=True):
        if solution.cosine:
            scores = _as_cosines(scores, labelled.shot, lengths)
        reports.append(_report(labelled, scores, first_stage))
        by_class[labelled.column].append(reports[-1])

    held_out = [report.held_out_good if len(own) > 1 else np.nan for own in by_class for report in own]
    return Assessment(
        first_stage=first_stage.astype(np.float32),
        first_stage_ratios=np.array([_first_stage_ratio(own) for own in by_class], np.float32),
        thresholds=_thresholds(manifest, solution, by_class, background),
        min_durations=np.array([min_duration(own) for own in classes.values()], np.float32),
        merge_gaps=np.array([merge_gap(own) for own in classes.values()], np.float32),
        shot_ids=np.array(shot_ids, np.int64),
        shot_columns=np.array([labelled.column for labelled in shots], np.int64),
        own_scores=np.array([report.fitted_best for report in reports], np.float32),
        held_out_scores=np.array(held_out, np.float32),
        rival_columns=np.array([report.rival_column for report in reports], np.int64),
        rival_scores=np.array([report.rival_mean for report in reports], np.float32),
    )


def min_duration(shots: Sequence[ShotRows]) -> float:
    """A third of what the shortest shot has beyond half a brief sound, so that a brief class has none."""
    shortest = min(shot.timing.longest_burst for shot in shots)
    return float(np.clip((shortest - BRIEF_SECONDS / 2) / 3, 0, LONGEST_MIN_DURATION_SECONDS))


def merge_gap(shots: Sequence[ShotRows]) -> float:
    burst = np.median(np.array([shot.timing.longest_burst for shot in shots], np.float32))
    pause = np.median(np.array([shot.timing.longest_pause for shot in shots], np.float32))
    if burst < BRIEF_SECONDS and pause < np.float32(PAUSE_SECONDS):
        return BRIEF_GAP_SECONDS
    return min(float(PAUSE_GAIN * pause + EXTRA_GAP_SECONDS), LONGEST_GAP_SECONDS)


def high_scores(classifier: Classifier, rows: RowBatches) -> Float32:
    """Each class's `BACKGROUND_QUANTILE` of the rows' scores, or zero. Only the scores above it are held."""
    highest = np.empty((0, len(classifier.labels)), np.float32)
    if not rows.count:
        return np.zeros(len(classifier.labels), np.float32)
    below, fraction = divmod(BACKGROUND_QUANTILE * (rows.count - 1), 1)
    wanted = rows.count - int(below)
    for batch in rows.read():
        scores = classifier.scores(batch.astype(np.float32, copy=False))
        highest = np.sort(np.concatenate([highest, scores]), axis=0)[-wanted:]
    lower, upper = highest[0], highest[min(1, wanted - 1)]
    return (lower + fraction * (upper - lower)).clip(0)


def _first_stage(manifest: Manifest, solution: Solution) -> Float64:
    """The ridge on the cheapest backbone alone. A cosine needs the length of the whole embedding, so it has none."""
    if len(manifest.blocks) == 1 or solution.cosine:
        return np.empty((0, len(solution.labels)))
    return solution.leading_weights(manifest.blocks[0].width)


def _as_cosines(scores: ShotScores, shot: ShotRows, weight_lengths: Float64) -> ShotScores:
    scale = np.linalg.norm(shot.rows.astype(np.float32), axis=1, keepdims=True) * weight_lengths
    return ShotScores(scores.held_out / scale, scores.fitted / scale)


def _report(labelled: LabelledShot, scores: ShotScores, first_stage: Float64) -> ShotReport:
    column, shot = labelled
    held_out, fitted = scores.held_out[:, column], scores.fitted[:, column]
    rivals = shot.weights @ scores.held_out
    rivals[column] = -np.inf
    return ShotReport(
        held_out_mean=float(shot.weights @ held_out),
        held_out_good=float(np.sort(held_out)[round(GOOD_WINDOW_QUANTILE * (len(held_out) - 1))]),
        fitted_mean=float(shot.weights @ fitted),
        fitted_best=float(fitted.max()),
        first_stage_mean=float(shot.mean()[: len(first_stage)] @ first_stage[:, column]),
        rival_column=int(rivals.argmax()),
        rival_mean=float(rivals.max()),
    )


def _first_stage_ratio(own: Sequence[ShotReport]) -> float:
    first_stage = float(np.mean([report.first_stage_mean for report in own]))
    whole = float(np.mean([report.fitted_mean for report in own]))
    return first_stage / max(whole, 1e-6)


def _thresholds(
    manifest: Manifest, solution: Solution, by_class: Sequence[Sequence[ShotReport]], background: Background
) -> Float32:
    classifier = solution.classifier()
    one_shot = np.array([len(own) == 1 for own in by_class])
    held_out = np.array([np.mean([report.held_out_mean for report in own]) for own in by_class])
    room = high_scores(classifier, background.room)
    if classifier.cosine:
        # The built-in background is not heeded: none of it is in G, so some outscores the shots of any class.
        half_fitted = np.array([own[0].fitted_mean / 2 for own in by_class])
        typical = np.where(one_shot, half_fitted, held_out)
        thresholds = np.maximum(COSINE_RATIO * typical, MARGIN * room).clip(LEAST_THRESHOLD)
    else:
        rule = WITH_REAL_BACKGROUND if manifest.recipe.real_life else WITH_SYNTHESISED_BACKGROUND
        built_in = high_scores(classifier, RowBatches.of(background.built_in[solution.strangers]))
        thresholds = (
            rule.base
            + rule.held_out * np.where(one_shot, USUAL_HELD_OUT, held_out.clip(0))
            + rule.background * np.maximum(built_in, room)
            + rule.few_classes * max(0, 1 / len(by_class) - 1 / ENOUGH_CLASSES)
        )
    for mistake in background.mistakes:  # a sound that the user called wrong must not be reported again
        scores = classifier.scores(mistake.rows.astype(np.float32))
        thresholds = np.maximum(thresholds, MARGIN * scores.max(axis=0))
    return thresholds.astype(np.float32)
