"""How the papers' backbones cut sound into frames. A training run may choose it; the other backbones fix their own."""

from dataclasses import dataclass

from edge_ffcac.models.backbone import SAMPLE_RATE

BANDS = 128


@dataclass(frozen=True)
class Framing:
    sample_rate: int = SAMPLE_RATE
    frame_samples: int = 400
    shift_samples: int = 160
    levelled: bool = True  # bring each window to one level, which neither paper does

    @property
    def fft_size(self) -> int:
        """The least power of two that holds a frame."""
        return 1 << (self.frame_samples - 1).bit_length()
