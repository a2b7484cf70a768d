"""Shots that could only do harm."""

from collections.abc import Collection

from edge_ffcac.runtime.audio.sound import AnySound, describe, read_sound
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.learning.patterns.frames import backdrop, magnitudes, pool
from edge_ffcac.runtime.storage.state_db import State
from edge_ffcac.runtime.types import Float32

FULL_RATE = 48_000  # it holds all that a person can hear
POOLED_FRAMES = 20  # a tenth of a second, over which noise evens out
STANDS_OUT = 3.0  # times its band's backdrop, in amplitude
LEAST_AUDIBLE_SHARE = 0.1  # of the recording's amplitude, which is 1% of its power


def refuse_inaudible(sound: AnySound, samples: Float32, sample_rate: int) -> None:
    """`samples` is the sound as the extractor gets it. A steady sound is fine, unless it is a mere remnant."""
    frames = pool(magnitudes(samples, sample_rate), POOLED_FRAMES)
    if not len(frames) or (frames > STANDS_OUT * backdrop(frames)).any():
        return
    whole = max(float(chunk.std()) for chunk in read_sound(sound, FULL_RATE, again=True) if len(chunk))
    if samples.std() < LEAST_AUDIBLE_SHARE * whole:
        raise FfcacError(
            f"Nothing below {sample_rate / 2000:g} kHz stands out in {describe(sound)}, and the extractor hears "
            "nothing above that. Only the hiss around the sound would be learned."
        )


def refuse_twins(state: State, known_ids: Collection[int], touched: Collection[str]) -> None:
    """Two classes with the same recordings would each be the other's rival, and neither would be heard."""
    shots, labels = sorted(state.clips("shot"), key=lambda shot: shot.id), state.labels()
    first_keys: dict[str, str] = {}
    for shot in shots:
        first = first_keys.setdefault(shot.digest, str(shot.key))
        if first != shot.key and shot.id not in known_ids and shot.key in touched:
            raise FfcacError(
                f"{shot.origin} is already a shot of '{labels[first]}', and as '{labels[str(shot.key)]}' too it would "
                "make both classes deaf. To change a class's label, rename it. Nothing was enrolled."
            )
