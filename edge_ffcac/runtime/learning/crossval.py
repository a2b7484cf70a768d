"""Leave-one-shot-out cross-validation in closed form, and what it picks: lambda, and each group's relevance."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.learning.augment import ShotRows
from edge_ffcac.runtime.learning.ridge import Ridge
from edge_ffcac.runtime.learning.triangle import Factor
from edge_ffcac.runtime.manifest import Group
from edge_ffcac.runtime.types import Float32, Float64

SHOTS_AT_ONCE = 8  # a few hundred rows: enough for fast matrix products, in a few megabytes
PENALTIES = 0.1 * 3.0 ** np.arange(-5, 6)  # for embeddings of length one; the search starts in the middle
SMALLER_PENALTY_RATIO = 0.98  # of the error, for a smaller lambda to win: no shot tests it against unknown sound
CLASSES_TO_LOOSEN = 4  # with fewer, held-out shots show misses and hardly any false events, and favour too small a one

RELEVANCE_ROUNDS = 4  # stopping early keeps it near equal shares, which a few shots cannot argue against
RELEVANCE_RANGE = (0.05, 20.0)  # no group is switched off, since the next class may need it
RELEVANCE_NOISE = 0.03  # the variance that the evidence assumes of a target


class LabelledShot(NamedTuple):
    column: int  # of its class
    shot: ShotRows


class ShotScores(NamedTuple):
    """The ridge's scores for one shot's rows, each (rows, classes)."""

    held_out: Float64  # had that shot alone not been enrolled
    fitted: Float64


def leave_one_out(factor: Factor, weights: Float64, shots: Sequence[LabelledShot]) -> Iterator[ShotScores]:
    """Leaving out rows X changes their residuals R to (I - X A^-1 X')^-1 R, so nothing is solved again.

    `factor` is the Cholesky factor of A = G + lambda I, and `weights` is A^-1 C.
    """

    def score(batch: Sequence[LabelledShot]) -> list[ShotScores]:
        rows = np.concatenate([shot.weighted() for _, shot in batch])
        edges = np.cumsum([len(shot.rows) for _, shot in batch])[:-1]
        each_fitted = np.split(rows @ weights, edges)
        each_whitened = np.split(factor.whiten(rows.T).T, edges)
        scores = []
        for (column, shot), fitted, whitened in zip(batch, each_fitted, each_whitened, strict=True):
            roots = shot.roots()
            targets = np.zeros_like(fitted)
            targets[:, column : column + 1] = roots
            leverage = whitened @ whitened.T
            residuals = np.linalg.solve(np.eye(len(leverage)) - leverage, targets - fitted)
            scores.append(ShotScores(held_out=(targets - residuals) / roots, fitted=fitted / roots))
        return scores

    batches = (shots[start : start + SHOTS_AT_ONCE] for start in range(0, len(shots), SHOTS_AT_ONCE))
    return chain.from_iterable(on_every_core(score, batches))


def search_penalty(
    ridge: Ridge, targets: Float64, profile: Float64, shots: Sequence[LabelledShot], least: float
) -> tuple[float, Factor]:
    """The lambda from `least` up with the lowest held-out squared error, and the factor of G + lambda x `profile`.

    It walks downhill from the middle of the grid, because each step costs a factorisation.
    """

    def attempt(index: int) -> tuple[float, Factor]:
        factor = ridge.factor(PENALTIES[index] * profile)
        return _held_out_error(factor, targets, shots) * SMALLER_PENALTY_RATIO**index, factor

    best = middle = len(PENALTIES) // 2
    least_error, best_factor = attempt(middle)
    directions = (-1, 1) if targets.shape[1] >= CLASSES_TO_LOOSEN else (1,)
    for step in directions if shots else ():
        while 0 <= best + step < len(PENALTIES) and PENALTIES[best + step] >= least:
            error, factor = attempt(best + step)
            if error >= least_error:
                break
            best, least_error, best_factor = best + step, error, factor
        if best != middle:
            break
    return float(PENALTIES[best]), best_factor


def _held_out_error(factor: Factor, targets: Float64, shots: Sequence[LabelledShot]) -> float:
    error = 0.0
    each_scores = leave_one_out(factor, factor.solve(targets), shots)
    for (column, shot), scores in zip(shots, each_scores, strict=True):
        residuals = scores.held_out
        residuals[:, column] -= 1
        error += float(shot.weights @ np.square(residuals).sum(axis=1))
    return error


def relevance(groups: Sequence[Group], means: Float32, columns: Sequence[int]) -> Float64:
    """How much each group of the embedding should count: late layers for words, say, and early ones for voices.

    This is automatic relevance determination by MacKay's updates of the evidence, on one mean row for each shot.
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
        explained = np.tensordot(kernels, duals @ duals.T)
        expected = np.maximum(np.tensordot(kernels, inverse), 1e-12)
        shares *= explained / expected + 1e-12
        shares = (shares / np.average(shares, weights=priors)).clip(*RELEVANCE_RANGE)
    return shares
