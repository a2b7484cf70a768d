"""Naming the sound in a recording."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.audio.activity import is_silent, pieces
from edge_ffcac.runtime.audio.sound import AnySound, read_sound
from edge_ffcac.runtime.embedding.clips import embed_clip
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.learning.classifier import Model
from edge_ffcac.runtime.types import Float32

STRETCH_SECONDS = 6  # a clip of the usual 5 s stays whole, and a sound in a long recording is not averaged away


@dataclass(frozen=True)
class Classification:
    label: str | None  # the best of the classes that reach their thresholds
    score: float  # that class's or, with none, the highest
    scores: dict[str, float]  # every class, the highest first


def embed_sound(extractor: Extractor, sound: AnySound) -> Float32:
    """(stretches, width). A clip is one stretch, and silence embeds as zero."""
    manifest = extractor.manifest
    length = max(STRETCH_SECONDS * manifest.sample_rate, 2 * manifest.window_samples)
    stretches = pieces(read_sound(sound, manifest.sample_rate), length, manifest.window_samples)
    return np.stack(
        [np.zeros(manifest.width, np.float32) if is_silent(s) else embed_clip(extractor, s) for s in stretches]
    )


def classify(extractor: Extractor, model: Model, sound: AnySound) -> Classification:
    """In a long recording, each class has the score of its best stretch."""
    scores = model.classifier.scores(embed_sound(extractor, sound)).max(axis=0).tolist()
    ranked = sorted(zip(scores, model.classes, strict=True), key=lambda pair: -pair[0])
    reached = ((score, info.label) for score, info in ranked if score >= info.threshold)
    score, label = next(reached, (ranked[0][0], None))
    return Classification(label, score, {info.label: score for score, info in ranked})


def classify_each(
    classify_one: Callable[[AnySound], Classification], sounds: Iterable[AnySound]
) -> Iterator[Classification | FfcacError]:
    def attempt(sound: AnySound) -> Classification | FfcacError:
        try:
            return classify_one(sound)
        except FfcacError as error:
            return error

    return on_every_core(attempt, sounds)
