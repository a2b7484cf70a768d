import copy
import math

import numpy as np
import pytest
import torch
import transformers
from scipy import signal

from edge_ffcac.models.filterbanks import Framing, centre_frequencies, gammatone_bank
from edge_ffcac.models.resnet import ResNet18, resnet_views
from edge_ffcac.runtime.types import no_progress
from edge_ffcac.training.model import CosineModel, start_network
from edge_ffcac.training.perturbation import perturbed_predictions, uncertainty
from edge_ffcac.training.settings import train_settings

RATE = 16_000


def scipy_filter(band):
    """SciPy's sampled impulse response, scaled so that its power response has an area of one."""
    taps, _ = signal.gammatone(centre_frequencies(128, RATE)[band], "fir", numtaps=4000, fs=RATE)
    return taps / math.sqrt(np.sum(taps**2) * RATE / 2)


@pytest.mark.parametrize("band", [0, 10, 40, 80, 110])
def test_gammatone_responses_match_scipy(band):
    expected = np.abs(np.fft.rfft(scipy_filter(band), 4096)) ** 2
    np.testing.assert_allclose(gammatone_bank(128, 4096, RATE)[:, band], expected, atol=0.005 * expected.max())


def test_the_gammatone_view_matches_filtering_in_time():
    rng = np.random.default_rng(0)
    sound = signal.lfilter([1], [1, -0.9], rng.normal(0, 0.05, 4 * RATE)).astype(np.float32)
    view = resnet_views(Framing(levelled=False), gammatone=True)[1]
    found = view.energies(sound).mean(axis=0) / (np.sum(view.taper**2) * view.fft_size / 2)
    for band in range(10, 120, 10):
        expected = np.mean(signal.fftconvolve(sound, scipy_filter(band), "same") ** 2)
        assert 10 * math.log10(found[band] / expected) == pytest.approx(0, abs=0.5)


@torch.no_grad()
def test_taps_match_transformers_on_the_mixed_views(small_weights):
    model = ResNet18.pretrained(small_weights, RATE, keep_bands=False).eval()
    model.alpha_logit.fill_(math.log(0.8 / 0.2))
    spectra = torch.randn(2, 2, 98, 128)
    image = (0.8 * spectra[:, :1] + 0.2 * spectra[:, 1:]).expand(-1, 3, -1, -1)
    expected = transformers.ResNetModel.from_pretrained(small_weights / "resnet18")(image).pooler_output.flatten(1)
    torch.testing.assert_close(model(spectra)[-1].mean(dim=1), expected, atol=1e-4, rtol=1e-4)


def test_uncertainty_is_the_nuclear_norm_of_each_samples_predictions():
    agreed, flat, split = torch.eye(5)[[0] * 5], torch.full((5, 5), 0.2), torch.eye(5)[[0, 0, 0, 0, 1]]
    found = uncertainty(torch.stack([agreed, flat, split, torch.eye(5)], dim=1))
    assert found.tolist() == pytest.approx([math.sqrt(5), math.sqrt(5), 3, 5], abs=1e-5)


def test_perturbed_passes_differ_repeat_and_leave_the_model_alone(small_weights):
    model = CosineModel(
        start_network(train_settings(backbone="resnet18"), 1, small_weights, no_progress), 7, 16
    ).train()
    before, spectra = copy.deepcopy(model.state_dict()), [torch.randn(3, 2, 96, 128)]
    passes = perturbed_predictions(model, spectra, 5, 0.1, seed=4)
    assert passes.shape == (5, 3, 7)
    assert (passes[0] - passes[1]).abs().max() > 1e-3
    assert torch.equal(passes, perturbed_predictions(model, spectra, 5, 0.1, seed=4))
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)
    torch.testing.assert_close(perturbed_predictions(model, spectra, 2, 0, seed=4)[1], model(spectra).softmax(1))
