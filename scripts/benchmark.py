"""Time edge-ffcac beside its peer, YAMNet in LiteRT, in one run.

    python scripts/benchmark.py DATA YAMNET.tflite [BUNDLE...] [--only listening,commands]

DATA holds scenes/ and sets/. Listening is on one thread and on WAV input, as the peer is.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from peer import HOP, RATE, WINDOW, Peer

from edge_ffcac import Home
from edge_ffcac.bench import timing
from edge_ffcac.evaluation.scenes.files import read_scene
from edge_ffcac.evaluation.scenes.run import enrolled
from edge_ffcac.runtime.audio.decode import find_classes, read_clip, stream_file
from edge_ffcac.runtime.default import DEFAULT_BUNDLE
from edge_ffcac.runtime.detection.classify import embed_sound
from edge_ffcac.runtime.host.parallel import on_every_core

SCENES = ("home", "commands", "home-tv", "commands-tv")


def as_wav(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(target, np.concatenate(list(stream_file(source, RATE))), RATE)
    return target


def peer_cpu(model: Path, recording: Path) -> float:
    peer, start = Peer(model), time.process_time()
    peer.hear(sliding_window_view(soundfile.read(recording, dtype="float32")[0], WINDOW)[::HOP])
    return time.process_time() - start


def median(measure: Callable[[], float], runs: int) -> float:
    return statistics.median(measure() for _ in range(runs))


def listening(data: Path, model: Path, bundles: list[Path], folder: Path, runs: int) -> None:
    soundfile.write(brief := folder / "brief.wav", np.zeros(RATE), RATE)
    for name in SCENES:
        scene = read_scene(data / "scenes" / name)
        idle = as_wav(scene.idle or scene.stream, folder / "idle.wav")
        hours = soundfile.info(idle).duration / 3600
        for bundle in bundles:
            with enrolled(scene, bundle, "cpu") as home:
                options = ("--home", home.path, "--backend", "cpu")
                turns = [
                    [
                        peer_cpu(model, idle),
                        *(timing.listening_cpu(idle, brief, *options, *more) for more in ([], ["--every-window"])),
                    ]
                    for _ in range(runs)
                ]
                peer, skipping, every = np.median(turns, axis=0) / hours
                samples = soundfile.read(idle, 300 * RATE, dtype="float32")[0]
                footprints = [timing.footprint(samples, *options, "--live") for _ in range(runs)]
                print(
                    f"{name}, {home.bundle.manifest.name}: CPU seconds an hour: peer {peer:.1f}, "
                    f"skipping {skipping:.1f} ({skipping / peer:.2f}x), "
                    f"every window {every:.1f} ({every / peer:.2f}x); "
                    f"ready in {statistics.median(f.ready_seconds for f in footprints):.2f} s; "
                    f"{footprints[-1].peak_megabytes:.0f} MB"
                )


def commands(data: Path, bundle: Path, folder: Path, runs: int) -> None:
    def wall(*arguments: object) -> float:
        return timing.run_command(*arguments, "--home", folder / "home").wall_seconds

    print(f"--help: {median(lambda: timing.run_command('--help').wall_seconds, 5):.2f} s")
    classes = [*find_classes(data / "sets/sounds").items(), *find_classes(data / "sets/words").items()][:49]
    shots = [
        as_wav(path, folder / "shots" / f"{path.stem}.wav")
        for path in sorted((data / "scenes/home/shots/dog").iterdir())
    ]

    def enroll_and_forget() -> float:
        seconds = wall("enroll", "--label", "timed", *shots)
        home.forget("timed")
        return seconds

    with Home(folder / "home") as home:
        home.install(bundle)
        for count in (1, 49):
            home.enroll({label: files[:5] for label, files in classes[:count]}, [data / "scenes/home/room.opus"])
            print(f"enroll, class {count + 1}: {median(enroll_and_forget, runs):.2f} s")
        wall("enroll", "--label", "timed", *shots)
        for command in "classes", "shots timed", "tune --sensitivity 0.6", "events", "rename timed t", "forget t --yes":
            print(f"{command}, 50 classes: {wall(*command.split()):.2f} s")
        print(f"backup, 49 classes: {wall('backup', folder / 'backup'):.2f} s")

        files = sorted((data / "sets").glob("*/*/*.opus"))
        clips = [folder / "clips" / f"{number}.wav" for number in range(1000)]
        clips[0].parent.mkdir()
        for clip, index in zip(clips, np.linspace(0, len(files) - 1, len(clips), dtype=int), strict=True):
            soundfile.write(clip, read_clip(files[index], RATE), RATE)
        extractor, start = home.extractor, time.perf_counter()
        list(on_every_core(lambda clip: embed_sound(extractor, clip), clips))
        floor, whole = time.perf_counter() - start, wall("classify", folder / "clips", "--json")
        print(
            f"classify, 1,000 clips: {whole:.1f} s; decoding and embedding alone {floor:.1f} s ({whole / floor:.2f}x)"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "peer"):
        parser.add_argument(name, type=Path)
    parser.add_argument("bundles", type=Path, nargs="*", default=[DEFAULT_BUNDLE], help="commands use the first")
    parser.add_argument("--only", default="listening,commands")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "listening" in arguments.only:
            listening(arguments.data, arguments.peer, arguments.bundles, Path(scratch), arguments.runs)
        if "commands" in arguments.only:
            commands(arguments.data, arguments.bundles[0], Path(scratch), arguments.runs)
