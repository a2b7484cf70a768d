"""The two kinds of 95% interval that results are reported with."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: float
    interval: float | None  # half the width of the 95% interval; one value has none


def estimate(values: Sequence[float]) -> Estimate:
    """The mean, with Student's interval."""
    mean, count = float(np.mean(values)), len(values)
    if count == 1:
        return Estimate(mean, None)
    standard_error = float(np.std(values, ddof=1)) / math.sqrt(count)
    return Estimate(mean, _critical_t(count - 1) * standard_error)


def poisson_interval(count: int) -> tuple[float, float]:
    """The exact interval for the mean of a Poisson variable, from one count."""
    tail = (1 - CONFIDENCE) / 2
    ceiling = 2 * count + 10  # beyond the upper end, for any count
    low = _solve(lambda mean: _chance_of_at_least(count, mean), tail, ceiling) if count else 0.0
    high = _solve(lambda mean: _chance_of_at_least(count + 1, mean), 1 - tail, ceiling)
    return low, high


def _chance_of_at_least(count: int, mean: float) -> float:
    return 1 - math.fsum(math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(count))


def _critical_t(degrees: int) -> float:
    """With t = sqrt(degrees) tan(angle), the angle's density is in proportion to cos(angle) ** (degrees - 1)."""
    whole = _cosine_integral(degrees - 1, math.pi / 2)
    angle = _solve(lambda angle: _cosine_integral(degrees - 1, angle) / whole, CONFIDENCE, math.pi / 2)
    return math.sqrt(degrees) * math.tan(angle)


def _cosine_integral(power: int, angle: float) -> float:
    """Of cos ** power from 0 to the angle, by the reduction formula, which raises the power by two at a time."""
    sine, cosine = math.sin(angle), math.cos(angle)
    integral = sine if power % 2 else angle
    for n in range(2 + power % 2, power + 1, 2):
        integral = (cosine ** (n - 1) * sine + (n - 1) * integral) / n
    return integral


def _solve(rising: Callable[[float], float], target: float, high: float) -> float:
    """Where a rising function reaches the target between 0 and `high`, by bisection to a float's precision."""
    low = 0.0
    for _ in range(53):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < target else (low, middle)
    return high
