"""A run's folder. It needs nothing else to become an extractor again, and holds no pickle."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from edge_ffcac.data.record import NOTE, TrainingRecord
from edge_ffcac.models.backbone import backbone_class
from edge_ffcac.models.heads import Fusion, LastTap
from edge_ffcac.models.network import Block, Network, PooledBlock
from edge_ffcac.runtime.bundle import Bundle
from edge_ffcac.runtime.default import DEFAULT_BUNDLE, DEFAULT_RUN
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.files import replace_durably
from edge_ffcac.runtime.manifest import Group, Recipe
from edge_ffcac.runtime.types import Float32
from edge_ffcac.training.settings import TrainSettings

FORMAT_VERSION = 1
RECORD = "run.json"  # written last, so a run that has it is finished
WEIGHTS = "model.safetensors"
UNFINISHED = "resume.safetensors"
CLASS_WEIGHTS = "class_weights"  # among the weights: the base session's classifier, with a row for each class
# What reading raises when the record or the weights are not what they should be.
DAMAGE = (SafetensorError, msgspec.MsgspecError, FileNotFoundError, LookupError, RuntimeError, TypeError, ValueError)


@dataclass(frozen=True)
class SavedBlock:
    name: str
    groups: list[Group]
    config: dict[str, Any]  # the backbone's constructor's arguments


@dataclass(frozen=True)
class SavedRun:
    """The fields are the keys of run.json."""

    format: int
    blocks: list[SavedBlock]
    sizes: dict[str, int]  # the sample rate, window and hop
    recipe: Recipe
    notes: dict[str, Any]


def save_checkpoint(
    run: Path, network: Network, dtype: torch.dtype = torch.float32, class_weights: Tensor | None = None
) -> None:
    """The network's notes say how it was trained."""
    tensors = nn.ModuleList(network.blocks).state_dict()
    if class_weights is not None:
        tensors[CLASS_WEIGHTS] = class_weights
    write_tensors(run / WEIGHTS, {name: t.to(dtype) if t.is_floating_point() else t for name, t in tensors.items()}, {})
    saved = SavedRun(
        format=FORMAT_VERSION,
        blocks=[
            SavedBlock(block.spec.name, list(block.spec.groups), block.backbone.config) for block in network.blocks
        ],
        sizes={key: getattr(network, key) for key in ("sample_rate", "window_samples", "hop_samples")},
        recipe=network.recipe,
        notes=network.notes,
    )
    with replace_durably(run / RECORD) as draft:
        draft.write_text(json.dumps(asdict(saved), indent=1))
    (run / UNFINISHED).unlink(missing_ok=True)


def load_checkpoint(run: Path) -> Network:
    """The trained extractor, on the CPU in FP32."""
    saved = _read_run(run)
    tensors, _ = read_tensors(run / WEIGHTS)
    with _undamaged(run):
        # Without a base session, the heads are the usual ones.
        settings = TrainSettings(**_training_of(saved).settings) if NOTE in saved.notes else TrainSettings()
        blocks = tuple(
            _rebuild(block, settings, saved.notes["weights"][block.name], _below(tensors, f"{index}."))
            for index, block in enumerate(saved.blocks)
        )
        rate, window, hop = saved.sizes["sample_rate"], saved.sizes["window_samples"], saved.sizes["hop_samples"]
        return Network(blocks, rate, window, hop, saved.recipe, saved.notes)


def read_training(run: Path) -> TrainingRecord:
    """How a finished run was trained, without loading its weights."""
    saved = _read_run(run)
    if NOTE not in saved.notes:
        raise FfcacError(f"{run} holds a distilled extractor, which has no base session. Choose another folder.")
    with _undamaged(run):
        return _training_of(saved)


def read_class_weights(run: Path) -> dict[str, Float32]:
    """The base session's classifier, by label. A run with no steps has none, nor has one from version 0.1.0."""
    with _undamaged(run), safe_open(run / WEIGHTS, "np") as file:
        if CLASS_WEIGHTS not in file.keys():  # noqa: SIM118
            return {}
        return dict(zip(read_training(run).base, file.get_tensor(CLASS_WEIGHTS), strict=True))


def read_notes(run: Path) -> dict[str, Any]:
    return _read_run(run).notes


def write_arrays(run: Path, arrays: Mapping[str, Float32]) -> None:
    for name, array in arrays.items():
        with replace_durably(run / f"{name}.npy") as draft, draft.open("wb") as file:
            np.save(file, array.astype(np.float16))


def read_array(run: Path, name: str) -> Float32 | None:
    """One that a run leaves for `export`. Those that go into the bundle have the bundle's names."""
    if run == DEFAULT_RUN:  # the package holds them once, in its bundle
        return Bundle(DEFAULT_BUNDLE).array(name)
    with _undamaged(run):
        return np.load(path).astype(np.float32) if (path := run / f"{name}.npy").exists() else None


def write_tensors(path: Path, tensors: Mapping[str, Tensor], numbers: Mapping[str, Any]) -> None:
    with replace_durably(path) as draft:
        mode = draft.stat().st_mode
        plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        try:
            save_file(plain, draft, metadata={"json": json.dumps(numbers)})
        except SafetensorError as error:
            raise FfcacError(f"Could not write {path} ({error}). Make room, and run the same command again.") from error
        draft.chmod(mode)  # safetensors leaves its files private, whatever the umask


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with _undamaged(path.parent), safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, json.loads(file.metadata()["json"])  # noqa: SIM118


def _read_run(run: Path) -> SavedRun:
    if not (run / RECORD).is_file():
        if any(run.glob(f"*{UNFINISHED}")):
            raise FfcacError(
                f"The training in {run} has not finished. Run the same `train` command again to resume it."
            )
        raise FfcacError(f"{run} is not a training run: it has no {RECORD}. Give the folder that `train` wrote.")
    with _undamaged(run):
        document = json.loads((run / RECORD).read_bytes())
        if document["format"] > FORMAT_VERSION:
            raise FfcacError(f"{run} was trained by a newer version of edge-ffcac. Upgrade this one.")
        return msgspec.convert(document, SavedRun)


def _training_of(saved: SavedRun) -> TrainingRecord:
    return msgspec.convert(saved.notes[NOTE], TrainingRecord)


def _rebuild(saved: SavedBlock, settings: TrainSettings, origin: str, state: dict[str, Tensor]) -> Block:
    backbone = backbone_class(saved.name)(**saved.config)
    backbone.origin = origin
    block: Block
    if settings.head == "pooling":
        layers = [nn.Linear(state[f"head.{i}.weight"].shape[1], group.width) for i, group in enumerate(saved.groups)]
        block = PooledBlock(saved.name, backbone, layers, saved.groups)
    else:
        width = saved.groups[0].width
        head = Fusion(settings.fused_blocks, width) if settings.head == "fusion" else LastTap()
        block = Block(saved.name, backbone, head, width)
    block.load_state_dict(state)
    return block.eval()


def _below(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


@contextmanager
def _undamaged(run: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        reason = str(error).splitlines()[0]
        raise FfcacError(
            f"The run in {run} is damaged ({reason}). Copy it again, or train into a new folder."
        ) from error
