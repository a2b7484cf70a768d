"""Whether a class is a pattern. Where its shots leave any doubt it is not, and a part of its sound is enough."""

from collections.abc import Sequence

import numpy as np

from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.learning.patterns.chain import Placing
from edge_ffcac.runtime.learning.patterns.frames import FRAMES_PER_SECOND
from edge_ffcac.runtime.learning.patterns.parts import INTO_BEEPS, INTO_WORDS, LONGEST_PART_SECONDS
from edge_ffcac.runtime.learning.patterns.pattern import BRIEF_SECONDS, Heard
from edge_ffcac.runtime.learning.patterns.shape import Aligned, Shot, align, align_calls, make_chain
from edge_ffcac.runtime.learning.rivals import unit
from edge_ffcac.runtime.types import Float32

LEAST_SHOTS, MOST_SHOTS = 3, 12  # two can agree by chance, and each adds examples to search for
CUT_CLOSE_SECONDS = 0.8  # among brief clips, a longer one has margins
LEAST_MERIT = 0.62  # phrases in many voices have 0.65 to 0.9, and everyday sounds seldom over 0.6
LEAST_LEAD = 0.09  # of cosine, by which parts are more like their fellows in other shots than like each other
DOUBTFUL_MERIT, CLEAR_LEAD = 0.5, 0.2  # shots that agree less are still a sequence if its parts differ as words do
MACHINE_FIT, MACHINE_SPREAD = 0.9, 0.15  # a rhythm is exact if the parts and their distances are this alike
CALL_SECONDS, CALL_FIT = 0.13, 0.85  # no word is so brief


def read_shots(clips: Sequence[Float32], sample_rate: int, room: Float32 | None = None) -> list[Shot]:
    """Those that a pattern is made from. `room` is the enrolled room's backdrop."""
    are_calls = sum(len(clip) <= BRIEF_SECONDS * sample_rate for clip in clips[:MOST_SHOTS]) >= LEAST_SHOTS
    return [
        Shot.cut_close(clip, sample_rate, room)
        if are_calls and len(clip) <= CUT_CLOSE_SECONDS * sample_rate
        else Shot.of(clip, sample_rate)
        for clip in clips[:MOST_SHOTS]
    ]


def choose(extractor: Extractor, shots: Sequence[Shot]) -> list[Aligned]:
    """The shots with their parts marked, or none if the class is no pattern."""
    rate = extractor.manifest.sample_rate
    if len(shots) < LEAST_SHOTS:
        return []
    if any(shot.is_cut_close for shot in shots):
        return align_calls(shots)
    aligned = align(shots, INTO_WORDS)
    if len(aligned) < LEAST_SHOTS or (merit := np.median([each.merit for each in aligned])) < DOUBTFUL_MERIT:
        return []
    placed, is_clear = _held_out(aligned, rate), merit >= LEAST_MERIT
    if is_clear and _is_exact(aligned, placed):
        beeps = align(shots, INTO_BEEPS)
        is_finer = len(beeps) >= len(aligned) and len(beeps[0].parts) > len(aligned[0].parts)
        aligned = beeps if is_finer and _is_exact(beeps, _held_out(beeps, rate)) else aligned
        if len(aligned[0].parts) > 1:
            return aligned
    longest = np.median([each.lengths for each in aligned], axis=0).max() / FRAMES_PER_SECOND
    if len(aligned[0].parts) > 1:  # two long swells of a steady sound are in order by chance
        could_be = longest <= LONGEST_PART_SECONDS and len(placed) >= LEAST_SHOTS
        return aligned if could_be and _lead(extractor, placed) >= (LEAST_LEAD if is_clear else CLEAR_LEAD) else []
    return aligned if is_clear and longest <= CALL_SECONDS and _fit(placed) >= CALL_FIT else []


def _held_out(aligned: Sequence[Aligned], sample_rate: int) -> list[tuple[Heard, Placing]]:
    """Where the other shots find each one's parts."""
    placed = []
    for each in aligned:
        heard = Heard.padded(each.shot.samples, sample_rate)
        if placings := heard.place(make_chain([other for other in aligned if other is not each])):
            placed.append((heard, max(placings, key=lambda placing: placing.total)))
    return placed


def _fit(placed: Sequence[tuple[Heard, Placing]]) -> float:
    return float(np.median([placing.total / len(placing.cuts) for _, placing in placed] or 0))


def _is_exact(aligned: Sequence[Aligned], placed: Sequence[tuple[Heard, Placing]]) -> bool:
    distances = np.diff([each.middles for each in aligned], axis=1)
    return _fit(placed) >= MACHINE_FIT and bool((distances.std(axis=0) <= MACHINE_SPREAD * distances.mean(0)).all())


def _lead(extractor: Extractor, placed: Sequence[tuple[Heard, Placing]]) -> float:
    rows = unit(np.array([heard.embed_parts(extractor, placing) for heard, placing in placed]))
    cosines = np.median([own @ unit(rows.sum(axis=0) - own).T for own in rows], axis=0)  # (parts, parts)
    others = np.where(np.eye(len(cosines), dtype=bool), -1, cosines).max(axis=1)
    return float(np.mean(cosines.diagonal() - others))
