"""Naming the sound in a recording."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.audio.activity import is_silent, pieces
from edge_ffcac.runtime.audio.sound import AnySound, read_sound
from edge_ffcac.runtime.embedding.clips import clip_windows, embed_clip
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.learning.classifier import Model
from edge_ffcac.runtime.learning.patterns.pattern import Heard
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32

STRETCH_SECONDS = 6  # a clip of the usual 5 s stays whole, and a sound in a long recording is not averaged away


@dataclass(frozen=True)
class Classification:
    label: str | None  # the best of the classes that reach their thresholds
    score: float  # that class's or, with none, the highest
    scores: dict[str, float]  # every class, the highest first


def embed_sound(extractor: Extractor, sound: AnySound) -> Float32:
    """(stretches, width). A clip is one stretch, and silence embeds as zero."""
    return np.stack([_embed(extractor, stretch) for stretch in _stretches(extractor.manifest, sound)])


def classify(extractor: Extractor, model: Model, sound: AnySound) -> Classification:
    """In a long recording, each class has the score of its best stretch."""
    each = [_scores(extractor, model, stretch) for stretch in _stretches(extractor.manifest, sound)]
    scores = np.max(each, axis=0).tolist()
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


def _stretches(manifest: Manifest, sound: AnySound) -> Iterator[Float32]:
    length = max(STRETCH_SECONDS * manifest.sample_rate, 2 * manifest.window_samples)
    return pieces(read_sound(sound, manifest.sample_rate), length, manifest.window_samples)


def _embed(extractor: Extractor, samples: Float32) -> Float32:
    return np.zeros(extractor.manifest.width, np.float32) if is_silent(samples) else embed_clip(extractor, samples)


def _scores(extractor: Extractor, model: Model, samples: Float32) -> Float32:
    """As a listener would: a pattern must be whole, and a class must outscore its rivals."""
    scores, rate = model.classifier.scores(_embed(extractor, samples)[None])[0], extractor.manifest.sample_rate
    for column, (info, details) in enumerate(zip(model.classes, model.details, strict=True)):
        if details.pattern:
            is_cued = not details.cue or scores[column] >= details.cue
            heard = Heard.padded(samples, rate) if is_cued else None
            scores[column] = details.pattern.best_in(extractor, heard, info.threshold / 2) if heard else 0
        elif details.rivals and scores[column] >= info.threshold:
            windows, weights = clip_windows(extractor.manifest, samples)
            scores[column] *= weights @ ~details.rivals.outscore(extractor.embed(windows))
    return scores
