"""Grouping the sounds that recur in recordings, and writing them out as clips to enroll."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.audio import finder
from edge_ffcac.runtime.audio.activity import trim
from edge_ffcac.runtime.audio.flac import to_wav
from edge_ffcac.runtime.audio.sound import AnySound, describe, read_sound
from edge_ffcac.runtime.audio.spans import Span, Tape
from edge_ffcac.runtime.discovery.grouping import Cluster, Pool
from edge_ffcac.runtime.discovery.survey import Comparer, Survey
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.known import KnownSounds
from edge_ffcac.runtime.types import Progress

LONGEST_SOUND_SECONDS = 20.0  # what goes on for longer is the room
CLEAR_RISE_DB = 25.0  # a group that rises less over the room is ranked lower, since the room's own clatter recurs too
MOST_CLIPS = 20  # are written for a group: more take longer to learn, and add little
LONGEST_CLIP_SECONDS = 60.0  # of a sound are searched for its strongest part
NAME_CHARACTERS = 40


@dataclass(frozen=True)
class Occurrence(Span):
    path: str
    sound: AnySound = field(repr=False, compare=False)  # the recording, as it was given
    rise_db: float = field(repr=False, compare=False)


@dataclass(frozen=True)
class SoundGroup:
    group: int  # from 1, for the best
    hint: str | None  # the built-in sound that it is most like
    sounds: list[Occurrence]

    def as_json(self) -> dict[str, Any]:
        sounds = [{"path": each.path, "start": each.start, "end": each.end} for each in self.sounds]
        return {"group": self.group, "hint": self.hint, "sounds": sounds}


def discover(
    recordings: Sequence[AnySound],
    comparer: Comparer,
    known: KnownSounds,
    progress: Progress,
    on_error: Callable[[FfcacError], None] | None,
) -> list[SoundGroup]:
    """The best first: many sounds, much alike, and well over the room."""
    found: list[Occurrence] = []
    embeddings: list[NDArray[np.float16]] = []  # as far as the hints need them
    pool = Pool()
    for done, recording in enumerate(recordings):
        progress("Finding sounds", done, len(recordings))
        try:
            survey = Survey.of(recording, comparer.sample_rate, LONGEST_SOUND_SECONDS)
            sounds, name = finder.sounds_in(survey.rise), describe(recording)
            for index, (sound, character) in enumerate(zip(sounds, comparer.characters(survey, sounds), strict=True)):
                progress("Finding sounds", done * len(sounds) + index, len(recordings) * len(sounds))
                found.append(Occurrence(sound.start, sound.end, name, recording, sound.rise_db))
                embeddings.append(character.embedding[: known.first + len(known.readout)].astype(np.float16))
                pool.add(character.vector)
        except FfcacError as error:
            if on_error is None:
                raise
            on_error(error)

    def worth(cluster: Cluster) -> float:
        clearness = min(1, float(np.median([found[index].rise_db for index in cluster.members])) / CLEAR_RISE_DB)
        return (len(cluster.members) - 1) * cluster.likeness * clearness

    def hint(cluster: Cluster) -> str | None:
        return known.hint(np.array([embeddings[index] for index in cluster.members]))

    ranked = sorted(pool.distinct(comparer.least_alike), key=worth, reverse=True)
    return [
        SoundGroup(number, hint(cluster), [found[index] for index in sorted(cluster.members)])
        for number, cluster in enumerate(ranked, 1)
    ]


def check_empty(folder: Path) -> None:
    """Or one run's groups would mix with another's, or with folders that have been renamed since."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FfcacError(f"{folder} exists, and is not an empty folder. Give a new one for the clips.")


def write_groups(groups: Sequence[SoundGroup], folder: Path, sample_rate: int, progress: Progress) -> list[Path]:
    """A folder of clips for each group, spread over its sounds."""
    check_empty(folder)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    digits = len(str(len(groups)))
    folders = [folder / _file_name(f"group {group.group:0{digits}} {group.hint or ''}") for group in groups]
    by_recording: dict[int, list[tuple[Occurrence, Path]]] = {}
    for group, own_folder in zip(groups, folders, strict=True):
        own_folder.mkdir()
        count = min(MOST_CLIPS, len(group.sounds))
        for index in range(count):
            each = group.sounds[index * len(group.sounds) // count]
            name = _file_name(f"{index + 1:02} {Path(each.path).stem[:NAME_CHARACTERS]} {each.start:.0f}s")
            by_recording.setdefault(id(each.sound), []).append((each, own_folder / f"{name}.wav"))
    for done, clips in enumerate(by_recording.values()):
        progress("Writing clips", done, len(by_recording))
        tape = Tape(read_sound(clips[0][0].sound, sample_rate, again=True), sample_rate)
        for each, path in sorted(clips, key=lambda clip: clip[0].start):
            end = min(each.end, each.start + LONGEST_CLIP_SECONDS) + finder.MARGIN_SECONDS
            samples = trim(tape.cut(Span(max(0, each.start - finder.MARGIN_SECONDS), end)), sample_rate)
            path.write_bytes(to_wav(samples, sample_rate))
    return folders


def _file_name(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-")
