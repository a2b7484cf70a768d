"""Another process that hears parts. Threads would not do: between two runs of the extractor, listening is Python."""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edge_ffcac.runtime.batch.parts import Part, Report, hear_part
from edge_ffcac.runtime.detection.listener import ListeningHome

MAIN = "edge_ffcac.runtime.batch_main"

log = logging.getLogger(__name__)


class Helper:
    def __init__(self, home: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", MAIN, str(home.absolute()), str(Path.cwd())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            cwd="/",  # so that nothing is imported from the user's folder
            start_new_session=True,  # Ctrl-C is for the parent, which ends this process
        )

    def hear(self, part: Part) -> Iterator[Report]:
        """Raises `OSError` or `EOFError` if the process has gone."""
        assert self._process.stdin and self._process.stdout
        pickle.dump(part, self._process.stdin)
        self._process.stdin.flush()
        while True:
            message = pickle.load(self._process.stdout)
            if isinstance(message, str):
                log.warning("%s", message)
                continue
            yield message
            if message.is_last:
                return

    def stop(self) -> None:
        """Any thread may."""
        self._process.kill()

    def close(self) -> None:
        self.stop()
        with suppress(OSError), self._process:
            pass


class _ToParent(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _send(record.getMessage())


def serve(home: ListeningHome) -> None:
    """The helper's side. It ends when the parent does."""
    logging.root.addHandler(_ToParent(logging.WARNING))
    with suppress(EOFError, BrokenPipeError):
        while True:
            for report in hear_part(home, pickle.load(sys.stdin.buffer)):
                _send(report)


def _send(message: Report | str) -> None:
    data = pickle.dumps(message)
    while data:
        data = data[os.write(sys.stdout.fileno(), data) :]
