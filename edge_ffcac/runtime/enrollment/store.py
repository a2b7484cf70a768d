"""Putting shots and background into the state."""

import numpy as np

from edge_ffcac.runtime.audio.activity import is_silent
from edge_ffcac.runtime.audio.decode import SHORTEST_SECONDS
from edge_ffcac.runtime.audio.flac import Recording
from edge_ffcac.runtime.audio.resample import NO_SAMPLES
from edge_ffcac.runtime.enrollment.edit import Edit
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32

ROOM_SECONDS = 5  # of each stored stretch of background, so that mixing a shot into one decodes little
MAX_BACKGROUND_HOURS = 12  # up to 1.7 GB of the state
SHORT_GAP_SECONDS = 2.0  # a gap between marks that holds fewer than three windows is joined to others
LEAST_JOINED_SECONDS = 1.0  # less would have to be repeated to fill a window
FADE_SECONDS = 0.004  # where two gaps meet, so that the join is no click


def check_shot(samples: Float32, sample_rate: int, name: str) -> Float32:
    if is_silent(samples):
        raise FfcacError(f"{name} is silent.")
    if len(samples) < SHORTEST_SECONDS * sample_rate:
        raise FfcacError(f"{name} is too short: it has {len(samples)} samples.")
    return samples


def store_shot(edit: Edit, label: str, samples: Float32, origin: str) -> None:
    key = edit.state.add_class(label)
    edit.touched.add(key)
    edit.count(edit.state.add_clip("shot", key, Recording.of(samples, edit.sample_rate), origin))


class BackgroundStore:
    """One recording of background, which is stored as short stretches, without those that are digital silence."""

    def __init__(self, edit: Edit, name: str) -> None:
        self.has_sound = False
        self._edit, self._name = edit, name
        self._origin = edit.state.unused_room_origin(name)
        self._seconds = self._seconds_before = edit.state.room_seconds()
        self._joined, self._joined_start = NO_SAMPLES, 0.0

    def add(self, stretch: Float32, start: float) -> None:
        """`start` is where it lies in the user's recording."""
        if is_silent(stretch):
            return
        self.has_sound = True
        recording = Recording.of(stretch, self._edit.sample_rate)
        self._edit.background_starts[recording.digest] = start
        if self._edit.state.add_clip("room", None, recording, self._origin):
            self._seconds += recording.seconds
        if self._seconds > MAX_BACKGROUND_HOURS * 3600:
            raise FfcacError(f"{self._name} takes the background past {MAX_BACKGROUND_HOURS} hours.")

    def add_gap(self, stretch: Float32, start: float) -> None:
        """The same, for what lies between marks, however little that is."""
        rate = self._edit.sample_rate
        fade = np.linspace(0, 1, round(FADE_SECONDS * rate), dtype=np.float32)
        if len(stretch) >= SHORT_GAP_SECONDS * rate:
            self.add(stretch, start)
        elif len(stretch) < 2 * len(fade) or is_silent(stretch):
            return
        elif not len(self._joined):
            self._joined, self._joined_start = stretch, start
        else:
            seam = self._joined[-len(fade) :] * (1 - fade) + stretch[: len(fade)] * fade
            self._joined = np.concatenate([self._joined[: -len(fade)], seam, stretch[len(fade) :]])
        if len(self._joined) >= ROOM_SECONDS * rate:
            self._add_joined()

    def finish(self) -> None:
        if len(self._joined) >= LEAST_JOINED_SECONDS * self._edit.sample_rate:
            self._add_joined()
        if self.has_sound:
            self._edit.count(self._seconds > self._seconds_before)

    def _add_joined(self) -> None:
        joined, self._joined = self._joined, NO_SAMPLES
        self.add(joined, self._joined_start)
