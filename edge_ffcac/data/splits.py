"""Which clips teach and which test: the base session of a training run, and the sessions of one draw."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from edge_ffcac.data.dataset import Clip, Dataset
from edge_ffcac.data.seeds import Stream, seeded
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.labels import label_key

TrainedClips = Mapping[str, Sequence[str]]
"""What an extractor was trained on: the digests of each class's clips."""

Item = TypeVar("Item")

MOST_NAMED = 10  # classes in one warning

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClassSplit:
    """One class in one draw: the clips that teach it, and those that test it."""

    label: str
    shots: list[Clip]
    tests: list[Clip]


def choose_base(
    dataset: Dataset, *, classes: int | None, shots: int | None, holdout: float, ordered: bool, seed: int
) -> dict[str, list[Clip]]:
    """The clips to train on: `shots` of each class, or all but a share of its groups if it has no test split."""
    rng = seeded(seed, Stream.BASE_SESSION)
    labels = _with_enough(dataset, dataset.classes, shots or 1, tested=False)
    if len(labels) < (classes or 2):
        raise FfcacError(f"{dataset.source} has {len(labels)} classes to train on. Expected {classes or 'at least 2'}.")
    base = {}
    for label in (labels if ordered else shuffled(sorted(labels), rng))[:classes]:
        clips = dataset.classes[label]
        if shots:
            base[label] = _draw_shots(clips, shots, rng)
        else:
            groups = shuffled(list(_groups(clips).values()), rng)
            spared = 0 if any(clip.split == "test" for clip in clips) else round(holdout * len(groups))
            base[label] = [clip for group in groups[: max(1, len(groups) - spared)] for clip in group]
    return base


def sort_classes(dataset: Dataset, trained: TrainedClips, shots: int) -> tuple[dict[str, list[Clip]], list[str]]:
    """The classes that were trained on, each with the clips that were, and the labels that may count as novel."""
    keys = {label_key(label): set(digests) for label, digests in trained.items()}
    digests = {digest for clips in trained.values() for digest in clips}
    base, novel = {}, []
    for label, clips in dataset.classes.items():
        if label_key(label) in keys:
            base[label] = [clip for clip in clips if clip.digest in keys[label_key(label)]]
        elif any(clip.digest in digests for clip in clips):
            log.warning("'%s' is left out: some of its files were trained on under another label.", label)
        else:
            novel.append(label)
    # A class that was trained on other recordings has its shots drawn, as a novel one has.
    drawn = _with_enough(dataset, [label for label, clips in base.items() if not clips], shots, tested=True)
    base = {label: clips for label, clips in base.items() if clips or label in drawn}
    return base, _with_enough(dataset, novel, shots, tested=True)


def split_classes(
    dataset: Dataset, labels: Mapping[str, list[Clip]], shots: int, trained: TrainedClips, rng: np.random.Generator
) -> list[ClassSplit]:
    """A split for each label, with the clips given for it as its shots or, given none, with drawn ones."""
    digests = {digest for clips in trained.values() for digest in clips}
    splits = []
    for label, given in labels.items():
        clips = dataset.classes[label]
        taught = given or _draw_shots(clips, shots, rng)
        heard = {clip.group for clip in taught} | {clip.group for clip in clips if clip.digest in digests}
        tests = [clip for clip in clips if clip.split != "train" and clip.group not in heard]
        splits.append(ClassSplit(label, taught, tests))
    return splits


def shuffled(items: Sequence[Item], rng: np.random.Generator) -> list[Item]:
    return [items[index] for index in rng.permutation(len(items))]


def _groups(clips: list[Clip]) -> dict[str, list[Clip]]:
    """The clips that may teach, by group, in an order that does not depend on how they were listed or named."""
    groups: dict[str, list[Clip]] = {}
    for clip in sorted(clips, key=lambda clip: clip.digest):
        if clip.split != "test":
            groups.setdefault(clip.group, []).append(clip)
    return groups


def _draw_shots(clips: list[Clip], shots: int, rng: np.random.Generator) -> list[Clip]:
    return [group[rng.integers(len(group))] for group in shuffled(list(_groups(clips).values()), rng)[:shots]]


def _with_enough(dataset: Dataset, labels: Iterable[str], shots: int, tested: bool) -> list[str]:
    kept: list[str] = []
    short: list[str] = []
    for label in labels:
        clips = dataset.classes[label]
        teachable = _groups(clips).keys()
        testable = {clip.group for clip in clips if clip.split != "train"}
        always_left_to_test = len(testable) - min(shots, len(testable & teachable))
        enough = len(teachable) >= shots and (always_left_to_test > 0 or not tested)
        (kept if enough else short).append(label)
    if short:
        need = f"{shots} shots from different groups{' and a clip to test' if tested else ''}"
        names = ", ".join(short[:MOST_NAMED]) + ("..." if len(short) > MOST_NAMED else "")
        log.warning("Left out, with too few clips for %s: %s", need, names)
    return kept
