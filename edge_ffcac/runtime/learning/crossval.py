"""Leave-one-shot-out cross-validation in closed form, and the two things that it picks: lambda and each tap's say."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import solve_triangular

from edge_ffcac.runtime.learning.augment import ShotRows
from edge_ffcac.runtime.learning.ridge import Ridge
from edge_ffcac.runtime.manifest import Group
from edge_ffcac.runtime.types import Float32, Float64

Lesson = tuple[int, ShotRows]
"""A shot, after the column of its class."""

SHOTS_AT_ONCE = 40
PENALTIES = 0.1 * 3.0 ** np.arange(-5, 6)  # for embeddings of length one; the search starts in the middle
CAUTION = 0.98  # a smaller lambda must win by this much: no shot tests what it does with unknown sound
CLASSES_TO_LOOSEN = 4  # with fewer, held-out shots show misses and hardly any false events, and favour too small a one
RELEVANCE_ROUNDS = 4
RELEVANCE_RANGE = (0.05, 20.0)
RELEVANCE_NOISE = 0.03


def held_out(factor: Float64, weights: Float64, lessons: Sequence[Lesson]) -> Iterator[tuple[Float64, Float64]]:
    """For each shot, its rows' scores (rows, classes) as if it alone had not been enrolled, and as they are.

    Leaving out rows X changes their residuals R to (I - X A^-1 X')^-1 R, so nothing is solved again.
    """
    for start in range(0, len(lessons), SHOTS_AT_ONCE):
        batch = lessons[start : start + SHOTS_AT_ONCE]
        rows = np.concatenate([shot.weighted() for _, shot in batch])
        edges = np.cumsum([len(shot.rows) for _, shot in batch])[:-1]
        fitted = np.split(rows @ weights, edges)
        whitened = np.split(solve_triangular(factor, rows.T, lower=True, overwrite_b=True, check_finite=False).T, edges)
        for (column, shot), scores, white in zip(batch, fitted, whitened, strict=True):
            roots = shot.roots()
            targets = np.zeros_like(scores)
            targets[:, column : column + 1] = roots
            residuals = np.linalg.solve(np.eye(len(white)) - white @ white.T, targets - scores)
            yield (targets - residuals) / roots, scores / roots


def pick_penalty(ridge: Ridge, profile: Float64, lessons: Sequence[Lesson]) -> tuple[float, Float64]:
    """The lambda with the least held-out squared error, and the factor of G + lambda x `profile`."""

    def attempt(index: int) -> tuple[float, Float64]:
        factor = ridge.factor(PENALTIES[index] * profile)
        error = 0.0
        for (column, shot), (scores, _) in zip(
            lessons, held_out(factor, ridge.solve_with(factor), lessons), strict=True
        ):
            scores[:, column] -= 1
            error += float(shot.weights @ (scores * scores).sum(axis=1))
        return error * CAUTION**index, factor

    best = len(PENALTIES) // 2
    error, factor = attempt(best)
    steps = (-1, 1) if len(ridge.targets) >= CLASSES_TO_LOOSEN else (1,)
    for step in steps if lessons else ():
        start = best
        while 0 <= best + step < len(PENALTIES) and (result := attempt(best + step))[0] < error:
            best, (error, factor) = best + step, result
        if best != start:
            break
    return float(PENALTIES[best]), factor


def relevance(groups: Sequence[Group], means: Float32, columns: Sequence[int]) -> Float64:
    """How much each group should count for these classes: late taps for words, and early ones for voices.

    A few of MacKay's updates of the evidence, on one row for each shot. Stopping early keeps it near equal shares.
    """
    shares = np.ones(len(groups))
    targets = np.equal.outer(columns, np.unique(columns)).astype(np.float64)
    if len(groups) < 2 or targets.shape[1] < 2:
        return shares
    parts = np.split(means.astype(np.float64), np.cumsum([group.width for group in groups])[:-1], axis=1)
    kernels = np.stack([part @ part.T for part in parts])
    priors = np.array([group.weight**2 for group in groups])
    for _ in range(RELEVANCE_ROUNDS):
        inverse = np.linalg.inv(np.tensordot(shares, kernels, 1) + RELEVANCE_NOISE * np.eye(len(means)))
        duals = inverse @ targets
        shares *= np.tensordot(kernels, duals @ duals.T) / np.maximum(np.tensordot(kernels, inverse), 1e-12) + 1e-12
        shares = (shares / np.average(shares, weights=priors)).clip(*RELEVANCE_RANGE)
    return shares
