"""Spreading work over the cores. The decoder, the FFT and the back ends all let go of Python's lock."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThisThread(threading.local):
    is_worker = False


_this_thread = _ThisThread()


def _become_worker() -> None:
    _this_thread.is_worker = True


def core_count() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_every_core(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Items are drawn on the caller's thread, only a few ahead. A nested call adds no threads."""
    cores = core_count()
    if cores == 1 or _this_thread.is_worker:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(cores, initializer=_become_worker) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * cores:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
