"""What `doctor` makes of a machine and a home."""

import json
import os

from typer.testing import CliRunner

from edge_ffcac import Home
from edge_ffcac.cli.main import app
from edge_ffcac.runtime.host import board


def problems(home):
    result = CliRunner().invoke(app, ["doctor", "--json", "--home", str(home)], catch_exceptions=False)
    found = {each["topic"]: each for each in map(json.loads, result.stdout.splitlines()) if each["status"] == "problem"}
    assert result.exit_code == bool(found) and all(each["mend"] for each in found.values())
    return found


def test_each_problem_of_a_home_is_found(toy_bundle, tmp_path):
    home = tmp_path / "home"

    def install():
        with Home(home) as opened:
            opened.install(toy_bundle)

    assert problems(home).keys() == {"bundle"} and not home.exists()
    install()
    assert not problems(home)
    (bundle,) = home.glob("*.ffcac")
    bundle.write_bytes(bundle.read_bytes()[:-5000])
    assert "damaged" in problems(home)["bundle"]["text"]
    install()
    assert not problems(home)
    (home / "state.db").write_bytes(b"not a database" * 100)
    assert "restore" in problems(home)["state"]["mend"]


def test_it_outlives_an_onnxruntime_that_aborts(toy_home, tmp_path, monkeypatch):
    (tmp_path / "onnxruntime.py").write_text("import os; os._exit(134)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert "onnxruntime==" in problems(toy_home.path)["cpu"]["mend"]


def test_it_knows_what_each_jetpack_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(board, "JETSON_RELEASE", release := tmp_path / "nv_tegra_release")
    release.write_text("# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64\n")
    assert "--system-site-packages" in problems(tmp_path)["gpu"]["mend"]
    release.write_text("# R35 (release), REVISION: 5.0\n")
    assert "JetPack 6.1" in problems(tmp_path)["gpu"]["mend"]


def test_bindings_that_are_newer_than_the_driver_are_named(fake_gpu, tmp_path, monkeypatch):
    from cuda.bindings import runtime

    monkeypatch.setattr(board, "JETSON_RELEASE", release := tmp_path / "nv_tegra_release")
    release.write_text("# R36 (release), REVISION: 4.3\n")
    too_new = runtime.cudaError_t.cudaErrorInsufficientDriver
    monkeypatch.setattr(runtime, "cudaGetDeviceProperties", lambda device: (too_new, None))
    assert "cuda-bindings==12.*" in problems(tmp_path)["gpu"]["mend"]
