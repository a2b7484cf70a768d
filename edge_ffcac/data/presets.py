"""Settings from a preset's table, then its table for the data set, then the command line."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edge_ffcac.data.published import LAYOUTS
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.config import check_keys, check_values, read_toml

COMMANDS = ("train", "distil", "evaluate", "export")  # a preset may have a table for each; `train` runs the second too


def read_options(
    kind: type, preset: Path | None, command: str, published: str | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Checked values for some fields of the dataclass `kind`. An option that is None was not given."""
    from_preset = read_preset(kind, preset, command, published) if preset else {}
    return from_preset | check_options(kind, options)


def distils(preset: Path | None) -> bool:
    return preset is not None and "distil" in read_toml(preset)


def check_options(kind: type, options: Mapping[str, Any]) -> dict[str, Any]:
    return check_values({key: value for key, value in options.items() if value is not None}, kind, "The command")


def read_preset(kind: type, preset: Path, command: str, published: str | None = None) -> dict[str, Any]:
    """The tables of other data sets are checked too, so that a mistake shows before the day that it matters."""
    if not (document := read_toml(preset)):
        raise FfcacError(f"{preset} holds no settings. Expected a table such as [{command}].")
    check_keys(document, COMMANDS, str(preset))
    table = _as_table(document.get(command, {}), f"[{command}] in {preset}")
    by_data_set = {layout.name: table.pop(layout.name, {}) for layout in LAYOUTS}
    values = _check_table(kind, table, f"[{command}] in {preset}")
    for name, own_table in by_data_set.items():
        own_values = _check_table(kind, own_table, f"[{command}.{name}] in {preset}")
        if name == published:
            values |= own_values
    return values


def _as_table(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FfcacError(f"{where} is {value!r}. Expected a table of settings.")
    return dict(value)


def _check_table(kind: type, table: Any, where: str) -> dict[str, Any]:
    """A key may be spelled with hyphens, as its option is."""
    values: dict[str, Any] = {}
    for key, value in _as_table(table, where).items():
        if (field := key.replace("-", "_")) in values:
            raise FfcacError(f"{where} gives {field} twice, once with hyphens. Keep one.")
        values[field] = value
    return check_values(values, kind, where)
