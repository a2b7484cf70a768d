"""Sorting background that resembles a class: the class's own sound is left out, and the rest are its rivals."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.learning.augment import ShotRows
from edge_ffcac.runtime.learning.background import ROOM, WRONG, Background
from edge_ffcac.runtime.learning.classifier import Classifier
from edge_ffcac.runtime.learning.fit import Solution
from edge_ffcac.runtime.learning.rivals import Rivals, same_sound
from edge_ffcac.runtime.types import Float32

SUSPECT_RATIO = 0.25  # of the shots' own mean score. It is low, since the ridge has learned to score background down
MOST_SUSPECTS = 600  # stretches, which is 16 MB of rows
STRETCHES_AT_ONCE = 25  # a few hundred rows
SEARCHED_STRETCHES = 24  # for each pattern: two minutes, those that are most like it
OWN_SOUND_SCORE = 0.62  # unseen by the ridge, a stranger seldom scores this much, and most of a class's sounds do
FAINTER_OWN_SCORE = 0.4  # in a recording that holds the class for certain, this is likely to be it too
RIVAL_RATIO = 0.2  # of the shots' own mean score: no sensitivity could report a window that scores less
INSEPARABLE_RATIO = 0.7  # of the shots' own mean score, though the ridge has learned it as a mistake
MOST_RIVALS = 1000  # windows for each class, which it is compared with only while it scores high


class Stretch(NamedTuple):
    """A few seconds of the user's background."""

    id: int
    rows: NDArray[np.float16]
    recording: int  # the id of the first stretch of the recording that it is from
    is_deliberate: bool  # its whole recording is as short as a shot, so the user meant this very sound


class OwnSound(NamedTuple):
    """Windows of a stretch that hold a class."""

    column: int
    stretch: int
    windows: list[int]


@dataclass(frozen=True)
class Survey:
    suspects: list[Stretch]  # those that resemble a class, the most alike first
    nearest: dict[int, list[tuple[int, float]]]  # by a pattern's column: stretches' ids, and peaks over its mean


def own_means(classifier: Classifier, shots: Sequence[Sequence[ShotRows]]) -> Float32:
    """Each class's mean score for its shots, or one for a class that has none."""
    means = np.ones(len(shots), np.float32)
    for column, own in enumerate(shots):
        if own:
            means[column] = np.mean([shot.weights @ classifier.scores(shot.rows)[:, column] for shot in own])
    return means.clip(1e-3)


def survey(classifier: Classifier, means: Float32, stretches: Iterable[Stretch], patterns: Sequence[int]) -> Survey:
    """One pass, in bounded memory. `patterns` has the columns of the classes that are not judged by windows."""
    by_windows = np.setdiff1d(np.arange(len(means)), patterns)
    suspects: list[tuple[float, int, Stretch]] = []
    peaks = {}
    for order, stretch in enumerate(stretches):
        if len(stretch.rows):
            ratios = classifier.scores(stretch.rows).max(axis=0) / means
            peaks[stretch.id] = ratios[list(patterns)]
            if (peak := float(ratios[by_windows].max(initial=0))) >= SUSPECT_RATIO:
                add = heapq.heappush if len(suspects) < MOST_SUSPECTS else heapq.heappushpop
                add(suspects, (peak, order, stretch))
    nearest = {}
    for index, column in enumerate(patterns):
        each = [(stretch_id, float(peak[index])) for stretch_id, peak in peaks.items()]
        nearest[column] = heapq.nlargest(SEARCHED_STRETCHES, each, key=lambda pair: pair[1])
    return Survey([stretch for _, _, stretch in sorted(suspects, reverse=True)], nearest)


def without_lookalikes(
    solution: Solution, means: Float32, suspects: Sequence[Stretch], background: Background
) -> Solution | None:
    """As if no mistake, and no window of the room that resembles a class, were known. None if there is none."""
    if not (suspects or background.mistakes):
        return None
    classifier = solution.classifier()
    alike = [each.rows[(classifier.scores(each.rows) >= SUSPECT_RATIO * means).any(axis=1)] for each in suspects]
    return without(solution, alike, background, background.mistakes)


def find_own_sounds(
    unseen: Classifier, shots: Sequence[Sequence[ShotRows]], suspects: Sequence[Stretch], patterns: Sequence[int]
) -> list[OwnSound]:
    """`unseen` has not learned the suspects as background, so it scores them as it would any new sound."""
    scores = [unseen.scores(stretch.rows) for stretch in suspects]
    holders = set()
    for stretch, own in zip(suspects, scores, strict=True):
        for column in np.setdiff1d(np.flatnonzero(own.max(axis=0) >= OWN_SOUND_SCORE), patterns).tolist():
            own_rows = _all_rows(shots[column], len(unseen.weights))
            if not stretch.is_deliberate or same_sound(stretch.rows, own_rows).any():
                holders.add((stretch.recording, column))
    return [
        OwnSound(column, stretch.id, np.flatnonzero(own[:, column] >= FAINTER_OWN_SCORE).tolist())
        for stretch, own in zip(suspects, scores, strict=True)
        for column in np.flatnonzero(own.max(axis=0) >= FAINTER_OWN_SCORE).tolist()
        if (stretch.recording, column) in holders
    ]


def without(
    solution: Solution, room: Sequence[NDArray[np.float16]], background: Background, mistakes: Sequence[ShotRows] = ()
) -> Solution:
    """As if those rows of the room, and those mistakes, had not been enrolled. Lambda stays."""
    ridge = solution.ridge.copy()
    for start in range(0, len(room), STRETCHES_AT_ONCE):
        rows = np.concatenate(room[start : start + STRETCHES_AT_ONCE])
        ridge.remove_background(rows, ROOM.weight_of_each(background.room.count))
    for mistake in mistakes:
        ridge.remove_background(mistake.rows, mistake.weights * WRONG.weight_of_each(len(background.mistakes)))
    return replace(solution, ridge=ridge, factor=ridge.factor(solution.penalty * solution.profile))


def choose_rivals(
    classifier: Classifier,
    unseen: Classifier,
    means: Float32,
    shots: Sequence[Sequence[ShotRows]],
    background: Sequence[NDArray[np.float16]],
    mistakes: Sequence[NDArray[np.float16]],
) -> list[Rivals | None]:
    """For each class, the windows that it could report. Heard again, they may score as if they were `unseen`."""
    width = len(classifier.weights)
    parts = [np.empty((0, width), np.float16), *background, *mistakes]
    rows = [row for part in parts for row in part]  # views, since thousands of them are seldom chosen
    is_mistake = np.arange(len(rows)) >= sum(map(len, background))
    rivals: list[Rivals | None] = []
    each_ratios = [(np.concatenate(list(map(each.scores, parts))) / means).T for each in (classifier, unseen)]
    for ratios, at_most, own in zip(each_ratios[0], np.maximum(*each_ratios), shots, strict=True):
        chosen = np.argsort(-at_most, kind="stable")[: min(MOST_RIVALS, int((at_most >= RIVAL_RATIO).sum()))]
        inseparable = is_mistake[chosen] & (ratios[chosen] >= INSEPARABLE_RATIO)
        nearest = np.array([rows[number] for number in chosen])
        rivals.append(Rivals.of(nearest, _all_rows(own, width), inseparable) if len(chosen) else None)
    return rivals


def _all_rows(shots: Sequence[ShotRows], width: int) -> NDArray[np.float16]:
    return np.concatenate([np.empty((0, width), np.float16), *(shot.rows for shot in shots)])
