"""Which sound is meant in one long take: the one that recurs, the only one, or one that never stops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_ffcac.runtime.audio import finder
from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS
from edge_ffcac.runtime.audio.finder import STEP_SECONDS, FoundSound
from edge_ffcac.runtime.audio.sound import AnySound, describe
from edge_ffcac.runtime.audio.spans import Span
from edge_ffcac.runtime.discovery.grouping import Pool
from edge_ffcac.runtime.discovery.survey import Comparer, Survey
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Float32, Float64

SPARE_SECONDS = 0.1  # over the longest shot, which an encoder's padding adds to a clip of just that length
LONGEST_SOUND_SECONDS = 12.0  # what goes on for longer is the backdrop
MOST_SOUNDS = 2000  # hours of a busy home, which is work for `discover`
SHORT_PAUSE_SECONDS = 0.35  # between sounds that were made in a hurry; the gaps within a word are shorter
RECURS = 3  # times
EVEN_RATIO = 1.5  # between the lengths of a sound's parts, if they are one sound repeated
FAINT_DB, FAINT_SHARE = 18.0, 0.5  # of the loudest sound's rise: under both, a sound is the room's own clatter
ODD_RATIO = 0.5  # of how like the others a kind's sounds usually are
LONG_RATIO, LONG_ODD_RATIO = 2.5, 0.75  # a much longer one must be more alike, or a sentence would pass for a word
AKIN_RATIO = 0.5  # of the least likeness within a kind: a sound so near may be the same, and must not be background
ECHO_SECONDS = 0.75  # nor must what lies this near to one, which may be its soft start or its echo
STEADY_SHARE = 0.25  # of the recording's energy: if what stands out has less, the backdrop itself is meant
QUIET_ROOM_DB = -48.0  # of full scale: so quiet a backdrop may be just the room, with the sound far away
WANTED_SHOTS, MOST_SHOTS = 5, 20  # more take longer to learn, and add little
PART_SECONDS = 5.0  # of each shot from a long sound


@dataclass(frozen=True)
class Take:
    """Where a recording would be cut."""

    seconds: float
    cuts: list[Span]  # none, if it is unclear which sound is meant
    candidates: list[list[Span]]  # the cuts for each kind of sound, the likeliest first
    unused: list[Span] = field(default_factory=list)  # may be the same sound, so they are no background either
    steady: bool = False


@dataclass(frozen=True)
class _Kind:
    sounds: list[FoundSound]  # the most typical first
    akin: list[FoundSound]  # those, and all that are even a little like them

    @property
    def rise_db(self) -> float:
        return float(np.median([sound.rise_db for sound in self.sounds]))


def cut_take(sound: AnySound, comparer: Comparer) -> Take:
    survey = Survey.of(sound, comparer.sample_rate, LONGEST_SOUND_SECONDS, again=True)  # cutting it will warn
    whole = Span(0, survey.seconds)
    if survey.seconds < MAX_SHOT_SECONDS + SPARE_SECONDS:
        return Take(survey.seconds, [whole], [[whole]])
    if np.ptp(survey.levels) < 1:
        raise FfcacError(f"{describe(sound)} is silent.")
    parts = finder.sounds_in(survey.rise, SHORT_PAUSE_SECONDS)
    kinds = _kinds(survey, finder.sounds_in(survey.rise), comparer)
    if _is_backdrop_meant(survey, kinds):
        return _steady(survey, kinds)
    if _may_run_together(kinds, parts):
        finer = _kinds(survey, parts, comparer)
        kinds = finer if len(finer[0].sounds) >= RECURS else kinds
    kinds.sort(key=lambda kind: _times(kind, parts), reverse=True)
    candidates = [_shots(kind.sounds) for kind in kinds]
    times, rival_times = len(kinds[0].sounds), max((_times(kind, parts) for kind in kinds[1:]), default=0)
    if times < 2 * rival_times:
        return Take(survey.seconds, [], candidates)
    unused = [Span(max(0, sound.start - ECHO_SECONDS), sound.end + ECHO_SECONDS) for sound in kinds[0].akin]
    return Take(survey.seconds, candidates[0], candidates, unused)


def _kinds(survey: Survey, sounds: Sequence[FoundSound], comparer: Comparer) -> list[_Kind]:
    """The most frequent first."""
    if len(sounds) > MOST_SOUNDS:
        raise FfcacError(
            f"{describe(survey.sound)} holds {len(sounds)} sounds. Say where the shots are with --at or --marks, "
            "or look through it with `edge-ffcac discover`."
        )
    if not sounds:
        return []
    vectors = np.array([each.vector for each in comparer.characters(survey, sounds)])
    rises, lengths = np.array([(sound.rise_db, sound.seconds) for sound in sounds]).T
    clear, pool = np.flatnonzero(rises >= min(FAINT_DB, FAINT_SHARE * rises.max())), Pool()
    for vector in vectors[clear]:
        pool.add(vector)
    kinds = []
    for cluster in pool.alike(comparer.least_alike):
        members = clear[cluster.members]
        typical = members[_typical(vectors[members], lengths[members])]
        akin = np.flatnonzero(vectors @ cluster.mean >= AKIN_RATIO * comparer.least_alike)
        kinds.append(_Kind([sounds[index] for index in typical.tolist()], [sounds[index] for index in akin.tolist()]))
    return sorted(kinds, key=lambda kind: (len(kind.sounds), kind.rise_db), reverse=True)


def _typical(vectors: Float32, lengths: Float64) -> list[int]:
    """The most typical first, and without those that are only a little like the others."""
    likeness = vectors @ vectors.sum(axis=0) - 1
    ratios = np.where(lengths > LONG_RATIO * np.median(lengths), LONG_ODD_RATIO, ODD_RATIO)
    fits = (likeness >= ratios * np.median(likeness)) | (len(vectors) < RECURS)
    return [index for index in np.argsort(-likeness).tolist() if fits[index]]


def _is_backdrop_meant(survey: Survey, kinds: Sequence[_Kind]) -> bool:
    """A vacuum cleaner's recording has its knocks, and rain its drops."""
    if any(len(kind.sounds) >= RECURS and kind.rise_db >= FAINT_DB for kind in kinds):
        return False
    power = survey.power
    outside = np.ones(len(power), bool)
    for kind in kinds:
        for sound in kind.sounds:
            outside[round(sound.start / STEP_SECONDS) : round(sound.end / STEP_SECONDS)] = False
    return bool(outside.any() and power[outside].mean() >= (1 - STEADY_SHARE) * power.mean())


def _steady(survey: Survey, kinds: Sequence[_Kind]) -> Take:
    """The shots come from where the sound is on, and not from the quiet before someone switched it on."""
    rise = finder.rise_in(survey.levels, survey.seconds)
    lasting = [sound for sound in finder.sounds_in(rise) if sound.seconds > MAX_SHOT_SECONDS]
    whole = Span(0, survey.seconds)
    cuts = _shots(lasting or [whole])
    others = [_shots(kind.sounds) for kind in kinds]
    is_quiet = 10 * np.log10(np.median(survey.power)) < QUIET_ROOM_DB
    if is_quiet and others and not lasting:
        return Take(survey.seconds, [], [*others, cuts])
    return Take(survey.seconds, cuts, [cuts, *others], [whole], steady=True)


def _may_run_together(kinds: Sequence[_Kind], parts: Sequence[FoundSound]) -> bool:
    """Whether one or two long sounds may be several with short pauses. Two with as many parts each are a pattern."""
    counts = [len(_parts_of(sound, parts)) for kind in kinds for sound in kind.sounds]
    is_pattern = len(counts) == 2 and counts[0] == counts[1]
    return len(kinds) == 1 and len(counts) < RECURS <= sum(counts) and not is_pattern


def _times(kind: _Kind, parts: Sequence[FoundSound]) -> int:
    """A row of beeps is one sound, but it too recurs."""
    lengths = [part.seconds for part in _parts_of(kind.sounds[0], parts)]
    is_row = len(lengths) >= RECURS and max(lengths) <= EVEN_RATIO * min(lengths)
    return max(len(kind.sounds), len(lengths) if is_row else 1)


def _parts_of(sound: Span, parts: Sequence[FoundSound]) -> list[FoundSound]:
    return [part for part in parts if part.overlaps(sound)]


def _shots(sounds: Sequence[Span]) -> list[Span]:
    """In order of time. A sound that is too long for one shot gives several, spread over it."""
    shots = []
    for sound in sounds[:MOST_SHOTS]:
        if sound.seconds <= MAX_SHOT_SECONDS:
            shots.append(Span(sound.start, sound.end))
            continue
        count = math.ceil(WANTED_SHOTS / len(sounds))
        share = sound.seconds / count
        length = min(share, PART_SECONDS)
        middles = (sound.start + (index + 0.5) * share for index in range(count))
        shots += [Span(round(middle - length / 2, 2), round(middle + length / 2, 2)) for middle in middles]
    return sorted(shots, key=lambda shot: shot.start)[:MOST_SHOTS]
