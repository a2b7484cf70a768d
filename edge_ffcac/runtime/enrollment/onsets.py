"""Finding where a sound starts and stops in a live room, against the room's own level in each octave."""

from collections import deque

import numpy as np

from edge_ffcac.runtime.types import Float32

FRAME_SECONDS = 0.05
OCTAVES_HZ = (100, 300, 600, 1200, 2400, 4800)
QUIETEST_DB = -100.0  # digital silence counts as a very quiet room
ONSET_DB = 10.0  # over the room, which itself seldom rises so far
SUSTAIN_DB = 5.0  # less, so that a sound keeps its fading end
OCTAVE_SHARE = 0.5  # a rise in one octave alone counts this much: enough for a thin beep in a rumbling room
ROOM_FRAMES = 60  # 3 s, about as long as people will stay quiet
CEILING_PERCENTILE = 90  # so that a click while the room is measured does not raise it
LEAD_FRAMES = TAIL_FRAMES = 6  # kept around a shot, for a soft attack and an echo
PAUSE_FRAMES = 20  # a shorter pause, as between two barks, does not end a shot
LONGEST_FRAMES = 100  # a sound that goes on, such as a fan, is cut into shots of this length
STRETCH_FRAMES = 20  # of unbroken quiet: one window of background
MOST_STRETCHES = 30  # as much as `enroll --background` records


class OnsetFinder:
    """Fed frame by frame, it first measures the room, then returns each sound, and keeps the quiet between them."""

    def __init__(self, sample_rate: int) -> None:
        self.frame_samples = round(FRAME_SECONDS * sample_rate)
        self._taper = np.hanning(self.frame_samples) / self.frame_samples
        self._edges = [round(hertz * FRAME_SECONDS) for hertz in OCTAVES_HZ if hertz < sample_rate / 2]
        self._ceiling: Float32 | None = None  # the room's usual highest level in each octave
        self._typical = 0.0
        self._recent: deque[tuple[Float32, Float32]] = deque(maxlen=ROOM_FRAMES)  # frames outside shots, with levels
        self._shot: list[Float32] = []
        self._pause = 0
        self._quiet: list[Float32] = []
        self._stretches: deque[Float32] = deque(maxlen=MOST_STRETCHES)

    @property
    def measuring(self) -> bool:
        return self._ceiling is None

    @property
    def progress(self) -> float:
        """How much of the room's measurement, or of the longest shot, has passed."""
        return len(self._recent) / ROOM_FRAMES if self.measuring else len(self._shot) / LONGEST_FRAMES

    @property
    def sounding(self) -> bool:
        return bool(self._shot)

    def feed(self, frame: Float32) -> Float32 | None:
        """Take `frame_samples` samples. Returns a shot as it ends."""
        power = np.abs(np.fft.rfft((frame - frame.mean()) * self._taper)) ** 2
        levels = (10 * np.log10(np.add.reduceat(power, self._edges) + 10 ** (QUIETEST_DB / 10))).astype(np.float32)
        if self._shot:
            return self._continue(frame, levels)
        if self._ceiling is not None and self._excess(levels) >= ONSET_DB:
            self._shot = [earlier for earlier, _ in list(self._recent)[-LEAD_FRAMES:]] + [frame]
            self._pause = 0
            self._quiet.clear()
            self._recent.clear()
            return None
        self._recent.append((frame, levels))
        if self._ceiling is not None:
            self._sample_room(frame, levels)
        if len(self._recent) == ROOM_FRAMES:
            self._measure_room()
        return None

    def room(self) -> Float32:
        """The stretches in which nothing stood out, joined. It may be empty."""
        return np.concatenate([np.empty(0, np.float32), *self._stretches])

    def _excess(self, levels: Float32) -> float:
        assert self._ceiling is not None
        whole = 10 * np.log10((10 ** (levels / 10)).sum() / (10 ** (self._ceiling / 10)).sum())
        return float(max(whole, OCTAVE_SHARE * (levels - self._ceiling).max()))

    def _continue(self, frame: Float32, levels: Float32) -> Float32 | None:
        self._shot.append(frame)
        self._pause = 0 if self._excess(levels) >= SUSTAIN_DB else self._pause + 1
        if self._pause < PAUSE_FRAMES and len(self._shot) < LONGEST_FRAMES:
            return None
        shot, self._shot = self._shot, []
        return np.concatenate(shot[: len(shot) - max(0, self._pause - TAIL_FRAMES)])

    def _measure_room(self) -> None:
        """Measure at first, and again if the room falls quieter: what stopped may be the very sound to enroll."""
        levels = np.array([levels for _, levels in self._recent])
        middle = np.median(levels, axis=0)
        if self._ceiling is not None and middle.mean() > self._typical - SUSTAIN_DB:
            return
        self._typical = float(middle.mean())
        self._ceiling = np.minimum(np.percentile(levels, CEILING_PERCENTILE, axis=0), middle + SUSTAIN_DB)
        self._stretches.clear()
        self._quiet.clear()
        for frame, frame_levels in self._recent:
            self._sample_room(frame, frame_levels)

    def _sample_room(self, frame: Float32, levels: Float32) -> None:
        """Only unbroken quiet counts, so that a try too faint to be a shot is never taught as background."""
        if self._excess(levels) >= SUSTAIN_DB:
            self._quiet.clear()
            return
        self._quiet.append(frame)
        if len(self._quiet) == STRETCH_FRAMES:
            self._stretches.append(np.concatenate(self._quiet))
            self._quiet.clear()
