"""Everything that decides the outcome of a training run, apart from its data and its starting weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from edge_ffcac.data.presets import read_options
from edge_ffcac.evaluation.protocol import Protocol
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.config import within
from edge_ffcac.runtime.manifest import backbone_names


@dataclass(frozen=True)
class TrainSettings:
    backbone: str = "yamnet+whisper-tiny"
    seed: Annotated[int, within(0, 2**31)] = 0

    # The base session
    classes: Annotated[int, within(2, 10_000)] | None = None  # None is all of them
    shots: Annotated[int, within(1, 100_000)] | None = None  # None is every clip that is not held out
    holdout: Annotated[float, within(0, 0.9)] = 0.2  # of a class's groups, for testing, if it has no test split
    ordered: bool = False  # take the first classes, and not random ones

    # The extractor
    extras: bool = True  # train on levelled windows, and clip the gradients; neither paper does
    seconds: Annotated[float, within(0.4, 20)] | None = None  # of a window; without extras, None is the median clip
    head: Literal["pooling", "fusion", "last"] = "pooling"
    fused_blocks: Annotated[int, within(2, 100)] = 6
    sample_rate: Annotated[int, within(8000, 96_000)] = 16_000
    frame_samples: Annotated[int, within(256, 8192)] = 400
    shift_samples: Annotated[int, within(32, 3200)] = 160
    decibels: bool = False
    gammatone: bool = True

    # The optimiser
    epochs: Annotated[int, within(0, 100_000)] = 20
    batch_size: Annotated[int, within(4, 100_000)] = 32  # over all processes
    learning_rate: Annotated[float, within(0, 10)] = 0.001
    weight_decay: Annotated[float, within(0, 1)] = 0.0005
    scale: Annotated[float, within(0.01, 1000)] = 16.0  # eta, by which the loss multiplies cosines
    perturbations: Annotated[int, within(0, 100)] = 0
    noise: Annotated[float, within(0, 10)] = 0.1  # as a share of each weight tensor's deviation
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"

    @property
    def backbones(self) -> list[str]:
        return backbone_names(self.backbone)


@dataclass(frozen=True)
class EvaluateSettings(Protocol):
    """A preset's [evaluate] table: the protocol, and when to train a base session for it."""

    train: Literal["never", "once", "each-draw"] = "never"


# Naming a paper's backbone alone brings that paper's method.
METHODS: dict[str, dict[str, Any]] = {
    "ast": {"head": "fusion"},
    "resnet18": {"head": "last", "perturbations": 5, "learning_rate": 0.025},
}
FRAMING = ("sample_rate", "frame_samples", "shift_samples")
ONLY_FOR = dict.fromkeys(FRAMING, frozenset(METHODS)) | {"decibels": {"ast"}, "gammatone": {"resnet18"}}


def train_settings(preset: Path | None = None, published: str | None = None, **options: Any) -> TrainSettings:
    values: Mapping[str, Any] = read_options(TrainSettings, preset, "train", published, options)
    names = TrainSettings(**values).backbones
    settings = TrainSettings(**{**METHODS.get("+".join(names), {}), **values})
    for key, owners in ONLY_FOR.items():
        if getattr(settings, key) != getattr(TrainSettings, key) and not set(names) <= owners:
            raise FfcacError(f"{key} is a setting of {' and '.join(sorted(owners))}, not of {settings.backbone}.")
    return settings
