"""The web application: the JSON API's routes and the page's files, behind the guard."""

import asyncio
import logging
import socket
from pathlib import Path
from typing import Any

from aiohttp import web

from edge_ffcac.service.listening.view import ServiceView
from edge_ffcac.service.web.enrollment_routes import Enrolling
from edge_ffcac.service.web.guard import Handler, add_headers, make_guard
from edge_ffcac.service.web.request import explain_errors
from edge_ffcac.service.web.routes import home_routes, service_routes

STATIC = Path(__file__).parent / "static"
JSON_BYTES = 64 * 1024


def serve(service: ServiceView, device: str, tokens: dict[socket.socket, str | None], stopped: socket.socket) -> None:
    """Answer on the listening sockets until the other end of `stopped` is closed."""

    async def run() -> None:
        enrolling, runners = Enrolling(service), []
        for link, token in tokens.items():
            app = make_app(service, enrolling, device, [make_guard(token)] if token else [])
            runners.append(web.AppRunner(app, access_log=None, shutdown_timeout=0.5, keepalive_timeout=30))
            await runners[-1].setup()
            await web.SockSite(runners[-1], link).start()
        stopped.setblocking(False)
        await asyncio.get_running_loop().sock_recv(stopped, 1)
        for runner in runners:
            await runner.cleanup()

    # All that it would log is requests that are not HTTP, and those could quote the token.
    logging.getLogger("aiohttp.server").disabled = True
    asyncio.run(run())


def make_app(service: ServiceView, enrolling: Enrolling, device: str, guards: list[Any]) -> web.Application:
    app = web.Application(middlewares=[explain_errors, *guards], client_max_size=JSON_BYTES)
    app.on_response_prepare.append(add_headers)
    app.add_routes([*service_routes(service, device), *home_routes(service.home), *enrolling.routes()])
    app.add_routes(web.get(f"/{path.name}".replace("/index.html", "/"), _file(path)) for path in STATIC.iterdir())
    return app


def _file(path: Path) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        return web.FileResponse(path)

    return handle
