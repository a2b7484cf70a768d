"""Bringing the derived part of the state in line with its recordings, and redoing no more than is stale.

The steps are embed, sum, solve and assess. The result is a function of the stored clips alone, whatever the order in
which they came. The background's rows are read from the state as they are needed, so memory does not grow with them.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.audio.flac import read_flac
from edge_ffcac.runtime.bundle import BACKGROUND, Bundle
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.learning.augment import ShotRows, class_rows, embed_room, embed_shot
from edge_ffcac.runtime.learning.background import Background, RowBatches
from edge_ffcac.runtime.learning.fit import add_shot, solve
from edge_ffcac.runtime.learning.ridge import Ridge
from edge_ffcac.runtime.learning.thresholds import assess
from edge_ffcac.runtime.manifest import Manifest, Recipe
from edge_ffcac.runtime.storage import derived
from edge_ffcac.runtime.storage.derived import RowsKey, SumKey, SummedShot
from edge_ffcac.runtime.storage.state_db import Clip, State
from edge_ffcac.runtime.types import Float32, Progress

ROOMS_FOR_A_SHOT = 4  # stretches of background; with more, each new stretch would make more shots stale
GOLDEN_RATIO_64 = np.uint64(0x9E3779B97F4A7C15)  # 2^64 / phi, the multiplier of Fibonacci hashing
DECODED_CLIPS = 64  # five minutes of background, which the shots draw on again and again
ROOM_CLIPS_AT_ONCE = 64  # about 500 rows


@dataclass
class Embedded:
    """The clips whose stored rows are up to date."""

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


def rebuild(state: State, bundle: Bundle, get_extractor: Callable[[], Extractor], progress: Progress) -> list[Clip]:
    """Returns the clips that were left out as damaged. `get_extractor` is called only if a clip has to be embedded."""
    manifest, clips = bundle.manifest, state.clips()
    embedded = _embed(state, clips, manifest.identity, get_extractor, progress)
    usable = [clip for clip in clips if clip in embedded]
    if shots := _shots_by_class(usable, embedded, manifest.recipe):
        progress("Solving", 0, 0)
        classes = {key: list(own.values()) for key, own in shots.items()}
        shot_ids = [shot_id for own in shots.values() for shot_id in own]
        background = _background(state, bundle, usable, embedded)
        key = _sum_key(bundle, usable, embedded, shots)
        ridge = _sum(state, manifest, key, background, shots)
        learned = derived.load_learned_room(state, manifest.identity)
        solution = solve(manifest, ridge, classes, background.built_in, learned)
        assessment = assess(manifest, solution, classes, shot_ids, background)
        derived.save_model(state, solution.classifier(), assessment)
    else:
        derived.drop_model(state)
    return [clip for clip in clips if clip not in embedded]


def _embed(
    state: State, clips: Sequence[Clip], identity: str, get_extractor: Callable[[], Extractor], progress: Progress
) -> Embedded:
    """Store the rows of each clip that has none under its key."""
    embedded = Embedded(_rows_keys(clips, identity))
    for clip in clips:
        if stored := derived.load_rows(state, clip, embedded.keys[clip.id]):
            embedded.add(clip, stored)
    stale = [clip for clip in clips if clip not in embedded]
    by_id = {clip.id: clip for clip in clips}

    @functools.lru_cache(DECODED_CLIPS)
    def decode(clip_id: int) -> Float32 | None:
        recording = state.audio_if_whole(by_id[clip_id])
        return read_flac(recording.flac, get_extractor().manifest.sample_rate) if recording else None

    def job(clip: Clip) -> Callable[[], ShotRows | None]:
        """SQLite is read now, on this thread. What is returned runs on any."""
        if (samples := decode(clip.id)) is None:
            return lambda: None
        if clip.kind == "room":
            return functools.partial(embed_room, get_extractor(), samples)
        rooms = [room for room in map(decode, embedded.keys[clip.id].rooms) if room is not None]
        return functools.partial(embed_shot, get_extractor(), samples, rooms)

    results = on_every_core(lambda run: run(), map(job, stale))
    for done, (clip, rows) in enumerate(zip(stale, results, strict=True)):
        progress("Learning", done, len(stale))
        if rows:
            derived.save_rows(state, clip, embedded.keys[clip.id], rows)
            embedded.add(clip, rows)
    return embedded


def _rows_keys(clips: Sequence[Clip], identity: str) -> dict[int, RowsKey]:
    """Each shot ranks the stretches of background by a hash of both, and is mixed into the first few.

    This is rendezvous hashing: one more stretch changes the choice of few shots.
    """
    rooms = [clip for clip in clips if clip.kind == "room"]
    room_codes = np.array([int(room.digest[:16], 16) for room in rooms], np.uint64)
    keys = dict.fromkeys((room.id for room in rooms), RowsKey(identity))
    for clip in clips:
        if clip.kind != "room":
            ranks = (room_codes ^ np.uint64(int(clip.digest[:16], 16))) * GOLDEN_RATIO_64
            chosen = tuple(rooms[index].id for index in ranks.argsort()[:ROOMS_FOR_A_SHOT])
            keys[clip.id] = RowsKey(identity, chosen)
    return keys


def _shots_by_class(clips: Sequence[Clip], embedded: Embedded, recipe: Recipe) -> dict[str, dict[int, ShotRows]]:
    """For each class's key, its shots as they enter the ridge, by id."""
    members: dict[str, list[Clip]] = {}
    for clip in clips:
        if clip.kind == "shot":
            members.setdefault(str(clip.key), []).append(clip)
    shots = {}
    for key, own in members.items():
        rows = class_rows([embedded.rows[clip] for clip in own], recipe)
        shots[key] = {clip.id: shot for clip, shot in zip(own, rows, strict=True)}
    return shots


def _background(state: State, bundle: Bundle, clips: Sequence[Clip], embedded: Embedded) -> Background:
    rooms = [clip for clip in clips if clip.kind == "room"]

    def read_rooms() -> Iterator[NDArray[np.float16]]:
        for start in range(0, len(rooms), ROOM_CLIPS_AT_ONCE):
            batch = rooms[start : start + ROOM_CLIPS_AT_ONCE]
            stored = (derived.load_rows(state, clip, embedded.keys[clip.id]) for clip in batch)
            yield np.concatenate([stretch.rows for stretch in stored if stretch])

    return Background(
        built_in=bundle.array(BACKGROUND),
        room=RowBatches(sum(embedded.room_counts.values()), read_rooms),
        mistakes=[embedded.rows[clip] for clip in clips if clip.kind == "wrong"],
    )


def _sum_key(
    bundle: Bundle, clips: Sequence[Clip], embedded: Embedded, shots: dict[str, dict[int, ShotRows]]
) -> SumKey:
    return SumKey(
        bundle_name=bundle.path.name,
        background={clip.id: embedded.keys[clip.id] for clip in clips if clip.kind != "shot"},
        shots={
            shot_id: SummedShot(class_key, embedded.keys[shot_id], len(shot.rows), shot.share)
            for class_key, own in shots.items()
            for shot_id, shot in own.items()
        },
    )


def _sum(
    state: State, manifest: Manifest, key: SumKey, background: Background, shots: dict[str, dict[int, ShotRows]]
) -> Ridge:
    """Add the new shots to the stored G and C. If anything else has changed, they are summed afresh."""
    ridge, summed = derived.load_sum(state, key, manifest.width) or (background.new_ridge(manifest), set())
    for class_key, own in shots.items():
        for shot_id, shot in own.items():
            if shot_id not in summed:
                add_shot(ridge, class_key, shot)
    if summed != key.shots.keys():
        derived.save_sum(state, key, ridge)
    return ridge
