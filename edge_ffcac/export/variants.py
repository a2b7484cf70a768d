"""One block's graph in each kind that a bundle can hold."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from edge_ffcac.export.graph.ir import Graph
from edge_ffcac.export.precision.fp16 import overflowing, to_half
from edge_ffcac.export.precision.gptq import Rounded, round_weights
from edge_ffcac.export.precision.int8_cpu import cpu_graph
from edge_ffcac.export.precision.int8_gpu import measure_limits, quantise_layers
from edge_ffcac.export.precision.sensitivity import choose_layers, measure_layers
from edge_ffcac.export.precision.smoothquant import smooth_channels
from edge_ffcac.runtime.types import Float32, Progress

# Each layer is tried alone in INT8, on as many windows as this many MACs allow for all of them.
SENSITIVITY_MACS, SENSITIVITY_WINDOWS = 2e11, (2, 12)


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
        graph = self.smoothed
        names = (graph.producers[name].layer or name for name in sorted(self._overflowing))
        kept = tuple(f"{name} (FP32, for its range)" for name in dict.fromkeys(names))
        return Variant(to_half(graph, self._overflowing).serialise(), graph.total_macs(), left_in_float=kept)

    def _int8(self) -> Variant:
        graph = self.smoothed
        limits = measure_limits(graph, self.spectra, self.range_method)
        chosen = self._layers_for_int8(limits)
        quantised = quantise_layers(graph, {name: w for name, w in self.weights.items() if name in chosen}, limits)
        return Variant(
            model=to_half(quantised, self._overflowing).serialise(),
            macs=self.traced.total_macs(),
            int8_macs=sum(graph.macs(node) for node in graph.layers() if node.output in chosen),
            left_in_float=tuple(node.layer for node in graph.layers() if node.output not in chosen),
        )

    def _layers_for_int8(self, limits: dict[str, float]) -> set[str]:
        """Named by their outputs."""
        affordable = SENSITIVITY_MACS / self.traced.total_macs() / len(self.smoothed.layers())
        spectra = self.spectra[: int(np.clip(affordable, *SENSITIVITY_WINDOWS))]
        progress = partial(self.progress, f"Measuring what INT8 does to each layer of {self.name}")
        costs = measure_layers(self.smoothed, self.weights, limits, spectra, progress)
        in_range = [cost for cost in costs if cost.output not in self._overflowing]
        return {cost.output for cost in choose_layers(in_range)}

    def _cpu(self) -> Variant:
        graph = cpu_graph(self.smoothed, self.weights, self.spectra)
        macs = self.traced.total_macs()
        float_macs = graph.total_macs()  # since integer ops do not count as layers
        return Variant(graph.serialise(), macs, macs - float_macs, tuple(node.layer for node in graph.layers()))

    @cached_property
    def smoothed(self) -> Graph:
        graph = self.traced.copy()
        smooth_channels(graph, self.spectra)
        return graph

    @cached_property
    def weights(self) -> dict[str, Rounded]:
        return round_weights(self.smoothed, self.spectra)

    @cached_property
    def _overflowing(self) -> set[str]:
        return overflowing(self.smoothed, self.spectra)
