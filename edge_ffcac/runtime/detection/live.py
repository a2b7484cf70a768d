"""What only live listening does: it holds the last minutes, keeps events and near misses, and samples the room."""

from dataclasses import replace

from edge_ffcac.runtime.detection.detector import Detection
from edge_ffcac.runtime.detection.event_writer import Sinks
from edge_ffcac.runtime.detection.recent import SoundMemory
from edge_ffcac.runtime.detection.room_sampler import RoomSampler
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.storage.snapshot import Snapshot
from edge_ffcac.runtime.types import Float32

KEPT_SECONDS = 8.0  # of an event: with its margins it stays under the longest shot, which a correction makes of it
MARGIN_SECONDS = 0.5  # on each side, for a start or an end that was too faint to be located


class LiveRecorder:
    """It hands what it gathers to the sinks, which write on threads of their own."""

    def __init__(self, sinks: Sinks, manifest: Manifest, snapshot: Snapshot, source: str) -> None:
        self.snapshot = snapshot
        self._sinks, self._manifest = sinks, manifest
        hop_seconds = manifest.hop_samples / manifest.sample_rate
        self._room = RoomSampler(hop_seconds)
        self._memory = sinks.memories[source] = SoundMemory(source, manifest.sample_rate)
        self._class_ids: dict[int, str] = {}  # of the open events, whose class may be renamed before they end
        self._awaiting_audio: set[int] = set()
        sinks.events.start()

    def record(self, detection: Detection, open_events: list[Event]) -> None:
        window = detection.window
        if self.snapshot.settings.keep_audio:
            unseen = window.samples[-self._manifest.hop_samples :] if window.follows else window.samples
            self._memory.add(unseen, window.end, window.follows)
        else:
            self._memory.clear()
        self.record_events(detection.events)
        for miss in detection.misses:
            numbered, rate = replace(miss, id=self._sinks.ids.next(live=True)), self._manifest.sample_rate
            self._sinks.events.keep(numbered, self._class_id(miss), self._audio_of(miss), rate, missed=True)
        for event in open_events:  # a long event is kept as soon as its audio is in, and again at its end
            if event.id in self._awaiting_audio and window.end > event.start + KEPT_SECONDS + MARGIN_SECONDS:
                self._keep(event)
        if self.snapshot.settings.learn_room:
            rows = self._room.offer(detection.scores.embedding, detection.scores.peak_ratio)
            if rows is not None:
                self._sinks.room.update(self._manifest.identity, rows)

    def record_events(self, events: list[Event]) -> None:
        for event in events:
            if event.event == "start":
                self._class_ids[event.id] = self._class_id(event)
                self._awaiting_audio.add(event.id)
            else:
                self._keep(event)
                del self._class_ids[event.id]

    def _class_id(self, event: Event) -> str:
        return next(info.id for info in self.snapshot.classes if info.label == event.label)

    def _keep(self, event: Event) -> None:
        samples = self._audio_of(event) if event.id in self._awaiting_audio else None
        self._awaiting_audio.discard(event.id)
        self._sinks.events.keep(event, self._class_ids[event.id], samples, self._manifest.sample_rate)

    def _audio_of(self, event: Event) -> Float32 | None:
        if not self.snapshot.settings.keep_audio:
            return None
        end = event.start + KEPT_SECONDS if event.end is None else min(event.end, event.start + KEPT_SECONDS)
        return self._memory.between(event.start - MARGIN_SECONDS, end + MARGIN_SECONDS)
