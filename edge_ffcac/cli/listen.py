"""`edge-ffcac listen`."""

import logging
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_ffcac.cli.common import BackendOption, DeviceOption, HomeOption, JsonOption, count, open_home, say
from edge_ffcac.runtime.errors import FfcacError

if TYPE_CHECKING:
    from edge_ffcac.service.monitor import Monitor

logger = logging.getLogger(__name__)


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
    json: JsonOption = False,
    live: Annotated[
        bool,
        typer.Option("--live", help="Treat files and standard input as live: keep their events, learn their room."),
    ] = False,
    every_window: Annotated[
        bool, typer.Option("--every-window", help="Compute every window in full, and skip none.")
    ] = False,
    view: Annotated[bool, typer.Option(help="In a terminal, show the level and the scores.")] = True,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of sources and outputs.")] = None,
    web: Annotated[bool, typer.Option("--web", help="Serve the page, its API, /metrics and /health.")] = False,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The page's address: 127.0.0.1, or with a token any other.")
    ] = None,
    port: Annotated[int | None, typer.Option(metavar="NUMBER", help="The page's port, 8765 by default.")] = None,
    token: Annotated[
        str | None,
        typer.Option(envvar="EDGE_FFCAC_TOKEN", metavar="TEXT", help="The page's password, of 16 characters or more."),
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
    from edge_ffcac.cli.terminal import Terminal
    from edge_ffcac.service.assembly import open_outputs
    from edge_ffcac.service.config import load_config, open_sources
    from edge_ffcac.service.monitor import Monitor

    settings = load_config(config, name=name, mqtt=mqtt, webhook=webhook, web=web, host=host, port=port, token=token)
    chosen = open_sources(sources or [], device, settings.sources)
    with open_home(home, backend) as opened, ExitStack() as stack:
        extractor = opened.extractor
        if not (classes := opened.classes()):
            say("No class is enrolled yet, so nothing is reported until one is. Try: edge-ffcac enroll --label NAME")
        monitor = Monitor(opened, chosen, live, skip=not every_window)
        monitor.outputs.append(Terminal(monitor, json, view))
        stack.callback(monitor.outputs[0].close)
        for output in open_outputs(settings, monitor):
            monitor.outputs.append(output)
            stack.callback(output.close)
        _stop_on_signals(monitor)
        known = count(len(classes), "class", "classes")
        logger.info("Listening for %s with %s on %s.", known, extractor.manifest.name, extractor.backend.name)
        monitor.run()
    if problems := [channel.reason for channel in monitor.channels if channel.state == "failed" and channel.reason]:
        raise FfcacError("\n".join(problems))


def _stop_on_signals(monitor: "Monitor") -> None:
    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # the second one does not wait
        monitor.stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
