"""Tapers and mel filter banks, made on the workstation and shipped in the bundle."""

import numpy as np
from transformers.audio_utils import mel_filter_bank

from edge_ffcac.runtime.types import Float32


def hann(samples: int) -> Float32:
    """The periodic Hann taper."""
    return np.hanning(samples + 1)[:-1].astype(np.float32)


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
