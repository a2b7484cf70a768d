from dataclasses import dataclass

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from edge_ffcac.runtime.storage.records import from_arrays, to_arrays


@dataclass(frozen=True)
class Leaf:
    count: int
    values: np.ndarray


@dataclass(frozen=True)
class Tree:
    leaves: tuple[Leaf, ...]
    odd_one: Leaf | None
    weight: float


ARRAYS = arrays(st.sampled_from(["?", "f2", "f4", "i8"]), array_shapes(min_side=0))
LEAVES = st.builds(Leaf, st.integers(), ARRAYS)


def plain(leaf):
    return leaf and (leaf.count, leaf.values.dtype, leaf.values.shape, leaf.values.tobytes())


@given(st.builds(Tree, st.lists(LEAVES, max_size=3).map(tuple), st.none() | LEAVES, st.floats(allow_nan=False)))
def test_a_record_reads_back_as_it_was(tree):
    read = from_arrays(to_arrays(tree, Tree), Tree)
    assert read.weight == tree.weight
    assert list(map(plain, [read.odd_one, *read.leaves])) == list(map(plain, [tree.odd_one, *tree.leaves]))
