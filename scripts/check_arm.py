"""Run `install`, `enroll` and `listen` on aarch64 under qemu, and compare the labels with this machine's.

    python scripts/check_arm.py BUNDLE SCENE

SCENE is a folder with shots/LABEL/, room.opus, stream.opus and stream.tsv. The guest is JetPack 6's Python 3.10 and
NumPy 1.26, with the base install alone. It needs qemu-user and micromamba, and says nothing about speed. Emulated
arithmetic is slow, so export the bundle with few windows: `edge-ffcac export --calibration-windows 64 --out BUNDLE`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from edge_ffcac.runtime.audio.decode import stream_file

CPUS = {"cortex-a76": "Raspberry Pi 5, and the same instructions as Orin", "cortex-a72": "Raspberry Pi 4"}
MAIN = ("-c", "from edge_ffcac.cli.main import main; main()")
RATE = 16_000
CLASSES, ROOM_SECONDS, MARGIN_SECONDS = 3, 15, 2


def build_guest(folder: Path) -> None:
    packages = ["python=3.10", "libstdcxx", "sysroot_linux-aarch64"]
    conda = ["micromamba", "create", "-qy", "-p", folder / "python", "--platform", "linux-aarch64", "-c", "conda-forge"]
    subprocess.run([*conda, *packages], check=True)
    source = folder / "source"
    shutil.copytree(Path(__file__).parents[1], source, ignore=shutil.ignore_patterns(".*", "build", "*.ffcac"))
    platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "_2_27", "2014")]
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", folder / "site"]
    # pip reads environment markers as this Python would, so what only 3.10 needs is named.
    wanted = [source, "numpy==1.26.*", "tomli"]
    subprocess.run([*pip, "--python-version=3.10", "--only-binary=:all:", *platforms, *wanted], check=True)


def guest_python(folder: Path, cpu: str) -> list[str]:
    settings = [f"LD_LIBRARY_PATH={folder}/python/lib", f"PYTHONPATH={folder}/site"]
    qemu = ["qemu-aarch64", "-cpu", cpu, "-L", f"{folder}/python/aarch64-conda-linux-gnu/sysroot"]
    qemu += ["-U", "OPENBLAS_CORETYPE", "-U", "OPENBLAS_L2_SIZE", *(f for each in settings for f in ("-E", each))]
    return [*qemu, f"{folder}/python/bin/python3.10"]


def cut_scene(scene: Path, folder: Path) -> None:
    """A few classes, some of the room, and the stretches of the stream around two events of each class."""
    stream, room = (np.concatenate(list(stream_file(scene / f"{name}.opus", RATE))) for name in ("stream", "room"))
    events = [line.split("\t") for line in (scene / "stream.tsv").read_text().splitlines()]
    stretches = []
    for shots in sorted((scene / "shots").iterdir())[:CLASSES]:
        shutil.copytree(shots, folder / "shots" / shots.name)
        for start, end, _ in [event for event in events if event[2] == shots.name][:2]:
            first, last = max(0, float(start) - MARGIN_SECONDS), float(end) + MARGIN_SECONDS
            stretches.append(stream[int(first * RATE) : int(last * RATE)])
    soundfile.write(folder / "stream.wav", np.concatenate(stretches), RATE)
    soundfile.write(folder / "room.wav", room[: ROOM_SECONDS * RATE], RATE)


def hear(python: list[str], bundle: Path, folder: Path, home: str) -> list[str]:
    def run(*arguments: object) -> str:
        command = [*python, *MAIN, *map(str, arguments), "--home", home]
        return subprocess.check_output(command, cwd=folder, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})

    run("install", bundle)
    run("enroll", "--background", "room.wav")
    run("enroll", "shots")
    events = map(json.loads, run("listen", "stream.wav", "--json").splitlines())
    return [event["label"] for event in events if event["event"] == "start"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--cpu", action="append", choices=CPUS, help="by default, each of them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, bundle = Path(name), options.bundle.absolute()
        build_guest(folder)
        cut_scene(options.scene, folder)
        expected = hear([sys.executable], bundle, folder, "host")
        print(f"this machine: {expected}", flush=True)
        same = bool(expected)
        for cpu in options.cpu or CPUS:
            heard = hear(guest_python(folder, cpu), bundle, folder, cpu)
            print(f"{cpu} ({CPUS[cpu]}): {'the same' if heard == expected else heard}", flush=True)
            same &= heard == expected
    sys.exit(not same)


if __name__ == "__main__":
    main()
