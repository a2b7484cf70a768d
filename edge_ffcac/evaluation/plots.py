"""Pictures of results: accuracy by session, confusion matrices, and recall against false events an hour."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from edge_ffcac.evaluation.report import Report
from edge_ffcac.evaluation.scenes.metrics import EventCounts

MAX_NAMED_CLASSES = 120  # more names would not be legible


def write_plots(report: Report, folder: Path) -> None:
    # A label is text, even one with dollar signs in it or with letters that the font lacks.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        _accuracy(report).savefig(folder / "accuracy.png", dpi=150)
        for classifier in report.classifiers:
            _confusion(report, classifier).savefig(folder / f"confusion-{classifier}.png", dpi=150)


def _accuracy(report: Report) -> Figure:
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for index, classifier in enumerate(report.classifiers):
        summary = report.summary(classifier)
        parts = [(classifier, summary, "-")]
        if report.has_base:
            parts += [(f"{classifier}, {name}", summary[name], line) for name, line in (("base", "--"), ("novel", ":"))]
        for name, figures, line in parts:
            mean, half = (np.array(figures[key], float) for key in ("accuracy", "accuracy_interval"))
            axes.plot(summary["classes"], mean, line, marker="o", markersize=3, color=f"C{index}", label=name)
            axes.fill_between(summary["classes"], mean - half, mean + half, color=f"C{index}", alpha=0.15, linewidth=0)
    title = f"{report.about['extractor']}: mean of {len(report.draws)} draws, with 95% intervals"
    axes.set(title=title, xlabel="Classes so far", ylabel="Accuracy (%)", xticks=summary["classes"])
    axes.set_ylim(top=min(axes.get_ylim()[1], 101))
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    return figure


def _confusion(report: Report, classifier: str) -> Figure:
    labels, counts = report.confusion(classifier)
    side = 5 + 0.1 * min(len(labels), MAX_NAMED_CLASSES)
    figure = Figure((side + 1, side), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(100 * counts / counts.sum(axis=1, keepdims=True).clip(1), cmap="Blues", vmin=0, vmax=100)
    figure.colorbar(image, label="Share of the true class's clips (%)", shrink=0.7)
    axes.set(title=f"{classifier}, after the last session", xlabel="Answer", ylabel="True class")
    if len(labels) <= MAX_NAMED_CLASSES:
        names = [label[:28] for label in labels]
        axes.set_xticks(range(len(labels)), names, rotation=90, fontsize=7)
        axes.set_yticks(range(len(labels)), names, fontsize=7)
    return figure


def plot_tradeoff(curve: Mapping[float, EventCounts], default: float, path: Path) -> None:
    """`curve` holds a scene's counts at each sensitivity."""
    summaries = {level: curve[level].summary() for level in sorted(curve)}
    points = {level: (summary["false_per_hour"], 100 * summary["recall"]) for level, summary in summaries.items()}
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*points.values(), strict=True), "o-", label="by sensitivity")
    axes.plot(*points[default], "o", markersize=12, fillstyle="none", label="default")
    for level, point in points.items():
        axes.annotate(f"{level:g}", point, xytext=(7, -11), textcoords="offset points")
    axes.set_xscale("symlog", linthresh=10)
    axes.set(xlabel="False events an hour of idle audio", ylabel="Recall, %", ylim=(0, 102))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)
