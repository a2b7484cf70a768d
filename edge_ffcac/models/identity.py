"""An extractor's identity: a hash of everything that decides its embeddings.

Homes key their rows by it, and training runs their starting weights. So what is hashed is spelled out here, where no
renaming or reordering of a class's fields can change it.
"""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.manifest import BlockSpec, Group, Manifest, Recipe


def identify(manifest: Manifest, weights: Sequence[Iterable[ArrayLike]]) -> str:
    """`weights` has each block's tensors. The manifest's notes, and the identity that it already has, do not count."""
    sizes = f"({manifest.sample_rate}, {manifest.window_samples}, {manifest.hop_samples})"
    groups = ", ".join(_groups_text(block.groups) for block in manifest.blocks)
    digest = hashlib.sha256(f"({sizes}, {_recipe_text(manifest.recipe)}, [{groups}])".encode())
    for block, tensors in zip(manifest.blocks, weights, strict=True):
        for value in [*_front_end_values(block), *tensors]:
            digest.update(np.asarray(value).tobytes())
    return digest.hexdigest()


def _recipe_text(recipe: Recipe) -> str:
    return (
        f"Recipe(whole_clips={recipe.whole_clips}, augment={recipe.augment}, background={recipe.background}, "
        f"unit_length={recipe.unit_length}, score='{recipe.score}'{', real_life' * recipe.real_life})"
    )


def _groups_text(groups: Sequence[Group]) -> str:
    text = ", ".join(f"Group(width={group.width}, weight={group.weight})" for group in groups)
    return f"({text},)" if len(groups) == 1 else f"({text})"


def _front_end_values(block: BlockSpec) -> list[ArrayLike]:
    return [value for view in block.views for value in _view_values(view) if value is not None]


def _view_values(view: View) -> list[ArrayLike | None]:
    framing: list[ArrayLike | None] = [view.name, view.taper, view.filters, view.hop_samples, view.fft_size]
    levels: list[ArrayLike | None] = [view.squared, view.floor, view.scale, view.offset, view.peak]
    return [*framing, *levels, view.remove_dc, view.preemphasis, view.instants or None]
