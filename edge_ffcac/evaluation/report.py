"""What the draws gave, and the figures that are made of it: accuracy by session, AA and PD, with intervals."""

import json
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_ffcac.evaluation.intervals import estimate


class Count(NamedTuple):
    right: int
    asked: int


class SessionCounts(NamedTuple):
    """The test that follows one session."""

    base: Count  # on the first session's classes
    novel: Count  # on those of the later ones


class Outcome(NamedTuple):
    """One classifier in one draw."""

    counts: list[SessionCounts]
    confusion: list[tuple[str, str, int]]  # after the last session: the true label, the answer, and how often


class Draw(NamedTuple):
    """A draw's folder keeps it as nested JSON lists, in the order of these fields and those above."""

    number: int
    identity: str  # of the extractor
    sessions: list[dict[str, list[str]]]  # the files that taught each class
    outcomes: dict[str, Outcome]  # by classifier


@dataclass(frozen=True)
class Report:
    about: dict[str, Any]  # JSON: the data, the extractor and the protocol
    has_base: bool
    draws: list[Draw]

    @property
    def classifiers(self) -> list[str]:
        return list(self.draws[0].outcomes)

    def summary(self, classifier: str = "device") -> dict[str, Any]:
        """JSON, in percent. With a base session, `base` and `novel` hold the same figures for those classes alone."""
        outcomes = [draw.outcomes[classifier] for draw in self.draws]
        # Draws differ in length only where a class had to be left out of some.
        steps = min(len(outcome.counts) for outcome in outcomes)
        counts = np.array([outcome.counts[:steps] for outcome in outcomes])  # (draws, sessions, 2, 2)
        classes = list(accumulate(map(len, self.draws[0].sessions[:steps])))
        parts = {"base": _figures(counts[:, :, 0]), "novel": _figures(counts[:, :, 1])} if self.has_base else {}
        return {"classifier": classifier, "classes": classes, **_figures(counts.sum(axis=2)), **parts, **self.about}

    def confusion(self, classifier: str) -> tuple[list[str], np.ndarray]:
        """The labels, and (true, answered) counts after the last session, summed over the draws."""
        labels = list(dict.fromkeys(label for draw in self.draws for session in draw.sessions for label in session))
        position = {label: index for index, label in enumerate(labels)}
        matrix = np.zeros((len(labels), len(labels)), int)
        for draw in self.draws:
            for true, answered, count in draw.outcomes[classifier].confusion:
                matrix[position[true], position[answered]] += count
        return labels, matrix

    def save(self, folder: Path) -> None:
        """Each classifier's summary, and the files that taught each class in each draw."""
        results = {
            "classifiers": {name: self.summary(name) for name in self.classifiers},
            "draws": [
                {"draw": draw.number, "identity": draw.identity, "sessions": draw.sessions} for draw in self.draws
            ],
        }
        (folder / "results.json").write_text(json.dumps(results, indent=1))


def _figures(counts: np.ndarray) -> dict[str, Any]:
    """From (draws, sessions, 2) of right and asked. A session that has nothing to test has no accuracy."""
    right, asked = counts[:, :, 0], counts[:, :, 1]
    tested = np.atleast_1d((asked > 0).all(axis=0))
    accuracy = 100 * right / asked.clip(1)
    steps = [estimate(accuracy[:, step]) if tested[step] else None for step in range(len(tested))]
    figures: dict[str, Any] = {
        "accuracy": [step.mean if step else None for step in steps],
        "accuracy_interval": [step.interval if step else None for step in steps],
    }
    draws = accuracy[:, tested].tolist() if tested.any() else []
    by_draw = {"aa": [sum(draw) / len(draw) for draw in draws], "pd": [draw[0] - draw[-1] for draw in draws]}
    for name, values in by_draw.items():
        figures[name], figures[f"{name}_interval"] = estimate(values) if values else (None, None)
        figures[f"{name}_by_draw"] = values
    return figures
