"""From what the user gives, a file or samples of any length, to the recordings that are stored."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS, activity, pieces, trim
from edge_ffcac.runtime.audio.resample import join
from edge_ffcac.runtime.audio.sound import (
    AnySound,
    Described,
    as_sounds,
    describe,
    described,
    each_recording,
    read_sound,
)
from edge_ffcac.runtime.discovery.recurring import SPARE_SECONDS, cut_take
from edge_ffcac.runtime.discovery.survey import Comparer
from edge_ffcac.runtime.enrollment.edit import Edit
from edge_ffcac.runtime.enrollment.refusals import refuse_inaudible
from edge_ffcac.runtime.enrollment.store import ROOM_SECONDS, BackgroundStore, check_shot, store_shot
from edge_ffcac.runtime.enrollment.take import CutTake, add_cut_take, add_take
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.labels import clean_label
from edge_ffcac.runtime.types import Float32

SEARCH_SECONDS = 60  # of a long file are held at a time


ShotSound = AnySound | CutTake


class Item(NamedTuple):
    label: str | None  # None for background
    sound: Described | CutTake


def list_items(
    shots: Mapping[str, Sequence[ShotSound]],
    background: Sequence[AnySound],
    sample_rate: int | None,
    channel: int | None,
) -> list[Item]:
    """One for each recording, with folders opened."""

    def expand(sounds: Any) -> Iterator[Described | CutTake]:
        for sound in [sounds] if isinstance(sounds, CutTake) else as_sounds(sounds):
            if isinstance(sound, CutTake):
                yield replace(sound, sound=described(sound.sound, sample_rate, channel))
            else:
                yield from each_recording([sound], sample_rate, channel)

    by_label = {label: list(expand(sounds)) for label, sounds in shots.items()}
    items = [Item(clean_label(label), sound) for label, sounds in by_label.items() for sound in sounds]
    items += [Item(None, sound) for sound in each_recording(background, sample_rate, channel)]
    if not items or not all(by_label.values()):
        raise FfcacError("There is nothing to enroll. Give at least one recording for each label.")
    return items


def add_items(edit: Edit, items: Sequence[Item]) -> None:
    """Every recording is tried, so that one error can name all that are bad."""
    installation, problems = edit.installation, []
    comparer = functools.cache(lambda: Comparer(installation.bundle, installation.extractor(edit.progress)))
    for done, (label, sound) in enumerate(items):
        edit.progress("Reading", done, len(items))
        try:
            if isinstance(sound, CutTake):
                add_cut_take(edit, str(label), sound)
            elif label is None:
                _add_background(edit, sound)
            elif (clip := _as_clip(sound, edit.sample_rate)) is not None:
                refuse_inaudible(sound, check_shot(clip, edit.sample_rate, describe(sound)), edit.sample_rate)
                store_shot(edit, label, clip, describe(sound))
            else:
                add_take(edit, label, sound, cut_take(sound, comparer()))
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


def _as_clip(sound: AnySound, sample_rate: int) -> Float32 | None:
    """All of it, unless it is too long to be one shot."""
    blocks, room = [], (MAX_SHOT_SECONDS + SPARE_SECONDS) * sample_rate
    for block in read_sound(sound, sample_rate):
        blocks.append(block)
        if (room := room - len(block)) < 0:
            return None
    return join(blocks)


def _add_background(edit: Edit, sound: AnySound) -> None:
    background = BackgroundStore(edit, describe(sound))
    for index, stretch in enumerate(pieces(read_sound(sound, edit.sample_rate), ROOM_SECONDS * edit.sample_rate)):
        background.add(stretch, index * ROOM_SECONDS)
    if not background.has_sound:
        raise FfcacError(f"{describe(sound)} is silent.")
    background.finish()
