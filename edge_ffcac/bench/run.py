"""The benchmark: enroll two classes in a scratch home, and time listening to a room in which they sound."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator

from edge_ffcac.bench import timing
from edge_ffcac.runtime.audio.decode import stream_file
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.host.board import describe_board
from edge_ffcac.runtime.manifest import Manifest
from edge_ffcac.runtime.types import Float32, Progress
from edge_ffcac.synthesis.household import RATE, SOUNDS, in_a_room

WINDOWS = 1200  # of synthesised sound: ten minutes for the default extractor
LONGEST_SECONDS = 20.0  # to spend on them, so a slow extractor gets fewer
SOUND_EVERY_SECONDS = 20
FOOTPRINT_SECONDS = 120  # of that sound, while memory is measured
SHOTS = 5


@dataclass(frozen=True)
class Benchmark:
    """The fields are the keys of `bench --json`."""

    board: str
    extractor: str
    backend: str
    window_ms: dict[str, float]  # by stage
    cpu_seconds_an_hour: float
    cpu_seconds_an_hour_every_window: float
    ready_seconds: float
    peak_megabytes: float
    enroll_seconds: float


def run_benchmark(bundle: Path, backend: str, audio: Path | None, progress: Progress) -> Benchmark:
    """Listening is timed on `audio`, or else on synthesised sound."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch, Home(scratch, backend) as home:
        folder, options = Path(scratch), ("--home", scratch, "--backend", backend)
        home.install(bundle, progress)
        manifest = home.extractor.manifest

        progress("Enrolling", 0, 0)
        for label in list(SOUNDS)[:2]:
            enrolling = timing.run_command("enroll", "--label", label, _write_shots(folder, label, rng), *options)
        window_ms = timing.stage_milliseconds(home, rng.normal(0, 0.1, manifest.window_samples).astype(np.float32))

        progress("Listening", 0, 0)
        samples = _busy_room(manifest, sum(window_ms.values()), rng)
        soundfile.write(brief := folder / "brief.wav", samples[:RATE], RATE)
        soundfile.write(room := folder / "room.wav", samples, RATE)
        recording = audio or room
        hours = sum(map(len, stream_file(recording, RATE))) / RATE / 3600
        skipping = timing.listening_cpu(recording, brief, *options)
        every_window = timing.listening_cpu(recording, brief, *options, "--every-window")
        footprint = timing.footprint(samples[: FOOTPRINT_SECONDS * RATE], *options)
        return Benchmark(
            board=describe_board(),
            extractor=manifest.name,
            backend=home.extractor.backend.name,
            window_ms=window_ms,
            cpu_seconds_an_hour=skipping / hours,
            cpu_seconds_an_hour_every_window=every_window / hours,
            ready_seconds=footprint.ready_seconds,
            peak_megabytes=footprint.peak_megabytes,
            enroll_seconds=enrolling.wall_seconds,
        )


def _write_shots(parent: Path, label: str, rng: Generator) -> Path:
    folder = parent / label
    folder.mkdir()
    for shot in range(SHOTS):
        soundfile.write(folder / f"{shot}.wav", in_a_room(rng, seconds=3, script=[(0.3, label)]), RATE)
    return folder


def _busy_room(manifest: Manifest, window_ms: float, rng: Generator) -> Float32:
    """Every sound in turn, enrolled or not."""
    windows = min(WINDOWS, 1000 * LONGEST_SECONDS / window_ms)
    seconds = windows * manifest.hop_samples / manifest.sample_rate
    turns = max(1, round(seconds / SOUND_EVERY_SECONDS))
    names = list(SOUNDS)
    script = [((turn + 0.5) * SOUND_EVERY_SECONDS, names[turn % len(names)]) for turn in range(turns)]
    return in_a_room(rng, turns * SOUND_EVERY_SECONDS, script)
