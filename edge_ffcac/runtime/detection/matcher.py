"""Finding the classes that are patterns in a stream. It costs nothing while there is no reason to look."""

from collections import deque
from typing import NamedTuple

import numpy as np

from edge_ffcac.runtime.detection.tracker import Sighting, Span
from edge_ffcac.runtime.detection.windows import Window
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.learning.classifier import Model
from edge_ffcac.runtime.learning.patterns.chain import Placing
from edge_ffcac.runtime.learning.patterns.pattern import Heard
from edge_ffcac.runtime.types import Float32

LEAST_SECONDS = 2.0  # that are looked at, so that the backdrop shows between the sounds
SPARE_SECONDS = 0.3  # a part is cut out wider than it is matched
MOST_JUDGED = 16  # placings in one hop, so that a hundred kinds of call cannot outrun a small board
SAME_SOUND_OVERLAP = 0.5  # of the shorter of two matches


class _Candidate(NamedTuple):
    promise: float  # the most that it could score, as a share of its threshold
    column: int
    placing: Placing


class Matcher:
    def __init__(self, extractor: Extractor, model: Model) -> None:
        self._extractor, self._rate = extractor, extractor.manifest.sample_rate
        self._hop = extractor.manifest.hop_samples
        self._thresholds = [info.threshold for info in model.classes]
        self.patterns = {column: each.pattern for column, each in enumerate(model.details) if each.pattern}
        self._cues = {column: model.details[column].cue for column in self.patterns}
        # Calls wait for the slowest of them, so that rivals for one sound are judged in the same hop.
        lags = {column: each.chain.lag * each.chain.step_seconds for column, each in self.patterns.items()}
        of_calls = max((lag for column, lag in lags.items() if self.patterns[column].is_call), default=0)
        self._lags = {column: of_calls if self.patterns[column].is_call else lag for column, lag in lags.items()}
        self.waits = {column: self._seconds(column) for column in self.patterns}
        longest = max([LEAST_SECONDS, *self.waits.values()]) + SPARE_SECONDS
        self._hops: deque[Float32] = deque(maxlen=int(longest * self._rate / self._hop) + 2)
        self._begin_run()

    def hear(self, window: Window, cues: Float32 | None) -> list[Sighting]:
        """The matches that this window completes. `cues` has its ridge scores, or None if nothing happens in it."""
        if not window.follows:
            self._begin_run()
        self._hops.append(window.samples[-self._hop :].copy() if self._hops else window.samples.copy())
        self._end = window.end
        for column, cue in self._cues.items():
            if cues is not None and (not cue or cues[column] >= cue):
                self._looking_until[column] = window.end + self.waits[column]  # the rest may be yet to come
        return self._search(0)

    def flush(self) -> list[Sighting]:
        """The run has ended, so what waited for more sound is judged as it is."""
        sightings = self._search(max(self._lags.values())) if self._hops else []
        self._begin_run()
        return sightings

    def _begin_run(self) -> None:
        self._hops.clear()
        self._end = 0.0
        self._looking_until = dict.fromkeys(self.patterns, -np.inf)
        self._searched_until = dict.fromkeys(self.patterns, -np.inf)  # the last part's middle, in the source's seconds
        self._winners: list[Sighting] = []

    def _search(self, padding: float) -> list[Sighting]:
        hop_seconds = self._hop / self._rate
        wanted = [column for column, until in self._looking_until.items() if self._end < until + hop_seconds]
        if not wanted:
            return []
        heard = Heard.of(np.concatenate(self._hops), self._rate)
        origin = self._end - len(heard.samples) / self._rate
        candidates = []
        for column in wanted:
            pattern, last = self.patterns[column], self._end + padding - self._lags[column]
            first, self._searched_until[column] = self._searched_until[column], last
            for placing in heard.place(pattern.chain, max(first - origin, 0), last - origin):
                candidates.append(_Candidate(pattern.best_score(placing) / self._thresholds[column], column, placing))
        promising = sorted((each for each in candidates if each.promise >= 1), key=lambda each: -each.promise)
        sightings = []
        for _, column, placing in promising[:MOST_JUDGED]:
            score = self.patterns[column].score(placing, heard.embed_parts(self._extractor, placing))
            span = Span(max(origin + placing.start, 0), min(origin + placing.end, self._end))
            sightings.append(Sighting(column, score, span, is_whole=True))
        return self._without_rivals(sightings, origin)

    def _without_rivals(self, sightings: list[Sighting], origin: float) -> list[Sighting]:
        """One sound is one match: that of the class which it fits best."""
        self._winners = [winner for winner in self._winners if winner.span.end > origin]
        kept = []
        for each in sorted(sightings, key=lambda each: -self._ratio(each)):
            if not any(self._beats(winner, each) for winner in self._winners):
                kept.append(each)
                self._winners += [each] if self._ratio(each) >= 1 else []
        return sorted(kept, key=lambda each: each.span.start)

    def _beats(self, winner: Sighting, other: Sighting) -> bool:
        """A call that is also a note of a chime is not that chime's rival."""
        if self.patterns[winner.column].is_call != self.patterns[other.column].is_call:
            return False
        if winner.column != other.column and self._ratio(winner) < self._ratio(other):
            return False
        shared = min(winner.span.end, other.span.end) - max(winner.span.start, other.span.start)
        return shared > SAME_SOUND_OVERLAP * min(winner.span.seconds, other.span.seconds)

    def _ratio(self, sighting: Sighting) -> float:
        return sighting.score / self._thresholds[sighting.column]

    def _seconds(self, column: int) -> float:
        """From a pattern's first sound to when it can be judged, at its slowest."""
        chain = self.patterns[column].chain
        return chain.lead * chain.step_seconds + self._lags[column]
