"""What the runtime makes of each clip, computed once however many draws use it."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from edge_ffcac.evaluation.dataset import Clip
from edge_ffcac.runtime.audio import read_clip
from edge_ffcac.runtime.clips import embed_clip
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.extractor import Extractor
from edge_ffcac.runtime.shots import ShotRows, embed_shot
from edge_ffcac.runtime.types import Float32, Progress, no_progress

Result = TypeVar("Result")


class Embeddings:
    """`background` is the embeddings of the extractor's calibration sound, as its bundle holds them."""

    def __init__(self, extractor: Extractor, background: Float32) -> None:
        self.extractor, self.background = extractor, background
        self._clips: dict[str, Float32] = {}
        self._shots: dict[str, ShotRows] = {}

    def clips(self, clips: Sequence[Clip], progress: Progress = no_progress) -> Float32:
        """(clips, width), as `classify` embeds them."""
        rows = self._fill(self._clips, embed_clip, clips, lambda done, total: progress("Embedding clips", done, total))
        return np.reshape(rows, (len(clips), self.extractor.manifest.width))

    def shots(self, clips: Sequence[Clip], progress: Progress = no_progress) -> list[ShotRows]:
        """As `enroll` embeds them."""
        return self._fill(self._shots, embed_shot, clips, lambda done, total: progress("Embedding shots", done, total))

    def _fill(
        self,
        cache: dict[str, Result],
        embed: Callable[[Extractor, Float32], Result],
        clips: Sequence[Clip],
        report: Callable[[int, int], None],
    ) -> list[Result]:
        def compute(clip: Clip) -> Result:
            samples = read_clip(clip.path, self.extractor.manifest.sample_rate)
            try:
                return embed(self.extractor, samples)
            except FfcacError as error:
                raise FfcacError(f"{clip.path}: {error}") from error

        wanted = {clip.digest: clip for clip in clips if clip.digest not in cache}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for done, (digest, result) in enumerate(zip(wanted, pool.map(compute, wanted.values()), strict=True)):
                report(done, len(wanted))
                cache[digest] = result
        return [cache[clip.digest] for clip in clips]
