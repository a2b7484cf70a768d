"""What an export made, and how well each graph matches torch."""

import textwrap
from dataclasses import dataclass

from edge_ffcac.export.checks.parity import Parity
from edge_ffcac.runtime.manifest import Manifest


@dataclass(frozen=True)
class GraphReport:
    """One kind of graph, over all blocks."""

    title: str
    size_bytes: int
    int8_share: float  # of the multiplications
    left_in_float: dict[str, tuple[str, ...]]  # by block
    parity: Parity

    def __str__(self) -> str:
        share = f", {self.int8_share:.0%} of its MACs in INT8" if self.int8_share else ""
        lines = [f"{self.title}: {self.size_bytes / 1e6:.1f} MB{share}", f"  against torch: {self.parity}"]
        for block, layers in self.left_in_float.items():
            # A convolution takes the name of the batch norm that was folded into it.
            names = ", ".join(name.removeprefix("backbone.").removesuffix(".normalization") for name in layers)
            lines += textwrap.wrap(f"  left in float in {block}: {names}", 110, subsequent_indent="    ")
        return "\n".join(lines)


@dataclass(frozen=True)
class ExportReport:
    manifest: Manifest
    macs: int
    graphs: dict[str, GraphReport]

    def __str__(self) -> str:
        manifest = self.manifest
        seconds = manifest.window_samples / manifest.sample_rate
        title = (
            f"{manifest.name}: {manifest.width} values from each {seconds:g} s window, in {self.macs / 1e6:,.0f} M MACs"
        )
        return "\n".join([title, *map(str, self.graphs.values())])
