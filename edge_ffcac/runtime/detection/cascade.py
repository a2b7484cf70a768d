"""One window after another to scores, doing as little as each window needs."""

from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.audio.flac import is_silent
from edge_ffcac.runtime.detection.gate import Gate
from edge_ffcac.runtime.detection.tracker import HOLD
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.learning.classifier import Model
from edge_ffcac.runtime.types import Float32

WAKE = 0.45  # of a threshold: what the first backbone alone must reach to wake the others
LONGEST_SKIP = 16  # windows, so that a sound that creeps in is still heard


class Frames:
    """A view's energies for the latest window. Frames that it shares with the one before are not computed again."""

    def __init__(self, view: View, hop_samples: int) -> None:
        self.view, self.shift = view, hop_samples // view.hop_samples
        self._index, self._energies = -2, np.empty((0, view.bands), np.float32)

    def energies(self, index: int, window: Float32) -> Float32:
        if index != self._index:
            kept = self._energies[self.shift :] if index == self._index + 1 else self._energies[:0]
            self._energies = np.concatenate([kept, self.view.energies(window[len(kept) * self.view.hop_samples :])])
            self._index = index
        return self._energies


@dataclass(frozen=True)
class Verdict:
    scores: Float32
    nearness: float  # the highest score, as a share of its class's threshold
    embedding: Float32 | None = None  # only if every backbone ran


class Scorer:
    """Skipping never reports anything: it only goes on saying that nothing is there."""

    def __init__(self, extractor: Extractor, skip: bool) -> None:
        manifest = extractor.manifest
        self.extractor, self._skip = extractor, skip
        self._frames = [[Frames(view, manifest.hop_samples) for view in block.views] for block in manifest.blocks]
        first = self._frames[0][0]
        frames = first.view.frame_count(manifest.window_samples)
        self._gate = Gate(min(first.shift, frames), first.view.bands, first.view.squared)
        self._hops_in_window = -(-frames // first.shift)
        self._stirred_for = self._skipped = 0
        self.windows = self.computed = 0
        self.use(None)

    def use(self, model: Model | None) -> None:
        self._model = model
        self.thresholds = np.array([info.threshold for info in model.classes] if model else [], np.float32)
        self._last = self._nothing = Verdict(np.zeros_like(self.thresholds), 0.0)
        self._stirred_for = max(self._stirred_for, 1)

    def loudness(self, window: Float32) -> Float32:
        """Of each frame of the window that was scored last."""
        return self._frames[0][0].energies(self.windows, window).sum(axis=1)

    def score(self, window: Float32, follows: bool) -> Verdict:
        """`follows` says that this window is one hop after the last."""
        self.windows += 1
        if not follows:
            self._frames = [[Frames(f.view, self.extractor.manifest.hop_samples) for f in fs] for fs in self._frames]
            self._stirred_for = self._hops_in_window
        if self._model is None:
            return self._nothing
        alert = not self._skip or self._last.nearness >= HOLD
        if self._skip:
            first = self._frames[0][0]
            if self._gate.stirred(first.energies(self.windows, window)[-first.shift :]):
                self._stirred_for = self._hops_in_window
            stirred, self._stirred_for = self._stirred_for > 0, max(0, self._stirred_for - 1)
            if not (stirred or alert) and self._skipped < LONGEST_SKIP:
                self._skipped += 1
                return Verdict(self._last.scores, self._last.nearness)
        self._skipped = 0
        self._last = self._nothing if is_silent(window) else self._compute(self._model, window, alert)
        return self._last

    def _compute(self, model: Model, window: Float32, alert: bool) -> Verdict:
        self.computed += 1
        parts, scout = [self._embed(0, window)], model.assessment.scout
        if len(scout) and not alert:
            scores = parts[0][0] @ scout
            if (scores < WAKE * model.assessment.scout_reach * self.thresholds).all():
                return Verdict(scores, 0.0)
        embedding = np.hstack(parts + [self._embed(block, window) for block in range(1, len(self._frames))])
        scores = model.classifier.scores(embedding)[0]
        return Verdict(scores, float((scores / self.thresholds).max()), embedding[0])

    def _embed(self, block: int, window: Float32) -> Float32:
        spectra = [frames.view.compress(frames.energies(self.windows, window)) for frames in self._frames[block]]
        return self.extractor.embed_block(block, np.array([spectra]))
