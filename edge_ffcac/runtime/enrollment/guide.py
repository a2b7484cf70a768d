"""Guided enrollment: live sound in, confirmed shots out. The terminal and the page both drive this one class."""

import io
import threading
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
import soundfile

from edge_ffcac.runtime.audio.activity import SILENCE, is_silent, level_db, trim
from edge_ffcac.runtime.audio.faults import is_clipped
from edge_ffcac.runtime.audio.finder import STEP_SECONDS, step_samples
from edge_ffcac.runtime.enrollment.live_shots import Shot, ShotCutter
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.labels import label_key
from edge_ffcac.runtime.types import Float32

MOST_SHOTS = 50
SHORTEST_SECONDS = 0.5  # of a timed shot
LONGEST_SECONDS = 600.0  # of all timed shots together, which are held in memory
BACKGROUND_SECONDS = 30.0
HINT_SECONDS = 10.0  # of waiting for a sound
GIVE_UP_SECONDS = 60.0
DEAF_SECONDS = 0.4  # after an answer, so that the key's own click is no shot
SILENT_DB = -80.0  # a peak of three steps of 16-bit audio, which is dither and no room
MOST_BAD_TAKES = 3  # in a row; by then it is the gain or the mute switch, and not bad luck
MANY_BURSTS = 3  # in one take: they may have been meant as several shots
UNDONE_TAKES = 5  # discarded ones that can be restored

NOTICES = {
    "silent": "That was silent. Check that the microphone is not muted.",
    "clipped": "That was too loud and clipped. Move further away, or turn the microphone's gain down.",
    "unheard": "Nothing stood out from the room. Try again, louder or closer. "
    "For a sound that never stops, record by time instead.",
    "bursts": "All of that is one shot. Pause for two seconds between sounds that should be shots of their own.",
}


@dataclass(frozen=True, eq=False)
class Take:
    id: int
    samples: Float32
    peak_db: float
    problem: str | None
    bursts: int


class Guide:
    """One enrollment from live sound. Any thread may feed it, and any other may ask and answer.

    With no `label` it records background. With `seconds` each shot is that long and waits for no onset. With
    `confirm` every take waits for `keep` or `discard`; without it, only a silent or clipped one does. Kept takes
    outlast a lost source and a long wait.
    """

    def __init__(
        self, sample_rate: int, label: str | None, shots: int, seconds: float | None, confirm: bool = False
    ) -> None:
        if label is None:
            shots, seconds = 1, BACKGROUND_SECONDS if seconds is None else seconds
        else:
            label_key(label)  # a bad label is refused now, and not after five shots
        if not 1 <= shots <= MOST_SHOTS:
            raise FfcacError(f"Cannot record {shots} shots. Expected 1 to {MOST_SHOTS}.")
        if seconds is not None and not SHORTEST_SECONDS <= seconds <= LONGEST_SECONDS / shots:
            raise FfcacError(
                f"Cannot record {seconds:g} s at a time. Expected {SHORTEST_SECONDS} s or more, "
                f"and {LONGEST_SECONDS:g} s at most in all."
            )
        self.sample_rate = sample_rate
        self._label, self._wanted, self._confirm = label, shots, confirm
        self._timed_frames = round(seconds / STEP_SECONDS) if seconds else 0
        self._cutter = ShotCutter(sample_rate)
        self._lock = threading.Lock()
        self._rest = np.empty(0, np.float32)
        self._frames: list[Float32] = []
        self._takes: list[Take] = []
        self._discarded: deque[Take] = deque(maxlen=UNDONE_TAKES)
        self._pending: Take | None = None
        self._last_id = 0
        self._bad_takes = 0  # in a row
        self._level = -100.0
        self._deaf = self._waited = 0.0
        self._lost: str | None = None  # why the sound has stopped coming

    def feed(self, samples: Float32) -> None:
        with self._lock:
            self._level, self._lost = level_db(samples), None
            samples = np.concatenate([self._rest, samples])
            size = step_samples(self.sample_rate)
            whole = len(samples) // size * size
            self._rest = samples[whole:]
            for frame in samples[:whole].reshape(-1, size):
                self._hear(frame)

    def fail(self, reason: str) -> None:
        """The sound stopped coming. The take under way is dropped, and recording goes on when it is fed again."""
        with self._lock:
            self._lost, self._level, self._frames = f"The sound stopped coming: {reason}.", -100.0, []
            self._cutter.break_off()

    def resume(self) -> None:
        """Go on, after nothing was heard for a long time."""
        with self._lock:
            self._waited, self._deaf = 0.0, DEAF_SECONDS

    def state(self) -> dict[str, Any]:
        """What to show, as JSON. `phase` is room, waiting, recording, review, done or failed.

        When it has failed, `stopped` is "lost" until sound comes again, or "unheard" until `resume`.
        """
        with self._lock:
            return {
                "label": self._label,
                "phase": self._phase(),
                "stopped": None if self._phase() != "failed" else "lost" if self._lost else "unheard",
                "progress": len(self._frames) / self._timed_frames if self._timed_frames else self._cutter.progress,
                "level_db": round(self._level, 1),
                "wanted": self._wanted,
                "takes": [self._describe(take) for take in self._takes],
                "pending": self._describe(self._pending) if self._pending else None,
                "notice": self._notice(),
                "retries_left": max(0, MOST_BAD_TAKES - self._bad_takes),  # for a caller with nobody to ask
            }

    def keep(self, take_id: int) -> None:
        """Accept the take under review."""
        with self._lock:
            take = self._find(take_id)
            if take.problem == "silent":
                raise FfcacError("A silent take cannot be kept. Record it again.")
            if take is self._pending:
                self._takes.append(take)
                self._pending, self._deaf = None, DEAF_SECONDS

    def discard(self, take_id: int) -> None:
        """Drop a take, kept or under review, and record another."""
        with self._lock:
            if (discarded := self._find(take_id)) is self._pending:
                self._pending = None
            else:
                self._discarded.append(discarded)
            self._takes = [take for take in self._takes if take.id != take_id]
            self._waited, self._deaf = 0.0, DEAF_SECONDS

    def restore(self, take_id: int) -> None:
        """Undo the discarding of a take that had been kept."""
        with self._lock:
            if not (found := [take for take in self._discarded if take.id == take_id]):
                raise FfcacError(f"Take {take_id} cannot be brought back.")
            if len(self._takes) + bool(self._pending) >= self._wanted:
                raise FfcacError("Another take has taken its place. Discard one first.")
            self._discarded.remove(found[0])
            self._takes = sorted([*self._takes, *found], key=lambda take: take.id)

    def audio(self, take_id: int) -> bytes:
        """A take as a WAV file."""
        with self._lock:
            samples = self._find(take_id).samples
        file = io.BytesIO()
        soundfile.write(file, samples.clip(-1, 1), self.sample_rate, format="WAV")
        return file.getvalue()

    def recordings(self) -> tuple[dict[str, list[Float32]], list[Float32]]:
        """The shots by label and the background, as `Home.enroll` takes them."""
        with self._lock:
            kept, room = [take.samples for take in self._takes], self._cutter.room()
        if not kept:
            raise FfcacError("Nothing was recorded, so nothing was enrolled.")
        if self._label is None:
            return {}, kept
        return {self._label: [trim(shot, self.sample_rate) for shot in kept]}, [] if is_silent(room) else [room]

    def _phase(self) -> str:
        if len(self._takes) >= self._wanted:
            return "done"
        if self._pending:
            return "review"
        if self._lost or self._waited > GIVE_UP_SECONDS:
            return "failed"
        if self._timed_frames or self._cutter.sounding:
            return "recording"
        return "room" if self._cutter.measuring else "waiting"

    def _notice(self) -> str | None:
        if take := self._pending:
            return NOTICES[take.problem or "bursts"] if take.problem or take.bursts >= MANY_BURSTS else None
        if self._phase() == "failed":
            return self._lost or f"Nothing was heard for {GIVE_UP_SECONDS:g} s."
        return NOTICES["unheard"] if self._phase() == "waiting" and self._waited > HINT_SECONDS else None

    def _hear(self, frame: Float32) -> None:
        wanted = self._deaf <= 0 and self._phase() in ("room", "waiting", "recording")
        self._deaf -= STEP_SECONDS
        if self._timed_frames:
            if wanted:
                self._frames.append(frame)
            if len(self._frames) == self._timed_frames:
                self._judge(Shot(np.concatenate(self._frames)))
                self._frames = []
        elif shot := self._cutter.feed(frame, wanted):
            self._judge(shot)
        if self._phase() != "failed":
            self._waited = self._waited + STEP_SECONDS if self._phase() == "waiting" else 0.0

    def _judge(self, shot: Shot) -> None:
        samples = shot.samples
        peak_db = float(20 * np.log10(max(np.abs(samples - samples.mean()).max(), SILENCE)))
        problem = None
        if is_clipped(samples):
            problem = "clipped"
        elif peak_db < SILENT_DB:
            problem = "silent"
        self._bad_takes = self._bad_takes + 1 if problem else 0
        self._last_id += 1
        take = Take(self._last_id, samples, peak_db, problem, shot.bursts)
        if take.problem or self._confirm:
            self._pending = take
        else:
            self._takes.append(take)

    def _find(self, take_id: int) -> Take:
        for take in [*self._takes, self._pending]:
            if take and take.id == take_id:
                return take
        raise FfcacError(f"This enrollment has no take {take_id}.")

    def _describe(self, take: Take) -> dict[str, Any]:
        seconds = round(len(take.samples) / self.sample_rate, 2)
        peak_db = round(take.peak_db, 1)
        return {"id": take.id, "seconds": seconds, "peak_db": peak_db, "problem": take.problem, "bursts": take.bursts}
