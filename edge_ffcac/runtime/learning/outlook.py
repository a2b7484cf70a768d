"""What to expect of a class, from how the detector scores its held-out shots and real strangers."""

from dataclasses import dataclass

import numpy as np

from edge_ffcac.runtime.types import Float32

ENOUGH_SHOTS = 3  # with fewer, holding one out leaves too little to judge by
KEPT_STRANGERS = 100  # scores: the highest of the built-in background
WELL_SHARE, SOME_SHARE = 0.75, 0.45  # of held-out hearings
COMMON_STRANGERS = 0.004  # of real sounds: a class that passes more is one of the sounds that any home is full of


@dataclass(frozen=True)
class Trials:
    """Each score is the detector's best in one hearing of a shot, had that shot not been enrolled."""

    near: Float32
    far: Float32  # none, with an extractor that is not made for it
    strangers: Float32  # the highest
    stranger_count: int  # of how many


@dataclass(frozen=True)
class Outlook:
    near: float | None  # the share of its sounds that it should find, or None if that cannot be judged
    far: float | None
    text: str


def highest(scores: Float32) -> Float32:
    return np.sort(scores)[-KEPT_STRANGERS:].astype(np.float32)


def outlook(trials: Trials | None, shots: int, threshold: float, known: str | None, is_heard: bool = True) -> Outlook:
    """The text follows the class's label. `is_heard` says whether the extractor has its built-in sound."""
    if known and not shots:
        if is_heard:
            return Outlook(None, None, "is a built-in sound. Shots of your own would sharpen it.")
        return Outlook(0.0, 0.0, "cannot be heard: this extractor has no built-in sounds. Add shots, or change it.")
    if trials is None:
        return Outlook(None, None, "was learned by an earlier version, and is judged at the next change.")
    if shots < ENOUGH_SHOTS:
        return Outlook(None, None, f"has too few shots to judge ({shots}). Five work much better.")
    near, far = (_share(scores, threshold) for scores in (trials.near, trials.far))
    if (trials.strangers >= threshold).sum() >= max(1, COMMON_STRANGERS * trials.stranger_count) and not known:
        text = "is like many everyday sounds, so expect false events. Check that the shots hold the sound you mean."
    elif near is None or near < SOME_SHARE:
        text = "is likely to miss many, even nearby. Add shots that are more alike, or more of them."
    elif near < WELL_SHARE:
        text = "may miss some, even nearby. More shots would help."
    else:
        text = f"should work well nearby{_about_far(far)}."
    return Outlook(near, far, text)


def _share(scores: Float32, line: float) -> float | None:
    return round(float(np.mean(scores >= line)), 2) if len(scores) else None


def _about_far(share: float | None) -> str:
    if share is None:
        return ""
    if share >= WELL_SHARE:
        return ", and from across a room"
    return f", but will miss {'some' if share >= SOME_SHARE else 'many'} from across a room"
