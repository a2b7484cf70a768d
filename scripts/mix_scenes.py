"""Mix scenes with known events from labelled clips and room recordings, for `edge-ffcac evaluate`.

    python scripts/mix_scenes.py DATA OUT [--split tuning]

DATA holds sets/sounds, sets/words and sets/speakers, each with a clips.csv, and rooms/. The two splits share no class,
LibriSpeech speaker or room, and neither enrolls a class of the home and commands scenes.
"""

import argparse
import csv
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.types import Float32

RATE = 16_000
SLOT_SECONDS = 5
LONGEST_SECONDS = 3
TAKEN = "cat clapping coughing crying_baby dog glass_breaking rooster siren", "down go left no right stop up yes"
ROOMS = {"tuning": "street dishwasher tap boat", "report": "restaurant air_conditioner vacuum dishes"}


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


def read_set(data: Path, name: str) -> list[tuple[Path, str, str]]:
    with (data / "sets" / name / "clips.csv").open() as file:
        return [(data / "sets" / name / row["path"], row["label"], row["group"]) for row in csv.DictReader(file)]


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


def mix(data: Path, out: Path, split: str, plan: Plan, rng: np.random.Generator) -> None:
    clips = {kind: read_set(data, kind) for kind in ("sounds", "words", "speakers")}
    free = [sorted({c[1] for c in clips[k]} - set(taken.split())) for k, taken in zip(clips, TAKEN, strict=False)]
    tuning = split == "tuning"
    ours = {
        "sounds": free[0][0 if tuning else 1 :: 2],
        "words": [word for index, word in enumerate(free[1]) if bool(index % 3) == tuning],
        "speakers": [name for _, name, _ in clips["speakers"] if int(name) % 2 == tuning],
    }
    classes, events = ours[plan.kind][plan.classes], []
    for label in classes:
        mine = [clip for clip in clips[plan.kind] if clip[1] == label]
        groups = rng.permutation(sorted({clip[2] for clip in mine}))[:5]
        (out / "shots" / label).mkdir(parents=True)
        for group in groups:
            shutil.copy(next(clip[0] for clip in mine if clip[2] == group), out / "shots" / label)
        rest = [clip[0] for clip in mine if clip[2] not in groups]
        events += [(path, label) for path in np.resize(rng.permutation(np.array(rest)), 10)]
    # The other sounds are of every class that this scene does not enroll, with words only where words are enrolled.
    others = [
        [path for path, label, _ in clips[kind] if label in set(ours[kind]) and label not in classes]
        for kind in ("sounds", "speakers", plan.kind)
    ]
    if not others[2]:
        others[2] = [path for path, label, _ in clips["words"] if label in TAKEN[1].split()]

    def other() -> tuple[Path, None]:
        pool = others[rng.integers(3)]
        return pool[rng.integers(len(pool))], None

    recordings = [read_clip(data / "rooms" / f"{name}.opus", RATE) for name in ROOMS[split].split()]
    recordings = [room / room.std() * 0.004 for room in recordings]
    soundfile.write(out / "room.wav", np.concatenate([r[: len(r) * 2 // 5][-15 * RATE :] for r in recordings]), RATE)
    rooms = [room[len(room) * 2 // 5 :] for room in recordings]

    def write(name: str, script: list[tuple[Path, str | None]], slot: int) -> list[str]:
        samples, lines = backdrop(rooms, len(script) * slot + 2, plan.room_seconds), []
        for index, (path, label) in enumerate(script):
            sound, start = sound_of(path), index * slot + rng.uniform(0.5, slot - LONGEST_SECONDS - 0.5)
            gain = 0.004 * 10 ** (rng.uniform(*plan.decibels) / 20) / sound.std()
            samples[round(start * RATE) :][: len(sound)] += gain * sound
            lines += [f"{start:.2f}\t{start + len(sound) / RATE:.2f}\t{label}\n"] if label else []
        soundfile.write(out / f"{name}.wav", samples.clip(-1, 1), RATE)
        return lines

    script = [*events, *(other() for _ in events)]
    (out / "stream.tsv").write_text(
        "".join(write("stream", [script[i] for i in rng.permutation(len(script))], SLOT_SECONDS))
    )
    write("idle", [other() for _ in range(3 * plan.idle_minutes)], 20)
    print(f"{out}: {', '.join(classes)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--split", choices=PLANS, default="report")
    arguments = parser.parse_args()
    for seed, plan in enumerate(PLANS[arguments.split]):
        mix(arguments.data, arguments.out / plan.name, arguments.split, plan, np.random.default_rng(seed))
