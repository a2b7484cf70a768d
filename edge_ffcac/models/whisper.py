"""The encoder of Whisper-tiny, with its table of positions cut to the window."""

import math
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.nn import functional
from transformers import WhisperConfig, WhisperModel
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from edge_ffcac.models.backbone import SAMPLE_RATE, Backbone
from edge_ffcac.models.filterbanks import hann, slaney_mel
from edge_ffcac.models.heads import standard_deviation, weighted_mean, weighted_trend
from edge_ffcac.models.weights import find_checkpoint, read_pretrained
from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.manifest import Group

REPOSITORY = "openai/whisper-tiny"
SIZES = "d_model encoder_layers encoder_attention_heads encoder_ffn_dim"
LOG_RANGE = 4 * math.log(10)  # Whisper takes log10(power) / 4 + 1

# One for each summary. Words are what Whisper adds to YAMNet, so its last layers get most of the width and weight.
GROUPS = (
    Group(width=64, weight=0.5),  # the first convolution's mean: voices
    Group(width=112, weight=0.8),  # the third layer's trend: the order of a word's sounds
    Group(width=176, weight=1.1),  # the last layer's mean
    Group(width=128, weight=0.8),  # its maximum
    Group(width=96, weight=0.7),  # its deviation
)


def whisper_view() -> View:
    return View(
        name="whisper",
        taper=hann(400),
        filters=slaney_mel(bands=80, fft_size=400, sample_rate=SAMPLE_RATE),
        hop_samples=160,
        fft_size=400,
        squared=True,
        floor=1e-7,  # 80 dB below the peak, where Whisper clamps
        scale=1 / LOG_RANGE,
        offset=1.0,
        peak=10.0,
    )


def frame_amplitudes(spectra: Tensor) -> Tensor:
    """(batch, frames), from Whisper's view."""
    return ((spectra[:, 0] - 1) * LOG_RANGE).exp().sum(dim=2).add(1e-6).sqrt()


class WhisperTiny(Backbone):
    def __init__(self, sizes: dict[str, Any]) -> None:
        super().__init__()
        self.config = {"sizes": sizes}
        self.views = (whisper_view(),)
        settings: dict[str, Any] = {**sizes, "attn_implementation": "eager"}
        encoder = WhisperEncoder(WhisperConfig(**settings))
        self.conv1, self.conv2, self.layers = encoder.conv1, encoder.conv2, encoder.layers
        self.embed_positions, self.layer_norm = encoder.embed_positions, encoder.layer_norm

    @classmethod
    def pretrained(cls, weights: Path | None, window_samples: int) -> "WhisperTiny":
        folder, origin = find_checkpoint(weights, "whisper-tiny", REPOSITORY)
        source = read_pretrained(folder, {"whisper": WhisperModel})
        model = cls({key: getattr(source.config, key) for key in SIZES.split()})
        state = source.encoder.state_dict()
        model.load_state_dict({key: state[key] for key in model.state_dict()})
        model.origin = origin
        return model

    def forward(self, spectra: Tensor) -> list[Tensor]:
        x = functional.gelu(self.conv1(spectra[:, 0].transpose(1, 2)))
        taps = [x.transpose(1, 2)]
        x = functional.gelu(self.conv2(x)).transpose(1, 2)
        taps.append(x)
        x = x + self.embed_positions.weight[: x.shape[1]]
        for layer in self.layers:
            x = layer(x, None)
            taps.append(x)
        return taps

    def summarise(self, spectra: Tensor) -> list[Tensor]:
        taps = self(spectra)
        # A word fills a part of the window, so each step counts by its amplitude, and the pauses hardly at all.
        amplitude = functional.avg_pool1d(frame_amplitudes(spectra)[:, None], 2, ceil_mode=True).transpose(1, 2)
        weights = amplitude / amplitude.sum(dim=1, keepdim=True)
        third, last = self.layer_norm(taps[-2]), self.layer_norm(taps[-1])
        return [
            taps[0].mean(dim=1),
            weighted_trend(third, weights),
            weighted_mean(last, weights),
            last.amax(dim=1),
            standard_deviation(last),
        ]

    def groups(self, count: int) -> list[Group]:
        return list(GROUPS)
