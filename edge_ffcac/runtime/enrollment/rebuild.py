"""Bringing the derived part of the state in line with the lasting part, and redoing no more than is stale.

The result is a function of the stored clips alone, whatever the order in which they came.
"""

import functools
import json
from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import lapack

from edge_ffcac.runtime.audio.flac import is_silent, read_flac
from edge_ffcac.runtime.bundle import BACKGROUND, Bundle
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.learning.augment import ShotRows, class_rows, embed_shot
from edge_ffcac.runtime.learning.classifier import save_model
from edge_ffcac.runtime.learning.fit import LEARNED, ROOM, WRONG, Learner
from edge_ffcac.runtime.learning.ridge import Ridge
from edge_ffcac.runtime.learning.thresholds import assess
from edge_ffcac.runtime.storage.state_db import Clip, State
from edge_ffcac.runtime.types import Float32, Progress

ROOMS_FOR_A_SHOT = 4
LEARNED_SCORE_LIMIT = 0.25  # a learned window that scores more is, or has become, too like a class to be room


def refresh(state: State, bundle: Bundle, get_extractor: Callable[[], Extractor], progress: Progress) -> None:
    """`get_extractor` is called only if a clip has to be embedded."""
    manifest, clips = bundle.manifest, state.clips()
    sources = _sources(clips, manifest.identity)
    embedded = _embed(state, clips, sources, get_extractor, progress)
    shots = [clip for clip in clips if clip.kind == "shot"]
    if not shots:
        state.drop("model")
        state.drop("ridge")
        return

    progress("Solving", 0, 0)
    classes: dict[str, list[int]] = {}
    for clip in shots:
        classes.setdefault(str(clip.key), []).append(clip.id)
    for ids in classes.values():
        embedded |= zip(ids, class_rows([embedded[clip_id] for clip_id in ids]), strict=True)
    built_in = bundle.array(BACKGROUND)
    room = np.concatenate([built_in[:0].astype(np.float16), *(embedded[c.id].rows for c in clips if c.kind == "room")])
    wrong = [embedded[clip.id] for clip in clips if clip.kind == "wrong"]
    # Equations 8 and 9 can only add. If a shot has gone or a pool's weight has moved, G and C are summed afresh.
    terms = {
        f"{clip.id} {clip.key} {len(embedded[clip.id].rows)} {embedded[clip.id].share} {sources[clip.id]}": clip
        for clip in shots
    }
    pools = json.dumps([bundle.path.name, [(c.id, sources[c.id]) for c in clips if c.kind != "shot"]])
    summed = set(state.get("summed", []))
    ridge = _load_ridge(state, pools, manifest.width) if summed <= terms.keys() else None
    learner = Learner(manifest, built_in, ridge)
    if ridge is None:
        summed = set()
        learner.add_background(room, ROOM.share(len(room)))
        for mistake in wrong:
            learner.add_background(mistake.rows, mistake.weights * WRONG.share(len(wrong)))
    for term, clip in terms.items():
        learner.add(str(clip.key), embedded[clip.id], summed=term in summed)
    learner.ridge.targets = {key: learner.ridge.targets[key] for key in classes}
    if summed != terms.keys():
        state.put("summed", list(terms))
        _save_ridge(state, pools, learner.ridge)

    solution = learner.solve()
    if learned := state.load("learned", manifest.identity):
        rows = learned[0].astype(np.float32)
        rows = rows[learner.classifier(solution).scores(rows).max(axis=1) < LEARNED_SCORE_LIMIT]
        learner.add_background(rows, LEARNED.share(len(rows)))
        solution = learner.solve(like=solution)
    classifier = learner.classifier(solution)
    save_model(state, classifier, assess(learner, solution, classifier, [c.id for c in shots], built_in, room, wrong))


def _sources(clips: Sequence[Clip], identity: str) -> dict[int, str]:
    """What each clip's rows are made from: the extractor, then the stretches of room that it is mixed into.

    Each shot ranks the stretches by a hash of both, and takes the first few. One more stretch then changes few shots.
    """
    rooms = [clip for clip in clips if clip.kind == "room"]
    codes = np.array([int(room.digest[:16], 16) for room in rooms], np.uint64)
    sources = {}
    for clip in clips:
        ranks = (codes ^ np.uint64(int(clip.digest[:16], 16))) * np.uint64(0x9E3779B97F4A7C15)
        chosen = [] if clip.kind == "room" else [rooms[index].id for index in ranks.argsort()[:ROOMS_FOR_A_SHOT]]
        sources[clip.id] = " ".join(map(str, [identity, *chosen]))
    return sources


def _embed(
    state: State,
    clips: Sequence[Clip],
    sources: dict[int, str],
    get_extractor: Callable[[], Extractor],
    progress: Progress,
) -> dict[int, ShotRows]:
    by_id = {clip.id: clip for clip in clips}

    @functools.lru_cache(64)
    def samples(clip_id: int) -> Float32:
        return read_flac(state.audio(by_id[clip_id]).flac, get_extractor().manifest.sample_rate)

    stored = {clip.id: state.load(f"rows {clip.id}", sources[clip.id]) for clip in clips}
    embedded = {clip_id: ShotRows(a[0], a[1], a[2], a[3]) for clip_id, a in stored.items() if a}
    stale = [clip for clip in clips if clip.id not in embedded]
    # SQLite is read on this thread, and the extractor runs on the others.
    jobs = (
        (get_extractor(), clip, samples(clip.id), [samples(int(room)) for room in sources[clip.id].split()[1:]])
        for clip in stale
    )
    for done, (clip, rows) in enumerate(zip(stale, on_every_core(lambda job: _embed_clip(*job), jobs), strict=True)):
        progress("Learning", done, len(stale))
        state.save(f"rows {clip.id}", sources[clip.id], [rows.rows, rows.weights, rows.timing, rows.transposed], clip)
        embedded[clip.id] = rows
    return embedded


def _embed_clip(extractor: Extractor, clip: Clip, samples: Float32, rooms: Sequence[Float32]) -> ShotRows:
    if clip.kind != "room":
        return embed_shot(extractor, samples, rooms)
    size = extractor.manifest.window_samples
    samples = np.resize(samples, max(size, len(samples)))
    starts = range(0, len(samples) - size + 1, extractor.manifest.hop_samples)
    windows = [window for start in starts if not is_silent(window := samples[start : start + size])]
    rows = extractor.embed(np.reshape(windows, (len(windows), size))).astype(np.float16)
    return ShotRows(rows, np.ones(len(rows), np.float32), np.zeros(2, np.float32))


def _load_ridge(state: State, source: str, width: int) -> Ridge | None:
    if not (arrays := state.load("ridge", source)):
        return None
    packed, targets = arrays
    return Ridge(lapack.dtpttr(width, packed, "L")[0], dict(zip(state.get("ridge classes"), targets, strict=True)))


def _save_ridge(state: State, source: str, ridge: Ridge) -> None:
    state.put("ridge classes", list(ridge.targets))
    state.save("ridge", source, [lapack.dtrttp(ridge.gram, "L")[0], np.stack(list(ridge.targets.values()))])
