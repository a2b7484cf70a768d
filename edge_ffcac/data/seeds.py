"""One seed gives a separate stream of random numbers for each purpose, so that no purpose disturbs another."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """The numbers are part of every seeded result."""

    BASE_SESSION = 0
    BATCH_ORDER = 1  # for each epoch
    TRAINING_NOISE = 2  # for each step
    SESSIONS = 3  # for each draw, as are those below
    CLASSIFIER = 4
    TRAINING_SEED = 5
    EXCERPT = 6  # of distillation, as are those below
    CONDITIONS = 7
    DISTILLATION_STEP = 8
    BACKGROUND = 9  # also of a fine-tuned run, for each window


def seeded(seed: int, stream: Stream, *counters: int) -> np.random.Generator:
    return np.random.default_rng([seed, stream.value, *counters])
