"""Examining a machine and its home. Every problem comes with the command that mends it."""

import importlib.metadata
import importlib.util
import os
import platform
import shlex
import shutil
import struct
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.audio.faults import CLIPPING_ADVICE
from edge_ffcac.runtime.audio.microphone import check_microphone, microphones
from edge_ffcac.runtime.embedding.backend import BackendError
from edge_ffcac.runtime.embedding.choose import best_gpu_backend, expects_gpu, has_gpu_graphs
from edge_ffcac.runtime.embedding.pace import LIGHTER, measure_pace
from edge_ffcac.runtime.embedding.tensorrt.cuda import BindingsError, Gpu, TensorrtMissingError, find_gpu
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.host.board import describe_board, jetson_linux
from edge_ffcac.runtime.types import Progress

PIP = f"{shlex.quote(sys.executable)} -m pip install"
UNQUANTISED = "edge-ffcac export --fp32 --out FILE"
FOR_THE_GPU = "edge-ffcac export --fp16 --out FILE on a workstation, then edge-ffcac install FILE here"
FIND_MICROPHONE = 'Plug one in, and look for it with `arecord -l`. If it is there: sudo usermod -aG audio "$USER"'
JETPACK_6_1 = (36, 4)  # its release of Jetson Linux
MIN_FREE_BYTES = 200e6  # a second bundle during `install`, the state's journal, and the events' audio
PROBE_SECONDS = 120  # for a first import from a slow SD card

# Made by: ffmpeg -f lavfi -i sine=440:duration=0.5:sample_rate=48000 -ac 2 -b:a 16k tone.opus
TONE = Path(__file__).with_name("tone.opus")
TONE_HERTZ, TONE_RATE = 440, 16_000


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    mend: str | None = None
    status: Literal["ok", "note", "problem"] = "ok"  # a note is a choice that the user may have meant


def examine(home: Home, backend: str, sound_in: Iterable[Finding], progress: Progress) -> Iterator[Finding]:
    """`backend` is the one that `home` was opened with. `sound_in` is from `try_microphone` or `judge_listening`."""
    yield _board()
    packages = (f"{name} {importlib.metadata.version(name)}" for name in ("edge-ffcac", "numpy"))
    yield Finding("versions", ", ".join([*packages, f"Python {platform.python_version()}"]))
    yield (cpu := _cpu())
    gpu_finding, gpu = _gpu()
    yield gpu_finding
    yield _decoder()
    yield from sound_in
    yield _folder(home)
    if home.path.is_dir() and not os.access(home.path, os.R_OK | os.X_OK):
        return
    try:
        yield from _state(home)
    except FfcacError as error:
        aside = shlex.join(["mv", str(home.state_path), f"{home.state_path}.old"])
        mend = f"To start again: {aside} && edge-ffcac restore BACKUP"
        yield _problem("state", error, mend)
        return
    yield (bundle := _bundle(home))
    if bundle.status == "problem":
        return
    if cpu.status == "ok":
        yield from _running(home, gpu if backend != "cpu" else None, progress)
    elif gpu:  # stepping down to a broken onnxruntime would end this process too
        with Home(home.path, "tensorrt") as strict:
            yield from _running(strict, gpu, progress)


def _problem(topic: str, text: object, mend: str) -> Finding:
    return Finding(topic, str(text), mend, "problem")


def _board() -> Finding:
    if struct.calcsize("P") < 8:
        return _problem("board", f"{describe_board()}, with a 32-bit Python", "Install the 64-bit operating system.")
    return Finding("board", describe_board())


def _cpu() -> Finding:
    """Some versions of onnxruntime abort as they load on Orin, so it is tried in a child."""
    mend = f"{PIP} --force-reinstall --no-deps onnxruntime==1.23.2"
    command = [sys.executable, "-c", "import onnxruntime; print(onnxruntime.__version__)"]
    try:
        probe = subprocess.run(command, capture_output=True, errors="replace", timeout=PROBE_SECONDS, cwd="/")
    except subprocess.TimeoutExpired:
        return _problem("cpu", f"onnxruntime did not load in {PROBE_SECONDS} s", mend)
    if probe.returncode:
        reason = probe.stderr.strip().rpartition("\n")[2] or f"exit status {probe.returncode}"
        return _problem("cpu", f"onnxruntime does not load: {reason}", mend)
    return Finding("cpu", f"onnxruntime {probe.stdout.strip()}")


def _gpu() -> tuple[Finding, Gpu | None]:
    if not expects_gpu():
        return Finding("gpu", "none: this is not a Jetson, and TensorRT is not installed"), None
    try:
        gpu = find_gpu()
    except BackendError as error:
        return _problem("gpu", error, _mend_gpu(error)), None
    return Finding("gpu", f"{gpu.name}, TensorRT {gpu.tensorrt}"), gpu


def _mend_gpu(failure: BackendError) -> str:
    if not (release := jetson_linux()):
        return f"Check the driver with nvidia-smi, then: {PIP} --upgrade tensorrt cuda-bindings"
    if release < JETPACK_6_1:
        return "Flash JetPack 6.1 or later. Until then the CPU is used."
    if isinstance(failure, TensorrtMissingError):
        return f"sudo apt install nvidia-jetpack && python3 -m venv --system-site-packages {shlex.quote(sys.prefix)}"
    if isinstance(failure, BindingsError):
        return f"{PIP} 'cuda-bindings=={12 if release[0] == JETPACK_6_1[0] else 13}.*'"
    return 'sudo usermod -aG video,render "$USER", then log in again'


def _decoder() -> Finding:
    decoder = f"PyAV {importlib.metadata.version('av')}"
    mend = f"{PIP} --force-reinstall av. If that does not help, please report this."
    try:
        samples = read_clip(TONE, TONE_RATE)
    except Exception as error:  # a release of PyAV that does not suit us can fail in any way
        return _problem("decoder", f"{decoder} cannot read a file: {error}", mend)
    hertz = np.abs(np.fft.rfft(samples, TONE_RATE)).argmax()  # padded to a second, so that each bin is a hertz
    if hertz != TONE_HERTZ:
        return _problem("decoder", f"{decoder} makes {hertz} Hz of a {TONE_HERTZ} Hz tone", mend)
    return Finding("decoder", f"{decoder} decodes and resamples")


def try_microphone(device: str | None, channel: int | None) -> Iterator[Finding]:
    """Record a second from the microphone that `listen` would take."""
    if not importlib.util.find_spec("pyaudio"):
        mend = f"sudo apt install portaudio19-dev python3-dev gcc && {PIP} pyaudio"
        yield Finding("microphone", "PyAudio is not installed, so only files and streams are heard", mend, "note")
        return
    try:
        if device is None and not microphones():
            yield Finding("microphone", "none is free (another program may hold it)", FIND_MICROPHONE, "note")
            return
        check = check_microphone(device, channel)
    except FfcacError as error:
        yield _problem("microphone", error, FIND_MICROPHONE)
        return
    if check.problem:
        yield _problem("microphone", f"{check.name} is {check.problem}", str(check.advice))
    else:
        yield Finding("microphone", f"{check.name} records, at {check.level_db:.0f} dB")


def judge_listening(statuses: Iterable[Mapping[str, Any]]) -> Iterator[Finding]:
    """A running `listen` holds its microphones, so its word is taken for them. `statuses` are as its API gives them."""
    for status in statuses:
        name = f"{status['origin']}, which `listen` holds,"
        if status["state"] == "silent":
            yield _problem("microphone", f"{name} is silent", "Unmute it (see `alsamixer`), or name another device.")
        elif status["state"] not in ("starting", "heard"):
            yield _problem("microphone", f"{status['origin']} is not heard: {status['reason']}", FIND_MICROPHONE)
        elif status.get("warning"):
            yield _problem("microphone", f"{name} is clipping", CLIPPING_ADVICE)
        else:
            yield Finding("microphone", f"{name} is {status['state']}")


def _folder(home: Home) -> Finding:
    if not home.path.is_dir():
        return Finding("home", f"{home.path}, which is not made yet")
    if not os.access(home.path, os.R_OK | os.W_OK | os.X_OK):
        mend = f'sudo usermod -aG {shlex.quote(home.path.group())} "$USER", then log in again; or choose another --home'
        return _problem("home", f"you may not write to {home.path}", mend)
    free = shutil.disk_usage(home.path).free
    if free < MIN_FREE_BYTES:
        mend = "sudo apt clean && sudo journalctl --vacuum-size=50M"
        return _problem("home", f"{home.path} has only {free / 1e6:.0f} MB free", mend)
    return Finding("home", f"{home.path}, with {free / 1e9:.1f} GB free")


def _state(home: Home) -> Iterator[Finding]:
    """It raises if the file as a whole cannot be read."""
    classes, damage = home.classes(), home.check()
    for sentence in damage:
        yield _problem("recordings", sentence, "Run that command, and then `edge-ffcac doctor` again.")
    if classes:
        yield Finding("state", f"classes: {len(classes)}, shots: {sum(info.shots for info in classes)}")
    else:
        yield Finding("state", "nothing is enrolled", "edge-ffcac enroll --label NAME", "note")


def _bundle(home: Home) -> Finding:
    try:
        bundle = home.bundle
        bundle.verify()
    except FfcacError as error:
        return _problem("bundle", error, "edge-ffcac install --default, or edge-ffcac install FILE")
    manifest = bundle.manifest
    text = f"{manifest.name} ({manifest.identity[:12]}), with graphs {', '.join(bundle.graphs)}"
    if missing := manifest.notes.get("missing"):  # the first release could export half of its default
        text += f"; built without {', '.join(missing)}, which could not be downloaded"
        return Finding("bundle", text, "edge-ffcac install --default", "note")
    return Finding("bundle", text)


def _running(home: Home, gpu: Gpu | None, progress: Progress) -> Iterator[Finding]:
    bundle = home.bundle
    again = f"edge-ffcac install {shlex.quote(str(bundle.path))} --home {shlex.quote(str(home.path))}"
    try:
        extractor = home.extractor_for(home.snapshot(), progress, verify=True)
    except FfcacError as error:
        yield _problem("back end", error, f"{again} --backend cpu" if gpu else UNQUANTISED)
        return
    name = extractor.backend.name
    if gpu and not has_gpu_graphs(bundle):
        yield Finding("back end", f"{name} runs, as this bundle has no graph for the GPU", FOR_THE_GPU, "note")
    elif gpu and name != (best := best_gpu_backend(bundle, gpu)):
        mend = f"Free some memory, then: {again} --backend tensorrt. If that fails too: {UNQUANTISED}"
        yield _problem("back end", f"{name} runs, as {best} failed", mend)
    else:
        yield Finding("back end", f"{name} runs, and reproduces the reference embeddings")
    pace = measure_pace(extractor)
    yield Finding("speed", str(pace)) if pace.keeps_up else _problem("speed", pace, LIGHTER)
