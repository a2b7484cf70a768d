"""A run's folder. It needs nothing else to become an extractor again, and holds no pickle."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from edge_ffcac.calibration.build import CALIBRATION_WINDOWS
from edge_ffcac.models.backbone import backbone_class
from edge_ffcac.models.heads import Fusion, LastTap
from edge_ffcac.models.network import Block, Network, PooledBlock
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.files import replace_durably
from edge_ffcac.runtime.manifest import Group, Recipe

FORMAT_VERSION = 1
RECORD = "run.json"  # written last, so a run that has it is finished
WEIGHTS = "model.safetensors"
UNFINISHED = "resume.safetensors"
BACKGROUND_MACS = 1e12


def save_checkpoint(run: Path, network: Network) -> None:
    """`network.notes["training"]` says how it was trained, and on what."""
    write_tensors(run / WEIGHTS, nn.ModuleList(network.blocks).state_dict(), {})
    record = {
        "format": FORMAT_VERSION,
        "blocks": [{"name": b.spec.name, "groups": b.spec.groups, "config": b.backbone.config} for b in network.blocks],
        "sizes": {key: getattr(network, key) for key in ("sample_rate", "window_samples", "hop_samples")},
        "recipe": asdict(network.recipe),
        "notes": network.notes,
    }
    with replace_durably(run / RECORD) as draft:
        draft.write_text(json.dumps(record, indent=1))
    (run / UNFINISHED).unlink(missing_ok=True)


def load_checkpoint(run: Path) -> Network:
    """The trained extractor, on the CPU in FP32."""
    record = _read_record(run)
    tensors, _ = read_tensors(run / WEIGHTS)
    with _undamaged(run):
        blocks = [
            _rebuild(block, record["notes"], _below(tensors, f"{index}."))
            for index, block in enumerate(record["blocks"])
        ]
        return Network(tuple(blocks), **record["sizes"], recipe=Recipe(**record["recipe"]), notes=record["notes"])


def background_count(network: Network) -> int:
    """How many windows of calibration sound a trained extractor embeds as background. A costly one takes fewer."""
    return min(max(int(BACKGROUND_MACS / network.notes["complexity"]["all_macs"]), 96), CALIBRATION_WINDOWS)


def read_training(run: Path) -> dict[str, Any]:
    """How a finished run was trained, without loading its weights."""
    with _undamaged(run):
        return dict(_read_record(run)["notes"]["training"])


def write_tensors(path: Path, tensors: Mapping[str, Tensor], numbers: Mapping[str, Any]) -> None:
    with replace_durably(path) as draft:
        mode = draft.stat().st_mode
        try:
            save_file(
                {k: v.detach().cpu().contiguous() for k, v in tensors.items()}, draft, {"json": json.dumps(numbers)}
            )
        except SafetensorError as error:
            raise FfcacError(f"Could not write {path} ({error}). Make room, and run the same command again.") from error
        draft.chmod(mode)  # safetensors leaves its files private, whatever the umask


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with _undamaged(path.parent), safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, json.loads(file.metadata()["json"])  # noqa: SIM118


def _read_record(run: Path) -> dict[str, Any]:
    if not (run / RECORD).is_file():
        if (run / UNFINISHED).is_file():
            raise FfcacError(
                f"The training in {run} has not finished. Run the same `train` command again to resume it."
            )
        raise FfcacError(f"{run} is not a training run: it has no {RECORD}. Give the folder that `train` wrote.")
    with _undamaged(run):
        record = json.loads((run / RECORD).read_bytes())
        if record["format"] > FORMAT_VERSION:
            raise FfcacError(f"{run} was trained by a newer version of edge-ffcac. Upgrade this one.")
    return record


def _rebuild(saved: dict[str, Any], notes: dict[str, Any], state: dict[str, Tensor]) -> Block:
    name, groups, settings = saved["name"], [Group(*group) for group in saved["groups"]], notes["training"]["settings"]
    backbone = backbone_class(name)(**saved["config"])
    backbone.origin = notes["weights"][name]
    block: Block
    if settings["head"] == "pooling":
        layers = [nn.Linear(state[f"head.{i}.weight"].shape[1], group.width) for i, group in enumerate(groups)]
        block = PooledBlock(name, backbone, layers, groups)
    else:
        width = groups[0].width
        head = Fusion(settings["fused_blocks"], width) if settings["head"] == "fusion" else LastTap()
        block = Block(name, backbone, head, width)
    block.load_state_dict(state)
    return block.eval()


def _below(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


@contextmanager
def _undamaged(run: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, FileNotFoundError, LookupError, RuntimeError, TypeError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise FfcacError(
            f"The run in {run} is damaged ({reason}). Copy it again, or train into a new folder."
        ) from error
