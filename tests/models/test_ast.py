import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from edge_ffcac.models.ast import DEVIATION, MEAN, Ast, ast_view, fit_positions
from edge_ffcac.models.complexity import complexity
from edge_ffcac.models.filterbanks import Framing
from edge_ffcac.models.heads import Fusion
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.frontend import spectrograms
from edge_ffcac.runtime.types import no_progress
from edge_ffcac.synthesis.sounds import synthesise
from edge_ffcac.training.model import start_network
from edge_ffcac.training.settings import train_settings

PLAIN = Framing(levelled=False)


def samples_for(frames):
    return 400 + 160 * (frames - 1)


@pytest.fixture(scope="module")
def full_size(tmp_path_factory):
    """The AudioSet checkpoint's class, sizes and layout, with seeded weights."""
    torch.manual_seed(1)
    model = transformers.ASTForAudioClassification(transformers.ASTConfig(num_labels=527)).eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if parameter.ndim == 1 or "position" in name:  # these start as constants, which would hide a mix-up
                parameter.add_(0.1 * torch.randn_like(parameter))
    folder = tmp_path_factory.mktemp("full-size")
    model.save_pretrained(folder / "ast")
    yield folder, model.base_model
    shutil.rmtree(folder)


@pytest.mark.filterwarnings("ignore:At least one mel filter")
def test_front_end_matches_transformers():
    sound = synthesise(3, 16_000, 16_000) + np.random.default_rng(0).normal(0, 0.01, 16_000).astype(np.float32)
    expected = transformers.ASTFeatureExtractor(max_length=98)(sound, sampling_rate=16_000)["input_values"][0]
    found = spectrograms([ast_view(PLAIN, decibels=False)], sound[None])[0, 0]
    # We add the floor where Kaldi clamps to it, so only bands within 30 dB of the floor may differ, by at most ln 2.
    clear = expected * 2 * DEVIATION + MEAN > np.log(1e-4)
    assert clear.mean() > 0.8
    np.testing.assert_allclose(found[clear], expected[clear], atol=5e-4)
    np.testing.assert_allclose(found, expected, atol=np.log(2) / (2 * DEVIATION))


def test_the_authors_front_end_is_decibels_under_asts_constants():
    sound = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)
    view = ast_view(Framing(16_000, 2048, 1024, levelled=False), decibels=True)
    decibels = transformers.audio_utils.spectrogram(
        sound, view.taper, 2048, 1024, power=2.0, center=False, mel_filters=view.filters, log_mel="dB"
    )
    np.testing.assert_allclose(spectrograms([view], sound[None])[0, 0], (decibels.T + 4.2677) / 9.138, atol=1e-3)


def test_every_block_matches_transformers_at_full_size(full_size):
    folder, reference = full_size
    assert any(
        ".encoder.layer.11.attention.attention.query." in key for key in load_file(folder / "ast/model.safetensors")
    )
    spectra = torch.randn(1, 1, 46, 128)
    with torch.no_grad():
        taps = Ast.pretrained(folder, samples_for(46), PLAIN).eval()(spectra)
        # Four of the 101 columns, from the middle, and no class tokens.
        positions = reference.embeddings.position_embeddings[0, 2:].reshape(12, 101, 768)[:, 48:52].reshape(48, 768)
        x = reference.embeddings.patch_embeddings(spectra[:, 0]) + positions
        for layer, tap in zip(reference.layers, taps, strict=True):
            x = layer(x)
            torch.testing.assert_close(tap, reference.layernorm(x).reshape(1, 12, 4, 768).mean(1), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("data", "seconds", "giga_macs", "million_parameters"),
    [("ls-100", 2, 19.54, 87.82), ("nsynth-100", 4, 5.16, 87.69), ("fsc-89", 1, 3.10, 87.57)],
)
def test_table_7(full_size, presets, data, seconds, giga_macs, million_parameters):
    cost = complexity(
        start_network(train_settings(presets / "mar-code.toml", data), seconds, full_size[0], no_progress)
    )
    assert cost["macs"] == pytest.approx(giga_macs * 1e9, rel=0.03)
    assert cost["parameters"] == pytest.approx(million_parameters * 1e6, rel=0.03)
    tokens = {"ls-100": 228, "nsynth-100": 60, "fsc-89": 36}[data]
    assert cost["all_macs"] - cost["macs"] == 12 * 2 * tokens**2 * 768


@pytest.mark.parametrize(("frames", "columns"), [(16, 1), (25, 1), (26, 2), (201, 19), (1100, 109)])
def test_equation_2_for_any_length(small_weights, frames, columns):
    model = Ast.pretrained(small_weights, samples_for(frames))
    assert model.positions.shape[1] == 12 * columns
    assert model(torch.zeros(1, 1, frames, 128))[-1].shape == (1, columns, 32)


def test_a_window_shorter_than_a_patch_is_refused(small_weights):
    with pytest.raises(FfcacError, match="15 frames"):
        Ast.pretrained(small_weights, samples_for(15))


def test_an_image_model_is_adapted(tmp_path):
    config = transformers.ViTConfig(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=16)
    image = transformers.ViTForImageClassification(config)
    image.save_pretrained(tmp_path / "ast")
    model, embeddings = Ast.pretrained(tmp_path, samples_for(56)), image.vit.embeddings
    patch = torch.randn(1, 1, 16, 16)
    torch.testing.assert_close(model.patches(patch), embeddings.patch_embeddings.projection(patch.expand(1, 3, 16, 16)))
    middle = embeddings.position_embeddings[0, 1:].reshape(14, 14, 16)[1:13, 5:10]
    torch.testing.assert_close(model.positions[0], middle.reshape(60, 16))
    assert "image model" in model.origin


def test_positions_are_stretched_along_a_longer_axis():
    stretched = fit_positions(torch.tensor([[[0.0], [4.0]]]), (1, 4))
    assert stretched.flatten().tolist() == [0, 1, 3, 4]


def test_a_partial_damaged_or_foreign_checkpoint_is_refused(small_weights, tmp_path):
    file = shutil.copytree(small_weights / "ast", tmp_path / "ast") / "model.safetensors"
    save_file({key: value for key, value in load_file(file).items() if ".3." not in key}, file)
    with pytest.raises(FfcacError, match="lacks 16 weights"):
        Ast.pretrained(tmp_path, 16_000)
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(FfcacError, match="damaged"):
        Ast.pretrained(tmp_path, 16_000)
    shutil.copytree(small_weights / "resnet18", tmp_path / "ast", dirs_exist_ok=True)
    with pytest.raises(FfcacError, match="type 'resnet'"):
        Ast.pretrained(tmp_path, 16_000)


@torch.no_grad()
def test_fusion_is_equations_3_and_4():
    fusion, taps = Fusion(3, 8), [torch.randn(2, 5, 8) for _ in range(4)]
    first, _, second, _ = fusion.weigh
    for clip, found in enumerate(fusion(taps)):
        features = [tap[clip].mean(0) for tap in taps[1:]]
        weights = second(first(torch.cat(features)).relu()).softmax(0)
        torch.testing.assert_close(found, sum(w * feature for w, feature in zip(weights, features, strict=True)))
