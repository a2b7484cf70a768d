"""What listening reports."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, Literal

from edge_ffcac.runtime.times import stamp


@dataclass(frozen=True)
class Event:
    """The start or the end of one sound. Both have the same `id`, and ids rise even when the clock jumps."""

    event: Literal["start", "end"]
    id: int
    label: str
    start: float  # seconds into the source
    end: float | None
    score: float  # the highest so far
    source: str
    time: str  # UTC, when this was reported
    reported_at: float = 0.0  # seconds into the source, when this was reported

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}


def utc_now() -> str:
    return stamp(datetime.now(timezone.utc))
