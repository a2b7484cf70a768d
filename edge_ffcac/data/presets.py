"""Settings from a preset's table, then its table for the data set, then the command line."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from edge_ffcac.data.published import LAYOUTS
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.config import check_keys, read_toml

WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def within(low: float, high: float, default: Any) -> Any:
    """A field of settings that holds a number in that range."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


def read_options(
    kind: type, preset: Path | None, table: str, published: str | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Checked values for the dataclass `kind`. An option that is None was not given."""
    values: dict[str, Any] = {}
    if preset:
        if not (document := read_toml(preset)):
            raise FfcacError(f"{preset} holds no settings. Expected a table such as [{table}].")
        check_keys(document, ("train", "evaluate", "export"), str(preset))
        common = _as_table(document.get(table, {}), f"{table} in {preset}")
        special = {layout.name: common.pop(layout.name, {}) for layout in LAYOUTS}
        values = _checked(kind, common, f"[{table}] in {preset}")
        for name, settings in special.items():
            where = f"[{table}.{name}] in {preset}"
            checked = _checked(kind, _as_table(settings, where), where)
            values |= checked if name == published else {}
    return values | _checked(kind, {key: value for key, value in options.items() if value is not None}, "The command")


def _as_table(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FfcacError(f"{where} is {value!r}. Expected a table of settings.")
    return dict(value)


def _checked(kind: type, table: Mapping[str, Any], where: str) -> dict[str, Any]:
    fields, hints = {field.name: field for field in dataclasses.fields(kind)}, get_type_hints(kind)
    values = {key.replace("-", "_"): value for key, value in table.items()}
    check_keys(values, fields, where)
    for key, value in values.items():
        if expected := _mismatch(value, hints[key], fields[key].metadata.get("range")):
            raise FfcacError(f"{where} gives {key} as {value!r}. Expected {expected}.")
    return values


def _mismatch(value: Any, hint: Any, limits: tuple[float, float] | None) -> str | None:
    """What was expected, if the value is something else."""
    origin, choices = get_origin(hint), get_args(hint)
    if origin is Literal:
        return None if value in choices else f"one of: {', '.join(choices)}"
    if origin is list:
        items = value if isinstance(value, list) and value else [None]
        wrong = next(filter(None, (_mismatch(item, choices[0], limits) for item in items)), None)
        return wrong and f"a list, each {wrong}"
    if choices:  # optional
        return _mismatch(value, choices[0], limits)
    if type(value) is not hint and not (hint is float and type(value) is int):
        return WORDS[hint]
    if limits and not limits[0] <= value <= limits[1]:
        return f"{WORDS[hint]} from {limits[0]} to {limits[1]}"
    return None
