"""The routes for a guided enrollment, from a source that the listener holds."""

import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

from aiohttp import web

from edge_ffcac.runtime.enrollment.edit import Change
from edge_ffcac.runtime.enrollment.guide import Guide
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.service.listening.view import ServiceView, SourceView
from edge_ffcac.service.web.drafts import Drafts
from edge_ffcac.service.web.request import Call, route
from edge_ffcac.service.web.spectrogram import thumbnail


@dataclass(frozen=True)
class EnrollmentBody:
    label: str | None = None
    background: bool = False
    source: str | None = None
    shots: int = 5
    seconds: float | None = None
    confirm: bool = False

    def __post_init__(self) -> None:
        check_target(self.label, self.background)


class Guided(NamedTuple):
    source: SourceView
    guide: Guide

    def let_go(self) -> None:
        if self.source.guide is self.guide:
            self.source.guide = None


class Guiding:
    """There is one guided enrollment at a time, and a new one replaces it, so an abandoned one blocks nobody."""

    def __init__(self, service: ServiceView) -> None:
        self._service = service
        self._drafts = Drafts("recording", most=1, minutes=None, close=Guided.let_go)
        self._starting = threading.Lock()

    def routes(self) -> list[web.RouteDef]:
        one, take = "/api/enrollments/{id}", "/api/enrollments/{id}/takes/{take}"

        def audio(call: Call) -> bytes:
            return self._guide(call).audio(call.ids["take"])

        return [
            route("POST", "/api/enrollments", self._start),
            route("GET", one, lambda call: self._guide(call).state()),
            route("DELETE", one, lambda call: self._drafts.end(call.ids["id"], "it was cancelled")),
            route("POST", f"{one}/resume", lambda call: self._guide(call).resume()),
            route("POST", f"{one}/save", self._save),
            route("GET", f"{take}/audio", audio),
            route("GET", f"{take}/spectrogram", lambda call: thumbnail(audio(call))),
            route("POST", f"{take}/keep", lambda call: self._guide(call).keep(call.ids["take"])),
            route("DELETE", take, lambda call: self._guide(call).discard(call.ids["take"])),
            route("POST", f"{take}/restore", lambda call: self._guide(call).restore(call.ids["take"])),
        ]

    def under_way(self) -> dict[str, Any] | None:
        for number, guided in self._drafts.all().items():
            state = guided.guide.state()
            return {"id": number, "label": state["label"], "takes": len(state["takes"])}
        return None

    def _start(self, call: Call) -> dict[str, Any]:
        given = call.read(EnrollmentBody)
        source = self._service.source(given.source)
        if source.state not in ("heard", "silent"):
            raise FfcacError(f"The source '{source.name}' is not heard: {source.reason or source.state}.")
        guide = Guide(source.sample_rate, given.label, given.shots, given.seconds, given.confirm)
        with self._starting:
            number = self._drafts.add(Guided(source, guide))
            source.guide = guide
        return {"id": number, **guide.state()}

    def _guide(self, call: Call) -> Guide:
        return self._drafts.get(call.ids["id"]).guide

    def _save(self, call: Call) -> Change:
        guide = self._guide(call)
        shots, background = guide.recordings()
        change = self._service.home.enroll(shots, background, call.progress, sample_rate=guide.sample_rate)
        self._drafts.end(call.ids["id"], "it was saved")
        return change


def check_target(label: str | None, background: bool) -> None:
    if background == (label is not None):
        raise FfcacError("Give either a label, or background as true.")
