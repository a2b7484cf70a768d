"""The API's two ways to enroll: guided from a source that the listener holds, and from uploaded files."""

import asyncio
import re
import secrets
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from aiohttp import BodyPartReader, web

from edge_ffcac.runtime.enrollment.guide import Guide
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.service.listening.view import ServiceView, SourceView
from edge_ffcac.service.web.guard import refusal
from edge_ffcac.service.web.request import Call, respond, route

UPLOAD_BYTES = 100 * 2**20
UPLOAD_FILES = 50
UPLOAD_SECONDS = 600
NAME_CHARACTERS = 60  # of up to four bytes each, in a file system's 255


@dataclass(frozen=True)
class EnrollmentBody:
    label: str | None = None
    background: bool = False
    source: str | None = None
    shots: int = 5
    seconds: float | None = None
    confirm: bool = False

    def __post_init__(self) -> None:
        _check_target(self.label, self.background)


class Guided(NamedTuple):
    id: int
    source: SourceView
    guide: Guide


class Enrolling:
    """There is one guided enrollment at a time, and a new one replaces it, so an abandoned one blocks nobody."""

    def __init__(self, service: ServiceView) -> None:
        self._service = service
        self._current: Guided | None = None
        self._lock = threading.Lock()
        self._uploading = asyncio.Lock()  # one at a time, which bounds the disk that they take

    def routes(self) -> list[web.RouteDef]:
        one, take = "/api/enrollments/{id}", "/api/enrollments/{id}/takes/{take}"
        return [
            route("POST", "/api/enrollments", self._start),
            route("GET", one, lambda call: self._guide(call).state()),
            route("DELETE", one, self._cancel),
            route("POST", f"{one}/save", self._save),
            route("GET", f"{take}/audio", lambda call: self._guide(call).audio(call.ids["take"])),
            route("POST", f"{take}/keep", lambda call: self._guide(call).keep(call.ids["take"])),
            route("DELETE", take, lambda call: self._guide(call).discard(call.ids["take"])),
            web.post("/api/uploads", self._upload),
        ]

    def _start(self, call: Call) -> dict[str, Any]:
        given = call.read(EnrollmentBody)
        source = self._service.source(given.source)
        if source.state not in ("heard", "silent"):
            raise FfcacError(f"The source '{source.name}' is not heard: {source.reason or source.state}.")
        guide = Guide(source.sample_rate, given.label, given.shots, given.seconds, given.confirm)
        number = secrets.randbelow(2**48)  # not a count, which would start again with the service
        with self._lock:
            if self._current:
                self._current.source.guide = None
            self._current = Guided(number, source, guide)
            source.guide = guide
        return {"id": number, **guide.state()}

    def _guide(self, call: Call) -> Guide:
        current = self._current
        if not current or current.id != call.ids["id"]:
            raise FfcacError("That enrollment is over: it was saved, cancelled or replaced by another.")
        return current.guide

    def _cancel(self, call: Call) -> None:
        with self._lock:
            if self._current and self._current.id == call.ids["id"]:
                self._current.source.guide = None
                self._current = None

    def _save(self, call: Call) -> Any:
        guide = self._guide(call)
        shots, background = guide.recordings()
        change = self._service.home.enroll(shots, background=background, sample_rate=guide.sample_rate)
        self._cancel(call)
        return change

    async def _upload(self, request: web.Request) -> web.StreamResponse:
        label = request.query.get("label")
        _check_target(label, request.query.get("background") == "true")
        too_large = refusal(413, f"An upload may hold {UPLOAD_FILES} files and {UPLOAD_BYTES // 2**20} MB at most.")
        if (request.content_length or 0) > UPLOAD_BYTES:
            return too_large
        if request.content_type != "multipart/form-data":
            raise FfcacError("Send the files as multipart/form-data.")
        async with self._uploading:
            with tempfile.TemporaryDirectory(prefix="edge-ffcac-") as folder:
                try:
                    paths = await asyncio.wait_for(_receive(request, Path(folder)), UPLOAD_SECONDS)
                except (ValueError, asyncio.TimeoutError) as error:
                    raise FfcacError("The upload was cut off or is malformed. Nothing was enrolled.") from error
                if paths is None:
                    return too_large
                shots, background = ({}, paths) if label is None else ({label: paths}, [])
                try:
                    return respond(await asyncio.to_thread(self._service.home.enroll, shots, background=background))
                except FfcacError as error:
                    raise FfcacError(re.sub(rf"{re.escape(folder)}/\d+/", "", str(error))) from error


async def _receive(request: web.Request, folder: Path) -> list[Path] | None:
    """Write each file under its own name, for messages. None if the limits are passed."""
    paths: list[Path] = []
    size = 0
    async for part in await request.multipart():
        if not isinstance(part, BodyPartReader) or not part.filename:
            raise FfcacError("Every part of an upload must be a file.")
        if len(paths) == UPLOAD_FILES:
            return None
        paths.append(folder / str(len(paths)) / _harmless(part.filename))
        paths[-1].parent.mkdir()
        with paths[-1].open("wb") as file:
            while chunk := await part.read_chunk(1 << 16):
                if (size := size + len(chunk)) > UPLOAD_BYTES:
                    return None
                file.write(chunk)
    if not paths:
        raise FfcacError("The upload holds no files.")
    return paths


def _harmless(filename: str) -> str:
    """The end of the name, with no folders in it."""
    name = re.sub(r"[^\w .()-]", "_", filename)[-NAME_CHARACTERS:]
    return name if name.strip(".") else "upload"


def _check_target(label: str | None, background: bool) -> None:
    if background == (label is not None):
        raise FfcacError("Give either a label, or background as true.")
