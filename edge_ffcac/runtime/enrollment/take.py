"""Enrolling one long take: each time that the sound comes is a shot, and the rest is background."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from edge_ffcac.runtime.audio.sound import AnySound, describe, read_sound
from edge_ffcac.runtime.audio.spans import Tape, list_spans
from edge_ffcac.runtime.discovery.recurring import Take
from edge_ffcac.runtime.enrollment.edit import Edit
from edge_ffcac.runtime.enrollment.marked import AnyMark, add_cuts, as_marks
from edge_ffcac.runtime.enrollment.refusals import refuse_inaudible
from edge_ffcac.runtime.errors import FfcacError

MOST_CANDIDATES = 8  # in a message


@dataclass(frozen=True)
class CutTake:
    """A recording, and where its shots are. What was `dropped` is no shot, and no background either."""

    sound: AnySound
    cuts: Sequence[AnyMark]
    dropped: Sequence[AnyMark] = ()


def add_take(edit: Edit, label: str, sound: AnySound, take: Take) -> None:
    """As it was cut without the user, who is told where."""
    name = describe(sound)
    if not take.cuts:
        lines = [f"  --at {list_spans(cuts)}" for cuts in take.candidates[:MOST_CANDIDATES]]
        if len(take.candidates) > MOST_CANDIDATES:
            lines.append(f"  and {len(take.candidates) - MOST_CANDIDATES} more, which `edge-ffcac discover` sorts")
        question = f"It is not clear which sound in {name} is '{label}'. Enroll it again with the right one's seconds:"
        raise FfcacError("\n".join([question, *lines]))
    if take.steady:  # nothing stood out, so its sound may be one that cannot be heard
        first = Tape(read_sound(sound, edit.sample_rate, again=True), edit.sample_rate).cut(take.cuts[0])
        refuse_inaudible(sound, first, edit.sample_rate)
    add_cut_take(edit, label, CutTake(sound, take.cuts, take.unused))
    shots = "one shot" if len(take.cuts) == 1 else f"{len(take.cuts)} shots"
    if take.steady:
        edit.change.advice.append(
            f"{name} is a steady sound, so it was cut into {shots}, at {list_spans(take.cuts)} s."
        )
    else:
        edit.change.advice.append(f"{name} gave {shots}, at {list_spans(take.cuts)} s. The rest is background.")


def add_cut_take(edit: Edit, label: str, take: CutTake) -> None:
    cuts = as_marks(take.cuts)
    dropped = [replace(mark, label="") for mark in as_marks(take.dropped)] if take.dropped else []
    shots = [replace(cut, label=label) for cut in cuts]
    add_cuts(edit, take.sound, [*shots, *dropped], background_until=math.inf, margins=True)
