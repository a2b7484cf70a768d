"""The built wheel, in environments of its own and outside the checkout, at both ends of what it claims to support.

The oldest is Python 3.10 with every dependency at its lower bound, as on JetPack 6. The newest is the newest Python
that onnxruntime has wheels for, with whatever pip finds today. scripts/setup.sh fetches both Pythons.
"""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from contextlib import closing
from email import message_from_bytes
from pathlib import Path

import pytest
import soundfile

from support import sounds
from support.rig import Running, environment, free_port, until
from support.servers import Broker

ROOT = Path(__file__).parents[2]
PYTHONS = Path(sys.prefix, "pythons")
SOURCE = ["pyproject.toml", "README.md", "LICENSE"]
MOST_MEGABYTES = 300  # that the base install adds to an environment, less the extractor; compiled, about 50 more


class Installed:
    """A virtual environment with the wheel in it."""

    def __init__(self, python, folder, wheel, pins):
        self.folder, self._wheel = folder, wheel
        self.variables = {name: value for name, value in environment().items() if name != "PYTHONPATH"}
        (folder / "pins.txt").write_text("\n".join(pins))
        subprocess.run([python, "-m", "venv", folder], check=True, env=self.variables)
        before = self._megabytes()
        self.add()
        self.base_megabytes = self._megabytes() - before
        self.without_extras = {command: self.run("edge-ffcac", command).stderr for command in ("export", "devices")}
        self.base_packages = self.run("pip", "freeze").stdout

    def add(self, extras=""):
        result = self.run("pip", "install", "-q", "--no-compile", "--constraint", "pins.txt", f"{self._wheel}{extras}")
        assert result.returncode == 0, result.stderr

    def run(self, program, *arguments):
        command = [self.folder / "bin" / program, *arguments]
        variables = self.variables | {"EDGE_FFCAC_HOME": str(self.folder / "home")}
        return subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)

    def say(self, *arguments):
        result = self.run("edge-ffcac", *arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def hear(self, recording, home):
        events = map(json.loads, self.say("listen", recording, "--json", "--home", home).splitlines())
        return [(event["event"], event["label"], round(event["start"])) for event in events]

    def _megabytes(self):
        files = (path for path in (self.folder / "lib").rglob("*") if not path.match("edge_ffcac/default/*"))
        return sum(path.lstat().st_size for path in files) / 1e6


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, so that the checkout gains no build folder."""
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(ROOT / "edge_ffcac", folder / "edge_ffcac")
    for name in SOURCE:
        shutil.copy(ROOT / name, folder)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "."], cwd=folder, check=True)
    return next(folder.glob("*.whl"))


def lower_bounds(wheel):
    """What the base install and a board's extras require, each held to its oldest version."""
    with zipfile.ZipFile(wheel) as archive:
        metadata = message_from_bytes(archive.read(next(n for n in archive.namelist() if n.endswith("/METADATA"))))
    required = [line for line in metadata.get_all("Requires-Dist") if not re.search('extra == "(?!mic|service)', line)]
    return [line.partition(";")[0].replace(">=", "==") for line in required]


@pytest.fixture(scope="module", params=["oldest", "newest"])
def installed(request, wheel, tmp_path_factory):
    if not (python := PYTHONS / request.param / "bin/python").exists():
        pytest.skip(f"{python} is missing: scripts/setup.sh fetches it, if micromamba is installed")
    folder = tmp_path_factory.mktemp(request.param)
    installed = Installed(python, folder, wheel, lower_bounds(wheel) if request.param == "oldest" else [])
    assert ("numpy==1.26" in installed.base_packages) == (request.param == "oldest")
    return installed


def test_the_base_install_is_light_and_names_the_extras(installed):
    assert installed.base_megabytes < MOST_MEGABYTES
    assert not re.search("^(torch|scipy|aiohttp)==", installed.base_packages, re.MULTILINE)
    assert "'.[export]'" in installed.without_extras["export"] and "'.[mic]'" in installed.without_extras["devices"]
    assert re.fullmatch(r"edge-ffcac \d+\.\d+\S* \(extractor \S+ [0-9a-f]{12}\)\n", installed.say("--version"))


def test_the_wheel_is_small_and_credits_its_weights(wheel):
    assert wheel.stat().st_size < 50e6
    with zipfile.ZipFile(wheel) as archive:
        assert {"edge_ffcac/default/CREDITS.md", "edge_ffcac/default/NOTICE.md"} <= set(archive.namelist())


def test_the_demo_needs_no_extra_and_hears_what_it_plays(installed):
    heard = [line.split(" s  ")[1].rpartition(" (")[0] for line in installed.say("demo").splitlines()]
    assert heard == ["doorbell", "knock", "phone", "smoke alarm", "knock"]


def test_it_enrolls_and_listens_to_real_sound(installed, shots, data, tmp_path):
    home = ("--home", tmp_path)
    cut = ["ffmpeg", "-v", "error", "-t", "70", "-i", data / "scenes/home/stream.opus", tmp_path / "stream.m4a"]
    subprocess.run(cut, check=True, stdin=subprocess.DEVNULL)
    installed.say("enroll", "--label", "dog", *shots["dog"], *home)
    assert installed.hear(tmp_path / "stream.m4a", tmp_path) == [("start", "dog", 51), ("end", "dog", 51)]
    files = [path for path in (data / "formats").iterdir() if "empty" not in path.name]
    assert len(installed.say("classify", "--json", *files, *home).splitlines()) == len(files)


def test_it_enrolls_and_listens_to_synthesised_sound(installed, toy_bundle, toy_shots, tmp_path):
    home = ("--home", tmp_path)
    soundfile.write(tmp_path / "scene.flac", sounds.scene(10, (2, "dog"), (6, "siren")), sounds.RATE)
    installed.say("install", toy_bundle, *home)
    installed.say("enroll", "--label", "dog", *toy_shots["dog"], *home)
    assert installed.hear(tmp_path / "scene.flac", tmp_path) == [("start", "dog", 2), ("end", "dog", 2)]
    assert "reproduces the reference embeddings" in installed.say("doctor", *home)


def test_the_service_runs_with_a_boards_extras(installed, home_path, pulse, program, folder):
    """It comes last, as it adds to the environment."""
    installed.add("[mic,service]")
    with closing(Broker(folder, program("mosquitto"))) as broker:
        (folder / "c.toml").write_text(
            f'[mqtt]\nurl = "mqtt://127.0.0.1:{broker.port}"\n[web]\nport = {free_port()}\ntoken = "{"t" * 32}"\n'
        )
        variables = {name: value for name, value in pulse.env.items() if name != "PYTHONPATH"}
        options = ("--json", "--config", folder / "c.toml", "--home", home_path)
        python = [installed.folder / "bin/python"]  # which runs the command's script with its own packages
        with closing(Running("listen", *options, env=variables, prefix=python)) as listen:
            listen.token = "t" * 32
            listen.said("MQTT: connected")
            pulse.play(sounds.scene(60, *((start, "dog") for start in range(2, 60, 4))))
            listen.heard(label="dog")
            until(lambda: any(topic.endswith("/events") for topic, _ in broker.messages))
            assert b"edge_ffcac_" in listen.get("/metrics") and b"<html" in listen.get("/")
            assert listen.stop() == 0
