"""What the runtime makes of each clip, computed once however many draws use it."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge_ffcac.data.dataset import Clip
from edge_ffcac.runtime.bundle import BACKGROUND, Bundle
from edge_ffcac.runtime.detection.classify import embed_sound
from edge_ffcac.runtime.embedding.backend import Backend
from edge_ffcac.runtime.embedding.choose import open_backend
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.enrollment.add import shot_samples
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.host.parallel import on_every_core
from edge_ffcac.runtime.labels import label_key
from edge_ffcac.runtime.learning.augment import ShotRows, embed_shot
from edge_ffcac.runtime.types import Float32, Progress, no_progress

Result = TypeVar("Result")


class Embeddings:
    """`background` is the extractor's built-in background, as its bundle holds it.

    `class_weights` is the classifier that it was trained under, by label, if that is known. The papers' classifiers
    take an extractor as it was trained, and `on_device` is the same one as a device runs it, where that differs.
    """

    def __init__(
        self,
        extractor: Extractor,
        background: Float32 | None = None,
        class_weights: Mapping[str, Float32] | None = None,
        on_device: "Embeddings | None" = None,
    ) -> None:
        self.extractor, self._on_device = extractor, on_device
        self.background = np.empty((0, extractor.manifest.width), np.float32) if background is None else background
        self.class_weights = {label_key(label): row for label, row in (class_weights or {}).items()}
        self._stretches: dict[str, Float32] = {}
        self._shots: dict[str, ShotRows] = {}

    def for_classifier(self, name: str) -> "Embeddings":
        return self._on_device if self._on_device and name == "device" else self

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
        yield _of_bundle(home.bundle, home.extractor.backend)


@contextmanager
def bundle_embeddings(path: Path, backend: str, progress: Progress = no_progress) -> Iterator[Embeddings]:
    bundle = Bundle(path)
    with (
        tempfile.TemporaryDirectory() as engine_cache,
        closing(open_backend(bundle, backend, Path(engine_cache), progress)) as opened,
    ):
        yield _of_bundle(bundle, opened)


def _of_bundle(bundle: Bundle, backend: Backend) -> Embeddings:
    on_device = Embeddings(Extractor(bundle.manifest, backend), bundle.array(BACKGROUND))
    if bundle.exported is bundle.manifest:
        return on_device
    return Embeddings(Extractor(bundle.exported, backend), on_device=on_device)


def _fill(
    cache: dict[str, Result], embed: Callable[[Path], Result], clips: Sequence[Clip], kind: str, progress: Progress
) -> list[Result]:
    wanted = {clip.digest: clip.path for clip in clips if clip.digest not in cache}
    for done, (digest, result) in enumerate(zip(wanted, on_every_core(embed, wanted.values()), strict=True)):
        progress(f"Embedding {kind}", done, len(wanted))
        cache[digest] = result
    return [cache[clip.digest] for clip in clips]
