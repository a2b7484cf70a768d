"""What `evaluate` measures on clips: a bundle, a finished run, or a run that a paper's preset trains first.

Only the last two need torch, so a bundle can be measured on a base install.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from edge_ffcac.data.dataset import read_dataset
from edge_ffcac.data.presets import read_options
from edge_ffcac.data.published import published_name
from edge_ffcac.data.splits import TrainedClips
from edge_ffcac.evaluation.embeddings import bundle_embeddings, home_embeddings
from edge_ffcac.evaluation.protocol import evaluate
from edge_ffcac.evaluation.report import Report
from edge_ffcac.runtime.errors import FfcacError, needs_extra
from edge_ffcac.runtime.types import Progress
from edge_ffcac.training.settings import EvaluateSettings, train_settings


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """The fields are the command's options, and None is one that was not given."""

    data: Path
    audio: Path | None
    preset: Path | None
    protocol_options: Mapping[str, Any]
    bundle: Path | None
    checkpoint: Path | None
    base: Path | None
    base_classes: int | None
    epochs: int | None
    weights: Path | None
    home: Path | None
    backend: str
    out: Path | None

    def __post_init__(self) -> None:
        if self.trains and self.base:
            raise FfcacError(f"{self.preset} trains a base session of its own. With --base, also give --bundle.")
        if not self.trains and (self.base_classes is not None or self.epochs is not None):
            raise FfcacError(
                "--base-classes and --epochs are for a --config that trains, with no --bundle or --checkpoint."
            )

    @cached_property
    def protocol(self) -> EvaluateSettings:
        options = {**self.protocol_options, "train": "never" if self.bundle or self.checkpoint else None}
        values = read_options(EvaluateSettings, self.preset, "evaluate", published_name(self.data), options)
        return EvaluateSettings(**values)

    @property
    def trains(self) -> bool:
        return self.protocol.train != "never"

    @property
    def folder(self) -> Path | None:
        """Where the results go. Training always has a folder, to keep its runs in."""
        if self.out or not (self.preset and self.trains):
            return self.out
        return Path("runs", f"{self.preset.stem}-{published_name(self.data) or self.data.resolve().stem}")

    def run(self, progress: Progress) -> Report:
        if self.folder and self.trains:
            return self._train_and_measure(self.folder, progress)
        base = self._borrowed_base()
        dataset = read_dataset(self.data, self.audio, progress)
        if self.folder:  # now, so that a folder that cannot be made costs no work
            self.folder.mkdir(parents=True, exist_ok=True)
        if self.checkpoint:
            with needs_extra("export"):
                from edge_ffcac.training.replicate import checkpoint_embeddings
            embeddings = checkpoint_embeddings(self.checkpoint, self.protocol, progress)
            return evaluate(dataset, self.protocol, embeddings, base=base, progress=progress)
        if self.bundle:
            opened = bundle_embeddings(self.bundle, self.backend, progress)
        else:
            opened = home_embeddings(self.home, self.backend)
        with opened as embeddings:
            return evaluate(dataset, self.protocol, embeddings, base=base, progress=progress)

    def _train_and_measure(self, folder: Path, progress: Progress) -> Report:
        options = {"classes": self.base_classes, "epochs": self.epochs, "seed": self.protocol_options.get("seed")}
        settings = train_settings(self.preset, published_name(self.data), **options)
        dataset = read_dataset(self.data, self.audio, progress)
        with needs_extra("export"):
            from edge_ffcac.training.replicate import replicate
        return replicate(dataset, settings, self.protocol, folder, self.weights, progress)

    def _borrowed_base(self) -> TrainedClips | None:
        if self.base is None:
            return None
        with needs_extra("export"):
            from edge_ffcac.training.checkpoint import read_training
        return read_training(self.base).base
