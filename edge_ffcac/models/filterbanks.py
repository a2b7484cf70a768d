"""Framing, tapers, and mel and gammatone filter banks, made on the workstation and shipped in the bundle."""

from dataclasses import dataclass

import numpy as np
from transformers.audio_utils import hertz_to_mel, mel_filter_bank, mel_to_hertz

from edge_ffcac.models.backbone import SAMPLE_RATE
from edge_ffcac.runtime.types import Float32, Float64

BANDS = 128  # in the papers' spectrograms

GAMMATONE_ORDER = 4
LOWEST_CENTRE_HZ = 50.0
# Glasberg and Moore's equivalent rectangular bandwidth (ERB) is MIN_ERB_HZ + frequency / EAR_Q.
MIN_ERB_HZ, EAR_Q = 24.7, 9.26449
DECAY_PER_ERB = 1.019  # gives a fourth-order filter the bandwidth of one ERB
LEAST_GAIN = 1e-4  # of a filter's peak. It is 80 dB down, below the spectrogram's floor, and cutting it saves work


@dataclass(frozen=True)
class Framing:
    """How the papers' backbones cut sound into frames. A training run may choose it; other backbones fix their own."""

    sample_rate: int = SAMPLE_RATE
    frame_samples: int = 400
    shift_samples: int = 160
    levelled: bool = True  # bring each window to one level, which neither paper does

    @property
    def fft_size(self) -> int:
        """The least power of two that holds a frame."""
        return 1 << (self.frame_samples - 1).bit_length()


def hann(samples: int) -> Float32:
    """The periodic Hann taper."""
    return np.hanning(samples + 1)[:-1].astype(np.float32)


def flat_top(samples: int, flat: int) -> Float32:
    """A Tukey taper: the halves of a Hann taper, with `flat` ones between them."""
    ramp = hann(samples - flat)
    return np.insert(ramp, len(ramp) // 2, np.ones(flat))


def slaney_mel(bands: int, fft_size: int, sample_rate: int) -> Float32:
    """(bins, bands), each of the same area, as librosa and Whisper make them."""
    bank = mel_filter_bank(fft_size // 2 + 1, bands, 0, sample_rate / 2, sample_rate, norm="slaney", mel_scale="slaney")
    return bank.astype(np.float32)


def kaldi_mel(bands: int, fft_size: int, sample_rate: int, low_hz: float, high_hz: float) -> Float32:
    """(bins, bands), triangles on the mel axis, as Kaldi and TensorFlow make them."""
    bank = mel_filter_bank(
        fft_size // 2 + 1, bands, low_hz, high_hz, sample_rate, mel_scale="kaldi", triangularize_in_mel_space=True
    )
    return bank.astype(np.float32)


def mel_centres(bands: int, sample_rate: int) -> Float64:
    """Those of `slaney_mel`."""
    edges = np.linspace(0, hertz_to_mel(sample_rate / 2, "slaney"), bands + 2)
    return np.asarray(mel_to_hertz(edges[1:-1], "slaney"))


def erb_centres(bands: int, sample_rate: int) -> Float64:
    """Evenly spaced on the ERB scale, from `LOWEST_CENTRE_HZ` to one step short of half the sample rate."""
    knee = MIN_ERB_HZ * EAR_Q
    return np.geomspace(LOWEST_CENTRE_HZ + knee, sample_rate / 2 + knee, bands, endpoint=False) - knee


def gammatone_bank(centres: Float64, fft_size: int, sample_rate: int) -> Float32:
    """(bins, bands) of power responses. Each has an area of one, like a Slaney mel filter, so the two can be mixed."""
    decay = DECAY_PER_ERB * (MIN_ERB_HZ + centres / EAR_Q)
    hertz = np.fft.rfftfreq(fft_size, 1 / sample_rate)[:, None]
    # The Fourier transform of t^3 exp(-2 pi decay t) cos(2 pi centre t), up to a factor.
    response = (decay + 1j * (hertz - centres)) ** -GAMMATONE_ORDER + (
        decay + 1j * (hertz + centres)
    ) ** -GAMMATONE_ORDER
    power = np.abs(response) ** 2
    return (power / (power.sum(axis=0) * sample_rate / fft_size)).astype(np.float32)


def gammatone_gains(framing: Framing) -> Float32:
    """(bins, bands) for filtering in time. Each band has its mel band's centre and, for steady noise, its power."""
    powers = gammatone_bank(mel_centres(BANDS, framing.sample_rate), framing.fft_size, framing.sample_rate)
    gains = np.sqrt(powers * np.square(hann(framing.frame_samples)).sum() / framing.fft_size)
    return np.where(gains >= LEAST_GAIN * gains.max(axis=0), gains, 0).astype(np.float32)
