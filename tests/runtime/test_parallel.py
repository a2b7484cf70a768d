"""Spreading work over the cores."""

import threading

from edge_ffcac.runtime.host.parallel import on_every_core


def test_results_keep_their_order_and_nested_work_adds_no_threads(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: {0, 1, 2}, raising=False)

    def work(item):
        inner_threads = set(on_every_core(lambda _: threading.current_thread(), range(5)))
        assert inner_threads == {threading.current_thread()} != {threading.main_thread()}
        return item

    assert list(on_every_core(work, range(40))) == list(range(40))
