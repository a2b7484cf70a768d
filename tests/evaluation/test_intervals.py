import numpy as np
import pytest
from scipy import stats

from edge_ffcac.evaluation.intervals import estimate, poisson_interval


@pytest.mark.parametrize("count", [2, 3, 4, 5, 10, 101, 10_000])
def test_students_interval_matches_scipy(count):
    values = np.random.default_rng(count).normal(size=count)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(values) == pytest.approx(((low + high) / 2, (high - low) / 2), rel=1e-8)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 100, 3000])
def test_the_poisson_interval_matches_scipy(count):
    low = stats.gamma.ppf(0.025, count) if count else 0
    assert poisson_interval(count) == pytest.approx((low, stats.gamma.ppf(0.975, count + 1)), rel=1e-8)
