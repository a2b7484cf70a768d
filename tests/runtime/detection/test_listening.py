"""One sound is one event, and nothing else is any."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac import Listener
from edge_ffcac.runtime.audio.activity import trim
from edge_ffcac.runtime.audio.decode import read_clip
from edge_ffcac.runtime.detection.tracker import Tracker
from edge_ffcac.runtime.learning.classifier import ClassInfo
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
    def starts(samples, skip=True):
        listener = Listener(taught_once, live=False, skip=skip)
        events = ends(listener.feed(samples) + listener.finish())
        return [(event.label, round(event.start)) for event in events], listener.computed_windows / listener.windows

    expected, share = starts(stream)
    assert share < 0.8
    assert starts(stream, skip=False) == (expected, 1)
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


def test_a_source_that_ends_or_breaks_ends_its_event(taught_once, shots):
    siren = read_clip(shots["siren"][0], RATE)
    listener = Listener(taught_once, live=False)
    events = listener.feed(siren) + listener.skip(3600 * RATE) + listener.feed(siren) + listener.finish()
    np.testing.assert_allclose([(event.start, event.end) for event in ends(events)], [(0, 5), (3605, 3610)], atol=0.6)


def test_memory_does_not_grow(taught_once, stream):
    listener = Listener(taught_once, live=False)
    listener.feed(stream)
    tracemalloc.start()
    sizes = [(listener.feed(stream), tracemalloc.get_traced_memory()[0])[1] for _ in range(4)]
    tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 100_000


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), max_size=40), st.floats(0, 3), st.floats(0, 3))
def test_every_start_has_one_end_and_a_class_never_overlaps_itself(scores, min_duration, merge_gap):
    tracker = Tracker(1.0, 0.5, iter(range(1000)).__next__)
    tracker.use([ClassInfo(label, 5, 0.5, min_duration, merge_gap, 5) for label in "ab"])
    steps = []
    for index, pair in enumerate(scores):
        steps += tracker.step(np.array(pair, np.float32), lambda index=index: (index / 2, index / 2 + 1))
    steps += tracker.finish()
    for label in "ab":
        mine = [(kind, track) for kind, track in steps if track.label == label]
        assert [kind for kind, _ in mine] == ["start", "end"] * (len(mine) // 2)
        assert all(track.score >= 0.5 and track.end - track.start >= min_duration for _, track in mine)


@pytest.mark.parametrize(("merge_gap", "min_duration", "events"), [(0.5, 0, 2), (3, 0, 1), (0.5, 1.5, 0)])
def test_the_merge_gap_and_the_least_duration(merge_gap, min_duration, events):
    tracker = Tracker(1.0, 0.5, lambda: 1)
    tracker.use([ClassInfo("a", 5, 0.5, min_duration, merge_gap, 5)])
    steps = [step for score in (1, 1, 0, 0, 0, 1, 1, 0) for step in tracker.step(np.float32([score]), lambda: (0, 1))]
    assert [kind for kind, _ in steps].count("start") == events
