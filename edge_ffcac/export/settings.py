"""What `export` can be told, on the command line or in the [export] table of presets."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from edge_ffcac.calibration.ranges import DEFAULT_RANGE_METHOD, RangeMethod
from edge_ffcac.data.presets import check_options, read_preset
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.config import within

PRECISION_FLAGS = ("fp32", "fp16", "int8")
PATHS = ("checkpoint", "calibration", "weights", "out")
ARGUMENT_NAMES = {"calibration_windows": "count", "range": "range_method"}  # where they differ from the options'


@dataclass(frozen=True)
class ExportOptions:
    backbone: str | None = None
    checkpoint: str | None = None
    fp32: bool = False
    fp16: bool = False
    int8: bool = False
    window: float | None = None
    calibration: str | None = None
    calibration_windows: Annotated[int, within(32, 20_000)] | None = None
    range: RangeMethod = DEFAULT_RANGE_METHOD
    weights: str | None = None
    out: str | None = None


def read_settings(presets: Sequence[Path], options: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `export_bundle`. Later presets override earlier ones, and `options` that are not None, all."""
    arguments: dict[str, Any] = {}
    for preset in presets:
        arguments |= _as_arguments(read_preset(ExportOptions, preset, "export"), preset.parent, str(preset))
    return arguments | _as_arguments(check_options(ExportOptions, options), Path(), "The command")


def check_writable(file: Path) -> None:
    """So that a mistaken --out is named at once, and not after a minute's work."""
    if file.is_dir():
        raise FfcacError(f"--out is the folder {file}. Expected a file, such as {file / 'extractor.ffcac'}.")
    if not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise FfcacError(f"Cannot write {file}: {file.parent} is not a folder that you can write to.")


def _as_arguments(values: dict[str, Any], folder: Path, where: str) -> dict[str, Any]:
    """Paths start from `folder`."""
    precisions = [flag for flag in PRECISION_FLAGS if values.pop(flag, False)]
    if len(precisions) > 1:
        raise FfcacError(f"{where} asks for both {precisions[0]} and {precisions[1]}. Choose one.")
    if precisions:
        values["precision"] = precisions[0]
    for key in values.keys() & PATHS:
        values[key] = folder / Path(values[key]).expanduser()
    return {ARGUMENT_NAMES.get(key, key): value for key, value in values.items()}
