"""The encoder of the Audio Spectrogram Transformer as Si et al. use it: no class tokens, and a tap at every block."""

import math
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import ASTConfig, ASTModel, ViTModel

from edge_ffcac.models.backbone import Backbone
from edge_ffcac.models.filterbanks import BANDS, Framing, hann, kaldi_mel, slaney_mel
from edge_ffcac.models.weights import find_checkpoint, read_pretrained
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.frontend import View

REPOSITORY = "MIT/ast-finetuned-audioset-10-10-0.4593"
STRIDE = 10  # between patches, in frames and in bands
# AST takes (ln(power) - MEAN) / (2 DEVIATION), with these statistics of AudioSet.
MEAN, DEVIATION = -4.2677393, 4.5689974
LEVELLED_PEAK = 100.0  # about the loudest band of a recording that nears full scale
SIZES = "hidden_size num_hidden_layers num_attention_heads intermediate_size hidden_act layer_norm_eps patch_size"


def ast_view(framing: Framing, decibels: bool) -> View:
    """AST's own Kaldi filter bank or, with `decibels`, the one that the code of Si et al. feeds it."""
    rate, frame = framing.sample_rate, framing.frame_samples
    scale, offset = 1 / (2 * DEVIATION), -MEAN / (2 * DEVIATION)
    peak = LEVELLED_PEAK if framing.levelled else None
    if decibels:
        return View(
            name="decibels",
            taper=hann(frame),
            filters=slaney_mel(BANDS, frame, rate),
            hop_samples=framing.shift_samples,
            fft_size=frame,
            squared=True,
            floor=1e-10,
            scale=scale * 10 / math.log(10),
            offset=offset,
            peak=peak,
            remove_dc=framing.levelled,
        )
    with warnings.catch_warnings():
        # One of AST's 128 filters falls between two bins. It was trained so.
        warnings.filterwarnings("ignore", "At least one mel filter")
        filters = kaldi_mel(BANDS, framing.fft_size, rate, low_hz=20, high_hz=rate / 2)
    return View(
        name="kaldi",
        taper=np.hanning(frame).astype(np.float32),
        filters=filters,
        hop_samples=framing.shift_samples,
        fft_size=framing.fft_size,
        squared=True,
        floor=float(np.finfo(np.float32).eps),
        scale=scale,
        offset=offset,
        peak=peak,
        preemphasis=0.97,
    )


def patch_count(size: int, patch: int, stride: int = STRIDE) -> int:
    """Patches along one axis: a factor of equation 2."""
    return (size - patch) // stride + 1


class Ast(Backbone):
    def __init__(self, sizes: dict[str, Any], window_samples: int, framing: dict[str, Any], decibels: bool) -> None:
        super().__init__()
        self.config = {"sizes": sizes, "window_samples": window_samples, "framing": framing, "decibels": decibels}
        self.views = (ast_view(Framing(**framing), decibels),)
        frames, patch = self.views[0].frame_count(window_samples), sizes["patch_size"]
        if frames < patch:
            raise FfcacError(f"The window holds {frames} frames, and AST needs {patch}. Use a longer window.")
        self.shortest_window = len(self.views[0].taper) + (patch - 1) * self.views[0].hop_samples
        self.grid = (patch_count(BANDS, patch), patch_count(frames, patch))
        model = ASTModel(ASTConfig.from_dict(sizes | {"attn_implementation": "eager"}))
        self.patches = nn.Conv2d(1, sizes["hidden_size"], patch, STRIDE)
        self.positions = nn.Parameter(torch.zeros(1, math.prod(self.grid), sizes["hidden_size"]))
        self.layers, self.norm = model.layers, model.layernorm

    @classmethod
    def pretrained(
        cls, weights: Path | None, window_samples: int, framing: Framing | None = None, decibels: bool = False
    ) -> "Ast":
        """From an AST checkpoint, or from an image model (ViT), which is adapted as Gong et al. adapt one."""
        folder, origin = find_checkpoint(weights, "ast", REPOSITORY)
        source = read_pretrained(folder, {"audio-spectrogram-transformer": ASTModel, "vit": ViTModel})
        config, embeddings = source.config, source.embeddings
        if isinstance(source, ViTModel):
            grid = (config.image_size // config.patch_size,) * 2
            origin += " (an image model, adapted)"
        else:
            grid = embeddings.get_shape(config)
        sizes = {key: getattr(config, key) for key in SIZES.split()}
        with torch.device("meta"):  # random weights take seconds to draw, and would all be replaced
            model = cls(sizes, window_samples, asdict(framing or Framing()), decibels)
        model.layers.load_state_dict(source.layers.state_dict(), assign=True)
        model.norm = source.layernorm
        projection = embeddings.patch_embeddings.projection
        # Summing an image model's colours equals giving it the spectrogram in each of them.
        model.patches.weight = nn.Parameter(projection.weight.detach().sum(dim=1, keepdim=True))
        model.patches.bias = projection.bias
        table = embeddings.position_embeddings.detach()[0, -math.prod(grid) :].unflatten(0, grid)
        model.positions = nn.Parameter(fit_positions(table, model.grid).flatten(0, 1)[None].contiguous())
        model.origin = origin
        return model.float()

    def for_listening(self, window_samples: int) -> "Ast":
        framing = self.config["framing"] | {"levelled": True}
        with torch.device("meta"):
            model = Ast(self.config["sizes"], window_samples, framing, self.config["decibels"])
        table = fit_positions(self.positions.detach()[0].unflatten(0, self.grid), model.grid)
        model.load_state_dict(self.state_dict() | {"positions": table.flatten(0, 1)[None].contiguous()}, assign=True)
        model.origin = self.origin
        return model.eval()

    def forward(self, spectra: Tensor) -> list[Tensor]:
        x = self.patches(spectra.transpose(2, 3)).flatten(2).transpose(1, 2) + self.positions
        taps = []
        for layer in self.layers:
            x = layer(x, None)
            taps.append(self.norm(x).reshape(-1, *self.grid, self.patches.out_channels).mean(dim=1))
        return taps


def fit_positions(table: Tensor, grid: tuple[int, int]) -> Tensor:
    """(bands, time, width) to another grid. An axis that is too long is cut to its middle; a short one is stretched."""
    for axis, size in enumerate(grid):
        if size < table.shape[axis]:
            table = table.narrow(axis, table.shape[axis] // 2 - size // 2, size)
    return functional.interpolate(table.permute(2, 0, 1)[None], grid, mode="bilinear")[0].permute(1, 2, 0)
