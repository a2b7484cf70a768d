"""Drafts and still pictures, with no server."""

import base64
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.service.web.drafts import Drafts
from edge_ffcac.service.web.spectrogram import FRAME_SAMPLES, still_picture
from support.rig import PATIENCE, RATE
from support.sounds import room


def shades_of(blocks, length):
    picture = still_picture(blocks, length, columns=10)
    return np.frombuffer(base64.b64decode(picture["columns"]), np.uint8).reshape(-1, picture["bands"]).astype(int)


def test_a_draft_that_is_left_alone_is_closed_and_says_so():
    closed = threading.Event()
    drafts = Drafts("upload", most=2, minutes=0.001, close=threading.Event.set)
    number = drafts.add(closed)
    assert closed.wait(PATIENCE)
    with pytest.raises(FfcacError, match="That upload is over: it was left alone"):
        drafts.get(number)


@given(st.lists(st.integers(0, 4 * RATE), max_size=6), st.integers(0, 4 * RATE - 2 * FRAME_SAMPLES))
def test_a_picture_shows_a_click_in_its_place_however_the_sound_is_split(splits, place):
    samples = room(4) / 10
    samples[place : place + 400] += np.random.default_rng(0).uniform(-0.5, 0.5, 400).astype(np.float32)
    shades = shades_of([samples], len(samples))
    assert np.abs(shades - shades_of(np.split(samples, sorted(splits)), len(samples))).max() <= 1
    assert abs(shades.sum(axis=1).argmax() + 0.5 - 10 * place / len(samples)) < 0.7


@pytest.mark.parametrize("length", [0, 100, RATE])
def test_silence_is_a_black_picture(length):
    assert not shades_of([np.zeros(length, np.float32)], length).any()
