"""Keeping glibc from holding on to memory that was freed. Other C libraries lack these calls, and the need."""

import ctypes

M_ARENA_MAX = -8  # from malloc.h


def release_freed() -> None:
    """Also what lies in the middle of the heap."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def share_one_heap() -> None:
    """Otherwise each thread keeps the most that it ever held. It is for a whole program to choose."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(M_ARENA_MAX, 1)
