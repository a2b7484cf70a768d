"""Looking at the tensors inside an FP32 graph while it runs on calibration sound."""

from collections.abc import Iterable, Iterator

from edge_ffcac.calibration.ranges import Channels
from edge_ffcac.export.graph.ir import Graph
from edge_ffcac.runtime.embedding.backend import INPUT
from edge_ffcac.runtime.embedding.cpu import open_session
from edge_ffcac.runtime.types import Float32


def observe(graph: Graph, names: Iterable[str], spectra: Float32) -> Iterator[tuple[str, Float32]]:
    """Each named tensor, for one window after another."""
    outputs = tuple(dict.fromkeys(names))
    if outputs:
        session = open_session(graph.serialise(outputs), optimise=False)
        for window in spectra:
            yield from zip(outputs, session.run(None, {INPUT: window[None]}), strict=True)


def observe_channels(graph: Graph, names: Iterable[str], spectra: Float32) -> dict[str, Channels]:
    seen: dict[str, Channels] = {}
    for name, values in observe(graph, names, spectra):
        if name in seen:
            seen[name].add(values)
        else:
            seen[name] = Channels.of(values)
    return seen
