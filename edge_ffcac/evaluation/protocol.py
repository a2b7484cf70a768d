"""The incremental protocol: add classes session by session, and after each one test every class so far."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from edge_ffcac.data.dataset import Dataset
from edge_ffcac.data.record import training_record
from edge_ffcac.data.seeds import Stream, seeded
from edge_ffcac.data.splits import ClassSplit, TrainedClips, shuffled, sort_classes, split_classes
from edge_ffcac.evaluation.classifiers import CLASSIFIERS, Incremental
from edge_ffcac.evaluation.embeddings import Embeddings
from edge_ffcac.evaluation.report import Count, Draw, Outcome, Report, SessionCounts
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.config import within
from edge_ffcac.runtime.types import Progress, no_progress

FEW_SHOT_CLASSES = 50  # as Si et al. take, in ten sessions of five

Session = list[ClassSplit]
ClassifierName = Literal["device", "ridge", "prototypes", "linear"]


@dataclass(frozen=True)
class Protocol:
    classes: Annotated[int, within(2, 10_000)] | None = None  # in all; None is 50, or all after a large base
    ways: Annotated[int, within(1, 10_000)] = 5
    shots: Annotated[int, within(1, 10_000)] = 5
    draws: Annotated[int, within(1, 10_000)] = 10
    seed: Annotated[int, within(0, 2**31)] = 0
    ordered: bool = False  # add the classes as they are listed, and not at random
    classifiers: Annotated[list[ClassifierName], Meta(min_length=1)] = field(default_factory=lambda: ["device"])


def evaluate(
    dataset: Dataset,
    protocol: Protocol,
    enroll: Embeddings,
    test: Embeddings | None = None,
    *,
    base: TrainedClips | None = None,
    draws: Iterable[int] | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Shots are embedded by `enroll`, and test clips by `test` if it is given.

    The classes that the extractor trained on are the first session of every draw. `base` gives an untrained
    extractor the first session of some run, to compare the two. `draws` picks draws by number.
    """
    test = test or enroll
    manifest = enroll.extractor.manifest
    record = training_record(manifest.notes)
    own = record.base if record else None
    if own and base and own != base:
        raise FfcacError("A trained extractor keeps the base session that it trained on. Leave out --base.")
    numbers = list(range(protocol.draws) if draws is None else draws)
    plans, has_base = plan_draws(dataset, protocol, own or base or {}, numbers)
    splits = [split for sessions in plans for session in sessions for split in session]
    shots = [clip for split in splits for clip in split.shots]
    for name in protocol.classifiers:
        test.for_classifier(name).stretches([clip for split in splits for clip in split.tests], progress)
        (enroll.for_classifier(name).shots if name == "device" else enroll.clips)(shots, progress)
    results = []
    for done, (number, sessions) in enumerate(zip(numbers, plans, strict=True)):
        progress("Scoring the draws", done, len(numbers))
        outcomes = {}
        for name in protocol.classifiers:
            classifier = CLASSIFIERS[name](
                enroll.for_classifier(name), seeded(protocol.seed, Stream.CLASSIFIER, number)
            )
            outcomes[str(name)] = _score_sessions(sessions, classifier, test.for_classifier(name))
        taught = [{split.label: [str(clip.path) for clip in split.shots] for split in session} for session in sessions]
        results.append(Draw(number, manifest.identity, taught, outcomes))
    return Report(_describe(dataset, protocol, test), has_base, results)


def plan_draws(
    dataset: Dataset, protocol: Protocol, trained: TrainedClips, numbers: Iterable[int]
) -> tuple[list[list[Session]], bool]:
    """The sessions of each draw, and whether the first is a base session that was trained on."""
    base, novel = sort_classes(dataset, trained, protocol.shots)
    limit = protocol.classes or (len(dataset.classes) if len(base) > protocol.ways else FEW_SHOT_CLASSES)
    count = min(len(novel), limit - len(base))
    if base and count < 1:
        cause = f"--classes is {limit}. Raise it" if novel else "no other class is left. Train with fewer --classes"
        raise FfcacError(f"The base session has {len(base)} of the classes in {dataset.source}, and {cause}.")
    if len(base) + count < 2:
        raise FfcacError(
            f"{dataset.source} has {len(novel)} classes with {protocol.shots} shots from different groups and a clip "
            "to test. Expected at least 2. Add clips, or lower --shots."
        )
    plans = []
    for number in numbers:
        rng = seeded(protocol.seed, Stream.SESSIONS, number)
        order = (novel if protocol.ordered else shuffled(sorted(novel), rng))[:count]
        added = split_classes(dataset, {label: [] for label in order}, protocol.shots, trained, rng)
        first = [split_classes(dataset, base, protocol.shots, trained, rng)] if base else []
        plans.append(first + [added[start : start + protocol.ways] for start in range(0, count, protocol.ways)])
    return plans, bool(base)


def _score_sessions(sessions: list[Session], classifier: Incremental, test: Embeddings) -> Outcome:
    """Classes are numbered as they are learned, so the clips that each session is tested on lead the list."""
    splits = [split for session in sessions for split in session]
    truth = np.repeat(np.arange(len(splits)), [len(split.tests) for split in splits])
    clips = test.stretches([clip for split in splits for clip in split.tests])
    rows = np.vstack(clips)
    first_rows = np.cumsum([0, *map(len, clips)])
    counts = []
    for session, known in zip(sessions, accumulate(map(len, sessions)), strict=True):
        asked = truth[truth < known]
        score = classifier.learn(session)
        stretch_scores = score(rows[: first_rows[len(asked)]])
        answers = np.maximum.reduceat(stretch_scores, first_rows[: len(asked)]).argmax(axis=1)
        right, is_base = answers == asked, asked < len(sessions[0])
        counts.append(SessionCounts(base=_count(right[is_base]), novel=_count(right[~is_base])))
    pairs = Counter(zip(asked.tolist(), answers.tolist(), strict=True))
    confusion = [(splits[true].label, splits[answer].label, times) for (true, answer), times in pairs.items()]
    return Outcome(counts, confusion)


def _count(right: np.ndarray) -> Count:
    return Count(right=int(right.sum()), asked=len(right))


def _describe(dataset: Dataset, protocol: Protocol, embeddings: Embeddings) -> dict[str, Any]:
    manifest = embeddings.extractor.manifest
    record = training_record(manifest.notes)
    return {
        "data": dataset.published or str(dataset.source),
        "data_digest": dataset.digest,
        "extractor": manifest.name,
        "backend": embeddings.extractor.backend.name,
        "weights": manifest.notes.get("weights"),
        "complexity": manifest.notes.get("complexity"),
        "training": {key: value for key, value in asdict(record).items() if key != "base"} if record else None,
        "protocol": vars(protocol),
    }
