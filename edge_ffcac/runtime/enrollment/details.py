"""What a class needs besides its column in the ridge: its pattern, if it is one, and its rivals' windows.

Both are costly, so each is kept until the clips that it was made from change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.enrollment.stored import StoredClips
from edge_ffcac.runtime.learning.augment import embed_densely
from edge_ffcac.runtime.learning.patterns.choose import LEAST_SHOTS, MOST_SHOTS, choose, read_shots
from edge_ffcac.runtime.learning.patterns.frames import backdrop, magnitudes
from edge_ffcac.runtime.learning.patterns.learn import PENALTY, Learned, learn_pattern
from edge_ffcac.runtime.learning.patterns.shape import Aligned
from edge_ffcac.runtime.learning.triangle import Factor
from edge_ffcac.runtime.storage.state_db import Clip
from edge_ffcac.runtime.types import Float32


@dataclass(frozen=True)
class MarkedShot:
    number: int  # among the class's shots, in order of content
    parts: NDArray[np.int64]


class PatternLearner:
    def __init__(self, stored: StoredClips, built_in: Float32) -> None:
        self._stored, self._built_in, self._rate = stored, built_in, stored.manifest.sample_rate

    def mark_parts(self, shots: Sequence[Clip]) -> tuple[MarkedShot, ...]:
        """None, if the class is no pattern."""
        stored = self._stored
        if not shots:
            return ()

        def mark() -> tuple[MarkedShot, ...]:
            stored.discard("pattern", _oldest(shots))  # it may hold the shape of a shot that has been removed
            if len(shots) < LEAST_SHOTS:
                return ()
            aligned = choose(stored.get_extractor(), read_shots(self._samples(shots[:MOST_SHOTS]), self._rate))
            return tuple(MarkedShot(each.number, each.parts) for each in aligned)

        return stored.remembered("parts", _oldest(shots), [each.digest for each in shots], tuple[MarkedShot, ...], mark)

    def learn(self, shots: Sequence[Clip], marked: Sequence[MarkedShot], ignored: Sequence[int]) -> Learned | None:
        """`ignored` has the clips in which to look for look-alikes."""
        stored, ignored = self._stored, sorted(ignored, key=lambda clip_id: self._stored.by_id[clip_id].digest)

        def learn() -> Learned | None:
            rooms, clips = stored.rooms_for(shots[0]), self._samples(shots)
            read = read_shots(
                clips, self._rate, backdrop(magnitudes(np.concatenate(rooms), self._rate)) if rooms else None
            )
            aligned = [Aligned(each.number, read[each.number], each.parts) for each in marked]
            passages = list(map(stored.passage, ignored))
            return learn_pattern(stored.get_extractor(), aligned, clips, rooms, passages, self._built_in, self._factor)

        sources = [stored.state.get("bundle"), stored.room_ids_for(shots[0]), *(each.digest for each in shots)]
        sources += map(stored.passage_key, ignored)
        return stored.remembered("pattern", _oldest(shots), sources, Learned | None, learn)

    def _samples(self, shots: Sequence[Clip]) -> list[Float32]:
        """A shot whose audio was damaged after it was embedded is a moment of silence."""
        decoded = (self._stored.decode(shot.id) for shot in shots)
        return [np.zeros(1, np.float32) if samples is None else samples for samples in decoded]

    @cached_property
    def _factor(self) -> Factor:
        return self._stored.built_in_ridge(self._built_in).factor(PENALTY)


def dense_rows(stored: StoredClips, clip: Clip) -> NDArray[np.float16]:
    """Ignored sound, wherever it may fall in a window."""

    def embed() -> NDArray[np.float16]:
        return embed_densely(stored.get_extractor(), stored.passage(clip.id).samples, stored.rooms_for(clip))

    return stored.remembered("dense", clip, [stored.passage_key(clip.id), stored.room_ids_for(clip)], np.ndarray, embed)


def _oldest(shots: Sequence[Clip]) -> Clip:
    """What is kept with it is replaced at every change to the class, and goes when it does."""
    return min(shots, key=lambda shot: shot.id)
