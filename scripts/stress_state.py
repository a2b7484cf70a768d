"""Kill changes to the state while they write, and grow it to hundreds of classes. docs/state.md gives the results.

python scripts/stress_state.py kills BUNDLE [--count 200]
python scripts/stress_state.py classes BUNDLE [--count 500]
"""

import argparse
import multiprocessing
import sqlite3
import statistics
import subprocess
import tempfile
import time
import timeit
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import soundfile

from edge_ffcac import Home
from edge_ffcac.bench import timing
from edge_ffcac.runtime.types import Float32
from edge_ffcac.synthesis.household import RATE, in_a_room
from edge_ffcac.synthesis.sounds import synthesise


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


def kills(path: Path, bundle: Path, count: int) -> None:
    """Each kill comes at a random moment from the first write to the journal or, half the time, to the state."""
    rng, outcomes, turn = np.random.default_rng(0), Counter[str](), 0
    state, journal = path / "state.db", path / "state.db-journal"
    while outcomes.total() < count:
        before, turn = labels(path), turn + 1
        forget = min(before) if len(before) > 2 else None
        after = before if turn % 10 == 9 else before - {forget} if forget else before | {f"class {turn}"}
        stamps = {file: file.exists() and file.stat().st_mtime_ns for file in (state, journal)}
        watched = state if turn % 2 else journal
        child = multiprocessing.get_context("fork").Process(target=change, args=(path, bundle, turn, forget))
        child.start()
        while child.is_alive() and (watched.exists() and watched.stat().st_mtime_ns) == stamps[watched]:
            time.sleep(0.001)
        time.sleep(rng.exponential(0.01 if watched == state else 0.2))
        child.kill()
        child.join()
        found = labels(path)
        with closing(sqlite3.connect(state)) as connection:
            whole = found in (before, after) and connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        if child.exitcode or not whole:
            outcomes[
                "LOST" if not whole or child.exitcode != -9 else "old state" if found == before else "new state"
            ] += 1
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
            times[route] = timed(partial(lambda url: urlopen(url, timeout=10).read(), page + route))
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("test", choices=["kills", "classes"])
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--count", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        timing.run_command("install", arguments.bundle, "--home", folder)
        if arguments.test == "kills":
            kills(Path(folder), arguments.bundle, arguments.count or 200)
        else:
            classes(Path(folder), arguments.count or 500)
