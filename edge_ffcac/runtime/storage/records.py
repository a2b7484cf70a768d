"""Nested dataclasses of arrays and numbers, to a flat list of arrays and back. Their type hints are the schema."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

_field_types: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def to_arrays(value: Any, kind: Any) -> list[np.ndarray]:
    """`kind` is a dataclass, `tuple[X, ...]`, `X | None`, or the type of an array or a number."""
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return [array for name, own in _field_types(kind).items() for array in to_arrays(getattr(value, name), own)]
    if item_kind := _item_kind(kind):
        items = value if typing.get_origin(kind) is tuple else [value][: value is not None]
        return [np.array(len(items)), *(array for item in items for array in to_arrays(item, item_kind))]
    return [np.asarray(value)]


def from_arrays(arrays: Sequence[np.ndarray], kind: Any) -> Any:
    return _read(iter(arrays), kind)


def _read(arrays: Iterator[np.ndarray], kind: Any) -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _read(arrays, own) for name, own in _field_types(kind).items()})
    array = next(arrays)
    if item_kind := _item_kind(kind):
        items = tuple(_read(arrays, item_kind) for _ in range(int(array)))
        return items if typing.get_origin(kind) is tuple else next(iter(items), None)
    return array.item() if kind in (int, float, bool) else array


def _item_kind(kind: Any) -> Any:
    """What a tuple or an optional holds. Both are stored as a count and their items."""
    return typing.get_args(kind)[0] if typing.get_origin(kind) in (tuple, types.UnionType, typing.Union) else None
