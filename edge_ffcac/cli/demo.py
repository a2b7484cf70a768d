"""`edge-ffcac demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from edge_ffcac.cli.common import WeightsOption, open_home, say, show_progress
from edge_ffcac.runtime.errors import import_extra

CALIBRATION_WINDOWS = 600  # fewer than `export` takes, to be quick
SCRIPT = [(2.0, "doorbell"), (7.0, "knock"), (12.0, "phone"), (17.0, "smoke alarm"), (23.0, "knock")]
SECONDS = 27


def demo(
    backbone: Annotated[str | None, typer.Option(metavar="A[+B]", help="As for `export`.")] = None,
    weights: WeightsOption = None,
) -> None:
    """Export, enroll and listen in one go, on synthesised sounds and in a home of its own."""
    pipeline = import_extra("edge_ffcac.export.pipeline", "export")
    import numpy as np

    from edge_ffcac.calibration.household import SOUNDS, in_a_room

    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder, open_home(Path(folder), "cpu") as home:
        say("1. Exporting the extractor.")
        with show_progress() as progress:
            bundle = Path(folder) / "demo.ffcac"
            pipeline.export_bundle(
                bundle, backbone=backbone, weights=weights, count=CALIBRATION_WINDOWS, progress=progress
            )
            home.install(bundle, progress)
        say(f"2. Enrolling five shots each of: {', '.join(SOUNDS)}.")
        shots = {name: [in_a_room(rng, 4, [(0.5, name)]) for _ in range(5)] for name in SOUNDS}
        with show_progress() as progress:
            home.enroll(shots, [in_a_room(rng, 20)], progress)
        say(f"3. Listening to {SECONDS} s with new ones: {', '.join(f'{name} at {at:g} s' for at, name in SCRIPT)}.")
        for event in home.listen(in_a_room(rng, SECONDS, SCRIPT)):
            if event.event == "end":
                print(f"{event.start:5.1f} to {event.end:4.1f} s  {event.label} ({event.score:.2f})", flush=True)
    say("For your own sounds: edge-ffcac export, then edge-ffcac enroll --label dog, then edge-ffcac listen.")
