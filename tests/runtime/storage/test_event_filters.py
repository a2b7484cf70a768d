"""Looking through kept events by class and time."""

import json
import time
from datetime import datetime, timedelta, timezone

import pytest

from edge_ffcac import Event, FfcacError
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage import events_db
from edge_ffcac.runtime.storage.events_db import History
from edge_ffcac.runtime.times import parse_moment, stamp

# Each was reported 4 s after it began.
REPORTS = [("dog", "01T08:00:02"), ("siren", "01T23:30:00"), ("dog", "02T08:15:00"), ("rooster", "03T05:00:00")]


def keep(home, event_id, label, when, missed=False):
    event = Event("end", event_id, label, 10, 12, 0.9, "mic", f"2030-01-{when}.000Z", reported_at=14)
    History(home.path).record(event, label, None, Settings(), missed)


@pytest.fixture
def heard(toy_taught):
    for event_id, (label, when) in enumerate(REPORTS, 1):
        keep(toy_taught, event_id, label, when)
    return toy_taught


@pytest.fixture
def in_berlin(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def test_filters_go_by_when_the_sound_began_and_by_the_present_label(heard):
    def ids(*limit, **wanted):
        return [event.id for event in heard.events(*limit, **wanted)]

    heard.rename("dog", "Rex's bark")
    assert heard.events()[-1].began == "2030-01-01T07:59:58.000Z"
    assert ids(label="rex's  BARK") == ids(search="x'S") == [3, 1] and ids(search="%") == []
    assert ids(since="2030-01-01T08:00Z", until=datetime(2030, 1, 3, tzinfo=timezone.utc)) == [3, 2]
    assert ids(3) + ids(3, before=2) == ids(before=10**30) == [4, 3, 2, 1]
    with pytest.raises(FfcacError, match="no class 'dog'"):
        ids(label="dog")


def test_counts_are_by_the_hours_and_days_of_a_zone(heard):
    counts = heard.count_events(zone=timezone(timedelta(hours=1)), until="2030-01-03T00:00Z")
    assert (counts.total, counts.by_hour["dog"][8:10], counts.by_hour["siren"][0]) == (3, [1, 1], 1)
    assert counts.by_day == {"dog": {"2030-01-01": 1, "2030-01-02": 1}, "siren": {"2030-01-02": 1}}


def test_near_misses_push_out_only_near_misses(heard, monkeypatch):
    monkeypatch.setattr(events_db, "MAX_EVENTS", 4)
    monkeypatch.setattr(events_db, "MAX_MISSES", 2)
    for event_id in range(5, 9):
        keep(heard, event_id, "dog", "04T00:00:00", missed=True)
    assert ([event.id for event in heard.events(missed=True)], len(heard.events())) == ([8, 7], 4)
    heard.forget("dog")
    assert heard.events(missed=True) == []


def test_times_as_they_are_typed(in_berlin):
    typed = ["2030-07-01 8:30", "2030/7/1T08:30:00.000", "2030-07-01 06:30 UTC", "2030-07-01T02:30-04:00"]
    assert {stamp(parse_moment(text)) for text in typed} == {"2030-07-01T06:30:00.000Z"}
    assert stamp(parse_moment("2030-01-01", whole_day=True)) == "2030-01-01T23:00:00.000Z"
    now = datetime.now(timezone.utc)
    assert abs(now - timedelta(hours=2) - parse_moment("2 hours ago")) < timedelta(minutes=1)
    assert parse_moment("yesterday") < parse_moment("Today") <= now and parse_moment("23:59:59.9") <= now
    for text in ("", "t", "01/02/2030", "2030-13-01", "25:00", "5", "soon", "0001-01-01"):
        with pytest.raises(FfcacError, match="is not a time"):
            parse_moment(text)


def test_the_command_filters_and_says_when_there_are_more(heard, cli, in_berlin):
    result = cli("events", "--since", "2030-01-02", "--until", "2030-01-02", "--limit", 1, home=heard.path)
    assert result.stdout.splitlines()[1].split()[:4] == ["3", "2030-01-02", "09:14:56", "dog"]
    assert "latest 1" in result.stderr
    keep(heard, 5, "dog", "04T00:00:00", missed=True)
    assert json.loads(cli("events", "--missed", "--label", "dog", "--json", home=heard.path).stdout)["id"] == 5
    assert cli("events", "--purge", "--label", "dog", home=heard.path).returncode == 1 and len(heard.events()) == 4
