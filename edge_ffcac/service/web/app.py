"""The JSON API and the page's files. docs/api.md describes every route."""

import asyncio
import logging
import socket
from pathlib import Path
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.home import Home
from edge_ffcac.service.listening.view import ServiceView
from edge_ffcac.service.web.enrollment_routes import Enrolling
from edge_ffcac.service.web.guard import Handler, add_headers, make_guard
from edge_ffcac.service.web.metrics import make_registry
from edge_ffcac.service.web.request import Call, explain_errors, route
from edge_ffcac.service.web.spectrogram import columns_after

STATIC = Path(__file__).parent / "static"
JSON_BYTES = 64 * 1024
MOST_ROWS = 1000


def serve(
    service: ServiceView, device: str, token: str | None, links: list[socket.socket], stopped: socket.socket
) -> None:
    """Answer on the listening sockets until the other end of `stopped` is closed."""

    async def run() -> None:
        enrolling, runners = Enrolling(service), []
        for link in links:
            app = make_app(service, enrolling, device, [] if link.family == socket.AF_UNIX else [make_guard(token)])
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
    app.add_routes([*_service_routes(service, device), *_home_routes(service.home), *enrolling.routes()])
    app.add_routes(web.get(f"/{path.name}".replace("/index.html", "/"), _file(path)) for path in STATIC.iterdir())
    return app


def _file(path: Path) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        return web.FileResponse(path)

    return handle


def _service_routes(service: ServiceView, device: str) -> list[web.RouteDef]:
    registry = make_registry(service)

    def status(call: Call) -> dict[str, Any]:
        extractor = service.home.extractor
        return {
            "device": device,
            "extractor": extractor.manifest.name,
            "backend": extractor.backend.name,
            "sources": [source.status() for source in service.sources],
        }

    def live(call: Call) -> dict[str, Any]:
        source = service.source(call.query.get("source"))
        heard = source.state == "heard"
        return {
            **source.status(),
            "level_db": round(source.level_db(), 1),
            "scores": source.scoreboard.rows(call.count("limit", 8, MOST_ROWS)) if heard else [],
            "spectrogram": columns_after(call.count("after", 0, 2**53), *source.recent(), source.sample_rate),
            "revision": service.snapshot().revision,
            "event_count": service.event_count,
        }

    async def health(request: web.Request) -> web.StreamResponse:
        healthy = service.healthy()
        answer: dict[str, Any] = {"status": "ok" if healthy else "degraded"}
        if warnings := service.warnings():
            answer["warnings"] = warnings
        return web.json_response(answer, status=200 if healthy else 503)

    async def metrics(request: web.Request) -> web.StreamResponse:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [
        route("GET", "/api/status", status),
        route("GET", "/api/live", live),
        web.get("/health", health),
        web.get("/metrics", metrics),
    ]


def _home_routes(home: Home) -> list[web.RouteDef]:
    """A label travels in the query and never in the path, where one such as '..' would not arrive."""

    def tune_class(call: Call) -> Any:
        given = call.fields(threshold=float, min_duration=float, merge_gap=float)
        return home.tune_class(call.parameter("label"), **{key: given.get(key) for key in call.body})  # null: automatic

    def rename(call: Call) -> Any:
        return home.rename(call.parameter("label"), call.fields(label=str).get("label", ""))

    def tune(call: Call) -> Any:
        return home.tune(**call.fields(sensitivity=float, learn_room=bool, keep_audio=bool))

    def correct(call: Call) -> Any:
        given = call.fields(wrong=bool, label=str)
        if given.get("wrong", False) == ("label" in given):
            raise FfcacError("Give either wrong as true, or the right label.")
        return home.correct(call.ids["id"], given.get("label"))

    return [
        route("GET", "/api/classes", lambda call: home.classes()),
        route("PATCH", "/api/classes", tune_class),
        route("DELETE", "/api/classes", lambda call: home.forget(call.parameter("label"))),
        route("POST", "/api/classes/rename", rename),
        route("GET", "/api/shots", lambda call: home.shots(call.parameter("label"))),
        route("GET", "/api/shots/{id}/audio", lambda call: home.shot_audio(call.ids["id"])),
        route("DELETE", "/api/shots/{id}", lambda call: home.remove_shot(call.ids["id"])),
        route("GET", "/api/settings", lambda call: home.settings()),
        route("PATCH", "/api/settings", tune),
        route("GET", "/api/events", lambda call: home.events(call.count("limit", 50, MOST_ROWS))),
        route("DELETE", "/api/events", lambda call: {"deleted": home.purge_events()}),
        route("GET", "/api/events/{id}/audio", lambda call: home.event_audio(call.ids["id"])),
        route("PUT", "/api/events/{id}/correction", correct),
        route("DELETE", "/api/events/{id}/correction", lambda call: home.undo_correction(call.ids["id"])),
    ]
