"""What the home was taught to ignore: recordings of background, and events that were marked wrong."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from edge_ffcac.runtime.audio.flac import read_flac, to_wav
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.storage.state_db import Clip, State

PLAYED_SECONDS = 60  # at a time, since a recording may be hours long


@dataclass(frozen=True)
class IgnoredSound:
    id: int
    kind: Literal["background", "wrong"]
    seconds: float
    origin: str  # the file, or the event


def list_ignored(state: State) -> list[IgnoredSound]:
    """In the order of enrolling."""
    sounds = []
    for sound_id, clips in clips_by_sound(state).items():
        kind: Literal["background", "wrong"] = "background" if clips[0].kind == "room" else "wrong"
        sounds.append(IgnoredSound(sound_id, kind, round(sum(clip.seconds for clip in clips), 2), clips[0].origin))
    return sounds


def ignored_audio(state: State, sound_id: int, start: float, sample_rate: int) -> bytes:
    """Up to `PLAYED_SECONDS` from `start` on, as a WAV file."""
    parts, position = [], 0.0
    for clip in _find(state, sound_id):
        if position + clip.seconds > start and position < start + PLAYED_SECONDS:
            recording = state.audio_if_whole(clip)
            silence = np.zeros(round(clip.seconds * sample_rate), np.float32)
            samples = read_flac(recording.flac, sample_rate) if recording else silence
            parts.append(samples[int(max(0, start - position) * sample_rate) :])
        position += clip.seconds
    if not 0 <= start < position or not sum(map(len, parts)):
        raise FfcacError(f"Ignored sound {sound_id} is {position:.1f} s long, so it cannot be played from {start:g} s.")
    played = np.concatenate(parts)[: PLAYED_SECONDS * sample_rate]
    return to_wav(played, sample_rate)


def remove_ignored(state: State, sound_id: int) -> None:
    state.remove_clips(_find(state, sound_id))


def remove_all_ignored(state: State) -> None:
    state.remove_clips([*state.clips("room"), *state.clips("wrong")])


def clips_by_sound(state: State) -> dict[int, list[Clip]]:
    """A recording of background is stored as stretches that share an origin. Its id is that of the first."""
    sounds: dict[int, list[Clip]] = {}
    first_ids: dict[str, int] = {}
    for clip in sorted([*state.clips("room"), *state.clips("wrong")], key=lambda clip: clip.id):
        sound_id = first_ids.setdefault(clip.origin, clip.id) if clip.kind == "room" else clip.id
        sounds.setdefault(sound_id, []).append(clip)
    return sounds


def _find(state: State, sound_id: int) -> list[Clip]:
    if not (clips := clips_by_sound(state).get(sound_id)):
        raise FfcacError(f"There is no ignored sound {sound_id}. `edge-ffcac ignored` lists them.")
    return clips
