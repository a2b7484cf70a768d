"""Parameters and multiply-accumulate operations (MACs) of an extractor, as in Table 7 of Si et al."""

import torch
from torch.utils.flop_counter import FlopCounterMode

from edge_ffcac.models.network import Network


def complexity(network: Network) -> dict[str, int]:
    """For one window. `macs` leaves out the two products of attention, as the paper does, and `all_macs` has them."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        for block in network.blocks:
            block(next(block.parameters()).new_zeros(block.spec.input_shape(network.window_samples)))
    operations = counter.get_flop_counts()["Global"]
    total = sum(operations.values()) // 2
    return {
        "parameters": sum(parameter.numel() for block in network.blocks for parameter in block.parameters()),
        "macs": total - operations.get(torch.ops.aten.bmm, 0) // 2,
        "all_macs": total,
    }
