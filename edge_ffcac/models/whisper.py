"""The encoder of Whisper-tiny, with its table of positions cut to the window."""

import math
from pathlib import Path

from torch import Tensor
from torch.nn import functional
from transformers import WhisperModel
from transformers.utils import logging

from edge_ffcac.models.backbone import SAMPLE_RATE, Backbone
from edge_ffcac.models.filterbanks import hann, slaney_mel
from edge_ffcac.models.pooling import weighted_mean, weighted_trend
from edge_ffcac.models.weights import find_checkpoint
from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.manifest import Group

REPOSITORY = "openai/whisper-tiny"
LOG_RANGE = 4 * math.log(10)  # Whisper takes log10(power) / 4 + 1


class WhisperTiny(Backbone):
    BLOCKS = 3  # of four, when it is not trained: the last costs a quarter of the time and adds little

    def __init__(self, model: WhisperModel) -> None:
        super().__init__()
        filters = slaney_mel(80, 400, SAMPLE_RATE)
        self.views = (View("whisper", hann(400), filters, 160, 400, True, 1e-7, 1 / LOG_RANGE, offset=1.0, peak=10.0),)
        self.conv1, self.conv2 = model.encoder.conv1, model.encoder.conv2
        self.positions = model.encoder.embed_positions
        self.layers = model.encoder.layers

    @classmethod
    def pretrained(cls, weights: Path | None, window_samples: int) -> "WhisperTiny":
        folder, origin = find_checkpoint(weights, "whisper-tiny", REPOSITORY)
        logging.disable_progress_bar()
        model = cls(WhisperModel.from_pretrained(folder, attn_implementation="eager"))
        model.origin = origin
        return model

    def forward(self, spectra: Tensor, blocks: int | None = None) -> list[Tensor]:
        x = functional.gelu(self.conv1(spectra[:, 0].transpose(1, 2)))
        taps = [x.transpose(1, 2)]
        x = functional.gelu(self.conv2(x)).transpose(1, 2)
        taps.append(x)
        x = x + self.positions.weight[: x.shape[1]]
        for layer in self.layers[:blocks]:
            x = layer(x, None)
            taps.append(x)
        return taps

    def summarise(self, spectra: Tensor) -> list[Tensor]:
        taps = self(spectra, self.BLOCKS)
        # A word fills a part of the window, so each step counts by its amplitude, and the pauses hardly at all.
        amplitude = ((spectra[:, 0] - 1) * LOG_RANGE).exp().sum(dim=2).add(1e-6).sqrt()
        amplitude = functional.avg_pool1d(amplitude[:, None], 2, ceil_mode=True).transpose(1, 2)
        weights = amplitude / amplitude.sum(dim=1, keepdim=True)
        return [taps[0].mean(dim=1), weighted_trend(taps[-2], weights), weighted_mean(taps[-1], weights)]

    def groups(self, count: int) -> list[Group]:
        return [Group(64, 0.5), Group(96, 0.7), Group(224, 1.4)]
