"""Building a TensorRT engine. It happens in a child process, which may crash and which gives its memory back."""

import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edge_ffcac.runtime.embedding.backend import BackendError

WORKSPACE_BYTES = 1 << 30  # the default is all of the GPU's memory, which on a Jetson is all of the board's
PROGRESS = "progress "
# The two processes exchange these files, in the child's working folder.
GRAPH, ENGINE, TIMINGS = "graph.onnx", "engine", "timings"


def build_engine(graph: bytes, timings: bytes, progress: Callable[[int, int], None]) -> tuple[bytes, bytes]:
    """The engine, and the timing cache with what this build measured. `timings` may be empty."""
    with tempfile.TemporaryDirectory(prefix="edge-ffcac-") as name:
        folder = Path(name)
        (folder / GRAPH).write_bytes(graph)
        (folder / TIMINGS).write_bytes(timings)
        pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        said = []
        with subprocess.Popen([sys.executable, "-m", __name__], cwd=folder, errors="replace", **pipes) as child:
            try:
                for line in child.stdout or ():
                    if line.startswith(PROGRESS):
                        progress(*json.loads(line.removeprefix(PROGRESS)))
                    elif line.strip():
                        said.append(line.strip())
                child.wait()
            finally:
                child.kill()
        if child.returncode == -signal.SIGINT:  # Ctrl-C reaches both processes, and is not a failure of the build
            raise KeyboardInterrupt
        if child.returncode < 0:
            advice = ", which usually means that memory ran out" if child.returncode == -signal.SIGKILL else ""
            raise BackendError(f"TensorRT's builder died ({signal.strsignal(-child.returncode)}){advice}.")
        if child.returncode:
            raise BackendError(f"TensorRT could not build it: {' '.join(said[-2:])[-600:]}")
        return (folder / ENGINE).read_bytes(), (folder / TIMINGS).read_bytes()


def _build() -> None:
    """The same calls serve TensorRT 10.3 to 11: all precision is in the graph, so no flag asks for any."""
    import tensorrt as trt

    logger = trt.Logger(trt.Logger.Severity.ERROR)
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(Path(GRAPH).read_bytes()):
        sys.exit(str(parser.get_error(0)) if parser.num_errors else "The graph is not ONNX.")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    config.clear_flag(trt.BuilderFlag.TF32)  # or what the graph keeps in FP32 would have FP16's ten bits
    config.progress_monitor = _monitor(trt)
    timings = config.create_timing_cache(Path(TIMINGS).read_bytes())
    if timings is None or not config.set_timing_cache(timings, False):
        timings = config.create_timing_cache(b"")
        config.set_timing_cache(timings, False)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        sys.exit("The builder gave no engine.")
    Path(ENGINE).write_bytes(engine)
    Path(TIMINGS).write_bytes(timings.serialize() or b"")


def _monitor(trt: Any) -> Any:
    class Monitor(trt.IProgressMonitor):
        """Phases nest. The one with the most steps, which times each layer's kernels, best shows how far it is."""

        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self._steps: dict[str, int] = {}

        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            self._steps[phase_name] = num_steps

        def step_complete(self, phase_name: str, step: int) -> bool:
            if (steps := self._steps.get(phase_name)) == max(self._steps.values(), default=0):
                sys.stdout.write(f"\n{PROGRESS}{json.dumps([step + 1, steps])}\n")
                sys.stdout.flush()  # fails once the parent has gone, and that ends the build
            return True

        def phase_finish(self, phase_name: str) -> None:
            self._steps.pop(phase_name, None)

    return Monitor()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _build()
