"""The encoder of Whisper-tiny, with its table of positions cut to the window."""

import math
from pathlib import Path

from torch import Tensor
from torch.nn import functional
from transformers import WhisperModel

from edge_ffcac.models.backbone import SAMPLE_RATE, Backbone
from edge_ffcac.models.filterbanks import hann, slaney_mel
from edge_ffcac.models.weights import find_checkpoint
from edge_ffcac.runtime.frontend import View

REPOSITORY = "openai/whisper-tiny"


class WhisperTiny(Backbone):
    def __init__(self, model: WhisperModel) -> None:
        super().__init__()
        filters = slaney_mel(80, 400, SAMPLE_RATE)
        # Whisper takes (log10(power) + 4) / 4.
        scale = 1 / (4 * math.log(10))
        self.views = (View("whisper", hann(400), filters, 160, 400, True, 1e-7, scale, offset=1.0, peak=10.0),)
        self.conv1, self.conv2 = model.encoder.conv1, model.encoder.conv2
        self.positions = model.encoder.embed_positions
        self.layers = model.encoder.layers

    @classmethod
    def pretrained(cls, weights: Path | None, window_samples: int) -> "WhisperTiny":
        folder, origin = find_checkpoint(weights, "whisper-tiny", REPOSITORY)
        model = cls(WhisperModel.from_pretrained(folder, attn_implementation="eager"))
        model.origin = origin
        return model

    def forward(self, spectra: Tensor) -> list[Tensor]:
        x = functional.gelu(self.conv1(spectra[:, 0].transpose(1, 2)))
        taps = [x.transpose(1, 2)]
        x = functional.gelu(self.conv2(x)).transpose(1, 2)
        taps.append(x)
        x = x + self.positions.weight[: x.shape[1]]
        for layer in self.layers:
            x = layer(x, None)
            taps.append(x)
        return taps
