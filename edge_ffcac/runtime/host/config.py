"""Settings as people write them: TOML files, and tables that become dataclasses or a message that names the mistake."""

import dataclasses
import difflib
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec
import numpy as np
from msgspec import inspect

from edge_ffcac.runtime.errors import FfcacError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Record = TypeVar("Record")

EXPECTED: dict[type[inspect.Type], str] = {
    inspect.BoolType: "true or false",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.StrType: "text in quotes",
    inspect.DataclassType: "a table",
}
GIVEN = {str: "text", int: "a number", float: "a number", list: "a list", dict: "a table", type(None): "null"}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FfcacError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise FfcacError(f"{path} is not valid TOML: {error}.") from error


def within(low: float, high: float) -> msgspec.Meta:
    """The range of a field, ends included: `port: Annotated[int, within(0, 65535)]`."""
    return msgspec.Meta(ge=low, le=high)


def convert(table: Mapping[str, Any], kind: type[Record], where: str) -> Record:
    """The dataclass `kind`, from a table. `where` starts each message, as in "The request" or a file's name."""
    values = check_values(table, kind, where)
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        has_default = field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
        if field.name not in values and not has_default:
            raise FfcacError(f"{where} needs the key '{field.name}'.")
    return kind(**values)


def check_values(table: Mapping[str, Any], kind: type, where: str) -> dict[str, Any]:
    """Some of the fields of the dataclass `kind`, each checked against its annotation."""
    hints = get_type_hints(kind, include_extras=True)
    check_keys(table, hints, where)
    return {key: _convert_value(value, hints[key], key, where) for key, value in table.items()}


def check_keys(table: Mapping[str, Any], known: Collection[str], where: str) -> None:
    """Name the first key that is not known, with the nearest that is."""
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            advice = f"Did you mean '{close[0]}'?" if close else f"Its keys are: {', '.join(known)}."
            raise FfcacError(f"{where} has an unknown key '{key}'. {advice}")


def _convert_value(value: Any, hint: Any, key: str, where: str) -> Any:
    expected = inspect.type_info(hint)
    if isinstance(expected, inspect.UnionType):
        expected = expected.types[0]  # of `X | None`
    # Tables within tables come back through `convert`, since msgspec would pass over their unknown keys.
    if isinstance(expected, inspect.DataclassType) and isinstance(value, dict):
        return convert(value, expected.cls, f"{where}: [{key}]")
    if isinstance(expected, inspect.ListType) and isinstance(expected.item_type, inspect.DataclassType):
        if not (isinstance(value, list) and all(isinstance(entry, dict) for entry in value)):
            raise FfcacError(f"{where}: write each of the {key} under a heading [[{key}]], with double brackets.")
        return [convert(entry, expected.item_type.cls, f"{where}: [[{key}]]") for entry in value]
    if isinstance(value, np.generic):  # a number that a Python caller computed
        value = value.item()
    try:
        return msgspec.convert(value, hint)
    except (msgspec.ValidationError, UnicodeError):
        # Not chained, because msgspec's own message may quote the value.
        raise FfcacError(f"{where} gives {key} as {_given(value, expected)}. Expected {_describe(expected)}.") from None


def _given(value: Any, expected: inspect.Type) -> str:
    """Any value may be a secret in the wrong place, so only a mistaken number or choice is quoted."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and isinstance(expected, inspect.IntType | inspect.FloatType):
        return repr(value)
    if isinstance(getattr(expected, "item_type", expected), inspect.LiteralType):
        return repr(value)
    return GIVEN.get(type(value), f"a {type(value).__name__}")


def _describe(expected: inspect.Type) -> str:
    match expected:
        case inspect.LiteralType(values=choices):
            return f"one of: {', '.join(map(str, choices))}"
        case inspect.ListType(item_type=item, min_length=least):
            return f"a list{f' of {least} or more' if least else ''}, each {_describe(item)}"
        case inspect.DictType(value_type=item):
            return f"a table, each value {_describe(item)}"
        case inspect.IntType(ge=low, le=high) | inspect.FloatType(ge=low, le=high) if high is not None:
            return f"{EXPECTED[type(expected)]} from {low} to {high}"
    return EXPECTED[type(expected)]
