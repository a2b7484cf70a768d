"""The one streaming path: blocks of samples in, events out, in constant memory."""

import logging
import time
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from edge_ffcac.runtime.detection.cascade import Scorer
from edge_ffcac.runtime.detection.room_sampler import RoomSampler
from edge_ffcac.runtime.detection.tracker import HOLD, Step, Tracker
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event, utc_now
from edge_ffcac.runtime.storage.snapshot import Snapshot
from edge_ffcac.runtime.storage.sqlite import BusyError
from edge_ffcac.runtime.types import Float32

if TYPE_CHECKING:
    from edge_ffcac.runtime.home import Home

CHECK_SECONDS = 0.4  # between looks at the state
PRUNE_SECONDS = 3600.0
KEPT_SECONDS = 8.0  # of an event's audio
KEPT_MARGIN_SECONDS = 0.5
RECENT_SECONDS = 18.0

log = logging.getLogger(__name__)


class Listener:
    """One source's events. The size of the blocks that it is fed changes no result.

    A `live` listener also keeps its events and learns the room. Without `skip`, every window is computed in full.
    """

    def __init__(self, home: "Home", source: str = "mic", live: bool = True, skip: bool = True) -> None:
        self.source, self._live, self._skip = source, live, skip
        self._store, self._keeper = home.store, home.keeper
        self._snapshot = self._store.snapshot()
        self._checked, self._pruned = time.monotonic(), -np.inf
        self._trouble: str | None = None
        self._origin = 0.0  # seconds into the source at which the unbroken run of samples began
        self._blocks: list[Float32] = []  # from the start of the next window on
        self._fed = self._next = 0  # samples of the run: those that came, and those before the next window
        self._start(self._snapshot)

    @property
    def scores(self) -> dict[str, float]:
        """Of the latest window."""
        model, scores = self._latest
        return dict(zip((info.label for info in model.classes), scores.tolist(), strict=True)) if model else {}

    @property
    def thresholds(self) -> dict[str, float]:
        model = self._snapshot.model
        return {info.label: info.threshold for info in model.classes} if model else {}

    @property
    def windows(self) -> int:
        return self.scorer.windows

    @property
    def computed_windows(self) -> int:
        return self.scorer.computed

    def feed(self, samples: Float32) -> list[Event]:
        self._blocks.append(samples)
        self._fed += len(samples)
        if self._fed < self._next + self._size:
            self._blocks[-1] = samples.copy()  # the caller may fill its buffer again
            return []
        pending = np.concatenate(self._blocks, dtype=np.float32)
        events, offset = [], 0
        while offset + self._size <= len(pending):
            events += self._hear(pending[offset : offset + self._size])
            offset += self._hop
        self._blocks = [pending[offset:].copy()]
        if time.monotonic() - self._checked >= CHECK_SECONDS:
            events += self._follow_changes()
        return events

    def skip(self, samples: int) -> list[Event]:
        """That many samples were lost. Open events end, and the clock moves on."""
        events = self._report(self._tracker.finish())
        self._origin += (self._fed + samples) / self.sample_rate
        self._begin_run()
        return events

    def finish(self) -> list[Event]:
        """The source has ended. Its last samples are heard, and open events end."""
        events, pending = [], np.concatenate([np.empty(0, np.float32), *self._blocks], dtype=np.float32)
        unheard = len(pending) - (self._size - self._hop if self._next else 0)
        if unheard > self.sample_rate // 20:
            events += self._hear(np.pad(pending, (0, self._size - len(pending)), "mean"))
        events += self.skip(0)
        self._keeper.flush()
        return events

    def _start(self, snapshot: Snapshot) -> None:
        """Begin afresh, on the snapshot's extractor."""
        self.scorer = Scorer(self._store.installation(snapshot.bundle_name).extractor(), self._skip)
        manifest = self.scorer.extractor.manifest
        self.sample_rate, self._size, self._hop = manifest.sample_rate, manifest.window_samples, manifest.hop_samples
        hop_seconds = self._hop / self.sample_rate
        self._tracker = Tracker(self._size / self.sample_rate, hop_seconds, lambda: self._keeper.next_id(self._live))
        self._room = RoomSampler(manifest.width, hop_seconds) if self._live and manifest.recipe.background else None
        self._recent: deque[Float32] = deque(maxlen=round(RECENT_SECONDS / hop_seconds) if self._live else 0)
        self._unkept: set[int | None] = set()  # ids of the events whose audio is still coming
        self._begin_run()
        self._use(snapshot)

    def _begin_run(self) -> None:
        self._blocks, self._fed, self._next = [], 0, 0
        self._recent.clear()

    def _use(self, snapshot: Snapshot) -> list[Event]:
        self._snapshot = snapshot
        self.scorer.use(snapshot.model)
        self._latest = (snapshot.model, np.zeros_like(self.scorer.thresholds))
        model = snapshot.model
        return self._report(
            self._tracker.use(model.classes, model.classifier.cosine) if model else self._tracker.use(())
        )

    def _follow_changes(self) -> list[Event]:
        self._checked = time.monotonic()
        if self._live and self._checked - self._pruned > PRUNE_SECONDS:
            self._pruned = self._checked
            self._keeper.prune(self._snapshot.settings)
        try:
            snapshot = self._store.snapshot(wait=0)
            if snapshot is self._snapshot:
                return []
            if snapshot.bundle_name == self._snapshot.bundle_name:
                return self._use(snapshot)
            self._store.installation(snapshot.bundle_name).extractor()
        except BusyError:
            return []
        except (FfcacError, OSError) as error:
            if str(error) != self._trouble:
                log.warning("Listening goes on with the classes that were loaded. %s", error)
            self._trouble = str(error)
            return []
        events = self.skip(0)
        self._start(snapshot)
        log.info("Now listening with %s.", self.scorer.extractor.manifest.name)
        return events

    def _hear(self, window: Float32) -> list[Event]:
        verdict = self.scorer.score(window, follows=self._next > 0)
        self._latest = (self._snapshot.model, verdict.scores)
        begins = self._next
        self._next += self._hop
        if self._live:
            self._recent.append(window[-self._hop :].copy() if begins else window.copy())
        events = []
        if verdict.nearness >= HOLD or self._tracker.tracks:
            events = self._report(self._tracker.step(verdict.scores, lambda: self._locate(window, begins)))
            for track in self._tracker.tracks.values():
                if track.id in self._unkept and self._now() > track.start + KEPT_SECONDS + KEPT_MARGIN_SECONDS:
                    self._keep(self._event(("start", track)))
        learning = self._snapshot.settings.learn_room
        if self._room and learning and (rows := self._room.offer(verdict.embedding, verdict.nearness)) is not None:
            self._keeper.learn(self.scorer.extractor.manifest.identity, rows)
        return events

    def _now(self) -> float:
        """Seconds into the source at the end of the latest window."""
        return self._origin + (self._next - self._hop + self._size) / self.sample_rate

    def _locate(self, window: Float32, begins: int) -> tuple[float, float]:
        loudness = self.scorer.loudness(window)
        loud = np.flatnonzero(loudness >= min(np.sqrt(loudness.min() * loudness.max()), loudness.max() / 2))
        first, last = begins + np.array([loud[0], loud[-1] + 1]) * (self._size / len(loudness))
        return self._origin + first / self.sample_rate, self._origin + min(last, self._fed) / self.sample_rate

    def _event(self, step: Step) -> Event:
        kind, track = step
        start, end = round(float(track.start), 2), round(float(track.end), 2) if kind == "end" else None
        score, heard = round(track.score, 3), round(self._now(), 2)
        return Event(kind, track.id or 0, track.label, start, end, score, self.source, utc_now(), heard)

    def _report(self, steps: list[Step]) -> list[Event]:
        events = [self._event(step) for step in steps]
        for event in events if self._live else ():
            if event.event == "start":
                self._unkept.add(event.id)
            else:
                self._keep(event)
        return events

    def _keep(self, event: Event) -> None:
        samples = None
        if event.id in self._unkept and self._snapshot.settings.keep_audio and self._recent:
            recent = np.concatenate(self._recent)
            span = (event.start - KEPT_MARGIN_SECONDS, (event.end or np.inf) + KEPT_MARGIN_SECONDS)
            first, last = (len(recent) + (np.array(span) - self._now()) * self.sample_rate).clip(0, len(recent))
            samples = recent[int(first) : int(last)][: round((KEPT_SECONDS + 1) * self.sample_rate)]
        self._unkept.discard(event.id)
        self._keeper.keep(event, samples, self.sample_rate)
