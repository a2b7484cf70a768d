"""Giving memory back to the system."""

import ctypes


def release_freed() -> None:
    """glibc keeps what was freed in the middle of its heap, and other C libraries have no such call."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
