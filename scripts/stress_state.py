"""Kill changes to the state while they write, and grow it to hundreds of classes or hours of background.

python scripts/stress_state.py kills BUNDLE [--count 200]
python scripts/stress_state.py classes BUNDLE [--count 500]
python scripts/stress_state.py background BUNDLE [--count 12]
"""

import argparse
import multiprocessing
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import soundfile

from edge_ffcac import Home
from edge_ffcac.bench import timing
from edge_ffcac.runtime.storage.sqlite import wal_path
from edge_ffcac.runtime.storage.state_db import open_state
from edge_ffcac.runtime.types import Float32
from edge_ffcac.service.web.sign_in import home_token
from edge_ffcac.synthesis.household import RATE, in_a_room
from edge_ffcac.synthesis.sounds import synthesise

# The command, followed by its own peak memory. That of getrusage starts at the parent's.
WITH_PEAK = """
import atexit, pathlib, re
from edge_ffcac.cli.main import main
atexit.register(lambda: print(re.findall(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[0]))
main()
"""


def shots_of(seed: int, count: int) -> list[Float32]:
    rng, sound = np.random.default_rng(seed), synthesise(10**6 + seed, RATE)
    return [(np.roll(sound, rng.integers(2000)) + rng.normal(0, 0.001, RATE)).astype(np.float32) for _ in range(count)]


def labels(path: Path) -> set[str]:
    with Home(path) as home:
        return {info.label for info in home.classes()}


def change(path: Path, bundle: Path, turn: int, forget: str | None) -> None:
    with Home(path) as home:
        if turn % 10 == 9:
            home.install(bundle)
        elif forget:
            home.forget(forget)
        else:
            home.enroll({f"class {turn}": shots_of(turn, 2)})


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def kills(path: Path, bundle: Path, count: int) -> None:
    """Each kill comes at a random moment from the first write to the log or, half the time, to the state."""
    rng, outcomes, turn = np.random.default_rng(0), Counter[str](), 0
    state = path / "state.db"
    log = wal_path(state)
    while outcomes.total() < count:
        before, turn = labels(path), turn + 1
        forget = min(before) if len(before) > 2 else None
        after = before if turn % 10 == 9 else before - {forget} if forget else before | {f"class {turn}"}
        child = multiprocessing.get_context("fork").Process(target=change, args=(path, bundle, turn, forget))
        child.start()
        while child.is_alive() and not size_of(log):
            time.sleep(0.001)
        written = state.stat().st_mtime_ns
        while turn % 2 and child.is_alive() and state.stat().st_mtime_ns == written:
            time.sleep(0.001)
        time.sleep(rng.exponential(0.01 if turn % 2 else 0.05))
        child.kill()
        child.join()
        found = labels(path)
        with closing(sqlite3.connect(state)) as connection:
            whole = found in (before, after) and connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        if not whole or child.exitcode not in (0, -signal.SIGKILL):
            outcomes["LOST"] += 1
        elif child.exitcode:
            outcomes["old state" if found == before else "new state"] += 1
    with Home(path) as home:
        home.enroll({"last": shots_of(0, 2)})
        print(f"{dict(outcomes)}; afterwards its own shot is classified as {home.classify(shots_of(0, 1)[0]).label!r}")


def interfaces(path: Path) -> dict[str, float]:
    """Milliseconds of wall time through the command line, the Python API and a listener's JSON API."""

    def timed(work: Callable[[], object]) -> float:
        return round(1000 * statistics.median(timeit.repeat(work, number=1, repeat=3)), 1)

    sound = shots_of(0, 1)[0]
    commands = (["classes"], ["shots", "class 0"], ["tune", "--sensitivity", 0.5], ["classify", path / "brief.wav"])
    times = {str(words[0]): timed(partial(timing.run_command, *words, "--home", path)) for words in commands}
    with Home(path) as home:
        times["Home.classify"] = timed(partial(home.classify, sound))
    listen = [*timing.COMMAND, "listen", "-", "--web", "--port=0", "--home", path]
    with subprocess.Popen(listen, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as listener:
        assert listener.stderr
        page = next(line.split()[-1] for line in listener.stderr if "http://" in line)
        for route in ("api/live", "api/classes", "api/shots?label=class%200"):
            request = Request(page + route, headers={"Authorization": f"Bearer {home_token(path)}"})
            times[route] = timed(partial(lambda request: urlopen(request, timeout=10).read(), request))
        listener.communicate()
    return times


def classes(path: Path, count: int) -> None:
    room = in_a_room(np.random.default_rng(0), 300, [(10 + 20 * turn, "knock") for turn in range(14)])
    soundfile.write(path / "brief.wav", room[:RATE], RATE)
    for size in (count // 10, count):
        with Home(path) as home:
            start, known = time.process_time(), len(home.classes())
            home.enroll({f"class {seed}": shots_of(seed, 5) for seed in range(known, size - 1)})
            each = (time.process_time() - start) / (size - 1 - known)
        (path / str(size)).mkdir()
        for number, shot in enumerate(shots_of(size - 1, 5)):
            soundfile.write(path / str(size) / f"{number}.wav", shot, RATE)
        last = timing.run_command("enroll", "--label", f"class {size - 1}", path / str(size), "--home", path)
        footprint = timing.footprint(room, "--home", path)
        print(
            f"{size} classes: {each:.2f} s of CPU each in bulk; one more {last.wall_seconds:.1f} s "
            f"({last.cpu_seconds:.1f} s of CPU); state {(path / 'state.db').stat().st_size / 1e6:.0f} MB; "
            f"listen ready in {footprint.ready_seconds:.2f} s, {footprint.peak_megabytes:.0f} MB"
        )
        print(interfaces(path), flush=True)


def beside_a_reader(path: Path, *arguments: object) -> str:
    """The command's peak memory, and the longest that a reader of the state took while it ran."""
    command = [sys.executable, "-c", WITH_PEAK, *map(str, arguments), "--home", str(path)]
    longest = 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        while process.poll() is None:
            start = time.perf_counter()
            with open_state(path / "state.db") as state:
                state.labels()
            longest = max(longest, time.perf_counter() - start)
            time.sleep(0.1)
        output = process.communicate()[0]
    if process.returncode:
        sys.exit(f"`edge-ffcac {arguments[0]}` failed.")
    return f"{arguments[0]} {int(output.split()[-1]) * 1024 / 1e6:.0f} MB (longest read {longest:.2f} s)"


def background(path: Path, hours: int) -> None:
    """Eight classes, and then a minute, an hour and `hours` of noise in all."""
    with Home(path) as home:
        home.enroll({f"class {seed}": shots_of(seed, 5) for seed in range(8)})
    rng, noise, stored = np.random.default_rng(0), path / "noise.wav", 0
    for minutes in (1, 60, 60 * hours):
        with soundfile.SoundFile(noise, "w", RATE, 1) as file:
            for _ in range(minutes - stored):
                file.write(rng.integers(-1000, 1000, 60 * RATE, np.int16))
        results = [
            beside_a_reader(path, "enroll", "--background", noise),
            beside_a_reader(path, "forget", min(labels(path)), "--yes"),
        ]
        stored = minutes
        print(f"{minutes} min: state {size_of(path / 'state.db') / 1e6:.0f} MB; {'; '.join(results)}", flush=True)
    print(beside_a_reader(path, "backup", path / "all.backup", "--room"))
    print(beside_a_reader(path, "forget", "--background", "--yes"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("test", choices=["kills", "classes", "background"])
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--count", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        timing.run_command("install", arguments.bundle, "--home", folder)
        if arguments.test == "kills":
            kills(Path(folder), arguments.bundle, arguments.count or 200)
        elif arguments.test == "classes":
            classes(Path(folder), arguments.count or 500)
        else:
            background(Path(folder), arguments.count or 12)
