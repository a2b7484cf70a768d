"""Mono sound as it arrives, chunk by chunk, and changing its rate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from edge_ffcac.runtime.types import Float32

if TYPE_CHECKING:
    import av

NO_SAMPLES = np.empty(0, np.float32)
LARGEST_SAMPLE = 2.0**32  # some programs write floats at the scale of 32-bit integers, and none writes more


@dataclass(frozen=True)
class Chunk:
    """Mono samples at their source's own rate."""

    samples: Float32
    sample_rate: int
    gap: float = 0.0  # seconds that were lost just before them

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate


class Resampler:
    """The one filter that all sound goes through, so that it gives the same samples however it arrives.

    FFmpeg takes 16 MB, so it is loaded only if the rates differ.
    """

    def __init__(self, from_rate: int, to_rate: int) -> None:
        self.from_rate, self.to_rate = from_rate, to_rate

    @cached_property
    def _filter(self) -> "av.AudioResampler":
        import av

        return av.AudioResampler("flt", "mono", self.to_rate)

    def convert(self, samples: Float32) -> Float32:
        """The next samples. About a millisecond stays behind in the filter."""
        if self.from_rate == self.to_rate or not len(samples):
            return samples
        import av

        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples)[None], format="flt", layout="mono")
        frame.sample_rate = self.from_rate
        return self._run(frame)

    def flush(self) -> Float32:
        """What stayed behind. Nothing may be converted after this."""
        return NO_SAMPLES if self.from_rate == self.to_rate else self._run(None)

    def _run(self, frame: "av.AudioFrame | None") -> Float32:
        return join([samples_of(out) for out in self._filter.resample(frame)])


class ChunkResampler:
    """Follows both rates: joined recordings change theirs midway, and a new extractor may want another."""

    def __init__(self) -> None:
        self._resampler: Resampler | None = None

    def convert(self, chunk: Chunk, to_rate: int) -> Float32:
        resampler, tail = self._resampler, NO_SAMPLES
        if resampler is None or (resampler.from_rate, resampler.to_rate) != (chunk.sample_rate, to_rate):
            tail = self.flush(to_rate)
            resampler = self._resampler = Resampler(chunk.sample_rate, to_rate)
        return join([tail, resampler.convert(chunk.samples)])

    def flush(self, to_rate: int) -> Float32:
        """What stayed behind in the filter, if it is at that rate. The next chunk starts afresh."""
        resampler, self._resampler = self._resampler, None
        return resampler.flush() if resampler and resampler.to_rate == to_rate else NO_SAMPLES


def at_rate(chunks: Iterable[Chunk], sample_rate: int) -> Iterator[Float32]:
    """The chunks' samples at one rate, closed up over any gaps. No array is empty."""
    resampler = ChunkResampler()
    for chunk in chunks:
        if len(samples := resampler.convert(chunk, sample_rate)):
            yield samples
    if len(samples := resampler.flush(sample_rate)):
        yield samples


def samples_of(frame: "av.AudioFrame") -> Float32:
    """A packed float frame's samples, interleaved, without the copy that `to_ndarray` makes."""
    buffer: Any = frame.planes[0]
    return np.frombuffer(buffer, np.float32, frame.samples * len(frame.layout.channels))


def join(parts: list[Float32]) -> Float32:
    """End to end, with no copy if only one part has samples."""
    filled = [part for part in parts if len(part)]
    return filled[0] if len(filled) == 1 else np.concatenate([NO_SAMPLES, *filled])
