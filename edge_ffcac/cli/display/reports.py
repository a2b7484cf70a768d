"""Showing and saving the results of `evaluate`, on clips and on a scene."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge_ffcac.cli.options import count, print_json, print_table, say, show_progress
from edge_ffcac.runtime.errors import FfcacError, import_extra

if TYPE_CHECKING:
    from edge_ffcac.evaluation.report import Report


def print_report(report: "Report") -> None:
    about = report.about
    print(f"{about['extractor']} ({about['backend']}) on {about['data']}")
    if cost := about["complexity"]:
        print(
            f"{cost['parameters'] / 1e6:.2f} M parameters, {cost['macs'] / 1e9:.2f} G MACs a window "
            f"({cost['all_macs'] / 1e9:.2f} G with the products of attention)"
        )
    count = len(report.draws)
    print("Accuracy in %: " + (f"the mean of {count} draws, with its 95% interval" if count > 1 else "one draw"))
    for classifier in report.classifiers:
        summary = report.summary(classifier)
        columns = {"Overall": summary} | {name.title(): summary[name] for name in ("base", "novel") if name in summary}
        print(f"\nClassifier: {classifier}")
        rows = [
            [
                step,
                classes,
                *(_cell(part["accuracy"][step], part["accuracy_interval"][step]) for part in columns.values()),
            ]
            for step, classes in enumerate(summary["classes"])
        ]
        for key in ("aa", "pd"):
            rows.append([key.upper(), "", *(_cell(part[key], part[f"{key}_interval"]) for part in columns.values())])
        print_table(["Step", "Classes", *columns], rows)


def save_report(report: "Report", folder: Path) -> None:
    results = {
        "classifiers": {name: report.summary(name) for name in report.classifiers},
        "draws": [{"draw": d.number, "identity": d.identity, "sessions": d.sessions} for d in report.draws],
    }
    (folder / "results.json").write_text(json.dumps(results, indent=1))
    try:
        import_extra("edge_ffcac.evaluation.plots", "export").write_plots(report, folder)
    except FfcacError as error:
        say(f"There are no plots. {error}")
    say(f"The results are in {folder}.")


def _cell(mean: float | None, interval: float | None) -> str:
    if mean is None:
        return "     -"
    return f"{mean:6.2f}" if interval is None else f"{mean:6.2f} +/- {interval:.2f}"


SENSITIVITIES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


def evaluate_scene(folder: Path, bundle: Path, backend: str, json: bool, out: Path | None) -> None:
    """With `out`, also write the detections as Audacity labels, and plot recall against false events an hour."""
    from edge_ffcac.evaluation.scenes import run as scenes

    scene = scenes.read_scene(folder)
    plots = import_extra("edge_ffcac.evaluation.plots", "export") if out and scene.idle else None
    with show_progress() as progress, scenes.enrolled(scene, bundle, backend, progress) as home:
        progress("Listening", 0, 0)
        detection, events, idle = scenes.detect(home, scene)
        usual = home.settings().sensitivity
        curve = {usual: detection.summary()}
        for done, sensitivity in enumerate(SENSITIVITIES if plots else ()):
            progress("Trying other sensitivities", done, len(SENSITIVITIES))
            if sensitivity not in curve:
                home.tune(sensitivity=sensitivity)
                curve[sensitivity] = scenes.detect(home, scene)[0].summary()
    if json:
        print_json({"scene": str(folder), **curve[usual]})
    else:
        _print(curve[usual])
    if out:
        out.mkdir(parents=True, exist_ok=True)
        scenes.write_labels(out / "stream-detections.txt", events)
        if plots:
            scenes.write_labels(out / "idle-detections.txt", idle)
            plots.plot_tradeoff(curve, usual, out / "tradeoff.png")
        say(f"Wrote the detections{' and tradeoff.png' if plots else ''} to {out}.")


def _print(result: dict[str, Any]) -> None:
    print(f"Event F1: {result['f1']:.3f} (found {result['found']} of {result['true']}, and {result['false']} false)")
    print(f"Reported within 1.5 s of the onset: {result['prompt_share']:.0%}")
    if "false_per_hour" in result:
        low, high = result["false_per_hour_interval"]
        print(
            f"False events an hour: {result['false_per_hour']:.1f} ({count(result['idle_events'], 'event')} in "
            f"{result['idle_hours']:.2f} h of idle audio; 95% interval {low:.1f} to {high:.1f})"
        )
