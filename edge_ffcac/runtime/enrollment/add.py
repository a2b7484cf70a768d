"""From what the user gives, a file or samples of any length, to the recordings that are stored."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from edge_ffcac.runtime.audio.activity import MAX_SHOT_SECONDS, activity, is_silent, pieces, trim
from edge_ffcac.runtime.audio.decode import SHORTEST_SECONDS, find_audio
from edge_ffcac.runtime.audio.flac import Recording
from edge_ffcac.runtime.audio.sound import AnySound, Sound, describe, described, is_one_sound, read_sound
from edge_ffcac.runtime.enrollment.edit import Edit
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.labels import clean_label
from edge_ffcac.runtime.types import Float32

ROOM_SECONDS = 5  # of each stored stretch of background, so that mixing a shot into one decodes little
MAX_BACKGROUND_HOURS = 12  # up to 1.7 GB of the state
SEARCH_SECONDS = 60  # of a long file are held at a time


class Item(NamedTuple):
    label: str | None  # None for background
    sound: AnySound


def list_items(
    shots: Mapping[str, Sequence[Sound]], background: Sequence[Sound], sample_rate: int | None, channel: int | None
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
            edit.count(_add_background(edit, sound) if label is None else _add_shot(edit, label, sound))
        except FfcacError as error:
            problems.append(str(error))
    if problems:
        raise FfcacError("\n".join([*problems, "Nothing was enrolled."]))


def shot_samples(sound: AnySound, sample_rate: int) -> Float32:
    """The strongest stretch of sound, wherever it is, in constant memory."""
    stretches = pieces(read_sound(sound, sample_rate), SEARCH_SECONDS * sample_rate, MAX_SHOT_SECONDS * sample_rate)
    trimmed = (trim(stretch, sample_rate) for stretch in stretches)
    samples = max(trimmed, key=lambda samples: float(activity(samples, sample_rate).sum()))
    if is_silent(samples):
        raise FfcacError(f"{describe(sound)} is silent.")
    if len(samples) < SHORTEST_SECONDS * sample_rate:
        raise FfcacError(f"{describe(sound)} is too short: it has {len(samples)} samples.")
    return samples


def room_recordings(sound: AnySound, sample_rate: int) -> Iterator[Recording]:
    """Background in short stretches, without those that are digital silence."""
    silent = True
    for stretch in pieces(read_sound(sound, sample_rate), ROOM_SECONDS * sample_rate):
        if not is_silent(stretch):
            silent = False
            yield Recording.of(stretch, sample_rate)
    if silent:
        raise FfcacError(f"{describe(sound)} is silent.")


def _expand(sounds: Any) -> list[Sound]:
    expanded: list[Sound] = []
    for sound in [sounds] if is_one_sound(sounds) else sounds:
        expanded += find_audio([Path(sound)]) if isinstance(sound, str | os.PathLike) else [sound]
    return expanded


def _add_shot(edit: Edit, label: str, sound: AnySound) -> bool:
    """Says whether it was new."""
    key = edit.state.add_class(label)
    edit.touched.add(key)
    recording = Recording.of(shot_samples(sound, edit.sample_rate), edit.sample_rate)
    return edit.state.add_clip("shot", key, recording, describe(sound))


def _add_background(edit: Edit, sound: AnySound) -> bool:
    """Says whether any of it was new."""
    state = edit.state
    origin = state.unused_room_origin(describe(sound))
    seconds = before = state.room_seconds()
    for recording in room_recordings(sound, edit.sample_rate):
        if state.add_clip("room", None, recording, origin):
            seconds += recording.seconds
        if seconds > MAX_BACKGROUND_HOURS * 3600:
            raise FfcacError(f"{describe(sound)} takes the background past {MAX_BACKGROUND_HOURS} hours.")
    return seconds > before
