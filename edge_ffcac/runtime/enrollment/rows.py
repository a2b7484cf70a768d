"""Each stored clip's rows, and their sum. The background's are read as needed, so memory does not grow with them."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.bundle import Bundle
from edge_ffcac.runtime.enrollment.stored import StoredClips
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.learning.augment import ShotRows, embed_room, embed_shot
from edge_ffcac.runtime.learning.background import Background, RowBatches
from edge_ffcac.runtime.learning.fit import Classes, add_shot
from edge_ffcac.runtime.learning.lookalikes import Stretch
from edge_ffcac.runtime.learning.ridge import Ridge
from edge_ffcac.runtime.storage import derived
from edge_ffcac.runtime.storage.derived import RowsKey, SumKey, SummedShot
from edge_ffcac.runtime.storage.state_db import Clip, Kind, State
from edge_ffcac.runtime.types import Float32, Progress

ROOM_CLIPS_AT_ONCE = 64  # about 500 rows


@dataclass
class Embedded:
    """The clips whose stored rows are up to date."""

    stored: StoredClips
    keys: dict[int, RowsKey]  # of every clip, by its id
    rows: dict[Clip, ShotRows] = field(default_factory=dict)  # of shots and mistakes
    room_counts: dict[Clip, int] = field(default_factory=dict)  # how many rows each stretch of background has

    def add(self, clip: Clip, shot: ShotRows) -> None:
        if clip.kind == "room":
            self.room_counts[clip] = len(shot.rows)
        else:
            self.rows[clip] = shot

    def __contains__(self, clip: Clip) -> bool:
        return clip in self.rows or clip in self.room_counts

    def clips(self, kind: Kind) -> list[Clip]:
        """In order of content."""
        return [clip for clip in self.stored.by_id.values() if clip.kind == kind and clip in self]

    def stretches(self, clips: Sequence[Clip] | None = None) -> Iterator[Stretch]:
        for clip in self.clips("room") if clips is None else clips:
            if shot := derived.load_rows(self.stored.state, clip, self.keys[clip.id]):
                place = self.stored.places[clip.id]
                yield Stretch(clip.id, shot.rows, place.recording, place.is_deliberate)

    def background(self, built_in: Float32, without: Collection[int] = ()) -> Background:
        rooms = [clip for clip in self.clips("room") if clip.id not in without]

        def read_rooms() -> Iterator[NDArray[np.float16]]:
            for start in range(0, len(rooms), ROOM_CLIPS_AT_ONCE):
                yield np.concatenate([each.rows for each in self.stretches(rooms[start : start + ROOM_CLIPS_AT_ONCE])])

        room = RowBatches(sum(self.room_counts[clip] for clip in rooms), read_rooms)
        return Background(built_in, room, mistakes=[self.rows[clip] for clip in self.clips("wrong")])


def embed_stale(stored: StoredClips, progress: Progress) -> Embedded:
    """Store the rows of each clip that has none under its key."""
    state, clips = stored.state, stored.by_id.values()
    embedded = Embedded(stored, {clip.id: stored.rows_key(clip) for clip in clips})
    for clip in clips:
        if rows := derived.load_rows(state, clip, embedded.keys[clip.id]):
            embedded.add(clip, rows)
    stale = [clip for clip in clips if clip not in embedded]

    def job(clip: Clip) -> Callable[[], ShotRows | None]:
        """SQLite is read now, on this thread. What is returned runs on any."""
        if (samples := stored.decode(clip.id)) is None:
            return lambda: None
        if clip.kind == "room":
            return functools.partial(embed_room, stored.get_extractor(), samples)
        return functools.partial(embed_shot, stored.get_extractor(), samples, stored.rooms_for(clip))

    results = on_every_core(lambda run: run(), map(job, stale))
    for done, (clip, rows) in enumerate(zip(stale, results, strict=True)):
        progress("Learning", done, len(stale))
        if rows:
            derived.save_rows(state, clip, embedded.keys[clip.id], rows)
            embedded.add(clip, rows)
    return embedded


def summed_ridge(
    state: State,
    bundle: Bundle,
    embedded: Embedded,
    background: Background,
    members: Mapping[str, Sequence[Clip]],
    classes: Classes,
) -> Ridge:
    """Add the new shots to the stored G and C. If anything else has changed, they are summed afresh."""
    shots = [(key, *pair) for key in members for pair in zip(members[key], classes[key], strict=True)]
    sum_key = SumKey(
        bundle_name=bundle.path.name,
        background={
            clip.id: embedded.keys[clip.id]
            for clip in embedded.stored.by_id.values()
            if clip.kind != "shot" and clip in embedded
        },
        shots={
            clip.id: SummedShot(key, embedded.keys[clip.id], len(shot.rows), shot.share) for key, clip, shot in shots
        },
    )
    stored = derived.load_sum(state, sum_key, bundle.manifest.width)
    ridge, summed = stored or (background.add_taught(embedded.stored.built_in_ridge(background.built_in)), set())
    for key, clip, shot in shots:
        if clip.id not in summed:
            add_shot(ridge, key, shot)
    if not stored or summed != sum_key.shots.keys():
        derived.save_sum(state, sum_key, ridge)
    return ridge
