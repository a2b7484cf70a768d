"""A paper's experiment from end to end: train a base session, once or for each draw, and score what follows."""

import dataclasses
import json
import logging
from pathlib import Path

import msgspec
import numpy as np
import torch

from edge_ffcac.data.dataset import Dataset
from edge_ffcac.data.seeds import Stream, seeded
from edge_ffcac.evaluation.embeddings import Embeddings
from edge_ffcac.evaluation.protocol import Protocol, evaluate
from edge_ffcac.evaluation.report import Draw, Report
from edge_ffcac.models.network import Network
from edge_ffcac.runtime.bundle import BACKGROUND
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.files import replace_durably
from edge_ffcac.runtime.types import Progress, no_progress
from edge_ffcac.training.checkpoint import WEIGHTS, load_checkpoint, read_array, read_class_weights
from edge_ffcac.training.deployment import deploy
from edge_ffcac.training.run import train
from edge_ffcac.training.settings import EvaluateSettings, TrainSettings

OUTCOME = "outcome.json"

log = logging.getLogger(__name__)


def checkpoint_embeddings(run: Path, protocol: Protocol, progress: Progress = no_progress) -> Embeddings:
    """A run's extractor in torch, in FP32, on a GPU if there is one."""
    network = load_checkpoint(run)
    if (background := read_array(run, BACKGROUND)) is not None:
        return Embeddings(_extractor(network), background)
    on_device = None
    if "device" in protocol.classifiers:
        made = deploy(run, network, None, None, progress)
        on_device = Embeddings(_extractor(made.network), made.embeddings)
    return Embeddings(_extractor(network), class_weights=read_class_weights(run), on_device=on_device)


def _extractor(network: Network) -> Extractor:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    for block in network.blocks:
        block.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]  # twice as fast on a CPU
    return network.extractor()


def replicate(
    dataset: Dataset,
    settings: TrainSettings,
    protocol: EvaluateSettings,
    folder: Path,
    weights: Path | None = None,
    progress: Progress = no_progress,
) -> Report:
    """Runs are kept in `folder`, and what is already there is not done again."""
    if not settings.classes or settings.classes >= min(len(dataset.classes), protocol.classes or np.inf):
        raise FfcacError(
            f"{dataset.source} has {len(dataset.classes)} classes, and training would leave none to test as novel. "
            "Say how many to train on with --base-classes."
        )
    if protocol.train == "once":
        train(dataset, settings, folder / "base", weights, progress)
        embeddings = checkpoint_embeddings(folder / "base", protocol, progress)
        return evaluate(dataset, protocol, embeddings, progress=progress)
    reports = []
    for number in range(protocol.draws):
        log.info("Draw %d of %d.", number + 1, protocol.draws)
        run = folder / f"draw-{number}"
        seed = int(seeded(protocol.seed, Stream.TRAINING_SEED, number).integers(2**31))
        train(dataset, dataclasses.replace(settings, seed=seed), run, weights, progress)
        if not (run / OUTCOME).exists():
            embeddings = checkpoint_embeddings(run, protocol, progress)
            report = evaluate(dataset, protocol, embeddings, draws=[number], progress=progress)
            with replace_durably(run / OUTCOME) as draft:
                draft.write_text(json.dumps({"about": report.about, "draw": report.draws[0]}))
        reports.append(_read_outcome(run, dataset, protocol))
        if number:  # a hundred copies of AST would take 35 GB; the first is kept, to export
            (run / WEIGHTS).unlink(missing_ok=True)
    about = reports[0].about | {"protocol": vars(protocol)}
    return Report(about, has_base=True, draws=[report.draws[0] for report in reports])


def _read_outcome(run: Path, dataset: Dataset, protocol: Protocol) -> Report:
    saved = json.loads((run / OUTCOME).read_bytes())
    about = saved["about"]
    if about["data_digest"] != dataset.digest or about["protocol"] | {"draws": protocol.draws} != vars(protocol):
        raise FfcacError(f"{run} was scored on other clips or by another protocol. Choose another folder with --out.")
    return Report(about, has_base=True, draws=[msgspec.convert(saved["draw"], Draw)])
