import numpy as np
from edge_ffcac.export.graph import Graph, ONNXRUNTIME_DOMAIN


def cpu_graph(source: Graph) -> Graph:
    graph = source.copy()
    for node in graph.layers():
        if node.op == "MatMul":
            w = graph.constants[node.inputs[1]]
            s = np.abs(w).max(axis=0) / 127
            graph.add(
                "DynamicQuantizeMatMul",
                node.inputs[0],
                graph.constant(np.round(w / s), np.int8),
                graph.constant(s),
                output=node.output,
                domain=ONNXRUNTIME_DOMAIN,
            )
    return graph
