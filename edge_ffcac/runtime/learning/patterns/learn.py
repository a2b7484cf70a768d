"""Learning a pattern in closed form. Each shot is heard near and far by a chain of the others, as a listener would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.learning.augment import HEARING_MARGIN_SECONDS, heard_nearby, hearings, in_context
from edge_ffcac.runtime.learning.classifier import LeftOut
from edge_ffcac.runtime.learning.outlook import Trials, highest
from edge_ffcac.runtime.learning.patterns.chain import Chain, Placing
from edge_ffcac.runtime.learning.patterns.frames import FRAMES_PER_SECOND
from edge_ffcac.runtime.learning.patterns.pattern import Heard, Pattern, joined
from edge_ffcac.runtime.learning.patterns.shape import Aligned, make_chain
from edge_ffcac.runtime.learning.rivals import Rivals, same_sound, unit
from edge_ffcac.runtime.learning.triangle import Factor
from edge_ffcac.runtime.types import Float32, Float64

PENALTY = 0.15  # lambda, about what cross-validation picks for a few classes
HEARING_WEIGHT = 1 / 6  # so that a shot's hearings weigh one together
STRANGER_WEIGHT = 1.0  # each counts as a whole shot
STAND_INS = 2  # for each shot and each end of it
ALIKE_PARTS = 0.85  # the cosine from which two parts, such as two beeps, are one sound

LEAST_USUAL = 0.65  # of a part's held-out score, or shots that hardly find each other would inflate strangers' scores
LOW_QUANTILE = 0.25
TOLERANCE_BASE, TOLERANCE_GAIN = 0.24, 4.0  # it grows with the square of how far the shots fall short of a perfect fit
CALL_THRESHOLD, SEQUENCE_THRESHOLD = 0.58, 0.45  # a stranger must reach the second with every part

MOST_STRANGERS = 60  # placings in the background, the best fitting first
OWN_SOUND_SCORE = 0.9  # a placing that scores as a held-out shot usually does is the class's own sound
OTHER_PART = 0.45  # a piece of another part scores less for it
RIGHT_PART = 0.75  # a part that scores this is right, in whatever it came, and must not be learned as a stranger
RIVAL_RATIO = 0.4  # of the threshold: no sensitivity could report a match that scores less


class Passage(NamedTuple):
    """Sound that the user said is no class: a stretch of background with a little of its neighbours, or a mistake."""

    clip: int
    samples: Float32
    first: float  # seconds into the samples, between which the clip itself lies
    last: float
    is_deliberate: bool
    is_mistake: bool


@dataclass(frozen=True)
class Learned:
    pattern: Pattern
    trials: Trials
    left_out: tuple[LeftOut, ...]
    own_scores: Float32  # for each shot: its best hearing, as it is scored now
    held_out_scores: Float32  # its usual near one, had it not been enrolled


class _Found(NamedTuple):
    placing: Placing
    rows: Float32  # (parts, width)


class _Hearing(NamedTuple):
    shot: int
    is_far: bool
    found: _Found | None


def learn_pattern(
    extractor: Extractor,
    aligned: Sequence[Aligned],
    clips: Sequence[Float32],
    rooms: Sequence[Float32],
    passages: Sequence[Passage],
    built_in: Float32,
    factor: Factor,
) -> Learned | None:
    """`factor` is that of the built-in background's G + `PENALTY`. None if the shots cannot find each other."""
    heard = [hearing for each in aligned for hearing in _rehearse(extractor, each, aligned, rooms)]
    found = [hearing for hearing in heard if hearing.found]
    if len({hearing.shot for hearing in found if not hearing.is_far}) < 2:
        return None
    chain = make_chain(aligned)
    own = np.array([hearing.found.rows for hearing in found if hearing.found])
    bare, _ = _fit(chain, found, [], factor)
    stand_ins = _of_no_part(bare, [pair for each in aligned for pair in _stand_ins(extractor, each, chain, rooms)])
    ignored = _search(extractor, chain, passages)
    untaught, _ = _fit(chain, found, stand_ins, factor)
    pattern = untaught
    for _ in range(2):  # what looks like the class's own sound may not, once the plainer strangers have been learned
        strangers, mistakes, left_out = _sort(pattern, joined(own), ignored)
        pattern, held_out = _fit(chain, found, stand_ins + _wrong_parts(untaught, strangers + mistakes), factor)
    pattern = replace(pattern, rivals=_rivals(pattern, joined(own), strangers, mistakes))
    if pattern.rivals:
        for shot in {hearing.shot for hearing in found}:
            rows = np.flatnonzero([hearing.shot == shot for hearing in found])
            held_out[rows] *= ~pattern.rivals.outscore(joined(own[rows]), slice(rows[0], rows[-1] + 1))

    scores = np.zeros(len(heard), np.float32)
    scores[[hearing.found is not None for hearing in heard]] = held_out
    shots, is_far = np.array([hearing.shot for hearing in heard]), np.array([hearing.is_far for hearing in heard])
    own_scores, held_out_scores = np.zeros((2, len(clips)), np.float32)
    for hearing in found:
        own_scores[hearing.shot] = max(own_scores[hearing.shot], pattern.score(*hearing.found or ()))
        held_out_scores[hearing.shot] = np.median(scores[(shots == hearing.shot) & ~is_far])
    rate = extractor.manifest.sample_rate
    for number in np.setdiff1d(range(len(clips)), shots):  # it had no part in the pattern, so it is held out already
        own_scores[number] = held_out_scores[number] = pattern.best_in(extractor, Heard.padded(clips[number], rate))
    # A stranger must be taken for every part, so the least likely part bounds how many are.
    passing = np.min([highest(built_in @ weights) for weights in pattern.weights], axis=0)
    unaligned = np.repeat(np.delete(held_out_scores, shots), (~is_far).sum() // len(aligned))
    trials = Trials(np.concatenate([scores[~is_far], unaligned]), scores[is_far], passing, len(built_in))
    return Learned(pattern, trials, left_out, own_scores, held_out_scores)


def _rehearse(
    extractor: Extractor, shot: Aligned, aligned: Sequence[Aligned], rooms: Sequence[Float32]
) -> list[_Hearing]:
    rate = extractor.manifest.sample_rate
    chain = make_chain([other for other in aligned if other is not shot])
    samples, parts = _cropped(shot, rate)
    start, end = HEARING_MARGIN_SECONDS + parts[-1]
    rehearsed = []
    among_others = in_context(samples, rate, rooms if shot.shot.is_cut_close else ())
    for sound, is_far in [*hearings(samples, rate, rooms), *((each, False) for each in among_others)]:
        heard = Heard.of(sound, rate)
        # The room may hold a fainter sound of the same shape, which is not this shot.
        placings = [placing for placing in heard.place(chain) if start <= placing.cuts[-1].mean() <= end]
        best = max(placings, key=lambda placing: placing.total, default=None)
        rehearsed.append(_Hearing(shot.number, is_far, best and _Found(best, heard.embed_parts(extractor, best))))
    return rehearsed


def _stand_ins(
    extractor: Extractor, shot: Aligned, chain: Chain, rooms: Sequence[Float32]
) -> list[tuple[int, Float32]]:
    """What the search settles for when the first or the last part is missing: the room, or a piece of another part."""
    rate, rows = extractor.manifest.sample_rate, []
    samples, parts = _cropped(shot, rate)
    if len(parts) == 1:
        return []
    after_first, before_last = (round(gap.mean() * rate) for gap in (parts.ravel()[1:3], parts.ravel()[-3:-1]))
    for missing, rest in ((0, samples[after_first:]), (-1, samples[:before_last])):
        heard = Heard.of(heard_nearby(rest, rate, rooms), rate)
        for placing in sorted(heard.place(chain), key=lambda placing: -placing.total)[:STAND_INS]:
            rows.append((missing, heard.embed_parts(extractor, placing._replace(cuts=placing.cuts[[missing]]))[0]))
    return rows


def _cropped(shot: Aligned, sample_rate: int) -> tuple[Float32, Float64]:
    """The shot's samples about its parts, and the seconds at which those start and end in them."""
    parts = shot.parts / FRAMES_PER_SECOND
    first, last = max(0, parts[0, 0] - HEARING_MARGIN_SECONDS), parts[-1, 1] + HEARING_MARGIN_SECONDS
    return shot.shot.samples[round(first * sample_rate) : round(last * sample_rate)], parts - first


def _fit(
    chain: Chain, hearings: Sequence[_Hearing], strangers: Sequence[Float32], factor: Factor
) -> tuple[Pattern, Float64]:
    """The pattern, and each hearing's score had its shot not been enrolled.

    It is the ridge of the built-in background with these few rows added, so it is solved in their dual form.
    """
    found = [hearing.found for hearing in hearings if hearing.found]
    own = np.array([each.rows for each in found], np.float64)
    count, parts, width = own.shape
    means = unit(own.mean(axis=0))
    rows = np.concatenate([own.reshape(-1, width), np.reshape(strangers, (-1, width))])
    targets = np.concatenate([np.tile(means @ means.T >= ALIKE_PARTS, (count, 1)), np.zeros((len(strangers), parts))])
    row_weights = np.repeat([HEARING_WEIGHT, STRANGER_WEIGHT], [count * parts, len(strangers)])
    whitened = factor.solve(rows.T)
    inverse = np.linalg.inv(rows @ whitened + np.diag(1 / row_weights))
    duals = inverse @ targets

    shots = np.repeat([hearing.shot for hearing in hearings], parts)
    unseen = targets[: len(shots)].copy()
    for shot in np.unique(shots):
        mine = np.flatnonzero(shots == shot)
        unseen[mine] -= np.linalg.solve(inverse[np.ix_(mine, mine)], duals[mine])
    sounds = np.einsum("hpp->hp", unseen.reshape(count, parts, parts))

    is_near, fits = np.array([not each.is_far for each in hearings]), np.array([each.placing.fit for each in found])
    usual = np.median(sounds[is_near], axis=0).clip(LEAST_USUAL)
    tolerance = TOLERANCE_BASE + (TOLERANCE_GAIN * (1 - float(np.median(fits[is_near])))) ** 2
    weights = ((whitened @ duals) / usual).T.astype(np.float32)
    pattern = Pattern(
        chain,
        float(np.quantile(fits, LOW_QUANTILE)),
        tolerance,
        weights,
        CALL_THRESHOLD if parts == 1 else SEQUENCE_THRESHOLD,
    )
    products = np.array([pattern.shape(fit) for fit in fits]) * (sounds / usual).min(axis=1).clip(0)
    return pattern, products


def _search(extractor: Extractor, chain: Chain, passages: Sequence[Passage]) -> list[tuple[Passage, _Found]]:
    placed = []
    for passage in passages:
        heard = Heard.of(passage.samples, extractor.manifest.sample_rate)
        placings = [each for each in heard.place(chain) if passage.first <= each.middle < passage.last]
        if passage.is_mistake:  # what lies around the event may be true calls
            centre = (passage.first + passage.last) / 2
            placings = sorted(placings, key=lambda placing: abs(placing.middle - centre) - placing.fit)[:1]
        placed += [(passage, heard, placing) for placing in placings]
    placed.sort(key=lambda each: (not each[0].is_mistake, -each[2].fit))
    chosen = placed[: MOST_STRANGERS + sum(passage.is_mistake for passage in passages)]
    return [(passage, _Found(placing, heard.embed_parts(extractor, placing))) for passage, heard, placing in chosen]


def _sort(
    pattern: Pattern, own: Float32, found: Sequence[tuple[Passage, _Found]]
) -> tuple[list[_Found], list[_Found], tuple[LeftOut, ...]]:
    """Into strangers, mistakes, and the class's own sound."""
    strangers, mistakes, left_out = [], [], []
    for passage, each in found:
        score = pattern.score(*each)
        is_same = (
            score >= pattern.threshold
            and each.placing.fit >= pattern.usual_fit
            and same_sound(joined(each.rows[None]), own)[0]
        )
        is_as_good = score >= OWN_SOUND_SCORE and not passage.is_deliberate
        if passage.is_mistake:
            mistakes.append(each)
        elif is_same or is_as_good:
            left_out.append(LeftOut(passage.clip, each.placing.start - passage.first))
        else:
            strangers.append(each)
    return strangers, mistakes, tuple(left_out)


def _wrong_parts(pattern: Pattern, found: Sequence[_Found]) -> list[Float32]:
    """The weakest part of each, unless even that is right, as in a phrase that only comes at the wrong pace."""
    scored = [(rows, pattern.sounds(rows)) for _, rows in found]
    weakest = [(int(sounds.argmin()), rows) for rows, sounds in scored if pattern.is_call or sounds.min() < RIGHT_PART]
    return _of_no_part(pattern, [(part, rows[part]) for part, rows in weakest])


def _of_no_part(pattern: Pattern, placed: Sequence[tuple[int, Float32]]) -> list[Float32]:
    """Of rows that are wrong for one part, those that are not another part. A stranger counts against them all."""
    return [row for part, row in placed if np.delete(pattern.weights @ row, part).max(initial=0) < OTHER_PART]


def _rivals(pattern: Pattern, own: Float32, strangers: list[_Found], mistakes: list[_Found]) -> Rivals | None:
    """Those that the pattern could still report."""
    scores = np.array([pattern.score(*each) for each in strangers + mistakes])
    if not (kept := scores >= RIVAL_RATIO * pattern.threshold).any():
        return None
    rows = joined(np.array([each.rows for each in strangers + mistakes]))
    inseparable = (np.arange(len(scores)) >= len(strangers)) & (scores >= pattern.threshold)
    return Rivals.of(rows[kept], own, inseparable[kept])
