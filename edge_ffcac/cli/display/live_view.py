"""The live view of `listen` in a terminal: each source's level, and the scores beside their thresholds."""

from rich.console import Console
from rich.live import Live
from rich.text import Text

from edge_ffcac.cli.display.meter import bar, level_bar
from edge_ffcac.service.listening.channel import Channel
from edge_ffcac.service.listening.loop import Monitor

NAME_WIDTH = 18
MOST_CLASSES = 8


class View:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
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
        channels = [channel for channel in self._monitor.channels if channel.feed and not channel.over]
        rows = min(MOST_CLASSES, max(1, (self._console.height - 2) // max(1, len(channels)) - 2))
        return Text("\n", no_wrap=True).join(line for channel in channels for line in _lines(channel, rows))


def _lines(channel: Channel, rows: int) -> list[Text]:
    name = _name(channel.source.name, "bold")
    if channel.state != "heard":
        return [Text(), name + Text(channel.reason or channel.state, "yellow")]
    lines = [Text(), name + level_bar(channel.level_db())]
    for row in channel.scoreboard.rows(rows):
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
