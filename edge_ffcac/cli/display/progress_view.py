"""How far `listen` has got through its recordings."""

from contextlib import ExitStack

from edge_ffcac.cli.display.text import show_progress
from edge_ffcac.runtime.types import Progress

LEAST_SECONDS = 300  # of sound: less is heard before progress could be read


class ProgressView:
    def __init__(self) -> None:
        self._stack = ExitStack()
        self._show: Progress | None = None

    @property
    def shown(self) -> bool:
        return self._show is not None

    def update(self, task: str, done: int, total: int) -> None:
        if total >= LEAST_SECONDS:
            self._show = self._show or self._stack.enter_context(show_progress())
            self._show(task, done, total)

    def close(self) -> None:
        self._stack.close()
