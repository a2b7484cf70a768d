"""A bank of fourth-order gammatone filters, as weights on a power spectrum."""

import numpy as np

from edge_ffcac.runtime.types import Float32, Float64

ORDER = 4
LOWEST_HZ = 50.0
# Glasberg and Moore's equivalent rectangular bandwidth (ERB) is MIN_ERB_HZ + frequency / EAR_Q.
MIN_ERB_HZ, EAR_Q = 24.7, 9.26449
DECAY_PER_ERB = 1.019  # gives a fourth-order filter the bandwidth of one ERB


def centre_frequencies(bands: int, sample_rate: int) -> Float64:
    """Evenly spaced on the ERB scale, from `LOWEST_HZ` to one step short of half the sample rate."""
    knee = MIN_ERB_HZ * EAR_Q
    return np.geomspace(LOWEST_HZ + knee, sample_rate / 2 + knee, bands, endpoint=False) - knee


def gammatone_bank(bands: int, fft_size: int, sample_rate: int) -> Float32:
    """(bins, bands) of power responses. Each has an area of one, like a Slaney mel filter, so the two can be mixed."""
    centres = centre_frequencies(bands, sample_rate)
    decay = DECAY_PER_ERB * (MIN_ERB_HZ + centres / EAR_Q)
    hertz = np.fft.rfftfreq(fft_size, 1 / sample_rate)[:, None]
    # The Fourier transform of t^3 exp(-2 pi decay t) cos(2 pi centre t), up to a factor.
    response = (decay + 1j * (hertz - centres)) ** -ORDER + (decay + 1j * (hertz + centres)) ** -ORDER
    power = np.abs(response) ** 2
    return (power / (power.sum(axis=0) * sample_rate / fft_size)).astype(np.float32)
