"""What the runtime makes of each clip, computed once however many draws use it."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge_ffcac.data.dataset import Clip
from edge_ffcac.runtime.bundle import BACKGROUND, Bundle
from edge_ffcac.runtime.detection.classify import embed_sound
from edge_ffcac.runtime.embedding.choose import open_backend
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.enrollment.add import shot_samples
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.learning.augment import ShotRows, embed_shot
from edge_ffcac.runtime.types import Float32, Progress, no_progress

Result = TypeVar("Result")


class Embeddings:
    """`background` is the embeddings of the extractor's calibration sound, as its bundle holds them."""

    def __init__(self, extractor: Extractor, background: Float32) -> None:
        self.extractor, self.background = extractor, background
        self._stretches: dict[str, Float32] = {}
        self._shots: dict[str, ShotRows] = {}

    def stretches(self, clips: Sequence[Clip], progress: Progress = no_progress) -> list[Float32]:
        """(stretches, width) for each clip, as `classify` embeds it. A clip of up to 9 s is one stretch."""
        return _fill(self._stretches, lambda path: embed_sound(self.extractor, path), clips, "clips", progress)

    def clips(self, clips: Sequence[Clip], progress: Progress = no_progress) -> Float32:
        """(clips, width): the one row that each shot gives the papers' classifiers."""
        return np.stack([rows.mean(axis=0) for rows in self.stretches(clips, progress)])

    def shots(self, clips: Sequence[Clip], progress: Progress = no_progress) -> list[ShotRows]:
        """As `enroll` embeds them."""
        rate = self.extractor.manifest.sample_rate
        return _fill(
            self._shots, lambda path: embed_shot(self.extractor, shot_samples(path, rate)), clips, "shots", progress
        )


@contextmanager
def home_embeddings(path: Path | None, backend: str) -> Iterator[Embeddings]:
    """By the extractor that is installed there."""
    with Home(path, backend) as home:
        yield Embeddings(home.extractor, home.bundle.array(BACKGROUND))


@contextmanager
def bundle_embeddings(path: Path, backend: str, progress: Progress = no_progress) -> Iterator[Embeddings]:
    bundle = Bundle(path)
    with (
        tempfile.TemporaryDirectory() as engine_cache,
        closing(open_backend(bundle, backend, Path(engine_cache), progress)) as opened,
    ):
        yield Embeddings(Extractor(bundle.manifest, opened), bundle.array(BACKGROUND))


def _fill(
    cache: dict[str, Result], embed: Callable[[Path], Result], clips: Sequence[Clip], kind: str, progress: Progress
) -> list[Result]:
    wanted = {clip.digest: clip.path for clip in clips if clip.digest not in cache}
    for done, (digest, result) in enumerate(zip(wanted, on_every_core(embed, wanted.values()), strict=True)):
        progress(f"Embedding {kind}", done, len(wanted))
        cache[digest] = result
    return [cache[clip.digest] for clip in clips]
