"""Kept events: their ids, and when their audio goes."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from edge_ffcac import Event, FfcacError, Home
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage import event_ages, event_ids
from edge_ffcac.runtime.storage.event_ages import Moment
from edge_ffcac.runtime.storage.event_ids import EventIds
from edge_ffcac.runtime.storage.events_db import History
from support.disks import on_a_small_disk, query
from support.sounds import RATE, scene

COMMAND = Path(sys.executable).with_name("edge-ffcac")
RELEASED = Path(__file__).parents[2] / "formats/version_1"
DAY = 86_400
TODAY = datetime(2030, 1, 1, tzinfo=timezone.utc).timestamp()
STREAM = scene(11, (1, "rooster"), (6, "dog"))


def sound_of(event_id):
    """It stands in for FLAC, which the history never looks into."""
    return np.random.default_rng(event_id).bytes(30_000)


def record(history, event_id, settings=None, start=1.0):
    event = Event("end", event_id, "dog", start, start + 1, 0.9, "mic", "2030-01-01T00:00:00.000Z")
    history.record(event, "dog", sound_of(event_id), settings or Settings())


def kept(history):
    return [event.id for event in history.recent(100)]


def is_in_the_file(history, event_id):
    content, sound = history.path.read_bytes(), sound_of(event_id)
    return any(sound[start : start + 32] in content for start in range(0, len(sound), 500))


@pytest.fixture
def history(tmp_path):
    return History(tmp_path)


@pytest.fixture
def at(monkeypatch):
    """A FAKE of the clocks: sets the boot, the days since it began, and the date as days from TODAY."""

    def set_clocks(boot, up, date):
        wall = up * DAY if date is None else TODAY + date * DAY  # None: the clock started in 1970
        monkeypatch.setattr(event_ages, "read_clocks", lambda: Moment(boot, up * DAY, wall))

    return set_clocks


# An event is kept at the first moment. It is still there at each of the others but the last.
LIVES = {
    "a clock that is right": [("a", 1, 0), ("a", 7.9, 6.9), ("a", 8.1, 7.1)],
    "1970, then set": [("a", 1, None), ("a", 1.1, 0.1), ("a", 7.9, 6.9), ("a", 8.1, 7.1)],
    "1970, set, then off": [("a", 1, None), ("a", 1.1, 0.1), ("b", 0.1, 6.9), ("b", 0.3, 7.1)],
    "a year ahead, then set": [("a", 1, 365), ("a", 1.1, 0.1), ("a", 7.9, 6.9), ("a", 8.1, 7.1)],
    "a year ahead until a reboot": [("a", 1, 365), ("b", 0, 0), ("b", 6.9, 6.9), ("b", 7.1, 7.1)],
    "a jump ahead": [("a", 1, 0), ("a", 2, 365), ("a", 8.1, 371)],
    "never set, with reboots": [("a", 1, None), ("a", 4, None), ("b", 0, None), ("b", 3.9, None), ("b", 4.1, None)],
    "1970 until a reboot": [("a", 1, None), ("b", 0, 0), ("b", 6.9, 6.9), ("b", 7.1, 7.1)],
    "off for a month, then 1970 until set": [("a", 1, 0), ("b", 0.01, None), ("b", 0.02, 30)],
}


@pytest.mark.parametrize("clock", LIVES)
def test_an_event_is_kept_for_its_seven_days_whatever_the_clock_does(history, at, clock):
    first, *later = LIVES[clock]
    at(*first)
    record(history, 1)
    found = []
    for moment in later:
        at(*moment)
        history.prune(Settings())
        found.append(kept(history))
    assert found == [[1]] * (len(later) - 1) + [[]]
    assert not is_in_the_file(history, 1)


def test_setting_the_clock_after_a_month_off_spares_the_events_of_this_boot(history, at):
    at("a", 1, 0)
    record(history, 1)
    at("b", 0.01, None)
    record(history, 2)
    at("b", 0.02, 30)
    history.prune(Settings())
    assert kept(history) == [2]


def test_pruning_writes_nothing_while_nothing_is_due(history, at):
    at("a", 1, 0)
    record(history, 1)
    before = history.path.read_bytes()
    at("a", 1.01, 0.01)
    history.prune(Settings())
    assert history.path.read_bytes() == before


@pytest.mark.parametrize("look", [Home.events, lambda home: home.event_audio(1), lambda home: home.correct(1, None)])
def test_whatever_opens_the_history_prunes_it(toy_taught, at, look):
    history = History(toy_taught.path)
    at("a", 1, 0)
    record(history, 1)
    at("a", 31, 30)
    with suppress(FfcacError):
        look(toy_taught)
    assert not is_in_the_file(history, 1)


def test_audio_beyond_the_limits_leaves_the_file(toy_taught):
    history = History(toy_taught.path)
    toy_taught.tune(keep_megabytes=0.07)
    for event_id in (1, 2, 3):
        record(history, event_id, toy_taught.settings())
    assert [event.has_audio for event in toy_taught.events()] == [True, True, False]
    assert [is_in_the_file(history, event_id) for event_id in (3, 2, 1)] == [True, True, False]

    toy_taught.tune(keep_audio=False)
    record(history, 4, toy_taught.settings())
    assert not any(is_in_the_file(history, event_id) for event_id in kept(history))
    with pytest.raises(FfcacError, match="was not kept"):
        toy_taught.correct(3, None)
    assert (toy_taught.purge_events(), toy_taught.events()) == (4, [])
    record(history, 5)
    toy_taught.tune(keep_days=0)
    assert kept(history) == []


def test_a_released_history_is_dated_and_rid_of_deleted_audio(history, at):
    shutil.copyfile(RELEASED / "events.db", history.path)
    times = {1: "2029-12-24T00:00:00.000Z", 2: "2029-12-27T00:00:00.000Z", 3: "1970-01-01T00:10:00.000Z"}
    for event_id, time in (times | {4: "2031-01-01T00:00:00.000Z"}).items():
        query(history.path, "UPDATE events SET time = ? WHERE id = ?", time, event_id)
    with history.path.open("ab") as file:  # as in a page that was freed and not overwritten
        file.write(sound_of(9)[:4096])
    found = []
    for days in (0, 2.1, 6.9, 7.1):
        at("a", 1 + days, days)
        history.prune(Settings())
        found.append(kept(history))
        assert not is_in_the_file(history, 9)
    assert found == [[4, 3, 2], [4, 3], [4, 3], []]


def test_an_event_never_overwrites_another(history):
    record(history, 1)
    with pytest.raises(FfcacError, match="Another event has the id 1"):
        record(history, 1, start=5.0)
    assert history.recent(1)[0].start == 1


@pytest.mark.parametrize("written_by", ["this version", "the release"])
def test_on_a_full_disk_ids_go_on_and_purging_frees_space(toy_taught, tmp_path, written_by):
    list(toy_taught.listen(STREAM, live=True))
    toy_taught.close()
    if written_by == "the release":
        shutil.copyfile(RELEASED / "events.db", toy_taught.path / "events.db")
        toy_taught.tune(keep_days=3650)
        shutil.copyfile(RELEASED / "events.db", toy_taught.path / "events.db")
        next(toy_taught.path.glob("next-event-id.*")).unlink()
    last = History(toy_taught.path).first_unused_id() - 1
    soundfile.write(stream := tmp_path / "stream.wav", STREAM, RATE)
    (disk := tmp_path / "disk").mkdir()
    listen = f"{COMMAND} listen {stream} --live --json"
    script = f"""
        {listen}
        {listen}
        {COMMAND} events --purge >&2
        test "$(df --output=avail "$disk" | tail -1)" -gt 40
        rm "$disk/filler"
        {listen}
        {COMMAND} events --json"""
    lines = [json.loads(line) for line in on_a_small_disk(toy_taught, disk, 0, script).splitlines()]
    assert [line["id"] - last for line in lines if line.get("event") == "start"] == [1, 2, 3, 4, 5, 6]
    assert [line["id"] - last for line in lines if "has_audio" in line] == [5, 6]


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["next", "next", "next", "close", "crash"])), max_size=40))
def test_no_id_is_used_twice_however_listeners_come_and_go(tmp_path_factory, monkeypatch, steps):
    monkeypatch.setattr(event_ids, "IDS_AT_ONCE", 3)
    home = tmp_path_factory.mktemp("ids")
    listeners, used = {}, []
    for which, step in steps:
        ids = listeners.setdefault(which, EventIds(home, home / "state.db"))
        if step == "next":
            used.append(ids.next(live=True))
        elif step == "close":
            ids.close()
        else:
            del listeners[which]
    assert len(set(used)) == len(used)
    assert len(list(home.iterdir())) <= 1


def test_listeners_at_once_share_no_id(tmp_path, monkeypatch):
    monkeypatch.setattr(event_ids, "IDS_AT_ONCE", 1)

    def draw(_):
        ids = EventIds(tmp_path, tmp_path / "state.db")
        return [ids.next(live=True) for _ in range(25)]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(number for drawn in pool.map(draw, range(4)) for number in drawn) == list(range(1, 101))


def test_a_released_home_without_its_history_skips_the_ids_of_its_corrections(tmp_path):
    shutil.copyfile(RELEASED / "state.db", tmp_path / "state.db")
    [(corrected,)] = query(tmp_path / "state.db", "SELECT max(event) FROM clips")
    assert EventIds(tmp_path, tmp_path / "state.db").next(live=True) == corrected + 1
