"""The identity keys what homes and training runs have stored, so the same extractor must keep it in every release."""

import dataclasses

import numpy as np
import pytest
import torch

from edge_ffcac.models.backbone import Backbone
from edge_ffcac.models.heads import LastTap
from edge_ffcac.models.network import Block, Network, PooledBlock
from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.manifest import PAPER_RECIPE, Group, Recipe

VIEW = View(
    name="exact",
    taper=np.arange(4, dtype=np.float32),
    filters=np.arange(6, dtype=np.float32).reshape(3, 2),
    hop_samples=2,
    fft_size=4,
    squared=True,
    floor=0.25,
    scale=3.0,
    offset=5.0,
    peak=7.0,
    remove_dc=False,
    preemphasis=0.5,
)


class FakeBackbone(Backbone):
    pretrained = forward = None

    def __init__(self, *views):
        super().__init__()
        self.views = views


def counting(width):
    """A layer whose weights are the same on any machine."""
    layer = torch.nn.Linear(2, width)
    layer.load_state_dict({"weight": torch.arange(2.0 * width).reshape(width, 2), "bias": torch.ones(width)})
    return layer


def identity(view=VIEW, recipe=PAPER_RECIPE):
    pooled = PooledBlock("a", FakeBackbone(view), [counting(3), counting(1)], [Group(3, 0.9), Group(1, 1.0)])
    plain = Block("b", FakeBackbone(VIEW, dataclasses.replace(VIEW, peak=None)), LastTap(), 2)
    return Network((pooled, plain), 16_000, 15_600, 8000, recipe).manifest.identity


def test_the_identity_is_that_of_the_first_release():
    assert identity() == "30faa636c1b13e430a5a6331b798bd7fe9f56033148c77ea75efc292cfb16010"
    assert identity(recipe=Recipe()) == "7160ea2d248788809844f6a2967a5f30fa988f3e0439e10a8c8dfdd856eb8cb9"


@pytest.mark.parametrize("field", [field.name for field in dataclasses.fields(View)])
def test_every_field_of_a_view_counts(field):
    other = "other" if field == "name" else getattr(VIEW, field) + 1
    assert identity(view=dataclasses.replace(VIEW, **{field: other})) != identity()


@pytest.mark.parametrize("field", [field.name for field in dataclasses.fields(Recipe)])
def test_every_field_of_a_recipe_counts(field):
    other = "ridge" if field == "score" else not getattr(PAPER_RECIPE, field)
    assert identity(recipe=dataclasses.replace(PAPER_RECIPE, **{field: other})) != identity()
