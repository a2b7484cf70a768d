"""The real sound in a trained extractor's built-in background."""

import numpy as np
import pytest

from edge_ffcac.runtime.manifest import PAPER_RECIPE, Manifest
from edge_ffcac.training.background import cut_excerpts, real_windows

RATE = 16_000
MANIFEST = Manifest("fake", RATE, 2 * RATE, RATE // 2, (), PAPER_RECIPE)


@pytest.fixture(scope="module")
def excerpts(notes):
    """Of two classes, with eight clips and with two."""
    classes = [sorted((notes / "note 0").iterdir()), sorted((notes / "note 9").iterdir())[:2]]
    return cut_excerpts(MANIFEST, RATE, classes)


def is_high(windows):
    """The overtones of the one note end below 600 Hz, and the other's start at 1,030."""
    power = np.abs(np.fft.rfft(windows)) ** 2
    peaks = power - (np.roll(power, 60, axis=1) + np.roll(power, -60, axis=1))
    return (peaks[:, 130:].argmax(axis=1) + 130 > 800).tolist()


def test_the_classes_take_turns_whatever_their_sizes(excerpts):
    assert excerpts.shape == (16, RATE)
    assert is_high(excerpts) == [False, True] * 8


def test_each_hearing_holds_its_excerpt_and_differs_from_the_others(excerpts):
    windows = real_windows(excerpts[:2], 2, 200, RATE)
    assert is_high(windows) == [False, True] * 4
    assert len({window.tobytes() for window in windows}) == 8
    assert np.array_equal(windows, real_windows(excerpts[:2], 2, 200, RATE))


@pytest.mark.parametrize(("classes", "total", "real"), [(2, 20, 0), (5, 100, 10), (100, 40, 20)])
def test_few_classes_give_only_a_small_share(excerpts, classes, total, real):
    assert real_windows(excerpts, classes, total, RATE).shape == (real, RATE)
