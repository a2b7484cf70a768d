"""A home, sounds and servers for tests of a running command."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from support.rig import RATE, Running
from support.servers import SoundServer
from support.sounds import room, takes

TOKEN = "the-token-of-the-test-home"


@pytest.fixture(scope="session")
def program():
    """Finds a program, or skips the test."""

    def find(name):
        return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def sounds():
    """A SYNTHESISED room, and takes of synthesised sounds in it."""
    hiss, dogs, sirens = room(20), takes("dog"), takes("siren")
    bark = np.concatenate([hiss[:RATE], dogs[0], hiss[: 5 * RATE]])
    return SimpleNamespace(
        room=hiss, dogs=dogs, roosters=takes("rooster"), sirens=sirens, bark=bark, wail=np.tile(sirens[0], 20)
    )


@pytest.fixture(scope="session")
def first_home(new_toy_home, sounds):
    with new_toy_home() as home:
        home.enroll({"dog": sounds.dogs, "siren": sounds.sirens}, background=[sounds.room])
    (home.path / "token").touch(0o600)
    (home.path / "token").write_text(TOKEN)
    return home.path


@pytest.fixture
def folder():
    """A scratch folder with a path short enough for a Unix socket, which other users may enter."""
    with tempfile.TemporaryDirectory(prefix="ffcac-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def home_path(first_home, folder):
    """The path of a home that knows `dog` and `siren`."""
    return Path(shutil.copytree(first_home, folder / "home"))


@pytest.fixture
def closing(folder):
    """Closes what it is given when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.callback(thing.close) and thing


@pytest.fixture
def start(closing, home_path):
    """Starts a command on the taught home."""

    def start(*arguments, **options):
        running = closing(Running(*arguments, "--home", home_path, **options))
        running.token = TOKEN
        return running

    return start


@pytest.fixture
def pulse(program, closing, folder):
    program("pulseaudio")
    (folder / "pulse").mkdir()
    return closing(SoundServer(folder / "pulse"))


@pytest.fixture
def certificate(program, folder):
    """The paths of a self-signed certificate for 127.0.0.1 and of its key."""
    paths = folder / "certificate.pem", folder / "key.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost -addext"
    names = "subjectAltName=IP:127.0.0.1,DNS:localhost"
    command = [program("openssl"), *options.split(), names, "-out", paths[0], "-keyout", paths[1]]
    subprocess.run(command, check=True, capture_output=True)
    return paths
