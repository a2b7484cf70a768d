"""What the user can adjust, for the whole home and for one class. The fields' names are stored in the state."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from edge_ffcac.runtime.host.config import check_values, within

REACH_RATIO = 0.85  # a clear sound never scores quite as the shots do

Sensitivity = Annotated[float, within(0, 1)]  # higher misses less, and gives more false events


@dataclass(frozen=True)
class Settings:
    sensitivity: Sensitivity = 0.5
    learn_room: bool = True
    keep_audio: bool = True  # of recent live events, so that they can be played and corrected
    keep_days: Annotated[float, within(0, 3650)] = 7.0
    keep_megabytes: Annotated[float, within(0, 100_000)] = 50.0

    def changed(self, /, **changes: Any) -> "Settings":
        return replace(self, **check_values(changes, Settings, "The change"))

    def scale(self, threshold: float, reach: float) -> float:
        """An automatic threshold at this sensitivity. `reach` is the score of a clear sound of the class.

        At 1 it is half as high. At 0 it is twice as high, but no higher than the class can still reach.
        """
        factor = 2 if self.sensitivity >= 0.5 else min(max(REACH_RATIO * reach / threshold, 1), 2)
        return threshold * factor ** (1 - 2 * self.sensitivity)


@dataclass(frozen=True)
class Overrides:
    """What the user set for one class. None leaves it to the shots."""

    threshold: Annotated[float, within(0.01, 2)] | None = None
    min_duration: Annotated[float, within(0, 3600)] | None = None  # seconds
    merge_gap: Annotated[float, within(0, 3600)] | None = None  # seconds

    def changed(self, /, **changes: Any) -> "Overrides":
        return replace(self, **check_values(changes, Overrides, "The change"))

    def given(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if value is not None}
