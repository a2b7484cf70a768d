"""The GPU back end: building, caching and running TensorRT engines."""
