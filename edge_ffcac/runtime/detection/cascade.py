"""One window after another to scores, doing as little as each window needs.

There are three stages, each dearer than the one before: the gate, the first backbone alone, and every backbone.
Only the last can start an event.
"""

from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.audio.activity import is_silent
from edge_ffcac.runtime.detection.gate import GREATEST_MARGIN, SUDDEN_MARGIN, Gate
from edge_ffcac.runtime.detection.tracker import RELEASE_RATIO
from edge_ffcac.runtime.detection.windows import Window
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.learning.classifier import Assessment, ClassInfo, Details, Model
from edge_ffcac.runtime.learning.rivals import Rivals
from edge_ffcac.runtime.types import Float32

# Of a threshold: what the first backbone alone must score for the others to run. It is below RELEASE_RATIO, so that
# the first faint window of a sound is not lost.
CASCADE_RATIO = 0.45
WORDLIKE_RATIO = 0.5  # the first backbone gives a word less of its score than this, and any other class nearly all
UNREACHABLE = 1e6
LONGEST_SKIP = 16  # windows, so that a sound that creeps in past the gate is still heard


class FrameCache:
    """A view's energies for the latest window. Frames that it shares with the one before are not computed again."""

    def __init__(self, view: View, hop_samples: int) -> None:
        self.view = view
        self.frames_in_hop = hop_samples // view.hop_samples
        self._index: int | None = None
        self._energies = np.empty((0, view.bands), np.float32)

    def energies(self, index: int, samples: Float32) -> Float32:
        """(frames, bands) of the window with that number."""
        if index != self._index:
            shared = self._energies[self.frames_in_hop :] if index - 1 == self._index else self._energies[:0]
            fresh = self.view.energies(samples[len(shared) * self.view.hop_samples :])
            self._index, self._energies = index, np.concatenate([shared, fresh])
        return self._energies

    def clear(self) -> None:
        self._index = None


@dataclass(frozen=True)
class WindowScores:
    scores: Float32  # one for each class
    peak_ratio: float  # the highest score, as a share of its class's threshold
    embedding: Float32 | None = None  # only if every backbone ran
    is_fresh: bool = False  # something happens in this window, and it was computed


class Cascade:
    """With `every_window`, each window goes through every backbone."""

    def __init__(self, extractor: Extractor, every_window: bool = False) -> None:
        manifest = extractor.manifest
        self.windows = 0
        self.computed_windows = 0  # those that passed the gate
        self._extractor, self._every_window = extractor, every_window
        self._caches = [[FrameCache(view, manifest.hop_samples) for view in block.views] for block in manifest.blocks]
        self._first = self._caches[0][0]
        view, frames_in_hop = self._first.view, self._first.frames_in_hop
        frames = view.frame_count(manifest.window_samples)
        self._gate = Gate(min(frames_in_hop, frames), view.bands, view.squared)
        self._hops_in_window = -(-frames // frames_in_hop)
        self._open_for = 0  # windows that still hold the last hop in which the gate saw a change
        self._skipped = 0  # windows in a row
        self.use(None)

    def use(self, model: Model | None) -> None:
        self._model = model
        self._beaten_at: dict[int, int] = {}  # the window in which a rival last outscored each column
        self._thresholds = np.array(list(map(_line, model.classes, model.details)) if model else [], np.float32)
        are_words = model and _has_only_words(model.assessment)
        self._greatest_margin = SUDDEN_MARGIN if are_words else GREATEST_MARGIN
        self._nothing = WindowScores(np.zeros_like(self._thresholds), 0.0)
        self.latest = self._nothing
        self._open_for = max(self._open_for, 1)

    def score(self, window: Window) -> WindowScores:
        self.windows += 1
        if not window.follows:
            self._begin_run()
        if self._model is None:
            return self._nothing
        # While a sound may be going on, no stage is trusted to say that it is over.
        in_full = self._every_window or self.latest.peak_ratio >= RELEASE_RATIO
        is_open = self._every_window or self._passes_gate(window.samples)
        if not (is_open or in_full) and self._skipped < LONGEST_SKIP:
            self._skipped += 1
            return WindowScores(self.latest.scores, self.latest.peak_ratio)
        self._skipped = 0
        silent = is_silent(window.samples)
        self.latest = self._nothing if silent else self._compute(self._model, window.samples, in_full)
        return self.latest

    def loudness(self, window: Window) -> Float32:
        """Of each frame of the window that was scored last."""
        return self._first.energies(self.windows, window.samples).sum(axis=1)

    def _begin_run(self) -> None:
        for caches in self._caches:
            for cache in caches:
                cache.clear()
        self._open_for = self._hops_in_window

    def _passes_gate(self, samples: Float32) -> bool:
        newest_hop = self._first.energies(self.windows, samples)[-self._first.frames_in_hop :]
        if self._gate.is_active(newest_hop, self._greatest_margin):
            self._open_for = self._hops_in_window
        if not self._open_for:
            return False
        self._open_for -= 1
        return True

    def _compute(self, model: Model, samples: Float32, in_full: bool) -> WindowScores:
        self.computed_windows += 1
        first, assessment = self._embed(0, samples), model.assessment
        if len(assessment.first_stage) and not in_full:
            scores = first[0] @ assessment.first_stage
            lines = CASCADE_RATIO * assessment.first_stage_ratios * self._thresholds
            if known := model.classifier.known:
                scores = known.join(scores[None], first)[0]
            if (scores < lines).all():
                return WindowScores(scores, 0.0, is_fresh=True)
        embedding = np.hstack([first, *(self._embed(block, samples) for block in range(1, len(self._caches)))])
        scores = model.classifier.scores(embedding)[0]
        for column in np.flatnonzero(scores >= RELEASE_RATIO * self._thresholds).tolist():
            if (rivals := model.details[column].rivals) and self._is_beaten(rivals, column, embedding):
                scores[column] = 0
        return WindowScores(scores, float((scores / self._thresholds).max()), embedding[0], is_fresh=True)

    def _is_beaten(self, rivals: Rivals, column: int, embedding: Float32) -> bool:
        """A rival's last windows hold little of it, and are told by what came just before."""
        if rivals.outscore(embedding)[0]:
            self._beaten_at[column] = self.windows
        is_going_on = self.windows - self._beaten_at.get(column, -np.inf) <= self._hops_in_window
        return is_going_on and bool(rivals.outscore(embedding, is_going_on=True)[0])

    def _embed(self, block: int, samples: Float32) -> Float32:
        spectra = [cache.view.compress(cache.energies(self.windows, samples)) for cache in self._caches[block]]
        return self._extractor.embed_block(block, np.array([spectra]))


def _has_only_words(assessment: Assessment) -> bool:
    return len(assessment.first_stage) > 0 and bool((assessment.first_stage_ratios < WORDLIKE_RATIO).all())


def _line(info: ClassInfo, details: Details) -> float:
    """What a window's score is measured against. A pattern's column counts as heard from its cue on."""
    if not details.pattern:
        return info.threshold
    return details.cue / RELEASE_RATIO if details.cue else UNREACHABLE
