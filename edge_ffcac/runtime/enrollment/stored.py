"""The state's recordings, as a rebuild reads them."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS
from edge_ffcac.runtime.audio.flac import read_flac
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.enrollment.ignored import clips_by_sound
from edge_ffcac.runtime.learning.background import Background
from edge_ffcac.runtime.learning.patterns.learn import Passage
from edge_ffcac.runtime.learning.ridge import Ridge
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.storage import derived
from edge_ffcac.runtime.storage.derived import RowsKey
from edge_ffcac.runtime.storage.state_db import Clip, State
from edge_ffcac.runtime.types import Float32

ROOMS_FOR_A_SHOT = 4  # stretches of background; with more, each new stretch would make more shots stale
GOLDEN_RATIO_64 = np.uint64(0x9E3779B97F4A7C15)  # 2^64 / phi, the multiplier of Fibonacci hashing
DECODED_CLIPS = 16  # over a minute of background, which the shots draw on again and again
CONTEXT_SECONDS = 1.5  # of each neighbour, for a sound that lies across two stretches

T = TypeVar("T")


@dataclass(frozen=True)
class Place:
    """Of a stretch, in its recording."""

    recording: int  # the id of its first stretch
    before: int | None
    after: int | None
    is_deliberate: bool  # the whole recording is as short as a shot, so the user meant this very sound

    @property
    def neighbours(self) -> tuple[int | None, int | None]:
        return self.before, self.after


class StoredClips:
    """`get_extractor` is called only if something has to be embedded."""

    def __init__(self, state: State, manifest: Manifest, get_extractor: Callable[[], Extractor]) -> None:
        self.state, self.manifest, self.get_extractor = state, manifest, get_extractor
        self.by_id = {clip.id: clip for clip in state.clips()}
        self.decode = functools.lru_cache(DECODED_CLIPS)(self._decode)
        rooms = [clip for clip in self.by_id.values() if clip.kind == "room"]
        self._room_ids = [room.id for room in rooms]
        self._room_codes = np.array([_code(room) for room in rooms], np.uint64)
        self.places: dict[int, Place] = {}
        for recording, clips in clips_by_sound(state).items():
            ids, is_short = [None, *(clip.id for clip in clips), None], _seconds(clips) <= MAX_SHOT_SECONDS
            self.places |= {clip.id: Place(recording, ids[at], ids[at + 2], is_short) for at, clip in enumerate(clips)}

    def rows_key(self, clip: Clip) -> RowsKey:
        return RowsKey(self.manifest.identity, () if clip.kind == "room" else self.room_ids_for(clip))

    def room_ids_for(self, clip: Clip) -> tuple[int, ...]:
        """Each clip ranks the stretches of background by a hash of both, and is mixed into the first few.

        This is rendezvous hashing: one more stretch changes the choice of few clips.
        """
        ranks = (self._room_codes ^ np.uint64(_code(clip))) * GOLDEN_RATIO_64
        return tuple(self._room_ids[index] for index in ranks.argsort()[:ROOMS_FOR_A_SHOT])

    def rooms_for(self, clip: Clip) -> list[Float32]:
        return [room for room in map(self.decode, self.room_ids_for(clip)) if room is not None]

    def passage_key(self, clip_id: int) -> str:
        return f"{clip_id} {self.places[clip_id]}"

    def passage(self, clip_id: int) -> Passage:
        """Ignored sound, with a little of its neighbours. What is damaged reads as a moment of silence."""
        place, rate = self.places[clip_id], self.manifest.sample_rate
        context = round(CONTEXT_SECONDS * rate)
        decoded = (self.decode(each) if each else None for each in (place.before, clip_id, place.after))
        before, own, after = (np.zeros(1, np.float32) if samples is None else samples for samples in decoded)
        first = len(before[-context:]) / rate
        samples = np.concatenate([before[-context:], own, after[:context]])
        is_mistake = self.by_id[clip_id].kind == "wrong"
        return Passage(clip_id, samples, first, first + len(own) / rate, place.is_deliberate, is_mistake)

    def remembered(self, name: str, clip: Clip, sources: Sequence[object], kind: Any, make: Callable[[], T]) -> T:
        """What `make` gives, which is kept with the clip for as long as `sources` stay the same."""
        name, key = f"{name} {clip.id}", derived.solved_from(self.manifest.identity, *sources)
        if not (stored := derived.load_record(self.state, name, key, kind)):
            derived.save_record(self.state, name, key, value := make(), kind, clip)
            return value
        return stored[0]

    def built_in_ridge(self, built_in: Float32) -> Ridge:
        manifest = self.manifest
        return derived.built_in_sum(self.state, manifest.width, lambda: Background(built_in).new_ridge(manifest))

    def discard(self, name: str, clip: Clip) -> None:
        self.state.drop(f"{name} {clip.id}")

    def _decode(self, clip_id: int) -> Float32 | None:
        recording = self.state.audio_if_whole(self.by_id[clip_id])
        return read_flac(recording.flac, self.manifest.sample_rate) if recording else None


def _code(clip: Clip) -> int:
    return int(clip.digest[:16], 16)


def _seconds(clips: Sequence[Clip]) -> float:
    return sum(clip.seconds for clip in clips)
