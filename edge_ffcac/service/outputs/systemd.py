"""Readiness and the watchdog, as sd_notify(3) defines them."""

import os
import socket
import time
from contextlib import suppress

from edge_ffcac.service.outputs.base import Output


class Systemd(Output):
    """The pings come from the listening loop itself, so a loop that hangs gets the service restarted."""

    def __init__(self, address: str) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = int(os.environ.get("WATCHDOG_USEC", 60_000_000)) / 1e6 / 4
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._pinged_at: float | None = None

    def tick(self) -> None:
        now = time.monotonic()
        if self._pinged_at is None or now - self._pinged_at >= self._interval:
            self._notify("READY=1" if self._pinged_at is None else "WATCHDOG=1")
            self._pinged_at = now

    def close(self) -> None:
        self._notify("STOPPING=1")
        self._socket.close()

    def _notify(self, message: str) -> None:
        with suppress(OSError):
            self._socket.sendto(message.encode(), self._address)
