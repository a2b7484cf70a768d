"""Changing the rate of mono samples that arrive block by block."""

import av
import numpy as np

from edge_ffcac.runtime.types import Float32


class Resampler:
    """The filter that files go through, so that a sound gives the same samples however it arrives."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        self._from_rate = from_rate
        self._filter = av.AudioResampler("flt", "mono", to_rate)

    def convert(self, samples: Float32) -> Float32:
        """The next block. About a millisecond stays behind in the filter."""
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = self._from_rate
        blocks = [block.to_ndarray()[0] for block in self._filter.resample(frame)]
        return np.concatenate([np.empty(0, np.float32), *blocks])
