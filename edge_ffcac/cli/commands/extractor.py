"""The commands that make and install an extractor: `export`, `install` and `demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from edge_ffcac.cli.display.text import advise, count, say, show_progress
from edge_ffcac.cli.options import BackendOption, HomeOption, WeightsOption, open_home
from edge_ffcac.runtime.default import DEFAULT_BUNDLE
from edge_ffcac.runtime.errors import FfcacError, needs_extra

BACKBONE_HELP = "yamnet, whisper-tiny, ast or resnet18, or several joined by +.  [default: the package's own]"
RANGE_HELP = "How --int8 picks each range: percentile, mse or max.  [default: percentile]"
CONFIG_HELP = "A preset whose [export] table holds these options. Repeat it to add a calibration profile."


def export(
    backbone: Annotated[str | None, Option(metavar="A[+B]", help=BACKBONE_HELP)] = None,
    checkpoint: Annotated[str | None, Option(metavar="RUN", help="Export what `train` wrote to this folder.")] = None,
    fp32: Annotated[bool, Option("--fp32", help="FP32 on a GPU and on a CPU: the reference.")] = False,
    fp16: Annotated[bool, Option("--fp16", help="FP16 on a GPU, and INT8 on a CPU.  [default]")] = False,
    int8: Annotated[bool, Option("--int8", help="INT8 on a GPU too, with FP16 to fall back on.")] = False,
    window: Annotated[float | None, Option(metavar="SECONDS", help="The sound in a window.  [default: 0.975]")] = None,
    calibration: Annotated[str | None, Option(metavar="DIR", help="Calibrate on your own audio too.")] = None,
    calibration_windows: Annotated[int | None, Option(metavar="N", help="How many windows to calibrate on.")] = None,
    range_method: Annotated[str | None, Option("--range", metavar="METHOD", help=RANGE_HELP)] = None,
    weights: WeightsOption = None,
    out: Annotated[str | None, Option(metavar="FILE", help="Write the bundle here, and do not install it.")] = None,
    config: Annotated[list[Path] | None, Option(metavar="FILE", help=CONFIG_HELP)] = None,
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Build an extractor, check its graphs against torch, and install it or write it to a file."""
    from edge_ffcac.export.settings import check_writable, read_settings

    options = {
        "backbone": backbone,
        "checkpoint": checkpoint,
        "fp32": fp32,
        "fp16": fp16,
        "int8": int8,
        "window": window,
        "calibration": calibration,
        "calibration_windows": calibration_windows,
        "range": range_method,
        "weights": weights and str(weights),
        "out": out,
    }
    settings = read_settings(config or [], options)
    if file := settings.pop("out", None):
        check_writable(file)
    else:
        with open_home(home) as opened:
            opened.revision()  # a home that cannot be read says so now
    with needs_extra("export"):
        from edge_ffcac.export.pipeline import export_bundle
    with tempfile.TemporaryDirectory() as folder:
        path = file or Path(folder, "extractor.ffcac")
        with show_progress() as progress:
            report = export_bundle(path, **settings, progress=progress)
        print(report, flush=True)
        if file:
            print(f"Wrote {file}, {file.stat().st_size / 1e6:.1f} MB. On the device: edge-ffcac install {file.name}")
        else:
            install(path, backend=backend, home=home)


def install(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A bundle that `export --out` wrote.")] = None,
    default: Annotated[bool, Option("--default", help="The extractor that comes with the package.")] = False,
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Take a bundle into this home. Every enrolled class moves to the new extractor."""
    from edge_ffcac.runtime.embedding.pace import LIGHTER, measure_pace

    if default == (file is not None):
        raise FfcacError("Name a bundle's file, or give --default for the package's own, and not both.")
    with open_home(home, backend) as opened:
        with show_progress() as progress:
            change = opened.install(file or DEFAULT_BUNDLE, progress)
        extractor, classes = opened.extractor, len(opened.classes())
        kept = f", and kept {count(classes, 'class', 'classes')}" if classes else ""
        print(f"Installed {extractor.manifest.name} in {opened.path}{kept}.")
        print(f"It runs on {extractor.backend.name}, and reproduces the bundle's reference embeddings.")
        pace = measure_pace(extractor)
        print(f"This machine {pace}.")
        if not pace.keeps_up:
            say(f"Install a lighter extractor, from: {LIGHTER}")
        advise(change)


CALIBRATION_WINDOWS = 600  # fewer than `export` takes, to be quick
SCRIPT = [(2.0, "doorbell"), (7.0, "knock"), (12.0, "phone"), (17.0, "smoke alarm"), (23.0, "knock")]
SECONDS = 27


def demo(
    backbone: Annotated[str | None, typer.Option(metavar="A[+B]", help="Export this first, and use it.")] = None,
    weights: WeightsOption = None,
) -> None:
    """Enroll and listen in one go, on synthesised sounds and in a home of its own."""
    import numpy as np

    from edge_ffcac.synthesis.household import SOUNDS, in_a_room

    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder, open_home(Path(folder), "cpu") as home:
        if backbone:
            with needs_extra("export"):
                from edge_ffcac.export.pipeline import export_bundle
            with show_progress() as progress:
                bundle = Path(folder) / "demo.ffcac"
                export_bundle(bundle, backbone=backbone, weights=weights, count=CALIBRATION_WINDOWS, progress=progress)
                home.install(bundle, progress)
        say(f"Enrolling five shots each of: {', '.join(SOUNDS)}.")
        shots = {name: [in_a_room(rng, 4, [(0.5, name)]) for _ in range(5)] for name in SOUNDS}
        with show_progress() as progress:
            home.enroll(shots, [in_a_room(rng, 20)], progress)
        say(f"Listening to {SECONDS} s with new ones: {', '.join(f'{name} at {at:g} s' for at, name in SCRIPT)}.")
        for event in sorted(home.listen(in_a_room(rng, SECONDS, SCRIPT)), key=lambda event: event.start):
            if event.event == "end":
                print(f"{event.start:5.1f} to {event.end:4.1f} s  {event.label} ({event.score:.2f})", flush=True)
    say("For your own sounds: edge-ffcac enroll --label dog, then edge-ffcac listen.")
