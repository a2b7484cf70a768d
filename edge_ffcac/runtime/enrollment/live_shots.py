"""Cutting shots out of live sound, against a room that is measured first."""

from collections import deque
from typing import NamedTuple

import numpy as np

from edge_ffcac.runtime.audio import finder
from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS
from edge_ffcac.runtime.audio.finder import MARGIN_SECONDS, PAUSE_SECONDS, STEP_SECONDS, SUSTAIN_DB
from edge_ffcac.runtime.audio.resample import join
from edge_ffcac.runtime.types import Float32

MEASURED_STEPS = 60  # 3 s, about as long as people will stay quiet
CEILING_PERCENTILE = 90  # so that a click while the room is measured does not raise it
MOST_UNREST_DB = 8.0  # added to the ceiling, since a room that varies in those 3 s will vary more in the next minute
MARGIN_STEPS, PAUSE_STEPS = round(MARGIN_SECONDS / STEP_SECONDS), round(PAUSE_SECONDS / STEP_SECONDS)
LONGEST_STEPS = round(MAX_SHOT_SECONDS / STEP_SECONDS)
FURTHER_STEPS = LONGEST_STEPS // 2  # a sound that goes on after the longest shot, such as a fan, gives more of these


class Shot(NamedTuple):
    samples: Float32
    bursts: int = 1


class _Step(NamedTuple):
    samples: Float32
    levels: Float32


class ShotCutter:
    """Fed step by step, it first measures the room, then returns each sound, and keeps the quiet between them."""

    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = sample_rate
        self._ceiling: Float32 | None = None  # the room's usual highest level in each band
        self._typical = 0.0
        self._before: deque[_Step] = deque(maxlen=MEASURED_STEPS)  # the latest steps outside shots
        self._shot: list[_Step] = []
        self._goes_on = False  # the last shot was cut off, and its sound has not stopped since
        self._pause = 0  # steps since anything stood out
        self._quiet: deque[Float32] = deque(maxlen=finder.MOST_QUIET_SECONDS)

    @property
    def measuring(self) -> bool:
        return self._ceiling is None

    @property
    def progress(self) -> float:
        """How much of the room's measurement, or of the longest shot, has passed."""
        return len(self._before) / MEASURED_STEPS if self.measuring else len(self._shot) / self._longest

    @property
    def sounding(self) -> bool:
        return bool(self._shot)

    def feed(self, samples: Float32, wanted: bool = True) -> Shot | None:
        """Take one step's samples. Returns a shot as it ends. While none is `wanted`, it only follows the sound."""
        step = _Step(samples, finder.band_levels(samples, self._sample_rate)[0])
        rise = 0.0 if self.measuring else float(self._rise([step])[0])
        self._pause = 0 if rise >= SUSTAIN_DB else self._pause + 1
        if self._goes_on and self._pause >= PAUSE_STEPS:
            self._goes_on, self._shot = False, []  # the end of a long sound is no shot of its own
        if not wanted:
            self.break_off()
        elif self._shot:
            self._shot.append(step)
            return self._cut_if_over()
        elif rise >= finder.ONSET_DB:
            self._shot = [*list(self._before)[-MARGIN_STEPS:], step]
            self._before.clear()
        else:
            self._hear_room(step)
        return None

    def break_off(self) -> None:
        """What comes next does not follow on from what came before."""
        self._shot = []
        self._before.clear()

    def room(self) -> Float32:
        """The seconds in which nothing stood out, joined. It may be empty."""
        return join(list(self._quiet))

    @property
    def _longest(self) -> int:
        return FURTHER_STEPS if self._goes_on else LONGEST_STEPS

    def _rise(self, steps: list[_Step]) -> Float32:
        assert self._ceiling is not None
        return finder.rise_over(self._ceiling, np.array([step.levels for step in steps]))

    def _cut_if_over(self) -> Shot | None:
        sound = max(finder.sounds_in(self._rise(self._shot)), key=lambda sound: sound.rise_db)
        first, last = round(sound.start / STEP_SECONDS), round(sound.end / STEP_SECONDS)
        is_over = len(self._shot) - last >= PAUSE_STEPS
        if not is_over and len(self._shot) < self._longest:
            return None
        steps, self._shot = self._shot[max(0, first - MARGIN_STEPS) : last + MARGIN_STEPS], []
        was_the_end, self._goes_on = self._goes_on and is_over, not is_over
        return None if was_the_end else Shot(np.concatenate([step.samples for step in steps]), sound.bursts)

    def _hear_room(self, step: _Step) -> None:
        self._before.append(step)
        if len(self._before) == MEASURED_STEPS:
            self._measure_room()
        # Only unbroken quiet counts, so that a try too faint to be a shot is never taught as background.
        if not self.measuring and self._pause and self._pause % PAUSE_STEPS == 0 and len(self._before) >= PAUSE_STEPS:
            self._keep_quiet(list(self._before)[-PAUSE_STEPS:])

    def _measure_room(self) -> None:
        """Measure at first, and again if the room falls quieter: what stopped may be the very sound to enroll."""
        levels = np.array([step.levels for step in self._before])
        middle = np.median(levels, axis=0)
        if not self.measuring and middle.mean() > self._typical - SUSTAIN_DB:
            return
        self._typical, self._pause = float(middle.mean()), 0
        self._ceiling = np.minimum(np.percentile(levels, CEILING_PERCENTILE, axis=0), middle + SUSTAIN_DB)
        unrest = float(np.percentile(finder.rise_over(middle, levels), CEILING_PERCENTILE))
        self._ceiling += min(unrest, MOST_UNREST_DB)
        self._quiet.clear()
        self._keep_quiet(list(self._before))

    def _keep_quiet(self, steps: list[_Step]) -> None:
        for span in finder.quiet_seconds(self._rise(steps)):
            own = steps[round(span.start / STEP_SECONDS) : round(span.end / STEP_SECONDS)]
            self._quiet.append(np.concatenate([step.samples for step in own]))
