"""From torch to a bundle: ONNX graphs, their checks and the bundle writer."""
