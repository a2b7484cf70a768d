"""How an extractor was trained, as a run's folder and a bundle's notes hold it. The fields are the JSON's keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from edge_ffcac.runtime.errors import FfcacError

NOTE = "training"


@dataclass(frozen=True)
class Epoch:
    loss: float  # the mean over the training clips
    accuracy: float  # on them, in percent
    # With perturbation: a batch's least and greatest loss weight over its mean weight, on average over the batches.
    weights: tuple[float, float] | None = None


@dataclass(frozen=True)
class Plan:
    """All that decides a run's outcome. A run resumes only under the plan that it began with."""

    settings: dict[str, Any]  # the fields of `TrainSettings`
    starting_weights: str  # the identity of the extractor before the first step
    base: dict[str, list[str]]  # the digests of the clips that each class was trained on


@dataclass(frozen=True)
class TrainingRecord(Plan):
    data: str
    device: str
    precision: str
    processes: int
    history: list[Epoch]


def training_record(notes: Mapping[str, Any]) -> TrainingRecord | None:
    """From a manifest's notes. An extractor that was never trained on a base session has none."""
    try:
        return msgspec.convert(notes.get(NOTE), TrainingRecord | None)
    except msgspec.ValidationError as error:
        raise FfcacError(f"The record of this extractor's training is damaged ({error}). Copy it again.") from error
