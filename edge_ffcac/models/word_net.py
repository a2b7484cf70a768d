"""The default extractor's half for words: Whisper-tiny's encoder, at half its frame rate after the first attention."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_ffcac.models.backbone import Backbone
from edge_ffcac.models.heads import weighted_mean, weighted_trend
from edge_ffcac.models.whisper import WhisperTiny, frame_amplitudes, whisper_view
from edge_ffcac.runtime.manifest import Group

BANDS, WIDTH, HEADS, HIDDEN, LAYERS = 80, 384, 6, 1536, 4  # as in Whisper-tiny
STEPS = 48  # of 20 ms, in a window

GROUPS = (
    Group(width=256, weight=1.6),  # the last layer's mean: which word it is
    Group(width=64, weight=0.7),  # its trend: the order of the word's sounds
)


class Layer(nn.Module):
    """One transformer layer. It can join neighbouring steps after they have attended to each other."""

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.feed_forward_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query_key_value, self.combine = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.expand, self.contract = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, WIDTH)

    def forward(self, x: Tensor, joined: int) -> Tensor:
        heads = self.query_key_value(self.attention_norm(x)).unflatten(2, (3 * HEADS, -1)).transpose(1, 2)
        query, key, value = heads.chunk(3, dim=1)
        attention = (query @ key.transpose(2, 3) / (WIDTH // HEADS) ** 0.5).softmax(dim=3)
        attended = (attention @ value).transpose(1, 2).flatten(2)
        x = _join_steps(x, joined) + self.combine(_join_steps(attended, joined))
        return x + self.contract(functional.gelu(self.expand(self.feed_forward_norm(x))))


class WordNet(Backbone):
    """With `joined` at 1 it is Whisper's encoder, and can be its own teacher.

    Joining pairs of steps saves 43% of the work. Joining them before the first attention, or narrowing the layers,
    loses far more of what Whisper knows for the same saving.
    """

    def __init__(self, joined: int = 2) -> None:
        super().__init__()
        self.config = {"joined": joined}
        self.views = (whisper_view(),)
        self.conv1, self.conv2 = nn.Conv1d(BANDS, WIDTH, 3, padding=1), nn.Conv1d(WIDTH, WIDTH, 3, 2, padding=1)
        self.positions = nn.Parameter(torch.zeros(STEPS, WIDTH))
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.norm = nn.LayerNorm(WIDTH)
        self.salience = nn.Parameter(torch.zeros(WIDTH))

    @classmethod
    def pretrained(cls, weights: Path | None, window_samples: int) -> "WordNet":
        whisper, model = WhisperTiny.pretrained(weights, window_samples), cls(joined=1)
        _copy((model.conv1, whisper.conv1), (model.conv2, whisper.conv2), (model.norm, whisper.layer_norm))
        model.positions.data.copy_(whisper.embed_positions.weight[:STEPS])
        for layer, source in zip(model.layers, whisper.layers, strict=True):
            _copy_layer(layer, source)
        model.origin = whisper.origin
        return model

    def forward(self, spectra: Tensor) -> list[Tensor]:
        x = functional.gelu(self.conv1(spectra[:, 0].transpose(1, 2)))
        x = functional.gelu(self.conv2(x)).transpose(1, 2) + self.positions
        for index, layer in enumerate(self.layers):
            x = layer(x, self.config["joined"] if index == 0 else 1)
        return [self.norm(x)]

    def summarise(self, spectra: Tensor) -> list[Tensor]:
        (steps,) = self(spectra)
        # A step counts by its amplitude and, as the model learns, by whether it is the word or what lies behind it.
        amplitude = _join_steps(frame_amplitudes(spectra)[..., None], spectra.shape[2] // steps.shape[1])
        weights = (amplitude.log() + (steps * self.salience).sum(dim=2, keepdim=True)).softmax(dim=1)
        return [weighted_mean(steps, weights), weighted_trend(steps, weights)]

    def groups(self, count: int) -> list[Group]:
        return list(GROUPS)


def _join_steps(x: Tensor, count: int) -> Tensor:
    return x if count == 1 else x.unflatten(1, (-1, count)).mean(dim=2)


def _copy_layer(layer: Any, source: Any) -> None:
    attention = source.self_attn
    query, key, value = attention.q_proj, attention.k_proj, attention.v_proj
    layer.query_key_value.weight.data.copy_(torch.cat([query.weight, key.weight, value.weight]))
    layer.query_key_value.bias.data.copy_(torch.cat([query.bias, torch.zeros(WIDTH), value.bias]))
    _copy(
        (layer.attention_norm, source.self_attn_layer_norm),
        (layer.combine, attention.out_proj),
        (layer.feed_forward_norm, source.final_layer_norm),
        (layer.expand, source.fc1),
        (layer.contract, source.fc2),
    )


def _copy(*pairs: tuple[nn.Module, nn.Module]) -> None:
    for target, source in pairs:
        target.load_state_dict(source.state_dict())
