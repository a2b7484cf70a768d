"""Showing and saving the results of `evaluate` on clips."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from edge_ffcac.cli.common import print_table, say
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
