"""The thread that keeps events, on its own."""

import logging
import threading
from contextlib import closing

import pytest

from edge_ffcac import Event
from edge_ffcac.runtime.detection import event_writer
from edge_ffcac.runtime.detection.event_writer import MAX_WAITING, EventWriter
from edge_ffcac.runtime.storage.events_db import History
from edge_ffcac.runtime.storage.snapshot import HomeReader
from support.sounds import RATE, take


class FakeDisk(History):
    """The real history, with a hook before each write."""

    def __init__(self, home):
        super().__init__(home)
        self.before_writing = lambda: None
        self.prunings = threading.Semaphore(0)

    def record(self, *arguments):
        self.before_writing()
        super().record(*arguments)

    def prune(self, settings):
        super().prune(settings)
        self.prunings.release()


@pytest.fixture
def disk(toy_taught):
    return FakeDisk(toy_taught.path)


@pytest.fixture
def writer(toy_taught, disk, monkeypatch):
    monkeypatch.setattr(event_writer, "FLUSH_SECONDS", 60)
    with closing(EventWriter(HomeReader(toy_taught.path, "cpu"), disk)) as writer:
        yield writer


def hear(writer, event_id, label="dog", flush=True):
    writer.keep(Event("end", event_id, label, event_id, event_id + 1, 0.9, "mic", ""), label, take(label), RATE)
    if flush:
        writer.flush()


def kept(disk):
    return sorted(event.id for event in disk.recent(1000))


@pytest.mark.parametrize("error", [OSError("no space"), ValueError("a bug")])
def test_each_outage_is_logged_once_and_writing_goes_on_after_it(writer, disk, caplog, error):
    def fail():
        raise error

    caplog.set_level(logging.INFO)
    for event_id, works in enumerate([False, False, True, True, False, True], 1):
        disk.before_writing = (lambda: None) if works else fail
        hear(writer, event_id)
    lost = f"Events are still reported, but some are not being kept: {error}"
    assert caplog.messages == [lost, "Events are kept again."] * 2
    assert kept(disk) == [3, 4, 6]


def test_a_hung_disk_holds_up_listening_once_and_what_was_queued_is_written(writer, disk, caplog, monkeypatch):
    monkeypatch.setattr(event_writer, "PATIENCE_SECONDS", 0.01)
    hung, mended = threading.Event(), threading.Event()
    disk.before_writing = lambda: (hung.set(), mended.wait())
    hear(writer, 1, flush=False)
    hung.wait()
    for event_id in range(2, MAX_WAITING + 3):
        hear(writer, event_id, flush=False)
    monkeypatch.setattr(event_writer, "PATIENCE_SECONDS", 3600)
    hear(writer, 999, flush=False)
    assert caplog.messages == ["Events are still reported, but some are not being kept: the disk is too slow"]
    mended.set()
    writer.flush()
    assert kept(disk) == list(range(1, MAX_WAITING + 2))


def test_an_event_of_a_class_that_is_forgotten_meanwhile_is_not_kept(writer, disk, toy_taught):
    toy_taught.forget("siren")
    hear(writer, 1, "siren")
    hear(writer, 2, "rooster")
    disk.before_writing = lambda: toy_taught.forget("dog")
    hear(writer, 3, "dog")
    assert kept(disk) == [2]


def test_events_are_kept_by_the_last_settings_when_the_state_is_deleted(writer, disk, toy_taught):
    toy_taught.tune(keep_audio=False)
    hear(writer, 1)
    toy_taught.state_path.unlink()
    hear(writer, 2)
    assert [(event.id, event.has_audio) for event in disk.recent(9)] == [(2, False), (1, False)]


def test_the_history_is_pruned_again_and_again_with_nothing_heard(writer, disk, monkeypatch):
    monkeypatch.setattr(event_writer, "PRUNE_SECONDS", 0.01)
    writer.start()
    assert all(disk.prunings.acquire(timeout=60) for _ in range(3))
