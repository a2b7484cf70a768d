"""`edge-ffcac evaluate`: measure an extractor on labelled clips, or on a scene."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_ffcac.cli.commands.train import AudioOption, DataArgument, PresetOption
from edge_ffcac.cli.display.reports import print_report, save_report
from edge_ffcac.cli.options import (
    BackendOption,
    HomeOption,
    JsonOption,
    WeightsOption,
    open_home,
    print_json,
    show_progress,
)
from edge_ffcac.runtime.errors import FfcacError, import_extra

if TYPE_CHECKING:
    from edge_ffcac.evaluation.embeddings import Embeddings
    from edge_ffcac.runtime.types import Progress


def evaluate(
    data: DataArgument,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Measure this bundle, not the installed one.")
    ] = None,
    checkpoint: Annotated[Path | None, typer.Option(metavar="RUN", help="Measure this training run, in torch.")] = None,
    config: PresetOption = None,
    audio: AudioOption = None,
    classifier: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="device (the default), ridge, prototypes or linear; repeatable."),
    ] = None,
    draws: Annotated[int | None, typer.Option(help="Random draws of classes and shots. [default: 10]")] = None,
    seed: Annotated[int | None, typer.Option(help="Decides the draws. [default: 0]")] = None,
    classes: Annotated[
        int | None, typer.Option(help="The most classes. [default: 50, or all after a large base]")
    ] = None,
    ways: Annotated[int | None, typer.Option(help="Classes added in each step. [default: 5]")] = None,
    shots: Annotated[int | None, typer.Option(help="Clips that teach each added class. [default: 5]")] = None,
    base: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Start each draw with this run's base session.")
    ] = None,
    base_classes: Annotated[int | None, typer.Option(help="When a preset trains: on how many classes.")] = None,
    epochs: Annotated[int | None, typer.Option(help="When a preset trains: for how many epochs.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write results, splits and plots there.")] = None,
    json: JsonOption = False,
    weights: WeightsOption = None,
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Measure accuracy as classes are added a few shots at a time, or event F1 on a scene (a folder with stream.tsv).

    With a paper's preset and neither --bundle nor --checkpoint, it trains as that paper does. Nothing is enrolled.
    """
    if bundle and checkpoint:
        raise FfcacError("Give --bundle or --checkpoint, not both.")
    if (data / "stream.tsv").is_file():
        for_clips = (
            checkpoint,
            config,
            audio,
            classifier,
            draws,
            seed,
            classes,
            ways,
            shots,
            base,
            base_classes,
            epochs,
        )
        if any(option is not None for option in for_clips):
            raise FfcacError(f"{data} is a scene, which takes only --bundle, --backend, --home, --out and --json.")
        from edge_ffcac.cli.display.reports import evaluate_scene

        evaluate_scene(data, bundle or _installed(home), backend, json, out)
        return

    from edge_ffcac.data.dataset import read_dataset
    from edge_ffcac.data.presets import read_options
    from edge_ffcac.data.published import published_name
    from edge_ffcac.evaluation.protocol import Protocol
    from edge_ffcac.evaluation.protocol import evaluate as run_protocol
    from edge_ffcac.training.settings import train_settings

    options = {
        "classifiers": classifier,
        "draws": draws,
        "seed": seed,
        "classes": classes,
        "ways": ways,
        "shots": shots,
    }
    published = published_name(data)
    protocol = Protocol(
        **read_options(
            Protocol, config, "evaluate", published, options | ({"train": "never"} if bundle or checkpoint else {})
        )
    )
    trains = protocol.train != "never"
    if trains and base:
        raise FfcacError(f"{config} trains a base session of its own. With --base, also give --bundle.")
    if not trains and (base_classes is not None or epochs is not None):
        raise FfcacError(
            "--base-classes and --epochs are for a --config that trains, with no --bundle or --checkpoint."
        )
    if config and trains:
        settings = train_settings(config, published, classes=base_classes, epochs=epochs, seed=seed)
        out = out or Path("runs", f"{config.stem}-{published or data.resolve().stem}")
    trained = import_extra("edge_ffcac.training.checkpoint", "export").read_training(base).base if base else None

    with show_progress() as progress:
        dataset = read_dataset(data, audio, progress)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        if trains:
            experiment = import_extra("edge_ffcac.training.experiment", "export")
            report = experiment.run_experiment(dataset, settings, protocol, out, weights, progress)
        elif checkpoint:
            experiment = import_extra("edge_ffcac.training.experiment", "export")
            embeddings = experiment.checkpoint_embeddings(checkpoint, protocol, progress)
            report = run_protocol(dataset, protocol, embeddings, base=trained, progress=progress)
        else:
            with _open_embeddings(bundle, home, backend, progress) as embeddings:
                report = run_protocol(dataset, protocol, embeddings, base=trained, progress=progress)
    if json:
        for name in report.classifiers:
            print_json(report.summary(name))
    else:
        print_report(report)
    if out:
        save_report(report, out)


def _installed(home: Path | None) -> Path:
    with open_home(home) as opened:
        return opened.bundle.path


@contextmanager
def _open_embeddings(
    file: Path | None, home: Path | None, backend: str, progress: "Progress"
) -> Iterator["Embeddings"]:
    import tempfile

    from edge_ffcac.evaluation.embeddings import Embeddings
    from edge_ffcac.runtime.bundle import BACKGROUND, Bundle
    from edge_ffcac.runtime.embedding.choose import open_backend
    from edge_ffcac.runtime.embedding.extractor import Extractor

    if file is None:
        with open_home(home, backend) as opened:
            yield Embeddings(opened.extractor, opened.bundle.array(BACKGROUND))
        return
    bundle = Bundle(file)
    with (
        tempfile.TemporaryDirectory() as cache,
        closing(open_backend(bundle, backend, Path(cache), progress)) as engine,
    ):
        yield Embeddings(Extractor(bundle.manifest, engine), bundle.array(BACKGROUND))
