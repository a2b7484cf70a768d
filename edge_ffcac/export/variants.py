"""One block's graph in each kind that a bundle can hold."""

from dataclasses import dataclass
from functools import cached_property

from edge_ffcac.export.graph.ir import Graph
from edge_ffcac.export.precision.fp16 import overflowing, to_half
from edge_ffcac.export.precision.gptq import Rounded, round_weights
from edge_ffcac.export.precision.int8_cpu import cpu_graph
from edge_ffcac.export.precision.int8_gpu import measure_limits, quantise_layers
from edge_ffcac.export.precision.sensitivity import choose_layers, measure_layers
from edge_ffcac.export.precision.smoothquant import equalise
from edge_ffcac.runtime.types import Float32, Progress

SENSITIVITY_MACS = 2e11  # for trying each layer on a few windows


@dataclass(frozen=True)
class Variant:
    model: bytes
    macs: int
    int8_macs: int = 0
    left_in_float: tuple[str, ...] = ()  # what measurement kept at a higher precision than its kind's


@dataclass(frozen=True)
class Variants:
    """What the kinds have in common is worked out once. `spectra` are the block's inputs for calibration sound."""

    name: str
    traced: Graph
    spectra: Float32
    range_method: str
    progress: Progress

    def build(self, kind: str) -> Variant:
        self.progress(f"Writing the {kind.upper()} graph of {self.name}", 0, 0)
        return {"fp32": self._fp32, "fp16": self._fp16, "int8": self._int8, "cpu": self._cpu}[kind]()

    def _fp32(self) -> Variant:
        return Variant(self.traced.serialise(), self.traced.total_macs())

    def _fp16(self) -> Variant:
        graph = self._equalised
        names = (graph.producers[name].layer or name for name in sorted(self._overflowing))
        kept = tuple(f"{name} (FP32, for its range)" for name in dict.fromkeys(names))
        return Variant(to_half(graph, self._overflowing).serialise(), graph.total_macs(), left_in_float=kept)

    def _int8(self) -> Variant:
        graph, macs = self._equalised, self.traced.total_macs()
        limits = measure_limits(graph, self.spectra, self.range_method)
        trial = self.spectra[: min(12, max(2, int(SENSITIVITY_MACS / macs / len(graph.layers()))))]
        task = f"Measuring what INT8 does to each layer of {self.name}"
        costs = measure_layers(graph, self._weights, limits, trial, lambda *done: self.progress(task, *done))
        chosen = {c.output for c in choose_layers([c for c in costs if c.output not in self._overflowing])}
        quantised = quantise_layers(graph, {name: w for name, w in self._weights.items() if name in chosen}, limits)
        int8_macs = sum(graph.macs(node) for node in graph.layers() if node.output in chosen)
        kept = tuple(node.layer for node in graph.layers() if node.output not in chosen)
        return Variant(to_half(quantised, self._overflowing).serialise(), macs, int8_macs, kept)

    def _cpu(self) -> Variant:
        graph, macs = cpu_graph(self._equalised, self._weights, self.spectra), self.traced.total_macs()
        return Variant(graph.serialise(), macs, macs - graph.total_macs(), tuple(n.layer for n in graph.layers()))

    @cached_property
    def _equalised(self) -> Graph:
        graph = self.traced.copy()
        equalise(graph, self.spectra)
        return graph

    @cached_property
    def _weights(self) -> dict[str, Rounded]:
        return round_weights(self._equalised, self.spectra)

    @cached_property
    def _overflowing(self) -> set[str]:
        return overflowing(self._equalised, self.spectra)
