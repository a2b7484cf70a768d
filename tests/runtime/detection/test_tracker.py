"""Scores to starts and ends, with no extractor."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac.runtime.detection.tracker import Sighting, Span, Tracker
from edge_ffcac.runtime.learning.classifier import ClassInfo


def edges_of(rows, min_duration=0.0, merge_gap=0.5):
    """Each row has a window's scores for the classes a and b, whose thresholds are 0.5."""
    tracker = Tracker(window_seconds=1.0, hop_seconds=0.5)
    tracker.use([ClassInfo(label, 5, 0.5, min_duration, merge_gap, 5) for label in "ab"])
    edges = []
    for index, scores in enumerate(rows):
        edges += tracker.step([Sighting(*pair, Span(index / 2, index / 2 + 1)) for pair in enumerate(scores)])
    return edges + tracker.finish()


def starts(rows, **settings):
    return [edge.track.label for edge in edges_of(rows, **settings) if edge.kind == "start"]


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), max_size=40), st.floats(0, 3), st.floats(0, 3))
def test_every_start_has_one_end_and_a_class_never_overlaps_itself(rows, min_duration, merge_gap):
    edges = edges_of(rows, min_duration, merge_gap)
    for label in "ab":
        mine = [(kind, track) for kind, track in edges if track.label == label and kind != "miss"]
        assert [kind for kind, _ in mine] == ["start", "end"] * (len(mine) // 2)
        assert all(track.score >= 0.5 and track.end - track.start >= min_duration for _, track in mine)


@pytest.mark.parametrize(("merge_gap", "min_duration", "events"), [(0.5, 0, 2), (3, 0, 1), (0.5, 2, 0)])
def test_the_merge_gap_and_the_least_duration(merge_gap, min_duration, events):
    rows = [(score, 0) for score in (1, 1, 0, 0, 0, 1, 1, 0)]
    assert len(starts(rows, min_duration=min_duration, merge_gap=merge_gap)) == events


def test_a_dip_continues_an_event_and_cannot_start_one():
    assert starts([(0.6, 0), (0.3, 0), (0.3, 0), (0.6, 0)]) == ["a"]
    assert starts([(0.49, 0)] * 9) == []


def test_a_near_miss_is_told_unless_the_sound_was_an_event_of_another_class():
    def misses(rows):
        return [edge.track.label for edge in edges_of(rows) if edge.kind == "miss"]

    assert misses([(0.4, 0), (0, 0)]) == ["a"]
    assert misses([(0.3, 0)]) == misses([(0.4, 0), (0.6, 0)]) == misses([(0.4, 0), (0.3, 0.6)]) == []


def test_a_second_class_needs_more_to_start_during_an_event():
    assert starts([(1, 0), (1, 0.55)]) == ["a"]
    assert starts([(1, 0), (1, 0.65)]) == starts([(1, 0), (0, 0), (0, 0.55)]) == ["a", "b"]


@pytest.mark.parametrize(("merge_gap", "events"), [(0, 4), (0.2, 2), (0.5, 1)])
def test_located_calls_are_split_by_the_merge_gap_even_where_they_touch(merge_gap, events):
    tracker = Tracker(window_seconds=1.0, hop_seconds=0.5)
    tracker.use([ClassInfo("a", 5, 0.5, 0, merge_gap, 5)], waits={0: 0.2})
    edges = tracker.step([Sighting(0, 0.9, Span(start, start + 0.1), is_whole=True) for start in (0, 0.095, 0.25, 0.7)])
    assert [edge.kind for edge in edges + tracker.finish()] == ["start", "end"] * events


def test_a_near_miss_keeps_its_start():
    (miss,) = edges_of([(0.4, 0)] * 6)
    assert (miss.track.start, miss.track.end) == (0, 3.5)
