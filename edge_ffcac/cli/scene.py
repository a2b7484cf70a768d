"""`edge-ffcac evaluate` on a scene."""

from pathlib import Path
from typing import Any

from edge_ffcac.cli.common import count, print_json, say, show_progress
from edge_ffcac.runtime.errors import import_extra

SENSITIVITIES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


def evaluate_scene(folder: Path, bundle: Path, backend: str, json: bool, out: Path | None) -> None:
    """With `out`, also write the detections as Audacity labels, and plot recall against false events an hour."""
    from edge_ffcac.evaluation import scenes

    scene = scenes.read_scene(folder)
    plots = import_extra("edge_ffcac.evaluation.scene_plot", "export") if out and scene.idle else None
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
