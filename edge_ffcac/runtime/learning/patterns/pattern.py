"""A learned pattern, and how it scores sound. Enrolling, listening and `classify` all hear through this."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.learning.patterns.chain import Chain, Placing
from edge_ffcac.runtime.learning.patterns.frames import FRAMES_PER_SECOND, above, backdrop, magnitudes, noise_like, pool
from edge_ffcac.runtime.learning.rivals import Rivals
from edge_ffcac.runtime.types import Float32

BEST_SOUND = 1.15  # of a held-out shot's score: hardly any part scores more
BRIEF_SECONDS = 0.5  # a window would hold several such sounds
PADDING_SECONDS = 0.5
FADE_SECONDS = 0.004  # so that a cut does not click


class Heard(NamedTuple):
    """A few seconds of sound, made ready for finding parts in."""

    samples: Float32
    levels: Float32  # (frames, bands), above the backdrop
    floor: Float32  # (bands,): that backdrop

    @classmethod
    def of(cls, samples: Float32, sample_rate: int) -> "Heard":
        frames = magnitudes(samples, sample_rate)
        floor = backdrop(frames)
        return cls(samples, above(frames, floor), floor)

    @classmethod
    def padded(cls, clip: Float32, sample_rate: int) -> "Heard":
        """A clip on its own, which may be cut close to its sound."""
        frames = magnitudes(clip, sample_rate)
        floor = backdrop(frames) * (len(clip) > BRIEF_SECONDS * sample_rate)
        margin = round(PADDING_SECONDS * FRAMES_PER_SECOND)
        levels = np.pad(above(frames, floor), ((margin, margin), (0, 0)))
        return cls(np.pad(clip - clip.mean(), margin * sample_rate // FRAMES_PER_SECOND), levels, floor)

    def place(self, chain: Chain, first: float = 0, last: float | None = None) -> list[Placing]:
        """Those whose last part's middle lies between these times, in seconds."""
        levels = pool(self.levels, chain.step)
        # Steps begin at another sample in each search, so a placing at an end is seen twice rather than never.
        start = max(0, int(first / chain.step_seconds) - 1)
        stop = len(levels) if last is None else min(int(last / chain.step_seconds) + 1, len(levels))
        return chain.find(levels, start, stop) if start < stop else []

    def embed_parts(self, extractor: Extractor, placing: Placing) -> Float32:
        """(parts, width). Each is alone in its window, so that what came before or after has no say.

        The rest of the window is noise like the backdrop. Silence there would make every part alike to the ridge.
        """
        rate, size = extractor.manifest.sample_rate, extractor.manifest.window_samples
        windows = np.tile(noise_like(self.floor, size, rate), (len(placing.cuts), 1))
        for window, (first, last) in zip(windows, (placing.cuts * rate).astype(int).clip(0), strict=True):
            if len(part := self.samples[first:last][:size]):
                ramp = np.minimum(np.arange(1, len(part) + 1, dtype=np.float32) / (FADE_SECONDS * rate), 1)
                middle = window[(size - len(part)) // 2 :][: len(part)]
                middle += (part - part.mean() - middle) * ramp * ramp[::-1]
        return extractor.embed(windows)


@dataclass(frozen=True)
class Pattern:
    """A score is the product of how well the shape in time fits, and of how the weakest part sounds."""

    chain: Chain
    usual_fit: float  # that most held-out shots reach
    tolerance: float  # how far below that a fit counts for nothing: little, if the shots are all but the same
    weights: Float32  # (parts, width): a ridge for each part, scaled so that a held-out shot usually scores one
    threshold: float
    rivals: Rivals | None = None  # each row is that of a whole match, as `joined` makes it

    @property
    def is_call(self) -> bool:
        return len(self.chain.parts) == 1

    def shape(self, fit: float) -> float:
        return float(np.clip(1 - (self.usual_fit - fit) / self.tolerance, 0, 1))

    def sounds(self, rows: Float32) -> Float32:
        return (rows * self.weights).sum(axis=1)

    def best_score(self, placing: Placing) -> float:
        """What it could score at most, which is known before any part is embedded."""
        return self.shape(placing.fit) * BEST_SOUND

    def score(self, placing: Placing, rows: Float32) -> float:
        if self.rivals and self.rivals.outscore(joined(rows[None]))[0]:
            return 0.0
        return self.shape(placing.fit) * max(0.0, float(self.sounds(rows).min()))

    def best_in(self, extractor: Extractor, heard: Heard, least: float = 0.0) -> float:
        """Its best score, or 0 if nothing could score over `least`."""
        best = 0.0
        for placing in sorted(heard.place(self.chain), key=lambda placing: -placing.fit):
            if self.best_score(placing) > max(best, least):
                best = max(best, self.score(placing, heard.embed_parts(extractor, placing)))
        return best


def joined(rows: Float32) -> Float32:
    """(matches, parts, width) to one row for each match."""
    count, parts, width = rows.shape
    return rows.reshape(count, parts * width)
