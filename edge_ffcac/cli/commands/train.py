"""`edge-ffcac train`: fine-tune an extractor on a base session, or distil the default one."""

import logging
import os
import shlex
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edge_ffcac.cli.display.text import print_json, say, show_progress
from edge_ffcac.cli.options import JsonOption, WeightsOption
from edge_ffcac.runtime.errors import needs_extra

DataArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="A folder with a subfolder for each class, a CSV table, or a published data set's tables."
    ),
]
AudioOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder that a table's paths start from, if not the table's own.")
]
PresetOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE.toml", help="A preset, such as export/mvf2p.toml. Options override it."),
]


def train(
    data: DataArgument,
    backbone: Annotated[
        str | None,
        typer.Option(metavar="A[+B]", help="ast, resnet18, yamnet or whisper-tiny. [default: yamnet+whisper-tiny]"),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="The run's folder. [default: runs/BACKBONE]")] = None,
    config: PresetOption = None,
    audio: AudioOption = None,
    classes: Annotated[
        int | None, typer.Option(help="Train on this many classes, leaving the rest to test as novel.")
    ] = None,
    shots: Annotated[int | None, typer.Option(help="Train on only this many clips of each class.")] = None,
    seconds: Annotated[
        float | None, typer.Option(help="The window. [default: 0.975, or the median clip with a paper's preset]")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the clips. [default: 20]")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Clips in a step, over all processes. [default: 32]")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="At the first step; it falls along a cosine.")] = None,
    head: Annotated[
        str | None, typer.Option(metavar="NAME", help="pooling, fusion (ast's own) or last (resnet18's).")
    ] = None,
    gammatone: Annotated[bool | None, typer.Option(help="Give resnet18 its second view.", show_default=False)] = None,
    perturbations: Annotated[
        int | None, typer.Option(help="Perturbed passes that weigh the loss. [default: 5 for resnet18]")
    ] = None,
    precision: Annotated[
        str | None, typer.Option(metavar="NAME", help="auto (mixed on a GPU), fp32, bf16 or fp16.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Decides the split, new weights and batches. [default: 0]")] = None,
    save_every: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="How often to save, for resuming.")] = 60,
    weights: WeightsOption = None,
    json: JsonOption = False,
) -> None:
    """Fine-tune an extractor on labelled clips, or distil the default one. The same command resumes a run."""
    from edge_ffcac.data.presets import distils
    from edge_ffcac.runtime.types import no_progress

    options = {
        "backbone": backbone,
        "classes": classes,
        "shots": shots,
        "seconds": seconds,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "head": head,
        "gammatone": gammatone,
        "perturbations": perturbations,
        "precision": precision,
        "seed": seed,
    }
    is_first = os.environ.get("RANK", "0") == "0"  # under torchrun, only the first process prints
    if not is_first:
        logging.getLogger("edge_ffcac").setLevel(logging.ERROR)
    with show_progress() if is_first else nullcontext(no_progress) as progress:
        if config and distils(config):
            with needs_extra("export"):
                from edge_ffcac.distillation.run import distil
                from edge_ffcac.distillation.settings import distil_settings
            out = out or Path("runs", config.stem)
            record = distil(data, distil_settings(config, audio=audio, **options), out, weights, progress, save_every)
        else:
            from edge_ffcac.data.dataset import read_dataset
            from edge_ffcac.data.published import published_name
            from edge_ffcac.training.settings import train_settings

            settings = train_settings(config, published_name(data), **options)
            out = out or Path("runs", config.stem if config else "+".join(settings.backbones))
            dataset = read_dataset(data, audio, progress)
            with needs_extra("export"):
                from edge_ffcac.training import run
            record = asdict(run.train(dataset, settings, out, weights, progress, save_every))
    if not is_first:
        return
    if json:
        print_json({"run": str(out), **record})
    else:
        print(out)
        say(f"To deploy it: edge-ffcac export --checkpoint {shlex.quote(str(out))}")
