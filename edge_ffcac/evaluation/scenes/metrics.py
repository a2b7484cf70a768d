"""Reported events against true ones: F1, promptness, and false events an hour."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edge_ffcac.evaluation.intervals import poisson_interval
from edge_ffcac.evaluation.scenes.files import Span
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.labels import label_key

EARLY_SECONDS = 1.5  # how long before its onset a report may start
PROMPT_SECONDS = 1.5  # how long after its onset it should have been reported


@dataclass(frozen=True)
class EventCounts:
    """They add up over scenes."""

    true: int = 0
    found: int = 0
    false: int = 0
    prompt: int = 0
    idle_events: int = 0
    idle_hours: float = 0.0

    def __add__(self, other: "EventCounts") -> "EventCounts":
        return EventCounts(*(a + b for a, b in zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)))

    def summary(self) -> dict[str, Any]:
        """With the rates, and the exact Poisson 95% interval of the false events an hour."""
        rates: dict[str, Any] = {
            "f1": 2 * self.found / max(self.true + self.found + self.false, 1),
            "precision": self.found / max(self.found + self.false, 1),
            "recall": self.found / max(self.true, 1),
            "prompt_share": self.prompt / max(self.found, 1),
        }
        if hours := self.idle_hours:
            interval = [count / hours for count in poisson_interval(self.idle_events)]
            rates |= {"false_per_hour": self.idle_events / hours, "false_per_hour_interval": interval}
        return rates | vars(self)


def match(events: Sequence[Event], truth: Sequence[Span]) -> list[tuple[Event, Span | None]]:
    """Each start, with the true event that it is the first to report, if there is one."""
    left = sorted(truth, key=lambda span: span.start)
    pairs: list[tuple[Event, Span | None]] = []
    for event in (event for event in events if event.event == "start"):
        timely = (span for span in left if span.start - EARLY_SECONDS <= event.start <= span.end)
        if span := next((span for span in timely if label_key(span.label) == label_key(event.label)), None):
            left.remove(span)
        pairs.append((event, span))
    return pairs


def score(events: Sequence[Event], truth: Sequence[Span]) -> EventCounts:
    pairs = match(events, truth)
    delays = [event.reported_at - span.start for event, span in pairs if span]
    prompt = sum(delay <= PROMPT_SECONDS for delay in delays)
    return EventCounts(true=len(truth), found=len(delays), false=len(pairs) - len(delays), prompt=prompt)
