"""The incremental protocol: add classes session by session, and after each one test every class so far."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from edge_ffcac.data.dataset import Dataset
from edge_ffcac.data.record import training_record
from edge_ffcac.data.seeds import Stream, seeded
from edge_ffcac.data.splits import Lesson, Trained, draw_lessons, shuffled, sort_classes
from edge_ffcac.evaluation.classifiers import CLASSIFIERS, Incremental
from edge_ffcac.evaluation.embeddings import Embeddings
from edge_ffcac.evaluation.report import Draw, Outcome, Report
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.config import within
from edge_ffcac.runtime.types import Progress, no_progress

FEW_SHOT_CLASSES = 50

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
    train: Literal["never", "once", "each-draw"] = "never"  # read by the `evaluate` command


def evaluate(
    dataset: Dataset,
    protocol: Protocol,
    enroll: Embeddings,
    test: Embeddings | None = None,
    *,
    base: Trained | None = None,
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
    lessons = [lesson for sessions in plans for session in sessions for lesson in session]
    shots = [clip for lesson in lessons for clip in lesson.shots]
    test.stretches([clip for lesson in lessons for clip in lesson.tests], progress)
    if "device" in protocol.classifiers:
        enroll.shots(shots, progress)
    if set(protocol.classifiers) - {"device"}:
        enroll.clips(shots, progress)
    results = []
    for done, (number, sessions) in enumerate(zip(numbers, plans, strict=True)):
        progress("Scoring the draws", done, len(numbers))
        outcomes: dict[str, Outcome] = {
            name: _play(sessions, CLASSIFIERS[name](enroll, seeded(protocol.seed, Stream.CLASSIFIER, number)), test)
            for name in protocol.classifiers
        }
        taught = [
            {lesson.label: [str(clip.path) for clip in lesson.shots] for lesson in session} for session in sessions
        ]
        results.append(Draw(number, manifest.identity, taught, outcomes))
    return Report(_describe(dataset, protocol, test), has_base, results)


def plan_draws(
    dataset: Dataset, protocol: Protocol, trained: Trained, numbers: Iterable[int]
) -> tuple[list[list[list[Lesson]]], bool]:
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
        added = draw_lessons(dataset, {label: [] for label in order}, protocol.shots, trained, rng)
        first = [draw_lessons(dataset, base, protocol.shots, trained, rng)] if base else []
        plans.append(first + [added[start : start + protocol.ways] for start in range(0, count, protocol.ways)])
    return plans, bool(base)


def _play(sessions: list[list[Lesson]], classifier: Incremental, test: Embeddings) -> Outcome:
    lessons = [lesson for session in sessions for lesson in session]
    clips = test.stretches([clip for lesson in lessons for clip in lesson.tests])
    rows, starts = np.vstack(clips), np.cumsum([0, *map(len, clips)])
    truth = np.repeat(np.arange(len(lessons)), [len(lesson.tests) for lesson in lessons])
    first, known = len(sessions[0]), 0
    counts = []
    for session in sessions:
        known += len(session)
        asked = truth[truth < known]
        scores = classifier.learn(session)(rows[: starts[len(asked)]])
        answers = np.maximum.reduceat(scores, starts[: len(asked)]).argmax(axis=1)  # by each class's best stretch
        counts.append(
            [[int((answers == asked)[part].sum()), int(part.sum())] for part in (asked < first, asked >= first)]
        )
    pairs = Counter(zip(asked.tolist(), answers.tolist(), strict=True))
    return Outcome(counts, [(lessons[true].label, lessons[said].label, n) for (true, said), n in pairs.items()])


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
