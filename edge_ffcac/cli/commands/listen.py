"""`edge-ffcac listen` and `edge-ffcac classify`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edge_ffcac.cli.display.text import print_json, say
from edge_ffcac.cli.options import BackendOption, ChannelOption, DeviceOption, HomeOption, JsonOption, open_home
from edge_ffcac.runtime.errors import FfcacError


def listen(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="Files, folders, stream URLs, mic, or - for 16 kHz mono s16le on standard input. "
            "With none, the microphone.",
            show_default=False,
        ),
    ] = None,
    device: DeviceOption = None,
    channel: ChannelOption = None,
    json: JsonOption = False,
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Print a table with a row for each event: csv, audacity or raven."),
    ] = None,
    live: Annotated[
        bool,
        typer.Option("--live", help="Treat files and standard input as live: keep their events, learn their room."),
    ] = False,
    every_window: Annotated[
        bool, typer.Option("--every-window", help="Compute every window in full, and skip none.")
    ] = False,
    view: Annotated[
        bool, typer.Option(help="Show the level and the scores in a terminal, or the progress through files.")
    ] = True,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of sources and outputs.")] = None,
    web: Annotated[bool, typer.Option("--web", help="Serve the page, its API, /metrics and /health.")] = False,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="The page's address: 127.0.0.1, or 0.0.0.0 for the whole network."),
    ] = None,
    port: Annotated[int | None, typer.Option(metavar="NUMBER", help="The page's port, 8765 by default.")] = None,
    token: Annotated[
        str | None,
        typer.Option(
            envvar="EDGE_FFCAC_TOKEN",
            metavar="TEXT",
            help="The page's token, of 16 characters or more. By default the home has its own.",
        ),
    ] = None,
    mqtt: Annotated[
        str | None, typer.Option(metavar="URL", help="Publish to a broker, as mqtt[s]://[user:password@]host[:port].")
    ] = None,
    webhook: Annotated[str | None, typer.Option(metavar="URL", help="POST each event to this URL.")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="This device's name in MQTT and webhooks.")] = None,
    home: HomeOption = None,
    backend: BackendOption = "auto",
) -> None:
    """Report enrolled sounds as they are heard."""
    from edge_ffcac.cli.display.event_lines import Terminal
    from edge_ffcac.service.config import load_config
    from edge_ffcac.service.listening.sources import open_sources
    from edge_ffcac.service.run import run_service

    if json and format is not None:
        raise FfcacError("Give --json or --format, not both.")
    settings = load_config(config, name=name, mqtt=mqtt, webhook=webhook, web=web, host=host, port=port, token=token)
    chosen = open_sources(sources or [], device, channel, settings.sources)
    with open_home(home, backend) as opened:
        table = None if format is None else opened.table_writer(format, [each.name for each in chosen], channel)
        terminal = partial(Terminal, as_json=json, live_view=view, table=table)
        run_service(opened, settings, chosen, terminal, live, every_window)


def classify(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Recordings, or folders of them.")],
    channel: ChannelOption = None,
    json: JsonOption = False,
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Name the sound in each recording. One that cannot be read is named, and the others are still classified."""
    from edge_ffcac.runtime.audio.decode import find_audio

    files, failed = find_audio(paths), False
    with open_home(home, backend) as opened:
        for path, result in zip(files, opened.classify_each(files, channel=channel), strict=True):
            if isinstance(result, FfcacError):
                say(f"Error: {result}")
                failed = True
            elif json:
                scores = {label: round(score, 4) for label, score in result.scores.items()}
                print_json(
                    {"path": str(path), "label": result.label, "score": round(result.score, 4), "scores": scores}
                )
            elif result.label is None:
                print(f"{path}: no class (nearest: {next(iter(result.scores))}, {result.score:.2f})")
            else:
                print(f"{path}: {result.label} ({result.score:.2f})")
    if failed:
        raise typer.Exit(1)
