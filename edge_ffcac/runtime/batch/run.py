"""Hearing the parts of recordings side by side, and giving their events in order."""

import functools
import itertools
import math
import pickle
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edge_ffcac.runtime.batch.helper import Helper
from edge_ffcac.runtime.batch.parts import SHORTEST_PART_SECONDS, Part, Report, divide, hear_part
from edge_ffcac.runtime.detection.listener import ListeningHome
from edge_ffcac.runtime.embedding.cpu import OnnxBackend
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event, utc_now
from edge_ffcac.runtime.host.parallel import core_count
from edge_ffcac.runtime.types import Progress

WAIT_SECONDS = 0.25  # between two calls of `progress`, while a part has nothing to report


@dataclass(frozen=True)
class RecordingEnd:
    """It follows a recording's events."""

    source: str
    seconds: float
    error: FfcacError | None = None  # why it could not be read


class BatchRun:
    """One run over some recordings. Each core hears a part, and events wait for those of the parts before."""

    def __init__(
        self, home: ListeningHome, home_path: Path, paths: Sequence[Path], channel: int | None, every_window: bool
    ) -> None:
        self._home, self._home_path = home, home_path
        self._parts = divide(home, paths, core_count(), channel, every_window)
        self._waiting = deque(enumerate(self._parts))
        self._reports: list[queue.SimpleQueue[Report | Exception]] = [queue.SimpleQueue() for _ in self._parts]
        self._seconds = sum(part.seconds for part in self._parts)
        self._heard_seconds: dict[int, float] = {}  # by each worker
        self._ids = itertools.count(1)
        self._stopping = False

    def run(self, progress: Progress) -> Generator[Event | RecordingEnd, None, None]:
        """Progress is in seconds of sound."""
        helpers, threads = self._start()
        try:
            problem = None
            for index, part in enumerate(self._parts):
                last = yield from self._events_of(index, progress)
                if self._stopping:
                    return
                problem = problem or last.problem
                if part.end == math.inf:
                    yield RecordingEnd(str(part.path), last.position, FfcacError(problem) if problem else None)
                    problem = None
        finally:
            self.stop()
            for helper in helpers:
                helper.stop()
            for thread in threads:
                thread.join()
            for helper in helpers:
                helper.close()

    def stop(self) -> None:
        """Open events end where listening has got to. Safe in a signal handler."""
        self._stopping = True

    def _start(self) -> tuple[list[Helper], list[threading.Thread]]:
        others = min(core_count(), len(self._parts), 1 + int(self._seconds / SHORTEST_PART_SECONDS)) - 1
        here = functools.partial(hear_part, self._home)
        # On a GPU, threads share the one engine, which each process would have to load again.
        on_cpu = isinstance(self._home.extractor_for(self._home.snapshot()).backend, OnnxBackend)
        helpers = [Helper(self._home_path) for _ in range(others if on_cpu else 0)]
        workers = [here, *(helper.hear for helper in helpers)] if on_cpu else [here] * (1 + others)
        self._heard_seconds = dict.fromkeys(range(len(workers)), 0.0)
        threads = [
            threading.Thread(target=self._work, args=pair, name="hear", daemon=True) for pair in enumerate(workers)
        ]
        for thread in threads:
            thread.start()
        return helpers, threads

    def _work(self, worker: int, hear: Callable[[Part], Iterator[Report]]) -> None:
        while not self._stopping:
            try:
                index, part = self._waiting.popleft()
            except IndexError:
                return
            before = self._heard_seconds[worker]
            try:
                for report in hear(part):
                    if self._stopping:
                        return
                    self._heard_seconds[worker] = before + min(max(0, report.position - part.start), part.seconds)
                    if report.events or report.is_last or self._reports[index].empty():
                        self._reports[index].put(report)
            except (OSError, EOFError, pickle.UnpicklingError):
                problem = f"{part.path} was not heard to its end: the process was stopped. Did the memory run out?"
                self._reports[index].put(Report(part.start, is_last=True, problem=problem))
                hear = functools.partial(hear_part, self._home)
            except Exception as error:  # it is raised on the caller's thread
                self._reports[index].put(error)
                return

    def _events_of(self, index: int, progress: Progress) -> Generator[Event, None, Report]:
        """Returns the part's last report."""
        started: dict[int, Event] = {}  # the open events, by the ids that their own listener gave them
        report = Report(0.0)
        while not (report.is_last or self._stopping):
            progress("Listening", round(sum(self._heard_seconds.values())), round(self._seconds))
            with suppress(queue.Empty):
                if isinstance(news := self._reports[index].get(timeout=WAIT_SECONDS), Exception):
                    raise news
                report = news
                for event in report.events:
                    if event.event == "start":
                        started[event.id] = replace(event, id=next(self._ids))
                    yield started[event.id] if event.event == "start" else replace(event, id=started.pop(event.id).id)
        for event in started.values():
            end = round(max(event.reported_at, report.position), 2)
            yield replace(event, event="end", end=end, time=utc_now(), reported_at=end)
        return report
