"""Recordings heard side by side, and the tables that `listen` makes of them."""

import csv
import logging

import numpy as np
import pytest
import soundfile

from edge_ffcac import Event
from edge_ffcac.runtime.audio.resample import Resampler
from edge_ffcac.runtime.batch import helper, parts, run
from edge_ffcac.runtime.batch.run import BatchRun, RecordingEnd
from support.sounds import RATE, scene

# A siren goes on from 38 s to 44 s, over the end of the first third.
LONG = scene(120, (5, "dog"), *((38 + 1.5 * n, "siren") for n in range(4)), (60, "rooster"), (80, "dog"), (118, "dog"))


def timeline(events):
    return [(e.event, e.label, e.start, e.end, round(e.score, 2), e.source) for e in events if isinstance(e, Event)]


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(run, "core_count", lambda: 3)
    monkeypatch.setattr(parts, "SETTLING_SECONDS", 5)
    for module in (parts, run):
        monkeypatch.setattr(module, "SHORTEST_PART_SECONDS", 30)


@pytest.fixture
def week(tmp_path):
    (folder := tmp_path / "week").mkdir()
    soundfile.write(folder / "a.wav", scene(10, (2, "dog")), RATE)
    soundfile.write(folder / "b.flac", scene(12, (1, "rooster"), (7, "dog")), RATE)
    return folder


def test_processes_give_what_one_listener_gives(toy_taught_once, three_cores, week, caplog):
    soundfile.write(long := week / "0.wav", Resampler(RATE, 44_100).convert(LONG), 44_100)
    long.write_bytes(long.read_bytes()[:-4000])
    (week / "a0.wav").write_bytes(b"not sound")
    assert [part.start for part in parts.divide(toy_taught_once, [long], 3, None, False)] == [0, 40, 80]
    shown = []
    with caplog.at_level(logging.WARNING):
        heard = list(toy_taught_once.listen_each(week, lambda task, done, total: shown.append(done / total)))
    assert caplog.text.count("0.wav is damaged") == 1 and shown == sorted(shown) and shown[-1] > 0.5
    files = [long, week / "a.wav", week / "b.flac"]
    assert timeline(heard) == timeline(event for file in files for event in toy_taught_once.listen(file))
    assert [event.id for event in heard if getattr(event, "event", "") == "start"] == list(range(1, 9))
    ends = [(round(end.seconds), bool(end.error)) for end in heard if isinstance(end, RecordingEnd)]
    assert ends == [(120, False), (10, False), (0, True), (12, False)]


def test_a_process_that_dies_is_an_error_and_no_silent_gap(toy_taught_once, three_cores, tmp_path, monkeypatch):
    monkeypatch.setattr(helper, "MAIN", "colorsys")  # it ends at once
    soundfile.write(path := tmp_path / "long.wav", LONG, RATE)
    *_, end = toy_taught_once.listen_each(path)
    assert "was not heard to its end" in str(end.error)


def test_stopping_ends_the_open_event(toy_taught_once, tmp_path):
    soundfile.write(path := tmp_path / "wail.wav", np.tile(LONG[38 * RATE : 44 * RATE], 5), RATE)
    batch = BatchRun(toy_taught_once, toy_taught_once.path, [path], None, every_window=False)
    events = batch.run(lambda *progress: None)
    start = next(events)
    batch.stop()
    (end,) = events
    assert (end.event, end.id) == ("end", start.id) and start.start < end.end < 30


@pytest.mark.parametrize("format", ["csv", "audacity", "raven"])
def test_a_folders_table_reads_back_through_marks(toy_taught, toy_home, week, tmp_path, format):
    toy_taught.rename("dog", "=Hünd, 1")
    (table := tmp_path / "table.txt").write_text("\n".join(toy_taught.table(week, format)), encoding="utf-8")
    toy_home.enroll_marks(week, table)
    assert {info.label: info.shots for info in toy_home.classes()} == {"=Hünd, 1": 2, "rooster": 1}
    assert toy_home.classify(scene(2, (0.2, "dog"))).label == "=Hünd, 1"


def test_the_command_prints_a_row_for_each_event(toy_taught, cli, week):
    def rows(format, *more, **dialect):
        result = cli("listen", week, "--format", format, *more, home=toy_taught.path)
        return list(csv.DictReader(result.stdout.splitlines(), **dialect))

    found = [(row["label"], round(float(row["start"])), row["file"][-6:]) for row in rows("CSV")]
    assert found == [("dog", 2, "/a.wav"), ("rooster", 1, "b.flac"), ("dog", 7, "b.flac")]
    last = rows("raven", "--live", delimiter="\t")[-1]
    assert [round(float(last[name])) for name in ("Selection", "Begin Time (s)", "File Offset (s)")] == [3, 17, 7]
