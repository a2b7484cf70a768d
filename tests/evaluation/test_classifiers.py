from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats

from edge_ffcac.data.splits import ClassSplit
from edge_ffcac.evaluation.classifiers import PENALTIES, Linear, PaperRidge, Prototypes, holdout_penalty
from edge_ffcac.evaluation.report import Draw, Outcome, Report

WIDTH = 40
# A fake extractor, whose clips are their own embeddings.
AS_GIVEN = {"clips": np.array, "extractor": SimpleNamespace(manifest=SimpleNamespace(width=WIDTH))}


def classes(count, shots=5, spread=1.0, offset=0.0):
    rng = np.random.default_rng(0)
    rows = offset + rng.normal(size=(count, 1, WIDTH)) + spread * rng.normal(size=(count, shots, WIDTH))
    return rows.astype(np.float32)


def taught(kind, rows, trained=()):
    class_weights = {str(number): row for number, row in enumerate(trained)}
    classifier = kind(SimpleNamespace(**AS_GIVEN, class_weights=class_weights), np.random.default_rng(0))
    splits = [ClassSplit(str(number), list(shots), []) for number, shots in enumerate(rows)]
    return [classifier.learn(splits[start : start + 5]) for start in range(0, len(rows), 5)][-1]


def equation_5(rows, targets, penalty):
    rows = rows.astype(float)
    return np.linalg.solve(rows.T @ rows + penalty * np.eye(WIDTH), rows.T @ targets)


def cosines(rows, weights):
    return rows @ weights / np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(weights, axis=0))


@pytest.mark.parametrize("spread", [0.5, 2, 5])
def test_lambda_is_the_best_of_direct_solves_on_the_held_fifth(spread):
    shots = classes(5, 20, spread)
    rows, targets = shots.reshape(100, WIDTH), np.eye(5).repeat(20, axis=0)
    fitted, held = np.split(np.random.default_rng(1).permutation(100), [80])
    errors = [
        np.sum((rows[held] @ equation_5(rows[fitted], targets[fitted], p) - targets[held]) ** 2) for p in PENALTIES
    ]
    assert holdout_penalty(list(shots), PENALTIES, np.random.default_rng(1)) == PENALTIES[np.argmin(errors)]


def test_ridge_by_sessions_is_one_solve_scored_by_cosine():
    shots = classes(15)
    rows, targets = shots.reshape(75, WIDTH), np.eye(15).repeat(5, axis=0)
    found = taught(PaperRidge, shots)(rows)
    assert min(np.abs(found - cosines(rows, equation_5(rows, targets, p))).max() for p in PENALTIES) < 1e-6


def test_ridge_survives_few_shots_of_large_values():
    shots = 1e4 * classes(5, spread=0.01, offset=30)
    assert taught(PaperRidge, shots)(shots[:, 0]).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]


def test_prototypes_are_class_means():
    shots = classes(10)
    np.testing.assert_allclose(taught(Prototypes, shots)(shots[0]), cosines(shots[0], shots.mean(axis=1).T), atol=1e-6)


def test_the_linear_head_descends_the_weighted_cosine_loss():
    """At the length of real embeddings, about 20, against the gradient in closed form."""
    shots = classes(10, offset=3)
    rows = np.vstack([shots[:5].mean(axis=1), *shots[5:]])
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    targets = np.eye(10)[[*range(5), *np.arange(5, 10).repeat(5)]]
    shares = np.r_[np.full(5, 0.6 / 5), np.full(25, 0.4 / 25)]
    trained = 3 * np.random.default_rng(1).normal(size=(5, WIDTH)).astype(np.float32) + shots[:5, 0]
    start = np.vstack([trained, shots[5:].mean(axis=1)]).astype(float)
    start /= np.linalg.norm(start, axis=1, keepdims=True)
    head, velocity = start, 0
    for _ in range(100):
        lengths = np.linalg.norm(head, axis=1, keepdims=True)
        unit = head / lengths
        by_unit = 16 * (shares[:, None] * (special.softmax(16 * rows @ unit.T, axis=1) - targets)).T @ rows
        velocity = 0.9 * velocity + (by_unit - unit * (by_unit * unit).sum(axis=1, keepdims=True)) / lengths
        head = head - 0.1 * velocity
    before = cosines(rows, start.T)
    expected = cosines(rows, head.T) - before
    found = taught(Linear, shots, trained)(rows) - before
    np.testing.assert_allclose(found, expected, atol=0.01 * np.abs(expected).max())


def test_the_base_session_is_scored_by_the_head_that_it_trained():
    shots, trained = classes(5), classes(5, offset=1)[:, 0]
    np.testing.assert_allclose(taught(Linear, shots, trained)(shots[0]), cosines(shots[0], trained.T), atol=1e-6)


@pytest.mark.parametrize("length", [1, 20, 40])
def test_refining_doubles_the_least_margin_at_any_length_of_embedding(length):
    shots = classes(10, offset=3)
    shots *= length / np.linalg.norm(shots, axis=2, keepdims=True)
    rows, truth = np.vstack([shots[:5].mean(axis=1), *shots[5:]]), [*range(5), *np.arange(5, 10).repeat(5)]

    def least_margin(scores):
        assert scores.argmax(axis=1).tolist() == truth
        return np.diff(np.sort(scores)[:, -2:]).min()

    assert least_margin(taught(Linear, shots)(rows)) > 2 * least_margin(taught(Prototypes, shots)(rows))


def test_aa_pd_and_intervals():
    counts = [
        [[[10, 10], [0, 0]], [[8, 10], [4, 10]], [[6, 10], [9, 20]]],
        [[[8, 10], [0, 0]], [[8, 10], [8, 10]], [[7, 10], [8, 20]]],
        [[[9, 10], [0, 0]], [[9, 10], [9, 10]], [[9, 10], [18, 20]]],
    ]
    sessions = [{"a": [], "b": []}, {"c": []}, {"d": []}]
    draws = [Draw(n, "", sessions, {"device": Outcome(draw, [("a", "c", 2)])}) for n, draw in enumerate(counts)]
    report = Report({}, True, draws)
    summary = report.summary()
    assert (summary["classes"], summary["aa_by_draw"], summary["pd_by_draw"]) == ([2, 3, 4], [70, 70, 90], [50, 30, 0])
    assert summary["aa"] + summary["aa_interval"] == pytest.approx(
        stats.ttest_1samp([70, 70, 90], 0).confidence_interval().high
    )
    assert (summary["novel"]["accuracy"][:2], summary["novel"]["pd_by_draw"]) == ([None, 70], [-5, 40, 0])
    assert summary["base"]["aa_by_draw"][0] == 80
    assert report.confusion("device")[1][0].tolist() == [0, 0, 6, 0]
    assert Report({}, False, draws[:1]).summary()["aa_interval"] is None
