"""From what the user gives, a file or samples of any length, to the recordings that are stored."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS, activity, pieces, trim
from edge_ffcac.runtime.audio.decode import find_audio
from edge_ffcac.runtime.audio.sound import AnySound, as_sounds, describe, described, read_sound
from edge_ffcac.runtime.enrollment.edit import Edit
from edge_ffcac.runtime.enrollment.store import MAX_BACKGROUND_HOURS as MAX_BACKGROUND_HOURS
from edge_ffcac.runtime.enrollment.store import ROOM_SECONDS, BackgroundStore, check_shot, store_shot
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.labels import clean_label
from edge_ffcac.runtime.types import Float32

SEARCH_SECONDS = 60  # of a long file are held at a time


class Item(NamedTuple):
    label: str | None  # None for background
    sound: AnySound


def list_items(
    shots: Mapping[str, Sequence[AnySound]],
    background: Sequence[AnySound],
    sample_rate: int | None,
    channel: int | None,
) -> list[Item]:
    """One for each recording, with folders opened."""
    items = [Item(clean_label(label), sound) for label, sounds in shots.items() for sound in _expand(sounds)]
    items += [Item(None, sound) for sound in _expand(background)]
    if not items or not all(map(len, shots.values())):
        raise FfcacError("There is nothing to enroll. Give at least one recording for each label.")
    return [Item(label, described(sound, sample_rate, channel)) for label, sound in items]


def add_items(edit: Edit, items: Sequence[Item]) -> None:
    """Every recording is tried, so that one error can name all that are bad."""
    problems = []
    for done, (label, sound) in enumerate(items):
        edit.progress("Reading", done, len(items))
        try:
            if label is None:
                _add_background(edit, sound)
            else:
                store_shot(edit, label, shot_samples(sound, edit.sample_rate), describe(sound))
        except FfcacError as error:
            problems.append(str(error))
    if problems:
        raise FfcacError("\n".join([*problems, "Nothing was enrolled."]))


def shot_samples(sound: AnySound, sample_rate: int) -> Float32:
    """The strongest stretch of sound, wherever it is, in constant memory."""
    stretches = pieces(read_sound(sound, sample_rate), SEARCH_SECONDS * sample_rate, MAX_SHOT_SECONDS * sample_rate)
    trimmed = (trim(stretch, sample_rate) for stretch in stretches)
    samples = max(trimmed, key=lambda samples: float(activity(samples, sample_rate).sum()))
    return check_shot(samples, sample_rate, describe(sound))


def _expand(sounds: Any) -> list[AnySound]:
    expanded: list[AnySound] = []
    for sound in as_sounds(sounds):
        expanded += find_audio([Path(sound)]) if isinstance(sound, str | os.PathLike) else [sound]
    return expanded


def _add_background(edit: Edit, sound: AnySound) -> None:
    background = BackgroundStore(edit, describe(sound))
    for index, stretch in enumerate(pieces(read_sound(sound, edit.sample_rate), ROOM_SECONDS * edit.sample_rate)):
        background.add(stretch, index * ROOM_SECONDS)
    if not background.has_sound:
        raise FfcacError(f"{describe(sound)} is silent.")
    background.finish()
