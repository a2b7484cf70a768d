"""Homes, and shots to teach them. Each has a twin, named toy, that needs no recordings and no pretrained weights."""

import shutil
from contextlib import contextmanager

import pytest
import soundfile

from edge_ffcac import Home
from support import sounds

TAUGHT = ("dog", "rooster", "siren")


def home_maker(bundle, tmp_path_factory):
    empty = tmp_path_factory.mktemp("empty")
    with Home(empty) as home:
        home.install(bundle)

    def make(like=None):
        return Home(shutil.copytree(like.path if like else empty, tmp_path_factory.mktemp("homes") / "home"))

    return make


@contextmanager
def removed_afterwards(home):
    with home:
        yield home
    shutil.rmtree(home.path, ignore_errors=True)


@pytest.fixture(scope="session")
def new_home(yamnet_bundle, tmp_path_factory):
    """Makes a home with the yamnet bundle and no classes, or a copy of another home."""
    return home_maker(yamnet_bundle, tmp_path_factory)


@pytest.fixture
def home(new_home):
    with removed_afterwards(new_home()) as home:
        yield home


@pytest.fixture(scope="session")
def shots(data):
    """Five real recordings of each of eight everyday sounds."""
    return {folder.name: sorted(folder.iterdir()) for folder in sorted((data / "scenes/home/shots").iterdir())}


@pytest.fixture(scope="session")
def taught_once(new_home, shots, data):
    with new_home() as home:
        home.enroll({label: shots[label] for label in TAUGHT}, [data / "scenes/home/room.opus"])
    return home


@pytest.fixture
def taught(new_home, taught_once):
    """A home that knows dog, rooster, siren and the room."""
    with removed_afterwards(new_home(taught_once)) as home:
        yield home


@pytest.fixture(scope="session")
def toy_bundle(tmp_path_factory):
    from support.toy_model import write_toy_bundle

    return write_toy_bundle(tmp_path_factory.mktemp("toy") / "toy.ffcac")


@pytest.fixture(scope="session")
def other_toy_bundle(tmp_path_factory):
    """Another extractor, with another width and sample rate."""
    from support.toy_model import write_toy_bundle

    return write_toy_bundle(tmp_path_factory.mktemp("toy") / "other.ffcac", 24_000, seed=1, widths=(64, 128))


@pytest.fixture(scope="session")
def new_toy_home(toy_bundle, tmp_path_factory):
    return home_maker(toy_bundle, tmp_path_factory)


@pytest.fixture
def toy_home(new_toy_home):
    with removed_afterwards(new_toy_home()) as home:
        yield home


@pytest.fixture(scope="session")
def toy_shots(tmp_path_factory):
    """Five WAV files of each synthesised sound, in a folder for each label."""
    root, files = tmp_path_factory.mktemp("toy-shots"), {}
    for label in sounds.SOUNDS:
        (root / label).mkdir()
        files[label] = [root / label / f"{number}.wav" for number in range(5)]
        for path, samples in zip(files[label], sounds.takes(label), strict=True):
            soundfile.write(path, samples, sounds.RATE)
    return files


@pytest.fixture(scope="session")
def toy_taught_once(new_toy_home, toy_shots):
    with new_toy_home() as home:
        home.enroll({label: toy_shots[label] for label in TAUGHT}, [sounds.room(20)])
    return home


@pytest.fixture
def toy_taught(new_toy_home, toy_taught_once):
    with removed_afterwards(new_toy_home(toy_taught_once)) as home:
        yield home
