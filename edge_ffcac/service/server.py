"""Serving the API, in one thread, on the home's Unix socket and on the page's port."""

import asyncio
import logging
import socket
import stat
import threading
from pathlib import Path

from aiohttp import web

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.service.api import make_app
from edge_ffcac.service.config import WebConfig
from edge_ffcac.service.control import Control
from edge_ffcac.service.enrolling import Enrolling
from edge_ffcac.service.guard import make_guard
from edge_ffcac.service.monitor import Monitor
from edge_ffcac.service.outputs import CLOSE_SECONDS, Output

logger = logging.getLogger(__name__)


class Server(Output):
    def __init__(self, monitor: Monitor, device: str, page: WebConfig | None, control: bool) -> None:
        enrolling = Enrolling(monitor)
        self._sites: list[tuple[web.Application, socket.socket]] = []
        self._socket_path: Path | None = None
        if page:
            self._sites.append((make_app(monitor, enrolling, device, [make_guard(page.token)]), _bind_port(page)))
        if control and (link := self._bind_control(monitor.home.path)):
            self._sites.append((make_app(monitor, enrolling, device, []), link))
        self._loop = asyncio.new_event_loop()
        self._stopped = asyncio.Event()
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=[self._serve()], name="web", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        if self._socket_path:
            self._socket_path.unlink(missing_ok=True)
        self._loop.call_soon_threadsafe(self._stopped.set)
        self._thread.join(CLOSE_SECONDS)

    async def _serve(self) -> None:
        runners = []
        for app, link in self._sites:
            runners.append(web.AppRunner(app, access_log=None, shutdown_timeout=0.5, keepalive_timeout=30))
            await runners[-1].setup()
            await web.SockSite(runners[-1], link).start()
        await self._stopped.wait()
        for runner in runners:
            await runner.cleanup()

    def _bind_control(self, home: Path) -> socket.socket | None:
        control = Control(home)
        if control.is_served():
            logger.info("Another listener serves %s, so `enroll` goes through that one.", control.path)
            return None
        link = socket.socket(socket.AF_UNIX)
        try:
            control.path.unlink(missing_ok=True)
            link.bind(str(control.path))
            # Before listen(), so that nobody connects under the umask's permissions. A setgid home is its group's.
            control.path.chmod(0o660 if home.stat().st_mode & stat.S_ISGID else 0o600)
            link.listen()
        except OSError as error:
            link.close()
            reason = error.strerror or error
            logger.warning("%s could not be made (%s), so `enroll` cannot share the microphone.", control.path, reason)
            return None
        self._socket_path = control.path
        return link


def _bind_port(page: WebConfig) -> socket.socket:
    family, shown = (socket.AF_INET6, f"[{page.host}]") if ":" in page.host else (socket.AF_INET, page.host)
    try:
        link = socket.create_server((page.host, page.port), family=family)
    except OSError as error:
        raise FfcacError(
            f"The page cannot be served at {shown}:{page.port}: {error.strerror}. Try another --host or --port."
        ) from error
    if page.host in ("", "0.0.0.0", "::"):
        shown = f"{socket.gethostname().partition('.')[0]}.local"
    logger.info("The page is at http://%s:%d/", shown, link.getsockname()[1])
    return link
