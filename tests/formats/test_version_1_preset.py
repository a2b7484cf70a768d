"""What release 0.1.0 made from a paper's preset still opens, and listens as any extractor does.

version_1_preset/ holds a run of mvf2p.toml on synthesised sounds, from a narrow ResNet with seeded weights, its FP32
bundle, and the state of a home that was taught a knock and a phone with it.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from edge_ffcac import Home
from edge_ffcac.evaluation.embeddings import bundle_embeddings
from edge_ffcac.runtime.bundle import REFERENCE_EMBEDDINGS, REFERENCE_WINDOWS, Bundle
from edge_ffcac.synthesis.household import in_a_room
from edge_ffcac.training.checkpoint import load_checkpoint, read_class_weights
from edge_ffcac.training.deployment import deploy

FILES = Path(__file__).with_name("version_1_preset")
BUNDLE = FILES / "bundle.ffcac"
IDENTITY = "fc9eb0c18721a0330457059a67a6f85f041923a01d22e3186371e3221843987a"


@pytest.mark.parametrize("gain", [1, 0.03])
def test_the_home_keeps_its_shots_and_hears_at_any_level(tmp_path, gain):
    """At the lower level, that release heard no phone, and one knock that never ended."""
    shutil.copyfile(FILES / "state.db", tmp_path / "state.db")
    shutil.copyfile(BUNDLE, tmp_path / "bundle-cb5addef1ce0c159.ffcac")
    sound = in_a_room(np.random.default_rng(1), 18, [(2, "doorbell"), (7, "phone"), (13, "smoke alarm")])
    with Home(tmp_path) as home:
        classes = [(info.label, info.shots, info.recognised) for info in home.classes()]
        heard = [(round(event.start), event.label) for event in home.listen(gain * sound) if event.event == "end"]
    assert classes == [("knock", 5, 5), ("phone", 5, 5)]
    assert heard == [(7, "phone")]


def test_the_bundle_installs(tmp_path):
    with Home(tmp_path) as home:
        assert not home.install(BUNDLE).advice  # which checks the graph against the reference embeddings
        assert home.bundle.exported.identity == IDENTITY


def test_the_papers_classifiers_take_the_bundle_as_it_was_exported():
    windows, expected = map(Bundle(BUNDLE).array, (REFERENCE_WINDOWS, REFERENCE_EMBEDDINGS))
    with bundle_embeddings(BUNDLE, "cpu") as embeddings:
        np.testing.assert_allclose(embeddings.for_classifier("ridge").extractor.embed(windows), expected, atol=1e-3)
        on_device = embeddings.for_classifier("device")
        assert np.linalg.norm(on_device.extractor.embed(windows), axis=1) == pytest.approx(1, abs=1e-4)
        assert np.linalg.norm(on_device.background, axis=1) == pytest.approx(1, abs=1e-4)


def test_the_run_is_the_extractor_that_it_was_and_can_be_deployed():
    windows, expected = map(Bundle(BUNDLE).array, (REFERENCE_WINDOWS, REFERENCE_EMBEDDINGS))
    network = load_checkpoint(FILES / "run")
    np.testing.assert_allclose(network.extractor().embed(windows), expected, atol=1e-3)
    assert read_class_weights(FILES / "run") == {}
    made = deploy(FILES / "run", network, 32, None, lambda *_: None)
    np.testing.assert_allclose(made.network.extractor().embed(made.windows), made.embeddings, atol=1e-3)
