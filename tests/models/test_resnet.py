import copy
import math

import numpy as np
import pytest
import torch
import transformers
from scipy import signal

from edge_ffcac.models.filterbanks import Framing, erb_centres, gammatone_bank, mel_centres
from edge_ffcac.models.resnet import ResNet18, gammatone_view, mel_view
from edge_ffcac.runtime.types import no_progress
from edge_ffcac.training.model import CosineModel, start_network
from edge_ffcac.training.perturbation import nuclear_norm, perturbed_predictions, uncertainty
from edge_ffcac.training.settings import train_settings

RATE = 16_000


def scipy_filter(hertz):
    """SciPy's sampled impulse response, scaled so that its power response has an area of one."""
    taps, _ = signal.gammatone(hertz, "fir", numtaps=4000, fs=RATE)
    return taps / math.sqrt(np.sum(taps**2) * RATE / 2)


@pytest.mark.parametrize("band", [0, 10, 40, 80, 110])
def test_gammatone_responses_match_scipy(band):
    centres = erb_centres(128, RATE)
    expected = np.abs(np.fft.rfft(scipy_filter(centres[band]), 4096)) ** 2
    np.testing.assert_allclose(gammatone_bank(centres, 4096, RATE)[:, band], expected, atol=0.005 * expected.max())


def pulses_and_noise():
    rng = np.random.default_rng(0)
    pulses = (rng.random(4 * RATE) < 30 / RATE) * rng.normal(0, 1, 4 * RATE)
    return signal.lfilter([1], [1, -0.9], pulses + rng.normal(0, 0.01, 4 * RATE)).astype(np.float32)


@pytest.mark.parametrize("band", [45, 60, 90, 115])
def test_the_gammatone_view_is_the_peak_of_each_filters_output_in_each_hop(band):
    """Against SciPy's filter, without its delay, on the whole sound. Below 1 kHz a filter outlasts the frame."""
    sound, view = pulses_and_noise(), gammatone_view(Framing(levelled=False), in_time=True)
    gains = np.abs(np.fft.rfft(scipy_filter(mel_centres(128, RATE)[band]), len(sound)))
    envelope = np.abs(signal.hilbert(np.fft.irfft(np.fft.rfft(sound) * gains)))
    found = view.energies(sound)[:, band]
    peaks = envelope[130::20][: 8 * len(found)].reshape(-1, 8).max(axis=1)  # of samples 120 to 280 of each frame
    # A Hann taper of 400 samples sums 150 times the power, half of it at positive frequencies.
    errors = 10 * np.log10(found / (peaks**2 * 150 * 512 / 4))
    assert np.quantile(np.abs(errors), 0.9) < 1


@pytest.mark.parametrize(("in_time", "least", "most"), [(True, 1, 10), (False, 0, 0.01)])
def test_only_filtering_in_time_adds_to_the_mel_view(in_time, least, most):
    """The median error, in decibels, of the best linear map from the one to the other."""
    sound, framing = pulses_and_noise(), Framing(levelled=False)
    mel, gammatone = (v.energies(sound).astype(float) for v in (mel_view(framing), gammatone_view(framing, in_time)))
    level = mel.sum(axis=1, keepdims=True)
    rebuilt = mel @ np.linalg.lstsq(mel / level, gammatone / level, rcond=None)[0]
    assert least <= np.median(np.abs(10 * np.log10(rebuilt.clip(1e-20) / gammatone))) < most


def test_the_gammatone_view_tells_a_click_from_a_hiss_with_the_same_spectrum():
    click = np.eye(400, dtype=np.float32)[190]
    hiss = np.fft.irfft(np.exp(2j * np.pi * np.random.default_rng(0).random(201))).astype(np.float32)
    view = gammatone_view(Framing(levelled=False), in_time=True)
    assert np.median(view.energies(click)[0, 100:] / view.energies(hiss)[0, 100:]) > 3


@torch.no_grad()
def test_taps_match_transformers_on_the_mixed_views(small_weights):
    model = ResNet18.pretrained(small_weights, RATE, keep_bands=False).eval()
    model.alpha_logit.fill_(math.log(0.8 / 0.2))
    spectra = torch.randn(2, 2, 98, 128)
    image = (0.8 * spectra[:, :1] + 0.2 * spectra[:, 1:]).expand(-1, 3, -1, -1)
    expected = transformers.ResNetModel.from_pretrained(small_weights / "resnet18")(image).pooler_output.flatten(1)
    torch.testing.assert_close(model(spectra)[-1].mean(dim=1), expected, atol=1e-4, rtol=1e-4)


def test_the_norm_is_the_nuclear_norm_where_every_pass_is_sure():
    answers = torch.eye(7)[torch.randint(7, (5, 20), generator=torch.Generator().manual_seed(0))]
    torch.testing.assert_close(nuclear_norm(answers), torch.linalg.matrix_norm(answers.transpose(0, 1), "nuc"))


def test_the_less_certain_a_clip_the_more_it_weighs():
    agreed, split = torch.eye(10)[[0] * 5], torch.eye(10)[[0, 0, 0, 0, 1]]
    scattered, unplaced = torch.eye(10)[:5], torch.full((5, 10), 0.1)
    found = uncertainty(torch.stack([agreed, split, scattered, unplaced], dim=1))
    assert found.tolist() == pytest.approx([1, 1.8, 5, 10], abs=1e-4)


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
