"""A FAKE of `cuda.bindings`. See runtime.py."""
