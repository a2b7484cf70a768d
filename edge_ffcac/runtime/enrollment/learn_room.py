"""Adding windows that a listener sampled to the learned room.

Solving takes a hundred megabytes, which a listener would never give back, so a process of its own does it.
"""

import logging
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.enrollment.edit import Edit, edit
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.storage.derived import load_learned_room, save_learned_room
from edge_ffcac.runtime.storage.snapshot import HomeReader

MAX_LEARNED = 600  # windows: the latest four updates, or more of a quiet room
NICENESS = 10  # listening comes first

log = logging.getLogger(__name__)


class RoomLearner:
    """Runs one such process at a time. Windows that come while it runs are dropped."""

    def __init__(self, reader: HomeReader) -> None:
        self._reader = reader
        self._thread: threading.Thread | None = None

    def update(self, identity: str, rows: NDArray[np.float16]) -> None:
        busy = self._thread is not None and self._thread.is_alive()
        if not busy and os.access(self._reader.state_path, os.W_OK):
            self._thread = threading.Thread(target=self._run, args=(identity, rows), name="room", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self, identity: str, rows: NDArray[np.float16]) -> None:
        command = [sys.executable, "-m", __name__, str(self._reader.path.absolute()), identity]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        result = subprocess.run(command, input=rows.tobytes(), capture_output=True, env=environment, cwd="/")
        if result.returncode:
            log.warning("The room was not learned this time: %s", result.stderr.decode(errors="replace").strip())


def learn_room(reader: HomeReader, identity: str, rows: NDArray[np.float16]) -> None:
    """The oldest windows make way. The new ones are dropped if the extractor has changed meanwhile."""

    def add(making: Edit) -> None:
        state, manifest = making.state, making.installation.bundle.manifest
        if manifest.identity != identity or not state.settings().learn_room:
            return
        merged = rows.reshape(-1, manifest.width)
        if (earlier := load_learned_room(state, identity)) is not None:
            merged = np.concatenate([earlier, merged])
        save_learned_room(state, identity, merged[-MAX_LEARNED:])

    edit(reader, add)


if __name__ == "__main__":
    os.nice(NICENESS)
    _, home, identity = sys.argv
    try:
        learn_room(HomeReader(Path(home), "cpu"), identity, np.frombuffer(sys.stdin.buffer.read(), np.float16))
    except (FfcacError, OSError) as error:
        sys.exit(str(error))
