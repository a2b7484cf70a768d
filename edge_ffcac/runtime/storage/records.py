"""Nested dataclasses of arrays and numbers, to two arrays of bytes and back. Their type hints are the schema."""

import dataclasses
import functools
import json
import math
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

ALIGNMENT = 8  # bytes, so that each array can be used where it lies

_field_types: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def to_arrays(value: Any, kind: Any) -> list[np.ndarray]:
    """An outline in JSON, and the arrays' data. `kind` is a dataclass, `tuple[X, ...]`, `X | None`, or any other type.

    A hundred classes have thousands of small arrays, and a header for each would be slow to parse.
    """
    outline, data = [], bytearray()
    for leaf in _leaves(value, kind):
        if isinstance(leaf, np.ndarray):
            outline.append([leaf.dtype.str, leaf.shape, len(data)])
            data += leaf.tobytes() + bytes(-leaf.nbytes % ALIGNMENT)
        else:
            outline.append(leaf)
    return [np.frombuffer(json.dumps(outline).encode(), np.uint8), np.frombuffer(data, np.uint8)]


def from_arrays(arrays: Sequence[np.ndarray], kind: Any) -> Any:
    outline, data = arrays

    def leaf(entry: Any) -> Any:
        if not isinstance(entry, list):
            return entry
        dtype, shape, offset = entry
        return np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)

    return _assemble(map(leaf, json.loads(outline.tobytes())), kind)


def _leaves(value: Any, kind: Any) -> Iterator[Any]:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        for name, own in _field_types(kind).items():
            yield from _leaves(getattr(value, name), own)
    elif item_kind := _item_kind(kind):
        items = value if typing.get_origin(kind) is tuple else [value][: value is not None]
        yield len(items)
        for item in items:
            yield from _leaves(item, item_kind)
    else:
        yield kind(value) if kind in (int, float) else value


def _assemble(leaves: Iterator[Any], kind: Any) -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _assemble(leaves, own) for name, own in _field_types(kind).items()})
    if item_kind := _item_kind(kind):
        items = tuple(_assemble(leaves, item_kind) for _ in range(next(leaves)))
        return items if typing.get_origin(kind) is tuple else next(iter(items), None)
    return next(leaves)


def _item_kind(kind: Any) -> Any:
    """What a tuple or an optional holds. Both are stored as a count and their items."""
    return typing.get_args(kind)[0] if typing.get_origin(kind) in (tuple, types.UnionType, typing.Union) else None
