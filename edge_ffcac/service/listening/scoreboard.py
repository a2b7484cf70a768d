"""The scores of one source as people watch them, with near misses held long enough to be read."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from edge_ffcac.runtime.events import Event

NEAR_MISS_RATIO = 0.6  # of the threshold; unrelated sounds seldom score more
SHOW_SECONDS = 10.0  # time to walk back from making the sound
FADE_SECONDS = 2.0  # the tail of an event is no near miss


class Scoreboard:
    """The listening thread writes it, and any thread may read it."""

    def __init__(self) -> None:
        self.event_counts: Counter[str] = Counter()
        self._latest: tuple[Mapping[str, float], Mapping[str, float]] = ({}, {})
        self._active: set[str] = set()
        self._ended_at: dict[str, float] = {}
        self._near: dict[str, tuple[float, float]] = {}  # the score, and until when it shows

    def score(self, scores: Mapping[str, float], thresholds: Mapping[str, float]) -> None:
        self._latest = (scores, thresholds)
        now = time.monotonic()
        for label, threshold in thresholds.items():
            score = scores.get(label, 0.0)
            if score < NEAR_MISS_RATIO * threshold or label in self._active:
                continue
            if now > self._ended_at.get(label, 0.0) + FADE_SECONDS and score > (self._near_miss(label) or 0.0):
                self._near[label] = (score, now + SHOW_SECONDS)

    def count(self, event: Event) -> None:
        self._near.pop(event.label, None)
        if event.event == "start":
            self.event_counts[event.label] += 1
            self._active.add(event.label)
        else:
            self._active.discard(event.label)
            self._ended_at[event.label] = time.monotonic()

    def rows(self, limit: int) -> list[dict[str, Any]]:
        """The classes that are nearest to an event, in order of label so that rows keep their places."""
        scores, thresholds = self._latest

        def rank(label: str) -> tuple[bool, float]:
            return label in self._active, max(scores.get(label, 0.0), self._near_miss(label) or 0.0) - thresholds[label]

        return [
            {
                "label": label,
                "score": round(scores.get(label, 0.0), 3),
                "threshold": round(thresholds[label], 3),
                "active": label in self._active,
                "near_miss": self._near_miss(label),
            }
            for label in sorted(sorted(thresholds, key=rank, reverse=True)[:limit], key=str.casefold)
        ]

    def _near_miss(self, label: str) -> float | None:
        score, until = self._near.get(label, (0.0, 0.0))
        return round(score, 3) if time.monotonic() < until else None
