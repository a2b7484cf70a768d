"""The web application: the JSON API's routes and the page's files, behind the guard."""

import asyncio
import logging
import socket
from pathlib import Path

from aiohttp import web

from edge_ffcac.service.listening.view import ServiceView
from edge_ffcac.service.web.guard import Handler, add_headers, make_guard
from edge_ffcac.service.web.request import explain_errors
from edge_ffcac.service.web.routes.backup import backup_routes
from edge_ffcac.service.web.routes.events import event_routes
from edge_ffcac.service.web.routes.files import Uploading
from edge_ffcac.service.web.routes.guided import Guiding
from edge_ffcac.service.web.routes.home import home_routes
from edge_ffcac.service.web.routes.live import live_routes
from edge_ffcac.service.web.routes.recent import recent_routes
from edge_ffcac.service.web.tasks import Tasks

STATIC = Path(__file__).parent / "static"
CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
JSON_BYTES = 64 * 1024


def serve(service: ServiceView, device: str, tokens: dict[socket.socket, str | None], stopped: socket.socket) -> None:
    """Answer on the listening sockets until the other end of `stopped` is closed."""

    async def run() -> None:
        api, runners = Api(service, device), []
        for link, token in tokens.items():
            runners.append(web.AppRunner(api.app(token), access_log=None, shutdown_timeout=0.5, keepalive_timeout=30))
            await runners[-1].setup()
            await web.SockSite(runners[-1], link).start()
        stopped.setblocking(False)
        await asyncio.get_running_loop().sock_recv(stopped, 1)
        api.tasks.cancel_all()
        for runner in runners:
            await runner.cleanup()

    # All that it would log is requests that are not HTTP, and those could quote the token.
    logging.getLogger("aiohttp.server").disabled = True
    asyncio.run(run())


class Api:
    """The routes and what they hold between requests, which the port and the Unix socket share."""

    def __init__(self, service: ServiceView, device: str) -> None:
        self.tasks, guiding = Tasks(), Guiding(service)
        turn = asyncio.Lock()  # large files come and go one at a time, which bounds the disk that they take
        self._routes = [
            *live_routes(service, device, guiding),
            *home_routes(service.home),
            *event_routes(service.home),
            *guiding.routes(),
            *recent_routes(service),
            *Uploading(service.home, turn).routes(),
            *backup_routes(service.home, turn),
            *self.tasks.routes(),
            *_page_routes(),
        ]

    def app(self, token: str | None) -> web.Application:
        guards = [make_guard(token)] if token else []
        app = web.Application(middlewares=[*guards, self.tasks.follow, explain_errors], client_max_size=JSON_BYTES)
        app.on_response_prepare.append(add_headers)
        app.add_routes(self._routes)
        return app


def _page_routes() -> list[web.RouteDef]:
    files = (path for path in STATIC.iterdir() if path.suffix in CONTENT_TYPES)
    return [web.get(f"/{path.name}".replace("/index.html", "/"), _file(path)) for path in files]


def _file(path: Path) -> Handler:
    """From memory, which is quicker than the disk for files this small, and keeps the page whole during an upgrade."""
    body, content_type = path.read_bytes(), CONTENT_TYPES[path.suffix]

    async def handle(request: web.Request) -> web.StreamResponse:
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    return handle
