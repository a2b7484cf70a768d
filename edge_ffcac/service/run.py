"""Assembling the service and running it. What needs the `service` extra is imported only when it is asked for."""

import importlib.util
import logging
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain

from edge_ffcac.runtime.audio.sources import Source
from edge_ffcac.runtime.errors import FfcacError, needs_extra
from edge_ffcac.runtime.home import Home
from edge_ffcac.service.config import Config
from edge_ffcac.service.listening.loop import Monitor
from edge_ffcac.service.listening.view import ServiceView
from edge_ffcac.service.outputs.base import Output
from edge_ffcac.service.outputs.device_name import device_name
from edge_ffcac.service.outputs.systemd import Systemd
from edge_ffcac.service.web.server import Server

logger = logging.getLogger(__name__)

OpenTerminal = Callable[[ServiceView, Callable[[], None]], Output]
"""Makes the output that prints, from a view of the service and a function that stops it."""


def run_service(
    home: Home,
    config: Config,
    sources: Sequence[Source],
    open_terminal: OpenTerminal,
    live: bool = False,
    every_window: bool = False,
) -> None:
    """Listen until every source has ended or a signal comes. Raises at the end if a source could not be read."""
    extractor, classes = home.extractor, home.classes()
    if not classes:
        logger.warning(
            "No class is enrolled yet, so nothing is reported until one is. Try: edge-ffcac enroll --label NAME"
        )
    monitor = Monitor(home, sources, live, every_window)
    with ExitStack() as stack:
        for output in chain([open_terminal(monitor, monitor.stop)], _open_outputs(config, sources, monitor, live)):
            monitor.outputs.append(output)
            stack.callback(output.close)
        _stop_on_signals(monitor.stop)
        known = "1 class" if len(classes) == 1 else f"{len(classes)} classes"
        logger.info("Listening for %s with %s on %s.", known, extractor.manifest.name, extractor.backend.name)
        monitor.run()
    if problems := [source.reason for source in monitor.sources if source.state == "failed" and source.reason]:
        raise FfcacError("\n".join(problems))


def _open_outputs(config: Config, sources: Sequence[Source], view: ServiceView, live: bool) -> Iterator[Output]:
    device = config.name or device_name()
    endless = any(source.endless for source in sources)
    if config.mqtt:
        with needs_extra("service"):
            from edge_ffcac.service.outputs.mqtt import Mqtt
        yield Mqtt(config.mqtt, device, [source.name for source in sources if source.kind != "file"])
    if config.webhook:
        with needs_extra("service"):
            from edge_ffcac.service.outputs.webhook import Webhook
        yield Webhook(config.webhook, device, patient=not endless)
    # The server imports these only for its first client, so here they are looked for and not loaded.
    can_serve = all(importlib.util.find_spec(name) for name in ("aiohttp", "prometheus_client"))
    if config.web and not can_serve:
        with needs_extra("service"):
            import edge_ffcac.service.web.app  # noqa: F401  (fails, and names what is missing)
    # Nobody asks for the socket, so without the extra a plain `listen` simply has none.
    control = endless or (live and any(source.kind != "file" for source in sources))
    if config.web or (control and can_serve):
        yield Server(view, device, config.web, control)
    if address := os.environ.get("NOTIFY_SOCKET"):
        yield Systemd(address)


def _stop_on_signals(stop: Callable[[], None]) -> None:
    def handle(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # the second one does not wait
        stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
