"""What is solved and measured at enrollment: all that listening needs, with nothing left to compute."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.storage.state_db import State
from edge_ffcac.runtime.types import Float32


@dataclass(frozen=True)
class Classifier:
    labels: tuple[str, ...]
    weights: Float32  # (width, classes); of length one for cosine scores
    cosine: bool
    penalty: float  # the lambda that cross-validation picked

    def scores(self, embeddings: Float32) -> Float32:
        """(n, width) to (n, classes). A ridge score is near 1 for the class, and near 0 for anything else."""
        scores = embeddings @ self.weights
        return scores / np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-20) if self.cosine else scores


@dataclass(frozen=True)
class Assessment:
    """One entry for each class, or for each shot, in the classifier's order."""

    scout: Float32  # (first block's width, classes): a ridge on the cheapest backbone alone; no rows if there is none
    scout_reach: Float32  # the scout's score for the class's shots, as a share of the whole classifier's
    thresholds: Float32
    min_durations: Float32
    merge_gaps: Float32
    shot_ids: NDArray[np.int64]
    shot_columns: NDArray[np.int64]
    own_scores: Float32  # each shot's best window, as it is scored now
    held_out_scores: Float32  # a good window of it, had it not been enrolled; NaN for a class's only shot
    rival_columns: NDArray[np.int64]  # the other class that it would score highest for
    rival_scores: Float32


@dataclass(frozen=True)
class ClassInfo:
    """A class, with the user's sensitivity and overrides applied."""

    label: str
    shots: int
    threshold: float
    min_duration: float
    merge_gap: float
    recognised: int  # how many of its own shots reach the threshold


@dataclass(frozen=True)
class ShotInfo:
    id: int
    label: str
    seconds: float
    score: float | None  # had it not been enrolled; None for a class's only shot
    origin: str


@dataclass(frozen=True)
class Model:
    classifier: Classifier  # its labels are the classes' keys
    assessment: Assessment
    classes: tuple[ClassInfo, ...]


def save_model(state: State, classifier: Classifier, assessment: Assessment) -> None:
    state.put("classifier", {"labels": classifier.labels, "cosine": classifier.cosine, "penalty": classifier.penalty})
    state.save(
        "model", "", [classifier.weights, *(getattr(assessment, f.name) for f in dataclasses.fields(assessment))]
    )


def load_model(state: State) -> Model | None:
    """None while there is no class."""
    if not (arrays := state.load("model", "")):
        return None
    header, assessment = state.get("classifier"), Assessment(*arrays[1:])
    classifier = Classifier(tuple(header["labels"]), arrays[0], header["cosine"], header["penalty"])
    labels, overrides, settings = state.labels(), state.overrides(), state.settings()
    classes = []
    for column, key in enumerate(classifier.labels):
        automatic = {
            "threshold": round(settings.scale(float(assessment.thresholds[column])), 4),
            "min_duration": round(float(assessment.min_durations[column]), 2),
            "merge_gap": round(float(assessment.merge_gaps[column]), 2),
        }
        values = automatic | {name: value for name, value in vars(overrides[key]).items() if value is not None}
        scores = assessment.own_scores[assessment.shot_columns == column]
        classes.append(
            ClassInfo(labels[key], len(scores), recognised=int((scores >= values["threshold"]).sum()), **values)
        )
    return Model(classifier, assessment, tuple(classes))


def list_shots(state: State, key: str) -> list[ShotInfo]:
    """In the order of enrolling."""
    model, label = load_model(state), state.labels()[key]
    scores = (
        dict(zip(model.assessment.shot_ids, model.assessment.held_out_scores.tolist(), strict=True)) if model else {}
    )
    return [
        ShotInfo(shot.id, label, shot.seconds, None if math.isnan(scores[shot.id]) else scores[shot.id], shot.origin)
        for shot in sorted(state.clips("shot"), key=lambda shot: shot.id)
        if shot.key == key
    ]
