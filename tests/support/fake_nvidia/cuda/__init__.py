"""A FAKE of the `cuda` package. See bindings/runtime.py."""
