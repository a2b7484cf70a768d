"""The routes that show what is heard now, and whether the service is well."""

from pathlib import Path
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from edge_ffcac.runtime.storage.events_db import History
from edge_ffcac.service.listening.view import ServiceView
from edge_ffcac.service.web.metrics import make_registry
from edge_ffcac.service.web.request import LARGEST_ID, MOST_ROWS, Call, route
from edge_ffcac.service.web.routes.guided import Guiding
from edge_ffcac.service.web.spectrogram import columns_after


def live_routes(service: ServiceView, device: str, guiding: Guiding) -> list[web.RouteDef]:
    registry, history = make_registry(service), History(service.home.path)

    def status(call: Call) -> dict[str, Any]:
        extractor = service.home.extractor_for(service.snapshot())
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
            "spectrogram": columns_after(call.count("after", 0, LARGEST_ID), *source.recent(), source.sample_rate),
            "revision": service.snapshot().revision,
            "event_count": service.event_count,
            "history": _stamp(history.path),
            "enrollment": guiding.under_way(),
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


def _stamp(path: Path) -> str:
    """It changes with the file, whichever process wrote to it."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_ctime_ns}-{status.st_size}"
