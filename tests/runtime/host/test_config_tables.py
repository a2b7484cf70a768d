"""Tables to dataclasses, and what is said of a mistake."""

import traceback
from dataclasses import dataclass, field
from typing import Annotated, Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac.runtime.errors import FfcacError, needs_extra
from edge_ffcac.runtime.host.config import check_values, convert, within


@dataclass(frozen=True)
class Door:
    name: str
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class House:
    floors: Annotated[int, within(1, 9)] = 1
    warmth: Annotated[float, within(0, 1)] | None = None
    roof: Literal["flat", "tiled"] = "flat"
    lit: bool = False
    front: Door | None = None
    doors: list[Door] = field(default_factory=list)


def test_a_table_becomes_its_dataclass():
    table = {
        "floors": np.int64(9),
        "warmth": 1,
        "front": {"name": "a"},
        "doors": [{"name": "b", "headers": {"x": "y"}}],
    }
    assert convert(table, House, "It") == House(floors=9, warmth=1.0, front=Door("a"), doors=[Door("b", {"x": "y"})])
    assert check_values({"warmth": None}, House, "It") == {"warmth": None}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"Flors": 2}, "It has an unknown key 'Flors'. Did you mean 'floors'?"),
        ({"front": {"nmae": "a"}}, "It: [front] has an unknown key 'nmae'. Did you mean 'name'?"),
        ({"doors": [{}]}, "It: [[doors]] needs the key 'name'."),
        ({"doors": {"name": "a"}}, "It: write each of the doors under a heading [[doors]], with double brackets."),
        ({"floors": 10}, "It gives floors as 10. Expected a whole number from 1 to 9."),
        ({"floors": True}, "It gives floors as true. Expected a whole number from 1 to 9."),
        ({"floors": None}, "It gives floors as null. Expected a whole number from 1 to 9."),
        ({"warmth": float("nan")}, "It gives warmth as nan. Expected a number from 0 to 1."),
        ({"roof": "straw"}, "It gives roof as 'straw'. Expected one of: flat, tiled."),
        ({"lit": "yes"}, "It gives lit as text. Expected true or false."),
        ({"front": 3}, "It gives front as a number. Expected a table."),
    ],
)
def test_a_mistake_is_named(table, message):
    with pytest.raises(FfcacError) as caught:
        convert(table, House, "It")
    assert str(caught.value) == message


@pytest.mark.parametrize(
    "table", [{"floors": "7531"}, {"front": {"name": 7531}}, {"front": {"name": "a", "headers": {"token": [7531]}}}]
)
def test_a_misplaced_secret_is_not_quoted_even_in_a_traceback(table):
    with pytest.raises(FfcacError) as caught:
        convert(table, House, "It")
    assert "7531" not in "".join(traceback.format_exception(caught.value))


KEYS = st.sampled_from(["floors", "warmth", "roof", "lit", "front", "doors", "name", "headers"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("\ud800") | st.dates()


@given(st.dictionaries(KEYS, st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))))
def test_any_table_gives_a_house_in_range_or_a_message(table):
    try:
        house = convert(table, House, "It")
    except FfcacError as error:
        assert str(error).startswith("It")
    else:
        assert 1 <= house.floors <= 9 and 0 <= (house.warmth or 0) <= 1


def test_a_missing_extra_names_the_module_and_the_command():
    with pytest.raises(FfcacError, match=r"no_such_module is not.*'\.\[export\]'"), needs_extra("export"):
        import no_such_module  # noqa: F401
