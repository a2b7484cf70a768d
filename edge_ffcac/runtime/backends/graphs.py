"""The kinds of graph that a bundle can hold, and the names at the two ends of each."""

INPUT = "spectra"
OUTPUT = "embedding"

PRECISIONS = {"cpu": "INT8", "int8": "INT8", "fp16": "FP16", "fp32": "FP32"}

# The first of these that a bundle has, and that works, is the one used.
CPU_GRAPHS = ("cpu", "fp32")
GPU_GRAPHS = ("int8", "fp16", "fp32")
