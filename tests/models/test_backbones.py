"""The torch backbones and the NumPy front end, each against its independent reference."""

import dataclasses

import numpy as np
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from transformers import WhisperFeatureExtractor, WhisperModel

from edge_ffcac import FfcacError
from edge_ffcac.calibration import build
from edge_ffcac.calibration.sound import calibration_windows
from edge_ffcac.models import weights as hub
from edge_ffcac.models.backbone import load_backbone
from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.types import no_progress
from edge_ffcac.synthesis.household import in_a_room


def as_published(view):
    return dataclasses.replace(view, peak=None, remove_dc=False)


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
@pytest.mark.parametrize("label", ["dog", "siren", "clapping"])
def test_yamnet_matches_litert(weights, shots, label):
    samples = read_clip(shots[label][0], 16000)
    start = min(max(0, np.abs(samples).argmax() - 4000), len(samples) - 15600)
    window = samples[start : start + 15600]
    reference = Interpreter(str(weights / "yamnet.tflite"), experimental_preserve_all_tensors=True)
    reference.allocate_tensors()
    reference.set_tensor(reference.get_input_details()[0]["index"], window)
    reference.invoke()
    tensors = {tensor["name"]: tensor for tensor in reference.get_tensor_details()}
    pooled = tensors["tower0/network/layer28/reduce_mean"]
    scale, zero = pooled["quantization"]
    expected = (reference.get_tensor(pooled["index"]).ravel().astype(float) - zero) * scale

    model = load_backbone("yamnet", weights, 15600)
    spectra = spectrograms([as_published(model.views[0])], window[None])
    with torch.no_grad():
        found = model.activations(torch.from_numpy(spectra), 27)[-1].mean(dim=(0, 2, 3)).numpy()

    assert np.abs(spectra[0, 0] - reference.get_tensor(tensors["log_mel_spectrogram"]["index"])).max() < 0.01
    assert found @ expected / np.linalg.norm(found) / np.linalg.norm(expected) > 0.97


@pytest.fixture(scope="module")
def whisper():
    return load_backbone("whisper-tiny", None, 15600)


def test_whisper_front_end_matches_transformers(whisper):
    samples = in_a_room(np.random.default_rng(0), 2, [(0.2, "phone")])
    expected = WhisperFeatureExtractor()(samples, sampling_rate=16000).input_features[0].T[2:190]
    # Whisper centres its frames, and so its third starts at sample 120.
    view = dataclasses.replace(as_published(whisper.views[0]), floor=1e-20)
    found = spectrograms([view], samples[None, 120:])[0, 0, : len(expected)]
    assert np.abs(np.maximum(found, expected.max() - 2) - expected).max() < 1e-3


def test_whisper_matches_transformers_with_its_positions_cut(whisper):
    encoder = WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval()
    encoder.config.max_source_positions = 48
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:48])
    window = in_a_room(np.random.default_rng(0), 0.975, [(0.1, "knock")])
    spectra = torch.from_numpy(spectrograms(whisper.views, window[None]))
    with torch.no_grad():
        expected = encoder(spectra[:, 0].transpose(1, 2)).last_hidden_state
        torch.testing.assert_close(encoder.layer_norm(whisper(spectra)[-1]), expected, atol=1e-3, rtol=1e-3)


@pytest.fixture
def fake_refusing_hub(monkeypatch):
    def refuse(repository, file):
        raise OSError("403")

    monkeypatch.setattr(hub, "hf_hub_download", refuse)


def test_a_backbone_asked_for_by_name_is_never_replaced(weights, fake_refusing_hub):
    with pytest.raises(FfcacError, match="openai/whisper-tiny"):
        build.build_network("yamnet+whisper-tiny", weights, count=16)


def test_other_weights_and_names_are_refused(tmp_path):
    (tmp_path / "yamnet.tflite").write_text("<html>403 Forbidden</html>")
    with pytest.raises(FfcacError, match="does not hold YAMNet"):
        load_backbone("yamnet", tmp_path, 15600)
    with pytest.raises(FfcacError, match="Choose from: yamnet"):
        load_backbone("yamnt", None, 15600)


def test_calibration_is_seeded_and_takes_half_from_the_users_audio(notes):
    plain = calibration_windows(12, 15600, 16000, None, no_progress)
    assert np.array_equal(plain, calibration_windows(12, 15600, 16000, None, no_progress))
    mixed = calibration_windows(12, 15600, 16000, notes / "note 0", no_progress)
    assert sum(any(np.array_equal(window, other) for other in plain) for window in mixed) == 6
