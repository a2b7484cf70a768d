"""The live view of `listen` in a terminal: each source's level, and the scores beside their thresholds."""

from rich.console import Console
from rich.live import Live
from rich.text import Text

from edge_ffcac.cli.display.meter import bar, level_bar
from edge_ffcac.service.listening.view import ServiceView, SourceView

NAME_WIDTH = 18
MOST_CLASSES = 8
HEADING_LINES = 2  # of each source: an empty one, and its level
SPARE_LINES = 2  # of the terminal, for the latest events


class LiveView:
    def __init__(self, service: ServiceView) -> None:
        self._service = service
        self._console = Console(highlight=False)
        self._live = Live(
            console=self._console,
            get_renderable=self._draw,
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()

    def write(self, line: str) -> None:
        """A line that stays, above the view."""
        self._console.print(Text(line), soft_wrap=True)

    def close(self) -> None:
        self._live.stop()

    def _draw(self) -> Text:
        sources = [source for source in self._service.sources if source.running]
        lines_each = (self._console.height - SPARE_LINES) // max(1, len(sources))
        rows = min(MOST_CLASSES, max(1, lines_each - HEADING_LINES))
        return Text("\n", no_wrap=True).join(line for source in sources for line in _lines(source, rows))


def _lines(source: SourceView, rows: int) -> list[Text]:
    name = _name(source.name, "bold")
    if source.state != "heard":
        return [Text(), name + Text(source.reason or source.state, "yellow")]
    lines = [Text(), name + level_bar(source.level_db()) + Text("  clipping" if source.clipping else "", "red")]
    for row in source.scoreboard.rows(rows):
        style = "bold green" if row["active"] else "yellow" if row["near_miss"] else ""
        note = "heard" if row["active"] else f"near miss {row['near_miss']:.2f}" if row["near_miss"] else ""
        numbers = f" {max(row['score'], 0):.2f} of {row['threshold']:.2f}  "
        meter = bar(row["score"], style or "blue", row["threshold"])
        lines.append(Text.assemble(_name(f"  {row['label']}", style), meter, numbers, (note, style)))
    return lines


def _name(name: str, style: str) -> Text:
    text = Text(name)
    text.truncate(NAME_WIDTH, overflow="ellipsis", pad=True)
    return Text.assemble((text.plain, style), " ")
