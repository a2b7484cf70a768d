"""From the configuration to the outputs. What needs the `service` extra is imported only when it is asked for."""

import importlib.util
import os
from collections.abc import Iterator

from edge_ffcac.runtime.errors import import_extra
from edge_ffcac.service.config import Config
from edge_ffcac.service.identity import device_name
from edge_ffcac.service.monitor import Monitor
from edge_ffcac.service.outputs import Output
from edge_ffcac.service.systemd import Systemd


def open_outputs(config: Config, monitor: Monitor) -> Iterator[Output]:
    device = config.name or device_name()
    endless = any(channel.source.endless for channel in monitor.channels)
    if config.mqtt:
        names = [channel.source.name for channel in monitor.channels]
        yield import_extra("edge_ffcac.service.mqtt", "service").Mqtt(config.mqtt, device, names)
    if config.webhook:
        yield import_extra("edge_ffcac.service.webhook", "service").Webhook(config.webhook, device, not endless)
    # Nobody asks for the socket, so without the extra a plain `listen` simply has none.
    if config.web or (endless and all(map(importlib.util.find_spec, ("aiohttp", "prometheus_client")))):
        yield import_extra("edge_ffcac.service.server", "service").Server(monitor, device, config.web, endless)
    if address := os.environ.get("NOTIFY_SOCKET"):
        yield Systemd(address)
