"""The time and memory of learning, through the commands, with the default extractor.

    python scripts/measure_learning.py SCENE [--runs 3] [--limit 400]

SCENE has shots/, room.opus, stream.opus and idle.opus. With --limit, no process may allocate more megabytes than that.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np
import soundfile
from endurance import children, megabytes
from measure_teaching import write_hours
from stress_state import WITH_PEAK

from edge_ffcac import Home
from edge_ffcac.bench.timing import run_command
from edge_ffcac.evaluation.scenes.files import read_scene
from edge_ffcac.runtime.audio.decode import read_clip, stream_file
from edge_ffcac.runtime.detection.room_sampler import FIRST_SECONDS
from edge_ffcac.runtime.host.parallel import core_count
from support.rig import RATE, Running


def peak_megabytes(*arguments: object) -> int:
    result = subprocess.run([sys.executable, "-c", WITH_PEAK, *map(str, arguments)], capture_output=True, check=True)
    return round(int(result.stdout.split()[-1]) * 1024 / 1e6)


def copy_of(home: Path) -> Path:
    return Path(shutil.copytree(home, Path(tempfile.mkdtemp(dir=home.parent)) / "home"))


def five_shots(name: str, home: Path, shots: Path, runs: int) -> None:
    costs = [run_command("enroll", "--label", shots.name, shots, "--home", copy_of(home)) for _ in range(runs)]
    wall, cpu = (statistics.median(getattr(cost, key) for cost in costs) for key in ("wall_seconds", "cpu_seconds"))
    print(f"enroll, five shots, {name}: {wall:.2f} s, {cpu:.2f} s of CPU", flush=True)


def on_busy_cores(home: Path, shots: Path, runs: int) -> None:
    with ExitStack() as stack:
        for _ in range(core_count()):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        five_shots("busy cores", home, shots, runs)
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        stack.callback(os.environ.pop, "OPENBLAS_NUM_THREADS")
        five_shots("busy cores, one BLAS thread", home, shots, runs)


def corrections(listen: Running, home: Path, runs: int) -> None:
    """A listener looks at the state with each window, so it follows at most one hop after the command has ended."""
    with Home(home) as opened:
        events = iter(opened.events())
        for name in ("wrong", "another shot"):
            seconds = []
            for _, event in zip(range(runs), events, strict=False):
                verdict = ["--wrong"] if name == "wrong" else ["--label", event.label]
                seconds.append(run_command("correct", event.id, *verdict, "--home", home).wall_seconds)
            print(f"correct, {name}: {statistics.median(seconds):.2f} s", flush=True)
    print(f"listen, after following them: {megabytes(listen.process.pid):.0f} MB")


def learning_the_room(listen: Running, idle: np.ndarray) -> None:
    pid, peak, has_learned = listen.process.pid, 0.0, False
    for second in np.resize(idle, (round(FIRST_SECONDS) + 60, RATE)):
        listen.feed(second)
        if children(pid):
            break
    while learners := children(pid):
        with suppress(OSError, StopIteration):  # it has just ended
            peak, has_learned = max(peak, sum(map(megabytes, [pid, *learners]))), True
        time.sleep(0.01)
    assert has_learned
    print(f"learning the room while listening, all processes: {peak:.0f} MB", flush=True)


def main(options: argparse.Namespace, folder: Path) -> None:
    scene, home, labels = read_scene(options.scene), folder / "home", []
    assert scene.room and scene.idle
    for label, paths in scene.shots.items():
        labels.append(folder / "shots" / label)
        labels[-1].mkdir(parents=True)
        for path in paths:
            soundfile.write(labels[-1] / f"{path.stem}.wav", read_clip(path, RATE), RATE)
    idle, stream = (np.concatenate(list(stream_file(path, RATE))) for path in (scene.idle, scene.stream))
    hour = write_hours(folder / "hour.wav", scene.idle, 1)
    six = Path(shutil.copytree(folder / "shots", folder / "six", ignore=lambda *_: [p.name for p in labels[6:]]))
    if options.limit:
        resource.setrlimit(resource.RLIMIT_DATA, (options.limit * 10**6, resource.RLIM_INFINITY))
    run_command("enroll", "--background", scene.room, "--home", home)
    print(f"enroll, 30 shots: {peak_megabytes('enroll', six, '--home', home)} MB", flush=True)
    run_command("enroll", "--label", labels[6].name, labels[6], "--home", home)
    five_shots("idle cores", home, labels[7], options.runs)
    on_busy_cores(home, labels[7], options.runs)
    run_command("enroll", "--label", labels[7].name, labels[7], "--home", home)
    peak = peak_megabytes("enroll", "--background", hour, "--home", copy_of(home))
    print(f"enroll, an hour of background: {peak} MB", flush=True)
    with closing(Running("listen", "-", "--live", "--json", "--home", home)) as listen:
        learning_the_room(listen, idle)
        listen.feed(stream[: 180 * RATE])
        time.sleep(1)
        corrections(listen, home, options.runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--limit", type=int)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
