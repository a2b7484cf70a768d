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
from edge_ffcac.runtime.learning.classifier import ClassInfo, Details, Model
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
    each_scores, passing = [], set()
    for stretch in _stretches(extractor.manifest, sound):
        each_scores.append(model.classifier.scores(_embed(extractor, stretch)[None])[0])
        for column in np.argsort(-each_scores[-1]).tolist():
            if _is_heard(extractor, stretch, each_scores[-1][column], model.classes[column], model.details[column]):
                passing.add(model.classes[column].label)
                break  # looking for a pattern is dear, and the classes that score less cannot win this stretch
    scores = np.max(each_scores, axis=0).tolist()
    ranked = sorted(zip(scores, model.classes, strict=True), key=lambda pair: -pair[0])
    score, label = next(((score, info.label) for score, info in ranked if info.label in passing), (ranked[0][0], None))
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


def _is_heard(extractor: Extractor, samples: Float32, score: float, info: ClassInfo, details: Details) -> bool:
    """As a listener would have it: a pattern must be whole, and a class must outscore its rivals."""
    if details.pattern:
        if details.cue and score < details.cue:
            return False
        heard = Heard.padded(samples, extractor.manifest.sample_rate)
        return details.pattern.best_in(extractor, heard, info.threshold) >= info.threshold
    if details.rivals and score >= info.threshold:
        windows, weights = clip_windows(extractor.manifest, samples)
        score *= float(weights @ ~details.rivals.outscore(extractor.embed(windows)))
    return score >= info.threshold
