"""An ONNX graph that can be traced, edited and observed."""
