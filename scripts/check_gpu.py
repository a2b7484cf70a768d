"""The tests that need a real GPU, and then the benchmark. Run it on the board, with the installed Python:

    /opt/edge-ffcac/bin/python scripts/check_gpu.py BUNDLE

A bundle from `export --int8` covers both precisions. Everything happens in a temporary home.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from edge_ffcac.runtime.bundle import REFERENCE_EMBEDDINGS, REFERENCE_WINDOWS, Bundle
from edge_ffcac.runtime.embedding.backend import GPU_GRAPHS, BackendError
from edge_ffcac.runtime.embedding.choose import open_backend
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.embedding.pace import measure_pace
from edge_ffcac.runtime.embedding.verify import deviation


def checks(bundle: Bundle, cache: Path) -> Iterator[tuple[str, bool]]:
    """Opening the back end builds the engines, and raises unless they reproduce the reference embeddings."""
    windows, expected = bundle.array(REFERENCE_WINDOWS), bundle.array(REFERENCE_EMBEDDINGS)
    with closing(Extractor(bundle.exported, open_backend(bundle, "tensorrt", cache))) as extractor:
        found = extractor.embed(windows)
        yield f"{extractor.backend.name} is off torch by {deviation(bundle.exported, expected, found)}", True
        shuffled = np.random.default_rng(0).integers(len(windows), size=10 * len(windows))
        same = np.allclose(extractor.embed(windows[shuffled]), found[shuffled], rtol=1e-3, atol=1e-3 * found.std())
        yield "a window gives the same in any order, from several threads", same
        pace = measure_pace(extractor)
        yield f"it {pace}", pace.keeps_up
    engine = cache / f"{bundle.graphs[0]}-0.engine"
    whole, built = engine.read_bytes(), engine.stat().st_ino
    open_backend(bundle, "tensorrt", cache).close()
    yield "a stored engine is used again", engine.stat().st_ino == built
    engine.write_bytes(whole[: len(whole) // 2])
    open_backend(bundle, "tensorrt", cache).close()
    yield "an engine that was cut short is rebuilt", engine.stat().st_ino != built


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--no-bench", action="store_true")
    options = parser.parse_args()
    bundle, results = Bundle(options.bundle), []
    with tempfile.TemporaryDirectory() as home:
        for kind in [kind for kind in GPU_GRAPHS if kind in bundle.graphs]:
            print(f"Building the {kind} engines, which can take minutes...", flush=True)
            bundle.graphs = (kind,)
            try:
                for text, passed in checks(bundle, Path(home, "engines")):
                    print("pass" if passed else "FAIL", text, flush=True)
                    results.append(passed)
            except BackendError as error:
                print("FAIL", error, flush=True)
                results.append(False)
        command = [sys.executable, "-c", "from edge_ffcac.cli.main import main; main()"]
        for arguments in (["install", options.bundle], ["doctor"], ["bench"], ["bench", "--backend", "cpu"]):
            if not options.no_bench:
                results.append(subprocess.run([*command, *arguments, "--home", home]).returncode == 0)
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
