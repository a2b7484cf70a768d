"""Serving the API, in one thread, on the home's Unix socket and on the page's port."""

import logging
import select
import socket
import threading
from pathlib import Path

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.files import private_mode
from edge_ffcac.service.client.control import Control
from edge_ffcac.service.config import WebConfig
from edge_ffcac.service.listening.view import ServiceView
from edge_ffcac.service.outputs.base import CLOSE_SECONDS, Output

logger = logging.getLogger(__name__)


class Server(Output):
    """The web framework is loaded when the first client knocks, so until then it costs neither start-up nor memory."""

    def __init__(self, service: ServiceView, device: str, page: WebConfig | None, control: bool) -> None:
        self._service, self._device, self._token = service, device, page.token if page else None
        self._socket_path: Path | None = None
        links = [_bind_port(page) if page else None, self._bind_control(service.home.path) if control else None]
        self._links = [link for link in links if link]
        self._stopper, self._stopped = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="web", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._socket_path:
            self._socket_path.unlink(missing_ok=True)
        self._stopper.close()
        self._thread.join(CLOSE_SECONDS)
        for link in [*self._links, self._stopped]:
            link.close()

    def _run(self) -> None:
        if self._stopped not in select.select([*self._links, self._stopped], [], [])[0]:
            from edge_ffcac.service.web.app import serve

            serve(self._service, self._device, self._token, self._links, self._stopped)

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
            control.path.chmod(private_mode(home))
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
