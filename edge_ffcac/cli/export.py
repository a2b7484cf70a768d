"""`edge-ffcac export`."""

import tempfile
from pathlib import Path

from edge_ffcac.cli.common import HomeOption, WeightsOption, show_progress
from edge_ffcac.cli.install import install
from edge_ffcac.runtime.errors import import_extra


def export(
    backbone: str | None = None,
    checkpoint: Path | None = None,
    fp32: bool = False,
    fp16: bool = False,
    window: float | None = None,
    calibration: Path | None = None,
    calibration_windows: int = 2500,
    weights: WeightsOption = None,
    out: Path | None = None,
    home: HomeOption = None,
) -> None:
    """Build an extractor, check its graphs against torch, and install it here or write it to a file."""
    pipeline = import_extra("edge_ffcac.export.pipeline", "export")
    with tempfile.TemporaryDirectory() as folder:
        path = out or Path(folder, "extractor.ffcac")
        with show_progress() as progress:
            print(
                pipeline.export_bundle(
                    path,
                    backbone=backbone,
                    checkpoint=checkpoint,
                    precision="fp32" if fp32 else "fp16",
                    window=window,
                    calibration=calibration,
                    weights=weights,
                    count=calibration_windows,
                    progress=progress,
                )
            )
        if not out:
            install(path, home=home)
