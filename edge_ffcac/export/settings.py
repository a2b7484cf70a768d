"""What `export` can be told, on the command line or in the [export] table of presets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from edge_ffcac.calibration.ranges import DEFAULT_RANGE_METHOD, RangeMethod
from edge_ffcac.data.presets import read_options
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.config import within

PRECISION_FLAGS = ("fp32", "fp16", "int8")
PATHS = ("checkpoint", "calibration", "weights", "out")


@dataclass(frozen=True)
class _Options:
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
    settings: dict[str, Any] = {}
    for preset in [*presets, None]:
        values = read_options(_Options, preset, "export", None, {} if preset else options)
        flags = [flag for flag in PRECISION_FLAGS if values.pop(flag, False)]
        if len(flags) > 1:
            raise FfcacError(f"{preset or 'The command'} asks for both {flags[0]} and {flags[1]}. Choose one.")
        folder = preset.parent if preset else Path()
        settings |= values | {key: folder / Path(values[key]).expanduser() for key in PATHS if key in values}
        if flags:
            settings["precision"] = flags[0]
    names = {"calibration_windows": "count", "range": "range_method"}
    return {names.get(key, key): value for key, value in settings.items()}
