"""Measure one take, `discover` and listening on every core. docs/results.md gives the results.

    python scripts/measure_teaching.py SCENE... [--only take,discover,growth,folder]

take      F1 with each class's shots as they are, and with them joined over the room into one take
discover  how many of the stream's classes come back as pure groups
growth    time and memory of `discover`, on the idle audio repeated to 1 and to 10 hours of WAV
folder    time of `listen --format csv` on those 10 hours, as ten files and as one
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator

from edge_ffcac import FfcacError, Home
from edge_ffcac.bench.timing import COMMAND
from edge_ffcac.evaluation.scenes.files import Scene, read_scene
from edge_ffcac.evaluation.scenes.run import detect, enrolled
from edge_ffcac.runtime.audio.activity import activity
from edge_ffcac.runtime.audio.decode import read_clip, stream_file
from edge_ffcac.runtime.audio.spans import Span
from edge_ffcac.runtime.default import DEFAULT_BUNDLE
from edge_ffcac.runtime.types import Float32

RATE = 16_000
GAP_SECONDS, OVER_THE_ROOM_DB = (1.5, 3.0), (15, 25)
FIRST_GROUPS, LEAST_SOUNDS, LEAST_PURITY = 15, 5, 0.8


def joined(shots: list[Path], room: Float32, rng: Generator) -> Float32:
    parts = []
    for path in shots:
        shot = read_clip(path, RATE)
        power = activity(shot, RATE)
        gain = room.std() * 10 ** (rng.uniform(*OVER_THE_ROOM_DB) / 20) / np.sqrt(power[power > 0].mean())
        parts += [np.zeros(round(rng.uniform(*GAP_SECONDS) * RATE)), gain * shot]
    sounds = np.concatenate([*parts, np.zeros(2 * RATE)])
    backdrop = np.roll(np.r_[room, room[::-1]], rng.integers(len(room)))
    return (sounds + np.resize(backdrop, len(sounds))).astype(np.float32)


def take(scene: Scene, draws: int) -> None:
    assert scene.room
    scene, room = replace(scene, idle=None), read_clip(scene.room, RATE)
    with enrolled(scene, DEFAULT_BUNDLE) as home:
        print(f"  five clips: F1 {detect(home, scene).counts.summary()['f1']:.3f}")
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        takes = {label: [joined(shots, room, rng)] for label, shots in scene.shots.items()}
        with tempfile.TemporaryDirectory() as folder, Home(folder) as home:
            try:
                home.enroll(takes, [scene.room])
            except FfcacError as error:
                print(f"  one take, draw {seed}: {error}")
                continue
            result, shots = detect(home, scene).counts.summary(), [info.shots for info in home.classes()]
        print(f"  one take, draw {seed}: F1 {result['f1']:.3f}, {result['false']} false, shots {shots}")


def discover(scene: Scene) -> None:
    def label_of(sound: Span) -> str | None:
        return next((true.label for true in scene.truth if sound.overlaps(Span(true.start, true.end))), None)

    with tempfile.TemporaryDirectory() as folder, Home(folder) as home:
        groups = home.discover(scene.stream)
    found = set()
    for group in groups[:FIRST_GROUPS]:
        ((label, count),) = Counter(map(label_of, group.sounds)).most_common(1)
        print(f"  group {group.group} ({group.hint}): {count} of {len(group.sounds)} are {label or 'of no class'}")
        if label and len(group.sounds) >= LEAST_SOUNDS and count >= LEAST_PURITY * len(group.sounds):
            found.add(label)
    print(f"  {len(found)} of {len(scene.shots)} classes in the first {FIRST_GROUPS} of {len(groups)} groups")


def write_hours(path: Path, recording: Path, hours: int) -> Path:
    """It is read again and again, since a child's peak memory starts at its parent's."""
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        while file.frames < hours * 3600 * RATE:
            for block in stream_file(recording, RATE):
                file.write(block[: hours * 3600 * RATE - file.frames].clip(-1, 1))
    return path


def timed(what: str, *arguments: object) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, what
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"  {what}: {wall:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss * 1024 / 1e6:.0f} MB in its largest process")


def long_recordings(folder: Path, scene: Scene, wanted: list[str]) -> None:
    assert scene.idle and scene.room
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        home, hours = ("--home", scratch / "home"), scratch / "hours"
        hours.mkdir()
        one = write_hours(hours / "0.wav", scene.idle, 1)
        ten = write_hours(scratch / "ten.wav", one, 10)
        if "growth" in wanted:
            timed("discover, 1 hour", "discover", one, *home)
            timed("discover, 10 hours", "discover", ten, *home)
        if "folder" in wanted:
            for number in range(1, 10):
                os.link(one, hours / f"{number}.wav")
            timed("enrolling the shots", "enroll", folder / "shots", *home)
            timed("enrolling the room", "enroll", "--background", scene.room, *home)
            timed("listen, ten files of an hour", "listen", hours, "--format", "csv", *home)
            timed("listen, one file of 10 hours", "listen", ten, "--format", "csv", *home)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenes", type=Path, nargs="+")
    parser.add_argument("--only", default="take,discover", type=lambda text: text.split(","))
    parser.add_argument("--draws", type=int, default=3, help="of the gaps, the levels and the stretch of room")
    options = parser.parse_args()
    for path in options.scenes:
        print(path.name, flush=True)
        if {"growth", "folder"} & set(options.only):
            long_recordings(path, read_scene(path), options.only)
        if "take" in options.only:
            take(read_scene(path), options.draws)
        if "discover" in options.only:
            discover(read_scene(path))
