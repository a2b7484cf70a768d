"""A torch block to the FP32 graph that every other precision is written from."""

import ast
import logging
import warnings

import torch
from onnxscript import optimizer

from edge_ffcac.export.graph.ir import OPSET, Graph
from edge_ffcac.export.graph.simplify import simplify
from edge_ffcac.models.network import Block
from edge_ffcac.runtime.embedding.backend import INPUT, OUTPUT

# Above this many values, the exporter would leave a weight's transpose or slice to be done on every run.
FOLD_LIMIT = 1 << 30


def trace(block: Block, window_samples: int) -> Graph:
    """One static graph, for a batch of one window."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns of every torchvision op that it will not need
    example = torch.zeros(block.spec.input_shape(window_samples))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # raised by torch about its own calls
        program = torch.onnx.export(
            block,
            (example,),
            input_names=[INPUT],
            output_names=[OUTPUT],
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    optimizer.optimize(program.model, input_size_limit=FOLD_LIMIT, output_size_limit=FOLD_LIMIT)
    for node in program.model.graph:
        # The scopes are the whole module, each module inside it down to this node's, and the op.
        scopes = ast.literal_eval(node.metadata_props.get("pkg.torch.onnx.name_scopes", "[]"))
        node.name = scopes[-2] if len(scopes) > 2 else node.name
    graph = Graph(program.model_proto)
    simplify(graph)
    return graph
