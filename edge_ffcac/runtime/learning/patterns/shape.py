"""From a class's shots to the chain of parts that they share, if they share one. It needs no extractor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.learning.patterns.chain import Chain, Part, as_examples
from edge_ffcac.runtime.learning.patterns.frames import FRAMES_PER_SECOND, above, backdrop, magnitudes, pool
from edge_ffcac.runtime.learning.patterns.parts import Span, Splitting, is_loud, power_of, split, trimmed
from edge_ffcac.runtime.learning.patterns.pattern import BRIEF_SECONDS
from edge_ffcac.runtime.types import Float32, Float64

LONGEST_SECONDS = 6.0  # nobody waits longer for a report
MOST_PARTS = 8  # each costs one run of the extractor
LEAST_RISE = 0.5  # of the backdrop's power. In a clip that rises less above it, the backdrop is the sound itself
NOISE_GATE = 20  # times the backdrop's power: what is fainter in a shot is the room's own stirring

MOST_GUIDES = 5
LEAST_COVERED = 0.6  # of a shot's sound must lie in the parts, or it is something more than the pattern
AGREEING_SHARE = 0.75  # one shot of five may be an odd one
CLEAR_MERIT = 0.9  # no other guide could do much better
PART_COST = 0.9  # of a guide's merit, for each part: more parts fit anything better

STEPS_IN_PART = 20  # or fewer, if the part is briefer than that many frames
MARGIN_SHARE, LEAST_MARGIN_FRAMES = 0.25, 4  # of a part's length, on each side: its edges are part of its shape
SPEEDS, ALIGNING_SPEEDS = (0.87, 1.0, 1.15), (0.7, 0.85, 1.0, 1.2, 1.4)
SLACK, ALIGNING_SLACK = 1.22, 2.2  # factors on the distances between parts
SPREADS = 2  # standard deviations of the shots' distances, which are allowed on top of that
LEAST_APART = 0.8  # of the distance at which two parts touch, or both could be found in one word
CALL_REACH, PART_REACH = 1.15, 1.5  # of its longest length, that is embedded: a call's neighbours are close
ECHO_SECONDS, DIRECT_POWER = 0.7, 0.5  # a lively room, some way off, in which each example is heard too
LEAST_EMPHASIS = 0.3


@dataclass(frozen=True)
class Shot:
    samples: Float32
    levels: Float32  # (frames, bands), above the backdrop
    sound: Span
    is_cut_close: bool = False  # it is a call and nothing else, as a mark gives it

    @classmethod
    def of(cls, samples: Float32, sample_rate: int) -> "Shot":
        frames = magnitudes(samples, sample_rate)
        floor = backdrop(frames)
        levels = above(frames, floor)
        if np.square(levels).sum(axis=1).max() < LEAST_RISE * np.square(floor).sum():
            levels = frames
        power = power_of(levels)
        levels = levels * (power >= min(NOISE_GATE * np.square(floor).sum(), power.max() / 10))[:, None]
        return cls(samples, levels, trimmed(power_of(levels), Span(0, len(frames))))

    @classmethod
    def cut_close(cls, samples: Float32, sample_rate: int, room: Float32 | None) -> "Shot":
        """It has no backdrop of its own, so that of the enrolled `room` stands in."""
        frames = magnitudes(samples, sample_rate)
        levels = frames if room is None else above(frames, np.minimum(backdrop(frames), room))
        return cls(samples, levels, Span(0, len(frames)), is_cut_close=True)

    @cached_property
    def totals(self) -> Float64:
        """(2, frames, bands): the running sums of its levels as they are, and as they would be in a lively room."""
        echoed = _in_room(self.levels)
        both = np.stack([np.pad(self.levels, ((0, len(echoed) - len(self.levels)), (0, 0))), echoed])
        return np.pad(both, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1, dtype=np.float64)


@dataclass(frozen=True)
class Aligned:
    number: int  # among the shots
    shot: Shot
    parts: NDArray[np.int64]  # (parts, 2): the frames of each
    merit: float = 1.0  # how well the guide accounts for it

    @property
    def middles(self) -> NDArray[np.float64]:
        return self.parts.mean(axis=1)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.parts, axis=1)[:, 0]


def align(shots: Sequence[Shot], splitting: Splitting) -> list[Aligned]:
    """Those of the shots that share a chain, with their parts marked. None, if too few do.

    Each shot in turn guides the others. The best guide is the one that accounts for the most of their sound.
    """
    best: list[Aligned] = []
    best_merit = 0.0
    for guide in shots[:MOST_GUIDES]:
        parts = [guide.sound]
        if guide.sound.seconds > BRIEF_SECONDS:
            parts = split(guide.levels, guide.sound, splitting)
        if guide.sound.seconds <= LONGEST_SECONDS and len(parts) <= MOST_PARTS:
            chain = make_chain([Aligned(0, guide, np.array(parts))], ALIGNING_SPEEDS, ALIGNING_SLACK)
            followers = [each for number, shot in enumerate(shots) if (each := _follow(number, shot, chain))]
            if (merit := sum(each.merit for each in followers) * PART_COST ** len(parts)) > best_merit:
                best, best_merit = followers, merit
            if sum(each.merit for each in best) >= CLEAR_MERIT * len(shots):
                break
    return best if len(best) >= AGREEING_SHARE * len(shots) else []


def align_calls(shots: Sequence[Shot]) -> list[Aligned]:
    """Shots that are cut close need no aligning. In any other, such as a correction's, the call is looked for."""
    marked = [Aligned(n, shot, np.array([shot.sound])) for n, shot in enumerate(shots) if shot.is_cut_close]
    chain = make_chain(marked)
    others = [_follow(n, shot, chain, least_covered=0) for n, shot in enumerate(shots) if not shot.is_cut_close]
    return marked + [each for each in others if each]


def make_chain(shots: Sequence[Aligned], speeds: Sequence[float] = SPEEDS, slack: float = SLACK) -> Chain:
    middles, lengths = np.array([each.middles for each in shots]), np.array([each.lengths for each in shots])
    usual = np.median(lengths, axis=0)
    step = max(1, int(np.ceil(np.median(usual) / STEPS_IN_PART)))
    profile = np.mean([each.shot.levels.std(axis=0) / (each.shot.levels.std() + 1e-20) for each in shots], axis=0)
    emphasis = (LEAST_EMPHASIS + np.sqrt(profile / (profile.max() + 1e-20))).astype(np.float32)
    reach = CALL_REACH if len(usual) == 1 else PART_REACH
    parts = []
    for index, length in enumerate(usual):
        steps = 2 * round((length / 2 + max(MARGIN_SHARE * length, LEAST_MARGIN_FRAMES)) / step) + 1
        patches = [_patches(each.shot.totals, each.middles[index], steps, step, speeds) for each in shots]
        examples = as_examples(np.concatenate(patches), emphasis)
        parts.append(Part(examples, float(length / step), float(reach * lengths[:, index].max() / step)))
    distances = np.diff(middles, axis=1) / step
    spread = SPREADS * distances.std(axis=0)
    least, most = np.floor(distances.min(axis=0) / slack - spread), np.ceil(distances.max(axis=0) * slack + spread)
    touching = (usual[:-1] + usual[1:]) / 2 / step
    least = np.maximum(least, np.floor(np.minimum(LEAST_APART * touching, distances.min(axis=0))))
    return Chain(step, emphasis, tuple(parts), np.stack([least, most], axis=1).clip(1).astype(np.int64))


def _follow(number: int, shot: Shot, guide: Chain, least_covered: float = LEAST_COVERED) -> Aligned | None:
    """The shot with its parts marked, unless much of its sound lies outside them."""
    margin = guide.lag * guide.step
    levels = np.pad(shot.levels, ((margin, margin), (0, 0)))
    power = power_of(levels)
    amplitude = np.sqrt(power) * is_loud(power)
    best = None
    for placing in guide.find(pool(levels, guide.step)):
        cuts = [Span(*cut) for cut in (placing.cuts * FRAMES_PER_SECOND).astype(int).clip(0).tolist()]
        amounts = [amplitude[first:last].sum() for first, last in cuts]
        covered = sum(amounts) / (amplitude.sum() + 1e-30)
        merit = float((covered**2 if least_covered else 1) * placing.total / len(cuts))
        if all(amounts) and covered >= least_covered and (best is None or merit > best.merit):
            parts = np.array([trimmed(power, cut) for cut in cuts]) - margin
            best = Aligned(number, shot, parts.clip(0, len(shot.levels)), merit)
    return best


def _in_room(levels: Float32) -> Float32:
    """Roughly as it would be from across a room, where each band's power dies away slowly."""
    tail = round(ECHO_SECONDS * FRAMES_PER_SECOND / 2)
    decay = 10 ** (-3 * np.arange(tail) / tail)  # by 30 dB
    response = decay / decay.sum()
    response[0] += DIRECT_POWER
    size = 1 << (len(levels) + tail).bit_length()
    spectrum = np.fft.rfft(np.square(levels), size, axis=0) * np.fft.rfft(response, size)[:, None]
    return np.sqrt(np.fft.irfft(spectrum, size, axis=0)[: len(levels) + tail].clip(0)).astype(np.float32)


def _patches(totals: Float64, middle: float, steps: int, step: int, speeds: Sequence[float]) -> Float32:
    """(2 x speeds, steps, bands): the mean level in each step about `middle`, at each speed, dry and with echo."""
    edges = middle + np.outer(speeds, np.arange(steps + 1) - steps / 2) * step
    below, fraction = np.divmod(edges.clip(0, totals.shape[1] - 1.001)[..., None], 1)
    index = below[..., 0].astype(int)
    at_edges = totals[:, index] * (1 - fraction) + totals[:, index + 1] * fraction
    return np.diff(at_edges, axis=2).clip(0).reshape(-1, steps, totals.shape[2]).astype(np.float32)
