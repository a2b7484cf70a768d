"""The engines that were built on this device, kept so that each is built once."""

import hashlib
import json
import logging
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from edge_ffcac.runtime.embedding.backend import BackendError
from edge_ffcac.runtime.embedding.tensorrt.builder import build_engine
from edge_ffcac.runtime.embedding.tensorrt.cuda import Gpu
from edge_ffcac.runtime.host.files import private_mode, replace_durably

log = logging.getLogger(__name__)

MISMATCHES = {
    "gpu": "it was built on another GPU, {}",
    "tensorrt": "it was built by TensorRT {}",
    "graph": "it was built from another extractor",
    "content": "its file is cut short or damaged",
}


class EngineCache:
    """Each file is one line of JSON that says what it is for, and then its content."""

    def __init__(self, folder: Path, gpu: Gpu) -> None:
        self._folder = folder
        self._stamp = {"gpu": gpu.name, "tensorrt": gpu.tensorrt}

    def stored(self, name: str, graph: bytes, retry: bool) -> bytes | None:
        """The engine, if it is whole and is for this graph, GPU and TensorRT.

        A build can take minutes to fail, so a failure is raised again and not repeated, unless `retry` asks for it.
        """
        try:
            engine, header = self._read(f"{name}.engine", {"graph": _digest(graph)})
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            log.warning("Rebuilding the TensorRT engine %s, as %s.", name, error)
            return None
        if "failure" in header and not retry:
            raise BackendError(f"{header['failure']} (That was an earlier build. `install` tries again.)")
        return engine or None

    def build(self, name: str, graph: bytes, progress: Callable[[int, int], None]) -> bytes:
        timings, header = b"", {"graph": _digest(graph)}
        with suppress(OSError, ValueError):
            timings, _ = self._read("timings", {})
        progress(0, 0)
        try:
            engine, timings = build_engine(graph, timings, progress)
        except BackendError as error:
            self._write(f"{name}.engine", header | {"failure": str(error)}, b"")
            raise
        self._write(f"{name}.engine", header, engine)
        self._write("timings", {}, timings)
        return engine

    def _read(self, file: str, wanted: dict[str, str]) -> tuple[bytes, dict[str, str]]:
        line, _, content = (self._folder / file).read_bytes().partition(b"\n")
        try:
            header = dict(json.loads(line))
        except (TypeError, ValueError):
            raise ValueError(MISMATCHES["content"]) from None
        for key, value in (self._stamp | wanted | {"content": _digest(content)}).items():
            if header.get(key) != value:
                raise ValueError(MISMATCHES[key].format(header.get(key)))
        return content, header

    def _write(self, file: str, header: dict[str, str], content: bytes) -> None:
        line = json.dumps(self._stamp | header | {"content": _digest(content)}).encode()
        try:
            if not self._folder.is_dir():
                self._folder.mkdir(exist_ok=True)
                self._folder.chmod(stat.S_IMODE(self._folder.parent.stat().st_mode))  # shared as the home is
            with replace_durably(self._folder / file) as draft:
                draft.chmod(private_mode(self._folder))
                draft.write_bytes(line + b"\n" + content)
        except OSError as error:
            log.warning("Could not keep %s (%s), so the next start builds again.", self._folder / file, error.strerror)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
