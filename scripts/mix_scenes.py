"""Mix scenes with known events from labelled clips and room recordings, for `edge-ffcac evaluate`.

    python scripts/mix_scenes.py DATA OUT [--split tuning]

DATA holds sets/sounds, sets/words and sets/speakers, each with a clips.csv, and rooms/. The two splits share no class,
LibriSpeech speaker or room, and neither enrolls a class of the home and commands scenes.
"""

import argparse
import csv
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.random import Generator

from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.types import Float32

RATE = 16_000
SLOT_SECONDS, IDLE_SLOT_SECONDS = 5, 20  # each holds one sound
LONGEST_SECONDS = 3
ROOM_LEVEL = 0.004  # RMS
SHOTS, EVENTS = 5, 10  # of each class
# The classes of the home and commands scenes.
TAKEN_SOUNDS = ("cat", "clapping", "coughing", "crying_baby", "dog", "glass_breaking", "rooster", "siren")
TAKEN_WORDS = ("down", "go", "left", "no", "right", "stop", "up", "yes")
ROOMS = {
    "tuning": ("street", "dishwasher", "tap", "boat"),
    "report": ("restaurant", "air_conditioner", "vacuum", "dishes"),
}


class Clip(NamedTuple):
    path: Path
    label: str
    group: str


class Cue(NamedTuple):
    path: Path
    label: str | None = None  # None is a sound of no enrolled class


@dataclass(frozen=True)
class Plan:
    name: str
    kind: str
    classes: slice
    idle_minutes: int
    decibels: tuple[int, int] = (10, 25)
    room_seconds: int = 120  # before it changes


PLANS = {
    "tuning": [
        Plan("sounds-a", "sounds", slice(0, None, 2), 20),
        Plan("sounds-b", "sounds", slice(1, None, 2), 20),
        Plan("words-a", "words", slice(0, 8), 20),
        Plan("words-b", "words", slice(6, 14), 20),
    ],
    "report": [
        Plan("sounds-1", "sounds", slice(0, None, 2), 40),
        Plan("sounds-2", "sounds", slice(1, None, 2), 40),
        Plan("words", "words", slice(0, 8), 60),
        Plan("loud", "sounds", slice(0, None, 2), 20, (0, 10), 20),
    ],
}


def read_set(folder: Path) -> list[Clip]:
    with (folder / "clips.csv").open() as file:
        return [Clip(folder / row["path"], row["label"], row["group"]) for row in csv.DictReader(file)]


def sound_of(path: Path) -> Float32:
    """The loudest three seconds, without the ends that are 30 dB below its peak."""
    samples = read_clip(path, RATE)
    power = samples[: len(samples) // 160 * 160].reshape(-1, 160).var(axis=1)
    steps = min(100 * LONGEST_SECONDS, len(power))
    first = np.convolve(power, np.ones(steps), "valid").argmax()
    loud = first + np.flatnonzero(power[first : first + steps] > power.max() / 1000)
    return samples[loud[0] * 160 : (loud[-1] + 1) * 160]


def backdrop(rooms: list[Float32], seconds: int, each: int) -> Float32:
    """Each room in turn, played forwards and backwards so that it loops without a click."""
    turns = [np.resize(np.r_[room, room[::-1]], each * RATE) for room in rooms]
    return np.resize(np.concatenate(turns), seconds * RATE)


def labels_of_split(clips: dict[str, list[Clip]], split: str) -> dict[str, list[str]]:
    """Tuning gets every second sound, two words in three, and the speakers with odd numbers."""
    tuning = split == "tuning"
    sounds = sorted({clip.label for clip in clips["sounds"]}.difference(TAKEN_SOUNDS))
    words = sorted({clip.label for clip in clips["words"]}.difference(TAKEN_WORDS))
    return {
        "sounds": sounds[0::2] if tuning else sounds[1::2],
        "words": [word for index, word in enumerate(words) if (index % 3 != 0) == tuning],
        "speakers": [clip.label for clip in clips["speakers"] if (int(clip.label) % 2 == 1) == tuning],
    }


def write_shots(folder: Path, clips: list[Clip], rng: Generator) -> list[Cue]:
    """Copy one class's shots. Gives its events, which come from its other groups."""
    groups = rng.permutation(sorted({clip.group for clip in clips}))[:SHOTS]
    folder.mkdir(parents=True)
    for group in groups:
        shutil.copy(next(clip.path for clip in clips if clip.group == group), folder)
    rest = np.array([clip.path for clip in clips if clip.group not in groups])
    return [Cue(path, clips[0].label) for path in np.resize(rng.permutation(rest), EVENTS)]


def write_room(file: Path, data: Path, split: str) -> list[Float32]:
    """The room to enroll comes from the first two fifths of each recording. Gives the rest, to mix scenes in."""
    recordings = [read_clip(data / "rooms" / f"{name}.opus", RATE) for name in ROOMS[split]]
    parts = [np.split(room / room.std() * ROOM_LEVEL, [len(room) * 2 // 5]) for room in recordings]
    soundfile.write(file, np.concatenate([first[-15 * RATE :] for first, _ in parts]), RATE)
    return [rest for _, rest in parts]


def write_recording(file: Path, cues: list[Cue], slot: int, rooms: list[Float32], plan: Plan, rng: Generator) -> str:
    """Gives its events as Audacity labels."""
    samples = backdrop(rooms, len(cues) * slot + 2, plan.room_seconds)
    lines = []
    for index, cue in enumerate(cues):
        sound = sound_of(cue.path)
        start = index * slot + rng.uniform(0.5, slot - LONGEST_SECONDS - 0.5)
        gain = ROOM_LEVEL * 10 ** (rng.uniform(*plan.decibels) / 20) / sound.std()
        samples[round(start * RATE) :][: len(sound)] += gain * sound
        if cue.label:
            lines.append(f"{start:.2f}\t{start + len(sound) / RATE:.2f}\t{cue.label}\n")
    soundfile.write(file, samples.clip(-1, 1), RATE)
    return "".join(lines)


def mix(data: Path, out: Path, split: str, plan: Plan, rng: Generator) -> None:
    clips = {kind: read_set(data / "sets" / kind) for kind in ("sounds", "words", "speakers")}
    labels = labels_of_split(clips, split)
    classes = labels[plan.kind][plan.classes]
    events = []
    for label in classes:
        events += write_shots(out / "shots" / label, [clip for clip in clips[plan.kind] if clip.label == label], rng)

    def paths(kind: str, wanted: Iterable[str]) -> list[Path]:
        unenrolled = set(wanted).difference(classes)
        return [clip.path for clip in clips[kind] if clip.label in unenrolled]

    # The other sounds are of every class that this scene does not enroll, with words only where words are enrolled.
    alike = paths(plan.kind, labels[plan.kind]) or paths("words", TAKEN_WORDS)
    pools = [paths("sounds", labels["sounds"]), paths("speakers", labels["speakers"]), alike]

    def other() -> Cue:
        pool = pools[rng.integers(len(pools))]
        return Cue(pool[rng.integers(len(pool))])

    rooms = write_room(out / "room.wav", data, split)
    cues = [*events, *(other() for _ in events)]
    cues = [cues[index] for index in rng.permutation(len(cues))]
    (out / "stream.tsv").write_text(write_recording(out / "stream.wav", cues, SLOT_SECONDS, rooms, plan, rng))
    idle = [other() for _ in range(60 * plan.idle_minutes // IDLE_SLOT_SECONDS)]
    write_recording(out / "idle.wav", idle, IDLE_SLOT_SECONDS, rooms, plan, rng)
    print(f"{out}: {', '.join(classes)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--split", choices=PLANS, default="report")
    arguments = parser.parse_args()
    for seed, plan in enumerate(PLANS[arguments.split]):
        mix(arguments.data, arguments.out / plan.name, arguments.split, plan, np.random.default_rng(seed))
