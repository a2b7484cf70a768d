"""What the product costs on this machine, measured through the commands that users run."""

import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from edge_ffcac.runtime.detection.cascade import FrameCache
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.types import Float32

COMMAND = (sys.executable, "-m", "edge_ffcac")
STAGE_SECONDS = 0.3  # of repeats of each stage, to take the median of


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Footprint:
    ready_seconds: float
    peak_megabytes: float


def run_command(*arguments: object) -> Cost:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode:
        raise FfcacError(f"`edge-ffcac {arguments[0]}` failed while it was timed. {result.stderr.strip()}")
    return Cost(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def listening_cpu(recording: Path, brief: Path, *options: object) -> float:
    """CPU seconds of `listen` on a recording, less those on a brief one, which are its start-up."""
    return run_command("listen", recording, *options).cpu_seconds - run_command("listen", brief, *options).cpu_seconds


def footprint(samples: Float32, *options: object) -> Footprint:
    """How long `listen` takes to be ready, and the most memory that it holds while hearing 16 kHz samples."""
    start = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "listen", "-", *map(str, options)], **pipes) as process:  # type: ignore[call-overload]
        if not any(line.startswith(b"Listening") for line in process.stderr):
            raise FfcacError("`edge-ffcac listen` did not start. Run `edge-ffcac doctor`.")
        ready = time.perf_counter() - start
        process.stdin.write((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
        process.stdin.flush()
        # Not getrusage, whose peak for a child starts at its parent's.
        (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        process.communicate()
    return Footprint(ready, int(kilobytes) * 1024 / 1e6)


def stage_milliseconds(home: Home, window: Float32) -> dict[str, float]:
    """The median wall time of each stage of one window in a stream."""
    extractor, model = home.extractor, home.snapshot().model
    manifest, times = extractor.manifest, {}
    for index, block in enumerate(manifest.blocks):
        front_end = partial(
            _next_spectra, [FrameCache(view, manifest.hop_samples) for view in block.views], count(), window
        )
        times[f"{block.name} front end"] = _median_milliseconds(front_end)
        times[f"{block.name} graph"] = _median_milliseconds(extractor.embed_block, index, front_end())
    if model:
        times["classifier"] = _median_milliseconds(model.classifier.scores, extractor.embed(window[None]))
    return times


def _next_spectra(views: list[FrameCache], numbers: Iterator[int], window: Float32) -> Float32:
    """Each call passes for the next window of a stream, which shares half of its frames with the last."""
    number = next(numbers)
    return np.array([[frames.view.compress(frames.energies(number, window)) for frames in views]])


def _median_milliseconds(work: Callable[..., object], *arguments: object) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < STAGE_SECONDS:
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)
