"""The routes that show what is heard, and those that read and change the home. docs/api.md describes each."""

from dataclasses import dataclass
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from edge_ffcac.runtime.enrollment.add import MAX_BACKGROUND_HOURS
from edge_ffcac.runtime.enrollment.edit import Change
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.settings import Overrides, Sensitivity
from edge_ffcac.service.listening.view import ServiceView
from edge_ffcac.service.web.metrics import make_registry
from edge_ffcac.service.web.request import Call, route
from edge_ffcac.service.web.spectrogram import columns_after

MOST_ROWS = 1000


@dataclass(frozen=True)
class SettingsBody:
    sensitivity: Sensitivity | None = None
    learn_room: bool | None = None
    keep_audio: bool | None = None


@dataclass(frozen=True)
class RenameBody:
    label: str


@dataclass(frozen=True)
class CorrectionBody:
    wrong: bool = False
    label: str | None = None

    def __post_init__(self) -> None:
        if self.wrong == (self.label is not None):
            raise FfcacError("Give either wrong as true, or the right label.")


def service_routes(service: ServiceView, device: str) -> list[web.RouteDef]:
    registry = make_registry(service)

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


def home_routes(home: Home) -> list[web.RouteDef]:
    """A label travels in the query and never in the path, where one such as '..' would not arrive."""

    def tune_class(call: Call) -> Change:
        overrides = vars(call.read(Overrides))
        # A key that is left out stays as it is, and one that is null becomes automatic.
        return home.tune_class(call.parameter("label"), **{key: overrides[key] for key in call.body})

    def tune(call: Call) -> Change:
        given = vars(call.read(SettingsBody))
        return home.tune(**{key: value for key, value in given.items() if value is not None})

    def rename(call: Call) -> Change:
        return home.rename(call.parameter("label"), call.read(RenameBody).label)

    def ignored_audio(call: Call) -> bytes:
        return home.ignored_audio(call.ids["id"], call.count("start", 0, MAX_BACKGROUND_HOURS * 3600))

    def correct(call: Call) -> Change:
        return home.correct(call.ids["id"], call.read(CorrectionBody).label)

    return [
        route("GET", "/api/classes", lambda call: home.classes()),
        route("PATCH", "/api/classes", tune_class),
        route("DELETE", "/api/classes", lambda call: home.forget(call.parameter("label"))),
        route("POST", "/api/classes/rename", rename),
        route("GET", "/api/shots", lambda call: home.shots(call.parameter("label"))),
        route("GET", "/api/shots/{id}/audio", lambda call: home.shot_audio(call.ids["id"])),
        route("DELETE", "/api/shots/{id}", lambda call: home.remove_shot(call.ids["id"])),
        route("GET", "/api/ignored", lambda call: home.ignored()),
        route("GET", "/api/ignored/{id}/audio", ignored_audio),
        route("DELETE", "/api/ignored/{id}", lambda call: home.remove_ignored(call.ids["id"])),
        route("GET", "/api/settings", lambda call: home.settings()),
        route("PATCH", "/api/settings", tune),
        route("GET", "/api/events", lambda call: home.events(call.count("limit", 50, MOST_ROWS))),
        route("DELETE", "/api/events", lambda call: {"deleted": home.purge_events()}),
        route("GET", "/api/events/{id}/audio", lambda call: home.event_audio(call.ids["id"])),
        route("PUT", "/api/events/{id}/correction", correct),
        route("DELETE", "/api/events/{id}/correction", lambda call: home.undo_correction(call.ids["id"])),
    ]
