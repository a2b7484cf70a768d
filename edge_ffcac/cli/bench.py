"""`edge-ffcac bench`."""


def bench() -> None:
    """Not written yet."""
    raise NotImplementedError
