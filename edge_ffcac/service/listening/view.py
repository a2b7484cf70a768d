"""What the server and the terminal see of the running service. Any thread may read it, and none can steer the loop."""

from collections.abc import Sequence
from typing import Any, Protocol

from edge_ffcac.runtime.enrollment.guide import Guide
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.storage.snapshot import Snapshot
from edge_ffcac.runtime.types import Float32
from edge_ffcac.service.listening.health import State
from edge_ffcac.service.listening.scoreboard import Scoreboard
from edge_ffcac.service.outputs.base import Outbox


class SourceView(Protocol):
    guide: Guide | None
    """The one thing that may be set: an enrollment that also gets this source's sound."""

    @property
    def name(self) -> str: ...

    @property
    def state(self) -> State: ...

    @property
    def reason(self) -> str | None: ...

    @property
    def clipping(self) -> bool: ...

    @property
    def endless(self) -> bool: ...

    @property
    def running(self) -> bool: ...

    @property
    def sample_rate(self) -> int: ...

    @property
    def windows(self) -> int: ...

    @property
    def computed_windows(self) -> int: ...

    @property
    def scoreboard(self) -> Scoreboard: ...

    def status(self) -> dict[str, Any]:
        """As the JSON API gives it."""

    def recent(self) -> tuple[int, Float32]:
        """How many samples into the source the last second or so of sound ends, and that sound."""

    def level_db(self) -> float: ...


class ServiceView(Protocol):
    @property
    def home(self) -> Home: ...

    @property
    def sources(self) -> Sequence[SourceView]: ...

    @property
    def is_batch(self) -> bool:
        """Whether it hears only files, side by side and not as live sound, so that there are no scores to show."""

    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def event_count(self) -> int:
        """Starts, ends and near misses."""

    @property
    def outboxes(self) -> Sequence[Outbox]: ...

    def source(self, name: str | None) -> SourceView:
        """The source with that name, or the first."""

    def healthy(self) -> bool:
        """Whether the loop turns and every live source is heard."""

    def warnings(self) -> list[str]:
        """A word for each fault that makes hearing worse without stopping it. They name no source."""

    def snapshot(self) -> Snapshot:
        """The home as it is or, while it is being written or cannot be read, as it last was. It never waits."""
