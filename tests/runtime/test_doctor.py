"""What `doctor` makes of a machine and a home."""

import json
import os

import numpy as np
import pytest
from typer.testing import CliRunner

from edge_ffcac import Home
from edge_ffcac.cli.main import app
from edge_ffcac.runtime import doctor
from edge_ffcac.runtime.host import board
from support import sounds
from support.disks import flip_a_bit_of_clip


@pytest.fixture(autouse=True)
def no_microphone(monkeypatch):
    """In this process only, so that this machine's own is neither judged nor recorded."""
    monkeypatch.setattr(doctor, "microphones", list)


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

    assert not problems(home) and not home.exists()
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


def test_a_damaged_shot_is_named_and_the_rest_is_still_examined(toy_taught):
    shot = toy_taught.shots("rooster")[2]
    flip_a_bit_of_clip(toy_taught.state_path, shot.id)
    findings = list(doctor.examine(toy_taught, "auto", [], lambda *progress: None))
    [problem] = [finding for finding in findings if finding.status == "problem"]
    assert f"Shot {shot.id} of 'rooster'" in problem.text and f"--remove {shot.id}" in problem.text
    assert findings[-1].topic == "speed"
    toy_taught.remove_shot(shot.id)
    assert not problems(toy_taught.path)


def test_a_decoder_that_opens_no_file_is_found(toy_home, monkeypatch):
    def fake_open(*arguments, **options):
        raise TypeError("open() got an unexpected keyword argument")

    monkeypatch.setattr("av.open", fake_open)
    assert "unexpected keyword" in problems(toy_home.path)["decoder"]["text"]


def microphone_finding(cli, home, pulse, *options):
    result = cli("doctor", "--json", *options, home=home, env=pulse.env)
    [finding] = [each for each in map(json.loads, result.stdout.splitlines()) if each["topic"] == "microphone"]
    assert result.returncode == (finding["status"] == "problem")
    return finding["status"], finding["text"]


@pytest.mark.parametrize(
    ("gain", "status", "words"), [(0, "problem", "is silent"), (10, "ok", "records"), (3000, "problem", "is clipping")]
)
def test_a_second_from_the_microphone_is_judged(cli, toy_home, pulse, gain, status, words):
    pulse.play(gain * np.tile(sounds.room(10), 30))
    found, text = microphone_finding(cli, toy_home.path, pulse)
    assert found == status and words in text


def test_a_microphone_that_is_asked_for_must_be_there(cli, toy_home, pulse):
    status, text = microphone_finding(cli, toy_home.path, pulse, "--device", "studio")
    assert status == "problem" and "studio" in text


def test_a_running_listener_speaks_for_the_microphone_that_it_holds(cli, start, home_path, pulse):
    start("listen", env=pulse.env).said("only zeros")
    status, text = microphone_finding(cli, home_path, pulse)
    assert status == "problem" and "which `listen` holds, is silent" in text
