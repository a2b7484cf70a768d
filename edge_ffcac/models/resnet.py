"""ResNet18 on a learned mix of a log-mel and a gammatone spectrogram, after Fang et al."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import ResNetConfig, ResNetModel

from edge_ffcac.models.backbone import Backbone
from edge_ffcac.models.filterbanks import BANDS, Framing, gammatone_bank, hann, slaney_mel
from edge_ffcac.models.weights import find_checkpoint, read_pretrained
from edge_ffcac.runtime.frontend import View

REPOSITORY = "microsoft/resnet-18"
SIZES = "embedding_size hidden_sizes depths layer_type hidden_act downsample_in_first_stage"


def resnet_views(framing: Framing, gammatone: bool) -> tuple[View, ...]:
    banks = {"log-mel": slaney_mel, "gammatone": gammatone_bank} if gammatone else {"log-mel": slaney_mel}
    return tuple(
        View(
            name=name,
            taper=hann(framing.frame_samples),
            filters=bank(BANDS, framing.fft_size, framing.sample_rate),
            hop_samples=framing.shift_samples,
            fft_size=framing.fft_size,
            squared=True,
            floor=1e-7 if framing.levelled else 1e-10,
            # These spread the 70 dB between floor and peak over -2 to 2, the range of a standardised image.
            scale=0.25,
            offset=2.0,
            peak=1.0 if framing.levelled else None,
        )
        for name, bank in banks.items()
    )


class ResNet18(Backbone):
    """With `keep_bands` each band of a tap has channels of its own, which suits weights that never heard sound."""

    def __init__(self, sizes: dict[str, Any], framing: dict[str, Any], gammatone: bool, keep_bands: bool) -> None:
        super().__init__()
        self.config = {"sizes": sizes, "framing": framing, "gammatone": gammatone, "keep_bands": keep_bands}
        self.views = resnet_views(Framing(**framing), gammatone)
        self.keep_bands = keep_bands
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
        model = cls(sizes, asdict(framing or Framing()), gammatone, keep_bands)
        state, stem = source.state_dict(), "embedder.embedder.convolution.weight"
        # Summing the colours equals giving the spectrogram in each of them.
        model.resnet.load_state_dict(state | {stem: state[stem].sum(dim=1, keepdim=True)})
        model.origin = origin
        return model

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
