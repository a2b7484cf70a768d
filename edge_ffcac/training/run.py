"""One training run, from a data set to a checkpoint. Asking for the same run again resumes it."""

import dataclasses
import logging
import math
import statistics
import time
from pathlib import Path
from typing import Any

import msgspec
import torch

from edge_ffcac.calibration.build import WINDOW_SECONDS_RANGE
from edge_ffcac.calibration.listening import listening_window
from edge_ffcac.data.dataset import Dataset
from edge_ffcac.data.record import NOTE, Epoch, Plan, TrainingRecord
from edge_ffcac.data.splits import choose_base
from edge_ffcac.models.complexity import complexity
from edge_ffcac.models.network import Network
from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.types import Progress, no_progress
from edge_ffcac.training import checkpoint
from edge_ffcac.training.background import EXCERPTS, cut_excerpts
from edge_ffcac.training.batches import Batches
from edge_ffcac.training.model import CosineModel, start_network
from edge_ffcac.training.processes import join_processes
from edge_ffcac.training.settings import TrainSettings
from edge_ffcac.training.trainer import Trainer

MAX_CLIPS = 150_000  # the bundle's manifest lists every one
MEASURED_CLIPS = 50  # for the typical length

log = logging.getLogger(__name__)


def train(
    dataset: Dataset,
    settings: TrainSettings,
    run: Path,
    weights: Path | None = None,
    progress: Progress = no_progress,
    save_seconds: float = 60.0,
) -> TrainingRecord:
    """Train into the folder `run`, and return its record of the training."""
    base = choose_base(
        dataset,
        classes=settings.classes,
        shots=settings.shots,
        holdout=settings.holdout,
        ordered=settings.ordered,
        seed=settings.seed,
    )
    paths = [[clip.path for clip in clips] for clips in base.values()]
    if (count := sum(map(len, paths))) > MAX_CLIPS:
        raise FfcacError(
            f"That is {count} clips to train on, and the limit is {MAX_CLIPS}. Lower --classes or --shots."
        )
    with join_processes() as processes:
        torch.manual_seed(settings.seed)
        network = start_network(settings, _typical_seconds(paths, settings.sample_rate), weights, progress)
        plan = Plan(
            settings=dataclasses.asdict(settings),
            starting_weights=processes.from_first(lambda: network.manifest.identity),
            base={label: [clip.digest for clip in clips] for label, clips in base.items()},
        )
        if finished := processes.from_first(lambda: _finished(run, plan)):
            log.info("%s is already trained.", run)
            return finished
        batches = Batches(network.manifest, paths, settings.batch_size, settings.seed)
        cost = complexity(network)
        trainer = Trainer(CosineModel(network, len(base), settings.scale), batches, settings, processes)
        if saved := processes.from_first(lambda: _unfinished(run, plan)):
            trainer.restore(*saved)
            log.info("Resuming at step %d of %d.", trainer.step + 1, trainer.steps)
        log.info("Training on %d clips of %d classes: %s, %s.", count, len(base), processes.device, trainer.precision)
        _take_steps(trainer, run, plan, progress, save_seconds)
        record = TrainingRecord(
            **vars(plan),
            data=dataset.published or dataset.source.resolve().name,
            device=processes.device.type,
            precision=trainer.precision,
            processes=processes.count,
            history=trainer.history(),
        )
        notes = network.notes | {"complexity": cost, NOTE: dataclasses.asdict(record)}
        trained = dataclasses.replace(network, notes=notes)
        head = trainer.model.class_weights if trainer.steps else None  # or it is still random
        processes.from_first(lambda: _finish(run, trained, head, paths))
    return record


def _finish(run: Path, network: Network, head: torch.Tensor | None, classes: list[list[Path]]) -> None:
    checkpoint.write_arrays(run, {EXCERPTS: cut_excerpts(network.manifest, listening_window(network), classes)})
    checkpoint.save_checkpoint(run, network, class_weights=head)


def _take_steps(trainer: Trainer, run: Path, plan: Plan, progress: Progress, save_seconds: float) -> None:
    saved_at = time.monotonic()
    with trainer.processes.parallel(trainer.model) as parallel:
        while trainer.step < trainer.steps:
            progress("Training", trainer.step, trainer.steps)
            trainer.advance(parallel)
            if trainer.processes.rank == 0 and time.monotonic() - saved_at >= save_seconds:
                tensors, numbers = trainer.state()
                checkpoint.write_tensors(run / checkpoint.UNFINISHED, tensors, numbers | vars(plan))
                saved_at = time.monotonic()
            if trainer.step % trainer.batches.per_epoch == 0:
                _log_epoch(trainer.history(), trainer.settings.epochs)


def _log_epoch(history: list[Epoch], epochs: int) -> None:
    last = history[-1]
    spread = " Loss weights from {:.2f} to {:.2f} of their mean.".format(*last.weights) if last.weights else ""
    message = "Epoch %d of %d: loss %.3f, %.1f%% of the training clips right.%s"
    log.info(message, len(history), epochs, last.loss, last.accuracy, spread)


def _typical_seconds(classes: list[list[Path]], rate: int) -> float:
    """The median of a few clips, to a tenth of a second."""
    paths = [path for paths in classes for path in paths]
    measured = paths[:: math.ceil(len(paths) / MEASURED_CLIPS)]
    median = statistics.median(len(read_clip(path, rate)) / rate for path in measured)
    shortest, longest = WINDOW_SECONDS_RANGE
    return min(max(round(median, 1), shortest), longest)


def _finished(run: Path, plan: Plan) -> TrainingRecord | None:
    if not (run / checkpoint.RECORD).exists():
        return None
    record = checkpoint.read_training(run)
    _check_same(run, record, plan)
    return record


def _unfinished(run: Path, plan: Plan) -> tuple[dict[str, torch.Tensor], dict[str, Any]] | None:
    run.mkdir(parents=True, exist_ok=True)
    for name in (checkpoint.UNFINISHED, checkpoint.WEIGHTS):
        for draft in run.glob(f".{name}.*.draft"):  # left by a kill during a save
            draft.unlink()
    if not (run / checkpoint.UNFINISHED).exists():
        if (run / checkpoint.WEIGHTS).exists():
            raise FfcacError(f"{run} already holds a {checkpoint.WEIGHTS}. Choose another folder with --out.")
        return None
    tensors, numbers = checkpoint.read_tensors(run / checkpoint.UNFINISHED)
    _check_same(run, msgspec.convert(numbers, Plan), plan)
    return tensors, numbers


def _check_same(run: Path, found: Plan, plan: Plan) -> None:
    changed = [key for key, value in plan.settings.items() if found.settings.get(key) != value]
    if changed:
        difference = ", ".join(f"{key} was {found.settings.get(key)}" for key in changed)
    elif found.base != plan.base:
        difference = "its clips were others"
    elif found.starting_weights != plan.starting_weights:
        difference = "it began with other weights"
    else:
        return
    raise FfcacError(f"{run} holds another run: {difference}. Choose another folder with --out, or delete it.")
