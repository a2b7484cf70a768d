"""The bars that `listen` and guided enrollment draw."""

from rich.text import Text

WIDTH = 24
QUIETEST_DB = -80.0  # below the quietest room
NEAR_CLIPPING_DB = -6.0  # the level is a mean, and peaks lie at least this far over it


def bar(share: float, style: str, mark: float | None = None) -> Text:
    """A bar filled to `share` of its width, with a tick at `mark`."""
    filled = round(min(max(share, 0.0), 1.0) * WIDTH)
    cells = ["━"] * filled + ["─"] * (WIDTH - filled)
    if mark is not None:
        cells[min(max(int(mark * WIDTH), 0), WIDTH - 1)] = "┃"
    return Text.assemble(("".join(cells[:filled]), style), ("".join(cells[filled:]), "dim"))


def level_bar(level_db: float) -> Text:
    return bar(1 - level_db / QUIETEST_DB, "red" if level_db > NEAR_CLIPPING_DB else "cyan") + Text(
        f" {level_db:4.0f} dB"
    )
