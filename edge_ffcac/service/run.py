"""From the configuration to the outputs. What needs the `service` extra is imported only when it is asked for."""

import importlib.util
import os
from collections.abc import Iterator

from edge_ffcac.runtime.errors import import_extra
from edge_ffcac.service.config import Config
from edge_ffcac.service.listening.loop import Monitor
from edge_ffcac.service.outputs.base import Output
from edge_ffcac.service.outputs.device_name import device_name
from edge_ffcac.service.outputs.systemd import Systemd
from edge_ffcac.service.web.server import Server


def open_outputs(config: Config, monitor: Monitor) -> Iterator[Output]:
    device = config.name or device_name()
    endless = any(channel.source.endless for channel in monitor.channels)
    if config.mqtt:
        names = [channel.source.name for channel in monitor.channels if channel.source.kind != "file"]
        yield import_extra("edge_ffcac.service.outputs.mqtt", "service").Mqtt(config.mqtt, device, names)
    if config.webhook:
        yield import_extra("edge_ffcac.service.outputs.webhook", "service").Webhook(config.webhook, device, not endless)
    missing = [name for name in ("aiohttp", "prometheus_client") if not importlib.util.find_spec(name)]
    if config.web and missing:
        import_extra(missing[0], "service")
    # Nobody asks for the socket, so without the extra a plain `listen` simply has none.
    if config.web or (endless and not missing):
        yield Server(monitor, device, config.web, endless)
    if address := os.environ.get("NOTIFY_SOCKET"):
        yield Systemd(address)
