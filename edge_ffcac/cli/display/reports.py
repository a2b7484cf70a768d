"""Showing the results of `evaluate` and `bench`."""

from typing import TYPE_CHECKING

from edge_ffcac.cli.display.text import count, print_table

if TYPE_CHECKING:
    from edge_ffcac.bench.run import Benchmark
    from edge_ffcac.evaluation.report import Report
    from edge_ffcac.evaluation.scenes.metrics import EventCounts


def print_report(report: "Report") -> None:
    about = report.about
    print(f"{about['extractor']} ({about['backend']}) on {about['data']}")
    if cost := about["complexity"]:
        print(
            f"{cost['parameters'] / 1e6:.2f} M parameters, {cost['macs'] / 1e9:.2f} G MACs a window "
            f"({cost['all_macs'] / 1e9:.2f} G with the products of attention)"
        )
    draws = len(report.draws)
    print("Accuracy in %: " + (f"the mean of {draws} draws, with its 95% interval" if draws > 1 else "one draw"))
    for classifier in report.classifiers:
        summary = report.summary(classifier)
        columns = {"Overall": summary} | {name.title(): summary[name] for name in ("base", "novel") if name in summary}
        print(f"\nClassifier: {classifier}")
        rows = []
        for step, classes in enumerate(summary["classes"]):
            cells = [_cell(part["accuracy"][step], part["accuracy_interval"][step]) for part in columns.values()]
            rows.append([step, classes, *cells])
        for key in ("aa", "pd"):
            rows.append([key.upper(), "", *(_cell(part[key], part[f"{key}_interval"]) for part in columns.values())])
        print_table(["Step", "Classes", *columns], rows)


def print_detection(counts: "EventCounts") -> None:
    result = counts.summary()
    print(f"Event F1: {result['f1']:.3f} (found {result['found']} of {result['true']}, and {result['false']} false)")
    print(f"Reported within 1.5 s of the onset: {result['prompt_share']:.0%}")
    if "false_per_hour" in result:
        low, high = result["false_per_hour_interval"]
        print(
            f"False events an hour: {result['false_per_hour']:.1f} ({count(result['idle_events'], 'event')} in "
            f"{result['idle_hours']:.2f} h of idle audio; 95% interval {low:.1f} to {high:.1f})"
        )


def print_benchmark(result: "Benchmark") -> None:
    print(f"{result.extractor} on {result.backend}; {result.board}\n")
    rows = [[f"one window: {stage}", f"{time:.2f} ms"] for stage, time in result.window_ms.items()]
    an_hour = {"skipping": result.cpu_seconds_an_hour, "every window": result.cpu_seconds_an_hour_every_window}
    for how, seconds in an_hour.items():
        rows.append([f"an hour of audio, {how}", f"{seconds:.1f} s of CPU ({seconds / 3600:.2%} of one core)"])
    rows.append(["listen: memory", f"{result.peak_megabytes:.0f} MB"])
    rows.append(["listen: until ready", f"{result.ready_seconds:.2f} s"])
    rows.append(["enroll: five shots", f"{result.enroll_seconds:.2f} s"])
    print_table(["what", "cost"], rows)


def _cell(mean: float | None, interval: float | None) -> str:
    if mean is None:
        return "     -"
    return f"{mean:6.2f}" if interval is None else f"{mean:6.2f} +/- {interval:.2f}"
