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
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from edge_ffcac.runtime.audio.microphone import microphones
from edge_ffcac.runtime.embedding.backend import BackendError
from edge_ffcac.runtime.embedding.choose import best_gpu_backend, expects_gpu
from edge_ffcac.runtime.embedding.pace import LIGHTER, measure_pace
from edge_ffcac.runtime.embedding.tensorrt.cuda import BindingsError, Gpu, TensorrtMissingError, find_gpu
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.host.board import describe_board, jetson_linux
from edge_ffcac.runtime.storage.sqlite import transaction
from edge_ffcac.runtime.storage.state_db import SCHEMA
from edge_ffcac.runtime.types import Progress

PIP = f"{shlex.quote(sys.executable)} -m pip install"
UNQUANTISED = "edge-ffcac export --fp32 --out FILE"
JETPACK_6_1 = (36, 4)
MIN_FREE_BYTES = 200e6
PROBE_SECONDS = 120


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    mend: str | None = None
    status: Literal["ok", "note", "problem"] = "ok"  # a note is a choice that the user may have meant


def examine(home: Home, backend: str, progress: Progress) -> Iterator[Finding]:
    """`backend` is the one that `home` was opened with."""
    yield _board()
    packages = (f"{name} {importlib.metadata.version(name)}" for name in ("edge-ffcac", "numpy"))
    yield Finding("versions", ", ".join([*packages, f"Python {platform.python_version()}"]))
    yield (cpu := _cpu())
    finding, gpu = _gpu()
    yield finding
    yield _microphone()
    yield _folder(home)
    if home.path.is_dir() and not os.access(home.path, os.R_OK | os.X_OK):
        return
    yield (state := _state(home))
    if state.status == "problem":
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


def _microphone() -> Finding:
    if not importlib.util.find_spec("pyaudio"):
        mend = f"sudo apt install portaudio19-dev python3-dev gcc && {PIP} pyaudio"
        return Finding("microphone", "PyAudio is not installed, so only files and streams are heard", mend, "note")
    mend = 'Plug one in, and look for it with `arecord -l`. If it is there: sudo usermod -aG audio "$USER"'
    try:
        found = microphones()
    except FfcacError as error:
        return _problem("microphone", error, mend)
    if not found:
        return Finding("microphone", "none is free (a running `listen` may hold it)", mend, "note")
    return Finding("microphone", ", ".join(f"{each.name}{' (default)' * each.default}" for each in found))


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


def _state(home: Home) -> Finding:
    path = home.store.state_path
    try:
        classes = home.classes()
        with transaction(path, SCHEMA) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise FfcacError(f"{path} is damaged. {SCHEMA.remedy}")
    except FfcacError as error:
        aside = f"mv {shlex.quote(str(path))} {shlex.quote(f'{path}.old')}"
        return _problem(
            "state", error, f"To start again: {aside} && edge-ffcac install FILE && edge-ffcac restore BACKUP"
        )
    if not classes:
        return Finding("state", "nothing is enrolled", "edge-ffcac enroll --label NAME", "note")
    return Finding("state", f"classes: {len(classes)}, shots: {sum(info.shots for info in classes)}")


def _bundle(home: Home) -> Finding:
    try:
        bundle = home.bundle
        bundle.verify()
    except FfcacError as error:
        return _problem("bundle", error, "edge-ffcac install FILE")
    manifest = bundle.manifest
    text = f"{manifest.name} ({manifest.identity[:12]}), with graphs {', '.join(bundle.graphs)}"
    if missing := manifest.notes.get("missing"):
        text += f"; built without {', '.join(missing)}, which could not be downloaded"
        return Finding("bundle", text, "edge-ffcac export --weights DIR", "note")
    return Finding("bundle", text)


def _running(home: Home, gpu: Gpu | None, progress: Progress) -> Iterator[Finding]:
    bundle = home.bundle
    again = f"edge-ffcac install {shlex.quote(str(bundle.path))} --home {shlex.quote(str(home.path))}"
    try:
        extractor = home.store.installation(bundle.path.name).extractor(progress, verify=True)
    except FfcacError as error:
        yield _problem("back end", error, f"{again} --backend cpu" if gpu else UNQUANTISED)
        return
    name = extractor.backend.name
    if gpu and name != (best := best_gpu_backend(bundle, gpu)):
        mend = f"Free some memory, then: {again} --backend tensorrt. If that fails too: {UNQUANTISED}"
        yield _problem("back end", f"{name} runs, as {best} failed", mend)
    else:
        yield Finding("back end", f"{name} runs, and reproduces the reference embeddings")
    pace = measure_pace(extractor)
    yield Finding("speed", str(pace)) if pace.keeps_up else _problem("speed", pace, LIGHTER)
