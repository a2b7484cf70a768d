"""What only live listening does: it keeps each event with its audio, and samples the room."""

from collections import deque

import numpy as np

from edge_ffcac.runtime.detection.detector import Detection
from edge_ffcac.runtime.detection.event_writer import Sinks
from edge_ffcac.runtime.detection.room_sampler import RoomSampler
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.storage.snapshot import Snapshot
from edge_ffcac.runtime.types import Float32

KEPT_SECONDS = 8.0  # of an event: with its margins it stays under the longest shot, which a correction makes of it
MARGIN_SECONDS = 0.5  # on each side, for a start or an end that was too faint to be located
BUFFER_SECONDS = 18.0  # an event's audio, and as long again for one that is reported well after it began


class LiveRecorder:
    """It hands what it gathers to the sinks, which write on threads of their own."""

    def __init__(self, sinks: Sinks, manifest: Manifest, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._sinks, self._manifest = sinks, manifest
        hop_seconds = manifest.hop_samples / manifest.sample_rate
        self._room = RoomSampler(hop_seconds) if manifest.recipe.background else None
        self._buffer: deque[Float32] = deque(maxlen=round(BUFFER_SECONDS / hop_seconds))
        self._buffer_end = 0.0  # seconds into the source
        self._class_ids: dict[int, str] = {}  # of the open events, whose class may be renamed before they end
        self._awaiting_audio: set[int] = set()
        sinks.events.start()

    def record(self, detection: Detection, open_events: list[Event]) -> None:
        window = detection.window
        if not window.follows:
            self._buffer.clear()
        unseen = window.samples[-self._manifest.hop_samples :] if window.follows else window.samples
        self._buffer.append(unseen.copy())
        self._buffer_end = window.end
        self.record_events(detection.events)
        for event in open_events:  # a long event is kept as soon as its audio is in, and again at its end
            if event.id in self._awaiting_audio and window.end > event.start + KEPT_SECONDS + MARGIN_SECONDS:
                self._keep(event)
        if self._room and self.snapshot.settings.learn_room:
            rows = self._room.offer(detection.scores.embedding, detection.scores.peak_ratio)
            if rows is not None:
                self._sinks.room.update(self._manifest.identity, rows)

    def record_events(self, events: list[Event]) -> None:
        for event in events:
            if event.event == "start":
                classes = self.snapshot.model.classes if self.snapshot.model else ()
                self._class_ids[event.id] = next(info.id for info in classes if info.label == event.label)
                self._awaiting_audio.add(event.id)
            else:
                self._keep(event)
                del self._class_ids[event.id]

    def _keep(self, event: Event) -> None:
        wanted = event.id in self._awaiting_audio and self.snapshot.settings.keep_audio
        self._awaiting_audio.discard(event.id)
        samples = self._audio_of(event) if wanted else None
        self._sinks.events.keep(event, self._class_ids[event.id], samples, self._manifest.sample_rate)

    def _audio_of(self, event: Event) -> Float32:
        buffer, sample_rate = np.concatenate(self._buffer), self._manifest.sample_rate

        def index(seconds: float) -> int:
            return max(0, int(len(buffer) + (seconds - self._buffer_end) * sample_rate))

        last = None if event.end is None else index(event.end + MARGIN_SECONDS)
        longest = round((KEPT_SECONDS + 2 * MARGIN_SECONDS) * sample_rate)
        return buffer[index(event.start - MARGIN_SECONDS) : last][:longest]
