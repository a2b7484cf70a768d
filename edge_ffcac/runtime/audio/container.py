"""The sound track of a file or stream, through FFmpeg: all that can be decoded, and where time was lost."""

from collections.abc import Callable, Iterator
from itertools import chain, groupby
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from edge_ffcac.runtime.audio.channels import ChannelPicker
from edge_ffcac.runtime.audio.resample import LARGEST_SAMPLE, Chunk, samples_of
from edge_ffcac.runtime.types import Float32

# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless told not to. Later ones lack the option.
IGNORE_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}

MOST_CHUNK_SAMPLES = 1 << 19  # over all channels: 2 MB, whatever the rate and the number of channels
MOST_FAILED_READS = 100  # in a row; a demuxer that cannot find its place again would fail for ever
SHORTEST_GAP_SECONDS = 0.25  # time stamps jitter by less, and smaller losses add up until they reach this
LONGEST_GAP_SECONDS = 600.0  # a longer jump is a clock that was set, and not sound that was lost

OnDamage = Callable[[], None]


def open_container(url: str, options: dict[str, str], timeout: tuple[float, float] | None = None) -> InputContainer:
    """`timeout` is in seconds, to open and for each read."""
    return av.open(url, "r", options=options, timeout=timeout, **IGNORE_TAGS)


def track_problem(container: InputContainer) -> str | None:
    """Why there is nothing to decode, as the end of a sentence."""
    if not container.streams.audio:
        return "has no sound track"
    if container.streams.audio[0].codec_context is None:
        return "has its sound in a format that cannot be decoded"
    return None


def decode(
    container: InputContainer, origin: str, chunk_seconds: float, channel: int | None, on_damage: OnDamage
) -> Iterator[Chunk]:
    """The first sound track. `on_damage` is called for each part that is left out."""
    timeline = Timeline(float(container.streams.audio[0].time_base or 0))
    # Joined recordings can change their rate or channels midway.
    runs = groupby(_frames(container, on_damage), lambda f: (f.sample_rate, f.format.name, f.layout.name))
    for _, frames in runs:
        batch = None
        try:
            for frame in frames:
                batch = batch or FrameBatch(frame, origin, chunk_seconds, channel, on_damage)
                if gap := timeline.gap_before(frame):
                    yield from batch.take(flush=True)
                    batch.gap += gap
                if batch.add(frame):
                    yield from batch.take()
        except av.FFmpegError:
            yield from batch.take(flush=True) if batch else ()
            raise
        yield from batch.take(flush=True) if batch else ()


def _frames(container: InputContainer, on_damage: OnDamage) -> Iterator[av.AudioFrame]:
    track = container.streams.audio[0]
    for packet in chain(_packets(container, on_damage), [None]):  # None draws out what the decoder still holds
        try:
            yield from track.decode(packet)
        except av.FFmpegError:
            on_damage()


def _packets(container: InputContainer, on_damage: OnDamage) -> Iterator[av.Packet]:
    failed_reads = 0
    while failed_reads < MOST_FAILED_READS:
        try:
            for packet in container.demux(audio=0):
                failed_reads = 0
                if packet.size:  # Ogg may hold empty ones, which a decoder refuses or takes for the end
                    yield packet
            return
        except av.InvalidDataError:
            failed_reads += 1
            on_damage()


class Timeline:
    """Compares the time stamps with the samples that came, to tell how much was lost."""

    def __init__(self, tick_seconds: float) -> None:
        self._tick_seconds = tick_seconds
        self._last_stamp = np.inf
        self._expected = 0.0

    def gap_before(self, frame: av.AudioFrame) -> float:
        gap = 0.0
        if frame.pts is not None:
            stamp = frame.pts * self._tick_seconds
            late = stamp - self._expected
            if stamp < self._last_stamp or late > LONGEST_GAP_SECONDS:  # the first frame, or another clock
                self._expected = stamp
            elif late > SHORTEST_GAP_SECONDS:
                self._expected, gap = stamp, late
            self._last_stamp = stamp
        self._expected += frame.samples / frame.sample_rate
        return gap


class FrameBatch:
    """Gathers frames of one format into chunks. Converting them one by one would take half as long again."""

    def __init__(
        self, first: av.AudioFrame, origin: str, chunk_seconds: float, channel: int | None, on_damage: OnDamage
    ) -> None:
        self.gap = 0.0  # before the next chunk
        self._sample_rate, self._channels = first.sample_rate, len(first.layout.channels)
        self._full = min(chunk_seconds * self._sample_rate, MOST_CHUNK_SAMPLES // self._channels)
        self._is_float = first.format.name.startswith(("flt", "dbl"))
        self._on_damage = on_damage
        self._fifo = av.AudioFifo()
        self._to_float = av.AudioResampler("flt")
        self._picker = ChannelPicker(origin, self._sample_rate, self._channels, channel)

    def add(self, frame: av.AudioFrame) -> bool:
        """Returns whether a chunk is ready."""
        frame.pts = None  # the FIFO would refuse a gap
        self._fifo.write(frame)
        return self._fifo.samples >= self._full

    def take(self, flush: bool = False) -> Iterator[Chunk]:
        parts = []
        if gathered := self._fifo.read():
            parts += [self._picker.pick(self._samples(frame)) for frame in self._to_float.resample(gathered)]
        if flush:
            parts.append(self._picker.flush())
        for samples in filter(len, parts):
            gap, self.gap = self.gap, 0.0
            yield Chunk(samples, self._sample_rate, gap)

    def _samples(self, frame: av.AudioFrame) -> Float32:
        """(samples, channels), with zeros in place of values that no recording holds."""
        samples = samples_of(frame)
        if self._is_float and not -LARGEST_SAMPLE <= samples.min() <= samples.max() <= LARGEST_SAMPLE:
            self._on_damage()
            samples = np.where(np.abs(samples) <= LARGEST_SAMPLE, samples, np.float32(0))
        return samples.reshape(-1, self._channels)
