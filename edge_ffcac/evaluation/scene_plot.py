"""Recall against false events an hour."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def plot_tradeoff(curve: Mapping[float, Mapping[str, Any]], usual: float, path: Path) -> None:
    """`curve` holds a scene's summary at each sensitivity."""
    points = {level: (curve[level]["false_per_hour"], 100 * curve[level]["recall"]) for level in sorted(curve)}
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*points.values(), strict=True), "o-", label="by sensitivity")
    axes.plot(*points[usual], "o", markersize=12, fillstyle="none", label="default")
    for level, point in points.items():
        axes.annotate(f"{level:g}", point, xytext=(7, -11), textcoords="offset points")
    axes.set_xscale("symlog", linthresh=10)
    axes.set(xlabel="False events an hour of idle audio", ylabel="Recall, %", ylim=(0, 102))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)
