"""`edge-ffcac evaluate`: measure an extractor on labelled clips, or on a scene."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_ffcac.cli.commands.train import AudioOption, DataArgument, PresetOption
from edge_ffcac.cli.display.reports import print_detection, print_report
from edge_ffcac.cli.display.text import print_json, say, show_progress
from edge_ffcac.cli.options import BackendOption, HomeOption, JsonOption, WeightsOption, open_home
from edge_ffcac.runtime.errors import FfcacError, needs_extra

if TYPE_CHECKING:
    from edge_ffcac.evaluation.report import Report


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
    protocol_options = {
        "classifiers": classifier,
        "draws": draws,
        "seed": seed,
        "classes": classes,
        "ways": ways,
        "shots": shots,
    }
    if (data / "stream.tsv").is_file():
        for_clips = (*protocol_options.values(), checkpoint, config, audio, base, base_classes, epochs)
        if any(option is not None for option in for_clips):
            raise FfcacError(f"{data} is a scene, which takes only --bundle, --backend, --home, --out and --json.")
        _evaluate_scene(data, bundle or _installed_bundle(home), backend, out, json)
        return

    from edge_ffcac.training.experiment import Experiment

    experiment = Experiment(
        data=data,
        audio=audio,
        preset=config,
        protocol_options=protocol_options,
        bundle=bundle,
        checkpoint=checkpoint,
        base=base,
        base_classes=base_classes,
        epochs=epochs,
        weights=weights,
        home=home,
        backend=backend,
        out=out,
    )
    with show_progress() as progress:
        report = experiment.run(progress)
    if json:
        for name in report.classifiers:
            print_json(report.summary(name))
    else:
        print_report(report)
    if experiment.folder:
        _save(report, experiment.folder)


def _evaluate_scene(folder: Path, bundle: Path, backend: str, out: Path | None, json: bool) -> None:
    from edge_ffcac.evaluation.scenes.run import evaluate_scene

    with show_progress() as progress:
        counts = evaluate_scene(folder, bundle, backend, out, progress)
    if json:
        print_json({"scene": str(folder), **counts.summary()})
    else:
        print_detection(counts)
    if out:
        say(f"Wrote the detections{' and tradeoff.png' if counts.idle_hours else ''} to {out}.")


def _installed_bundle(home: Path | None) -> Path:
    with open_home(home) as opened:
        return opened.bundle.path


def _save(report: "Report", folder: Path) -> None:
    report.save(folder)
    try:
        with needs_extra("export"):
            from edge_ffcac.evaluation.plots import write_plots
        write_plots(report, folder)
    except FfcacError as error:
        say(f"There are no plots. {error}")
    say(f"The results are in {folder}.")
