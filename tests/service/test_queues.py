"""The buffers that keep listening current, and what is shown of it."""

import base64
import gc
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from edge_ffcac.runtime.audio.resample import Chunk
from edge_ffcac.runtime.audio.sources import Source
from edge_ffcac.runtime.audio.stream import Stream
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.home import Home
from edge_ffcac.service.listening.reader import Reader
from edge_ffcac.service.listening.scoreboard import Scoreboard
from edge_ffcac.service.listening.watched import WatchedSource
from edge_ffcac.service.outputs.base import QUEUE_LENGTH, Outbox
from edge_ffcac.service.web.spectrogram import BANDS, columns_after
from support.rig import RATE, until
from support.servers import Camera


class FakeSource(Source):
    """Gives all its sound at once, in chunks of a second."""

    kind = "fake"

    def __init__(self, samples, endless):
        super().__init__("fake", "fake")
        self.samples, self.endless, self.finished = samples, endless, False

    def chunks(self):
        yield from (Chunk(second, RATE) for second in self.samples.reshape(-1, RATE))
        self.finished = True


def test_a_listener_that_falls_behind_hears_the_newest_sound_and_counts_the_rest(home_path, sounds, caplog):
    source = FakeSource(np.tile(sounds.bark[: 5 * RATE], 20), endless=True)
    with Home(home_path) as home:
        watched = WatchedSource(home, source)
        watched.start(lambda: None)
        until(lambda: source.finished)
        starts = [event.start for event in watched.advance() if event.event == "start"]
        watched.finish()
    assert starts == [pytest.approx(96, abs=1)]
    assert watched.status()["dropped_seconds"] == 95 and "95.0 s of sound was dropped" in caplog.text


def test_hundreds_of_reconnects_leave_nothing_behind(closing, sounds, monkeypatch):
    monkeypatch.setattr("edge_ffcac.service.listening.reader.FIRST_RETRY_SECONDS", 0)
    camera = closing(Camera(sounds.room, speed=1000))
    camera.seconds_each = 0.2
    reader = closing(Reader(Stream(f"http://127.0.0.1:{camera.port}/"), lambda: None))

    def footprint(reconnects):
        until(lambda: reader.reconnects >= reconnects)
        megabytes = int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6
        return np.array([megabytes, *(len(list(Path("/proc/self", kind).iterdir())) for kind in ("task", "fd"))])

    closing(SimpleNamespace(close=gc.unfreeze))
    gc.freeze()  # or each reconnect's collection would walk all that the other tests have loaded
    before = footprint(30)
    assert (footprint(230) - before < 10).all()  # a leak of one thread or descriptor each would show as 200


def test_a_recording_waits_and_loses_nothing():
    wakes, seconds = threading.Semaphore(0), []
    reader = Reader(FakeSource(np.arange(100).repeat(RATE), endless=False), wakes.release)
    while len(seconds) < 100 and wakes.acquire(timeout=60):
        chunks = reader.take().chunks
        assert len(chunks) <= 5
        seconds += [chunk.samples[0] for chunk in chunks]
    assert seconds == list(range(100))


def test_an_output_that_hangs_loses_its_oldest_messages_and_counts_them():
    released, got = threading.Event(), []
    outbox = Outbox("test", lambda item: not got.append(item) and released.wait())
    outbox.put("first")
    until(lambda: got)
    for number in range(QUEUE_LENGTH + 7):
        outbox.put(number)
    released.set()
    until(lambda: not outbox.waiting)
    assert outbox.close() == 0
    assert got == ["first", *range(7, QUEUE_LENGTH + 7)] and outbox.dropped == 7


def test_a_near_miss_stays_on_show_and_an_event_is_none():
    board, thresholds = Scoreboard(), {"cat": 0.5, "dog": 0.5, "owl": 0.5}
    board.score({"cat": 0.45, "dog": 0.9, "owl": 0.1}, thresholds)
    board.count(Event("start", 1, "dog", 0.0, None, 0.9, "mic", ""))
    board.score({"cat": 0.0, "dog": 0.4, "owl": 0.2}, thresholds)
    rows = [(row["label"], row["active"], row["near_miss"]) for row in board.rows(2)]
    assert rows == [("cat", False, 0.45), ("dog", True, None)]


def test_the_spectrogram_is_the_same_however_it_is_fetched():
    samples = np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
    after, pieces = 0, b""
    for end in (0, 100, 3333, 3333, 9000, RATE):
        answer = columns_after(after, end, samples[:end], RATE)
        after, pieces = answer["last"], pieces + base64.b64decode(answer["columns"])
    assert pieces == base64.b64decode(columns_after(0, RATE, samples, RATE)["columns"])
    assert len(pieces) == 39 * BANDS
