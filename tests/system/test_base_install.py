"""The built wheel with no extra, in an environment of its own, outside the checkout and with no network."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

ROOT = Path(__file__).parents[2]
NO_NETWORK = ["unshare", "--user", "--map-root-user", "--net"]


def test_it_enrolls_and_listens_without_torch_or_network(default_bundle, shots, stream, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*NO_NETWORK, "true"]).returncode:
        pytest.skip("this system does not allow a network namespace")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", source], check=True)
    shutil.rmtree(source)
    soundfile.write(tmp_path / "stream.wav", stream, 16000)

    def run(program, *arguments):
        command = [*NO_NETWORK, tmp_path / "env/bin" / program, *arguments]
        environment = {"PATH": os.environ["PATH"], "EDGE_FFCAC_HOME": str(tmp_path / "home")}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert "No module named 'torch'" in run("python", "-c", "import torch").stderr
    assert "pip install '.[export]'" in run("edge-ffcac", "export").stderr
    assert "INT8" in run("edge-ffcac", "install", default_bundle).stdout
    assert run("edge-ffcac", "enroll", "--label", "dog", *shots["dog"]).returncode == 0
    events = [json.loads(line) for line in run("edge-ffcac", "listen", "stream.wav", "--json").stdout.splitlines()]
    assert [(event["event"], event["label"], round(event["start"])) for event in events] == [
        ("start", "dog", 51),
        ("end", "dog", 51),
    ]
