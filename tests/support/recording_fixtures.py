import numpy as np
import pytest

from edge_ffcac.runtime.audio.decode import read_clip, stream_file


@pytest.fixture(scope="session")
def same_state():
    def check(first, second):
        ours, theirs = first.snapshot().model, second.snapshot().model
        assert (ours.classes, ours.classifier.penalty) == (theirs.classes, theirs.classifier.penalty)
        np.testing.assert_allclose(ours.classifier.weights, theirs.classifier.weights, atol=1e-6)

    return check


@pytest.fixture(scope="session")
def stream(data):
    """The first minute of the home scene: a rooster, a siren and a dog among other sounds."""
    blocks = stream_file(data / "scenes/home/stream.opus", 16000)
    return np.concatenate([next(blocks) for _ in range(7)])


@pytest.fixture(scope="session")
def in_room(data):
    """Lays (second, samples) over the home scene's room, about 20 dB above it."""
    room = read_clip(data / "scenes/home/room.opus", 16000)[: 10 * 16000]

    def mix(seconds, *sounds):
        samples = np.resize(np.r_[room, room[::-1]], seconds * 16000)
        for start, sound in sounds:
            samples[int(start * 16000) :][: len(sound)] += sound * (10 * room.std() / sound.std())
        return samples

    return mix
