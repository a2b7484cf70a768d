"""At default settings, the device's commands open no network connection and write nothing outside the home.

They run in a network namespace of their own, so that a failure sends nothing. strace sees their children too.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from support import sounds
from support.rig import COMMAND, pcm

NAMESPACE = ["unshare", "--user", "--map-root-user", "--net"]
CHANGES = "creat|mkdir|mknod|rename|link|symlink|unlink|rmdir|truncate|chmod|fchmod|bind"
A_CHANGE = re.compile(rf"^\d+ +(({CHANGES})(at2?)?\(|open(at2?)?\(.*O_(WRONLY|RDWR|CREAT))")
A_PACKET = re.compile(r"^\d+ +(connect|sendto|sendmsg|sendmmsg)\(.*AF_INET")
# PortAudio tries each sound system, and their client libraries keep sockets and cookies in places of their own.
SOUND_SYSTEMS = re.compile(r"^/dev/(null|snd/|shm/(jack|pulse))|/\.config(/pulse(/.*)?)?$|^/tmp/pulse-")
A_PATH = re.compile(r'(?:<([^<>]*)>, )?"([^"]*)"')  # with the folder that it starts from, if any
SCRIPT = """
    install {bundle}
    enroll --label dog {dog}
    enroll --background room.wav
    classify scene.wav
    listen scene.wav
    listen - --live < scene.raw
    correct 1 --label dog
    rename dog Rex
    tune --sensitivity 0.6
    backup home/backup.db
    forget Rex --yes
    restore home/backup.db
    doctor
"""


@pytest.fixture
def traced(program, pulse, tmp_path):
    """Runs shell commands as a new user would, and gives their output, their packets and the paths that they change."""
    if subprocess.run([program("unshare"), *NAMESPACE[1:], "true"]).returncode:
        pytest.skip("this system does not allow a network namespace")
    (tmp_path / "user").mkdir()
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment |= {"HOME": str(tmp_path / "user"), "EDGE_FFCAC_HOME": str(tmp_path / "home")}
    environment |= {name: pulse.env[name] for name in ("PULSE_SERVER", "PULSE_SOURCE")}
    shutil.copy(pulse.folder / ".asoundrc", tmp_path / "user")
    environment["PYTHONDONTWRITEBYTECODE"] = "1"  # an installed wheel is compiled already

    def run(script):
        strace = [program("strace"), "-f", "-y", "--seccomp-bpf", "-e", "trace=%file,%network", "-o", "trace"]
        command = [*NAMESPACE, *strace, "sh", "-ec", script]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        calls = (tmp_path / "trace").read_text().splitlines()
        changes = [call for call in calls if A_CHANGE.match(call) and " = -1 " not in call]
        paths = {Path(tmp_path, *found) for call in changes for found in A_PATH.findall(call)}
        return (
            result.stdout,
            list(filter(A_PACKET.match, calls)),
            {path for path in paths if not SOUND_SYSTEMS.search(str(path))},
        )

    return run


def test_the_devices_commands_keep_to_the_home(traced, toy_bundle, toy_shots, pulse, tmp_path):
    pulse.play(np.tile(sounds.room(10), 60))  # for `doctor` to record
    scene = sounds.scene(8, (2, "dog"))
    soundfile.write(tmp_path / "scene.wav", scene, sounds.RATE)
    soundfile.write(tmp_path / "room.wav", sounds.room(10), sounds.RATE)
    (tmp_path / "scene.raw").write_bytes(pcm(scene))
    lines = SCRIPT.format(bundle=shlex.quote(str(toy_bundle)), dog=shlex.quote(str(toy_shots["dog"][0].parent)))

    output, packets, paths = traced("\n".join(f"{shlex.quote(COMMAND)} {line}" for line in lines.strip().splitlines()))

    assert "records, at" in output and "reproduces the reference embeddings" in output
    assert tmp_path / "home/events.db" in paths
    assert not packets
    assert not {path for path in paths if not path.is_relative_to(tmp_path / "home")}


def test_the_trace_sees_a_childs_connection_and_file(traced, tmp_path):
    _, packets, paths = traced("bash -c 'echo > ~/stray; echo > /dev/tcp/127.0.0.1/9' || true")
    assert len(packets) == 1 and tmp_path / "user/stray" in paths
