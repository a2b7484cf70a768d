"""The listener's own logic, with the toy extractor and synthesised sound."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_ffcac import FfcacError, Listener
from edge_ffcac.runtime.audio.resample import Chunk, at_rate
from edge_ffcac.runtime.detection.windows import Windows
from support.sounds import RATE, room, scene

SCRIPT = [(2, "dog"), (7, "siren"), (12, "rooster")]
SCENE = scene(16, *SCRIPT)


def ends(events):
    return [dataclasses.replace(event, id=0, time="", source="") for event in events if event.event == "end"]


def timeline(events):
    return [(round(event.start), event.label) for event in ends(events)]


def at(rate, samples):
    return np.concatenate(list(at_rate([Chunk(samples, RATE)], rate)))


@given(st.lists(st.integers(0, 3 * RATE), max_size=8))
def test_windows_are_a_hop_apart_whatever_the_chunks(toy_taught_once, cuts):
    manifest, samples = toy_taught_once.bundle.manifest, np.arange(3 * RATE, dtype=np.float32)
    cutter = Windows(manifest)
    windows = [window for part in np.split(samples, sorted(cuts)) for window in cutter.cut(part)]
    assert [window.offset for window in windows] == [manifest.hop_samples * index for index in range(5)]
    for window in windows:
        assert np.array_equal(window.samples, samples[window.offset :][: manifest.window_samples])


@settings(max_examples=5)
@given(size=st.integers(150, 200_000))
def test_the_size_of_the_chunks_changes_no_event_at_another_rate_and_in_stereo(toy_taught_once, size):
    stereo = np.c_[at(44100, scene(16, SCRIPT[0])), at(44100, scene(16, *SCRIPT[1:]))]
    expected = ends(toy_taught_once.listen(stereo, sample_rate=44100))
    assert timeline(expected) == SCRIPT
    chunks = np.split(stereo, range(size, len(stereo), size))
    assert ends(toy_taught_once.listen(chunks, sample_rate=44100)) == expected


def test_the_python_api_takes_a_sample_rate_and_a_channel(toy_taught):
    cats, dog = [at(48000, scene(2, (0.2, "cat"))) * gain for gain in (1, 0.5)], at(48000, scene(2, (0.2, "dog")))
    toy_taught.enroll({"cat": [np.c_[dog, cat] for cat in cats]}, sample_rate=48000, channel=1)
    assert toy_taught.classify(scene(2, (0.4, "cat"))).label == "cat"
    both = np.c_[dog, cats[0]]
    assert [toy_taught.classify(both, sample_rate=48000, channel=n).label for n in (None, 1)] == ["dog", "cat"]
    assert [event.label for event in ends(toy_taught.listen(both, sample_rate=48000, channel=1))] == ["cat"]


def test_feed_takes_columns_integers_and_a_buffer_that_is_filled_again(toy_taught_once):
    listener, events = Listener(toy_taught_once), []
    buffer = np.empty((1600, 1), np.float32)
    for part in SCENE.reshape(-1, 1600, 1):
        buffer[:] = part
        events += listener.feed(buffer)
    assert ends(events + listener.finish()) == ends(toy_taught_once.listen(SCENE))
    assert timeline(toy_taught_once.listen((SCENE * 32767).astype(np.int16))) == SCRIPT
    with pytest.raises(FfcacError, match="frombuffer"):
        listener.feed(bytes(3200))
    assert toy_taught_once.events() == []


def test_a_source_that_ends_or_breaks_ends_its_event(toy_taught_once, sounds):
    siren, listener = sounds.wail[: 5 * RATE], Listener(toy_taught_once)
    events = listener.feed(siren) + listener.skip(3600 * RATE) + listener.feed(siren) + listener.finish()
    np.testing.assert_allclose([(event.start, event.end) for event in ends(events)], [(0, 5), (3605, 3610)], atol=0.6)


@pytest.mark.parametrize(("gap", "spans"), [(0.5, [(0, 6.5)]), (8, [(0, 3), (11, 14)])])
def test_a_gap_moves_the_clock_and_only_a_long_one_cuts_an_event(toy_taught_once, sounds, gap, spans):
    siren, listener = sounds.wail[: 3 * RATE], Listener(toy_taught_once)
    events = listener.hear(Chunk(siren, RATE)) + listener.hear(Chunk(siren, RATE, gap)) + listener.finish()
    np.testing.assert_allclose([(event.start, event.end) for event in ends(events)], spans, atol=0.1)


@pytest.mark.parametrize("given_as", ["file", "arrays"])
def test_an_extractor_with_another_rate_is_taken_up_while_listening(
    toy_taught, other_toy_bundle, tmp_path, monkeypatch, caplog, given_as
):
    monkeypatch.setattr("edge_ffcac.runtime.detection.listener.CHECK_SECONDS", 0)
    caplog.set_level("INFO")
    script = [(2, "dog"), (20, "siren"), (26, "rooster")]
    samples = scene(32, *script)
    soundfile.write(tmp_path / "a.wav", samples, RATE)
    listening = toy_taught.listen(tmp_path / "a.wav" if given_as == "file" else np.split(samples, 32), live=True)
    events = [next(listening), next(listening)]
    toy_taught.install(other_toy_bundle)
    assert timeline([*events, *listening]) == script
    assert caplog.text.count("Now listening with") == 1
    for event, rate in zip(toy_taught.events(), (24000, 24000, RATE), strict=True):
        (tmp_path / "event.wav").write_bytes(toy_taught.event_audio(event.id))
        assert soundfile.info(tmp_path / "event.wav").samplerate == rate
        assert toy_taught.classify(tmp_path / "event.wav").label == event.label


def test_memory_does_not_grow_in_live_listening(toy_taught, monkeypatch):
    monkeypatch.setattr("edge_ffcac.runtime.detection.recent.HELD_SECONDS", 60)
    listener, minute = Listener(toy_taught, live=True), np.r_[SCENE, room(44)]
    tracemalloc.start()
    sizes = []
    for _ in range(5):
        assert len(ends(listener.feed(minute))) == 3
        toy_taught.sinks.events.flush()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[1] < 100_000  # one event's audio is 160,000 bytes
