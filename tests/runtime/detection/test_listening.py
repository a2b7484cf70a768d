"""On real recordings, one sound is one event, and nothing else is any."""

import dataclasses
from collections import Counter
from unittest import mock

import numpy as np
import pytest

from edge_ffcac import Home, Listener
from edge_ffcac.runtime.audio.activity import trim
from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.synthesis.household import in_a_room, knock
from edge_ffcac.synthesis.sounds import coloured_noise

RATE = 16000


def ends(events):
    return [dataclasses.replace(event, id=0, time="") for event in events if event.event == "end"]


def test_real_events_are_found_where_they_are(taught_once, stream):
    events = list(taught_once.listen(stream))
    assert [(event.event, event.label) for event in events] == [
        (kind, label) for label in ("rooster", "siren", "dog") for kind in ("start", "end")
    ]
    spans = [(event.start, event.end) for event in ends(events)]
    np.testing.assert_allclose(spans, [(0.67, 2.42), (10.84, 13.84), (51.03, 54.03)], atol=0.8)


@pytest.mark.parametrize("block", [159, 8000, 100_003])
def test_the_block_size_changes_no_result(taught_once, stream, block):
    blocks = (stream[start : start + block] for start in range(0, len(stream), block))
    assert ends(taught_once.listen(blocks)) == ends(taught_once.listen(stream))


def test_an_offset_a_lower_level_or_skipping_changes_no_event(taught_once, stream):
    def starts(samples, every_window=False):
        listener = Listener(taught_once, every_window=every_window)
        events = ends(listener.feed(samples) + listener.finish())
        return [(event.label, round(event.start)) for event in events], listener.computed_windows / listener.windows

    expected, share = starts(stream)
    assert share < 0.8
    assert starts(stream, every_window=True) == (expected, 1)
    assert starts(stream + 0.3)[0] == starts(stream / 31.6)[0] == expected


@pytest.mark.parametrize("kind", ["silence", "white", "coloured", "hum", "clicks"])
def test_silence_noise_hum_and_clicks_give_no_event(taught_once, kind):
    rng, time = np.random.default_rng(0), np.arange(40 * RATE) / RATE
    samples = {
        "silence": lambda: 0 * time,
        "white": lambda: rng.normal(0, 0.1, len(time)),
        "coloured": lambda: 0.1 * np.concatenate([coloured_noise(rng, 4 * RATE) for _ in range(10)]),
        "hum": lambda: sum(0.1 / n * np.sin(2 * np.pi * 50 * n * time) for n in range(1, 8)) * (time > 5),
        "clicks": lambda: 0.8 * (rng.random(len(time)) < 1 / RATE),
    }[kind]()
    assert list(taught_once.listen(samples.astype(np.float32))) == []


def test_a_knock_a_long_siren_and_a_beeping_alarm_are_one_event_each(taught, shots, in_room):
    rng = np.random.default_rng(0)
    knocks = [in_room(2, (1, knock(rng)[:3200])) for _ in range(5)]
    taught.enroll({"knock": knocks, "smoke alarm": [in_a_room(rng, 4, [(0.5, "smoke alarm")]) for _ in range(5)]})
    siren = np.tile(read_clip(shots["siren"][0], RATE), 12)
    alarm = np.concatenate([in_a_room(rng, 3, [(0, "smoke alarm")]) for _ in range(5)])
    events = ends(taught.listen(in_room(95, (3, knock(rng)[:3200]), (8, siren), (75, alarm))))
    assert [event.label for event in events] == ["knock", "siren", "smoke alarm"]
    np.testing.assert_allclose([event.end - event.start for event in events], [0.2, 60, 14.5], atol=1)


def test_two_sounds_at_once_are_both_reported(taught_once, shots, in_room):
    siren, bark = (trim(read_clip(shots[label][1], RATE), RATE) for label in ("siren", "dog"))
    events = {event.label: event for event in ends(taught_once.listen(in_room(16, (2, np.tile(siren, 2)), (4, bark))))}
    assert events["siren"].start < events["dog"].start < events["siren"].end


def test_the_default_extractors_cascade_saves_work_and_changes_no_event(default_bundle, shots, data, stream, tmp_path):
    with Home(tmp_path / "home") as home:
        home.install(default_bundle)
        home.enroll({label: shots[label] for label in ("dog", "rooster", "siren")}, [data / "scenes/home/room.opus"])

        def run(every_window):
            listener = Listener(home, every_window=every_window)
            with mock.patch.object(home.extractor, "embed_block", wraps=home.extractor.embed_block) as spy:
                events = ends(listener.listen(stream))
            return events, Counter(call.args[0] for call in spy.call_args_list), listener.windows

        expected, runs, windows = run(every_window=True)
        assert [event.label for event in expected] == ["rooster", "siren", "dog"]
        assert runs == {0: windows, 1: windows}
        events, runs, _ = run(every_window=False)
    assert events == expected
    assert runs[1] < 0.7 * runs[0] < 0.7 * 0.8 * windows
