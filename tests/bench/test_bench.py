from edge_ffcac.bench.run import Benchmark
from edge_ffcac.cli.display.reports import print_benchmark


def test_bench_reports_every_figure_and_leaves_the_home_alone(toy_taught_once, command, monkeypatch, capsys):
    monkeypatch.setattr("edge_ffcac.bench.run.WINDOWS", 80)
    revision = toy_taught_once.revision()
    (result,) = command("bench", "--json", "--home", toy_taught_once.path)
    assert list(result["window_ms"]) == ["toy0 front end", "toy0 graph", "toy1 front end", "toy1 graph", "classifier"]
    assert min(result[key] for key in ("peak_megabytes", "ready_seconds", "enroll_seconds")) > 0
    assert {"cpu_seconds_an_hour", "cpu_seconds_an_hour_every_window"} <= result.keys()
    assert toy_taught_once.revision() == revision

    print_benchmark(Benchmark(**result))
    assert f"{result['peak_megabytes']:.0f} MB" in capsys.readouterr().out
