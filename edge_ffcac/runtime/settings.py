"""What the user can adjust, for the whole home and for one class."""

from dataclasses import dataclass

from edge_ffcac.runtime.errors import FfcacError


def _check(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise FfcacError(f"The {name} is {value:g}. Expected {low:g} to {high:g}.")


@dataclass(frozen=True)
class Settings:
    sensitivity: float = 0.5  # higher misses less, and gives more false events
    learn_room: bool = True
    keep_audio: bool = True  # of recent live events, so that they can be played and corrected
    keep_days: float = 7.0
    keep_megabytes: float = 50.0

    def __post_init__(self) -> None:
        if None in vars(self).values():
            raise FfcacError("A setting of the whole home needs a value. Only a class's own can be made automatic.")
        _check("sensitivity", self.sensitivity, 0, 1)
        _check("number of days", self.keep_days, 0, 3650)
        _check("number of megabytes", self.keep_megabytes, 0, 100_000)

    def scale(self, threshold: float) -> float:
        """An automatic threshold at this sensitivity: twice as high at 0, and half as high at 1."""
        return threshold * 2 ** (1 - 2 * self.sensitivity)


@dataclass(frozen=True)
class Overrides:
    """What the user set for one class. None leaves it to the shots."""

    threshold: float | None = None
    min_duration: float | None = None  # seconds
    merge_gap: float | None = None  # seconds

    def __post_init__(self) -> None:
        _check("threshold", self.threshold, 0.01, 2)
        _check("least duration", self.min_duration, 0, 3600)
        _check("merge gap", self.merge_gap, 0, 3600)

    def given(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if value is not None}
