"""ResNet18 on a learned mix of a log-mel and a gammatone spectrogram, after Fang et al."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import ResNetConfig, ResNetModel

from edge_ffcac.models.backbone import Backbone
from edge_ffcac.models.filterbanks import (
    BANDS,
    Framing,
    erb_centres,
    flat_top,
    gammatone_bank,
    gammatone_gains,
    hann,
    slaney_mel,
)
from edge_ffcac.models.weights import find_checkpoint, read_pretrained
from edge_ffcac.runtime.frontend import View

REPOSITORY = "microsoft/resnet-18"
SIZES = "embedding_size hidden_sizes depths layer_type hidden_act downsample_in_first_stage"
INSTANTS_PER_SECOND = 800  # the widest filters pass about that many hertz, so their envelopes move no faster


def mel_view(framing: Framing) -> View:
    return View(
        name="log-mel",
        taper=hann(framing.frame_samples),
        filters=slaney_mel(BANDS, framing.fft_size, framing.sample_rate),
        hop_samples=framing.shift_samples,
        fft_size=framing.fft_size,
        squared=True,
        floor=1e-7 if framing.levelled else 1e-10,
        # These spread the 70 dB between floor and peak over -2 to 2, the range of a standardised image.
        scale=0.25,
        offset=2.0,
        peak=1.0 if framing.levelled else None,
    )


def gammatone_view(framing: Framing, in_time: bool) -> View:
    """The peak of each filter's output in each hop. Not `in_time`, it only weighs the mel view's spectrum anew."""
    rate, frame, mel = framing.sample_rate, framing.frame_samples, mel_view(framing)
    if not in_time:
        return replace(mel, name="gammatone", filters=gammatone_bank(erb_centres(BANDS, rate), framing.fft_size, rate))
    return replace(
        mel,
        name="gammatone",
        taper=flat_top(frame, min(framing.shift_samples, frame // 2)),
        filters=gammatone_gains(framing),
        instants=math.ceil(INSTANTS_PER_SECOND * min(framing.shift_samples, frame) / rate),
    )


class ResNet18(Backbone):
    """With `keep_bands` each band of a tap has channels of its own, which suits weights that never heard sound.

    The runs of version 0.1.0 have no `in_time`, and keep the gammatone view that they were trained on.
    """

    def __init__(
        self, sizes: dict[str, Any], framing: dict[str, Any], gammatone: bool, keep_bands: bool, in_time: bool = False
    ) -> None:
        super().__init__()
        choices = {"gammatone": gammatone, "keep_bands": keep_bands, "in_time": in_time}
        self.config = {"sizes": sizes, "framing": framing, **choices}
        mel = mel_view(Framing(**framing))
        self.views = (mel, gammatone_view(Framing(**framing), in_time)) if gammatone else (mel,)
        self.keep_bands, self.shortest_window = keep_bands, len(mel.taper)
        self.alpha_logit = nn.Parameter(torch.zeros(1)) if gammatone else None
        self.band_norm = nn.BatchNorm2d(BANDS)
        self.resnet = ResNetModel(ResNetConfig(**sizes, num_channels=1))

    @classmethod
    def pretrained(
        cls,
        weights: Path | None,
        window_samples: int,
        framing: Framing | None = None,
        gammatone: bool = True,
        keep_bands: bool = True,
    ) -> "ResNet18":
        folder, origin = find_checkpoint(weights, "resnet18", REPOSITORY)
        source = read_pretrained(folder, {"resnet": ResNetModel})
        sizes = {key: getattr(source.config, key) for key in SIZES.split()}
        model = cls(sizes, asdict(framing or Framing()), gammatone, keep_bands, in_time=True)
        state, stem = source.state_dict(), "embedder.embedder.convolution.weight"
        # Summing the colours equals giving the spectrogram in each of them.
        model.resnet.load_state_dict(state | {stem: state[stem].sum(dim=1, keepdim=True)})
        model.origin = origin
        return model

    def for_listening(self, window_samples: int) -> "ResNet18":
        """Bands are kept apart, since a sound that it was not trained on is known largely by where it lies."""
        changes: dict[str, Any] = {"framing": self.config["framing"] | {"levelled": True}, "keep_bands": True}
        model = ResNet18(**self.config | changes)
        model.load_state_dict(self.state_dict())
        model.origin = self.origin
        return model.eval()

    def mix(self, spectra: Tensor) -> Tensor:
        """Equation 1: alpha x log-mel + (1 - alpha) x gammatone, with alpha held between 0 and 1."""
        if self.alpha_logit is None:
            return spectra
        alpha = self.alpha_logit.sigmoid()
        return alpha * spectra[:, :1] + (1 - alpha) * spectra[:, 1:]

    def forward(self, spectra: Tensor) -> list[Tensor]:
        x = self.resnet.embedder(self.band_norm(self.mix(spectra).transpose(1, 3)).transpose(1, 3))
        taps = []
        for stage in self.resnet.encoder.stages:
            x = stage(x)  # (batch, channels, time, bands)
            taps.append(x.transpose(1, 2).flatten(2) if self.keep_bands else x.mean(dim=3).transpose(1, 2))
        return taps
