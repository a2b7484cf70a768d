"""The routes for the history of events and near misses, and for correcting them."""

import csv
import functools
import io
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from aiohttp import web

from edge_ffcac.runtime.enrollment.edit import Change
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.marks.cells import guard
from edge_ffcac.runtime.storage.events_db import MAX_EVENTS, StoredEvent
from edge_ffcac.runtime.times import from_stamp
from edge_ffcac.service.web.request import LARGEST_ID, MOST_ROWS, Call, as_download, route
from edge_ffcac.service.web.spectrogram import thumbnail

COLUMNS = ("id", "began", "label", "seconds", "score", "source", "correction", "corrected_label")

_as_text = functools.lru_cache(1024)(guard)  # thousands of rows share a few labels


@dataclass(frozen=True)
class CorrectionBody:
    wrong: bool = False
    label: str | None = None

    def __post_init__(self) -> None:
        if self.wrong == (self.label is not None):
            raise FfcacError("Give either wrong as true, or the right label.")


def event_routes(home: Home) -> list[web.RouteDef]:
    def events(call: Call) -> list[StoredEvent]:
        before = call.count("before", 0, LARGEST_ID) if "before" in call.query else None
        return home.events(call.count("limit", 50, MOST_ROWS), before=before, **_selection(call))

    def table(call: Call) -> web.Response:
        zone, text = _zone(call), io.StringIO()
        events = home.events(MAX_EVENTS, **_selection(call))
        csv.writer(text).writerows([COLUMNS, *(_row(event, zone) for event in events)])
        body = text.getvalue().encode("utf-8-sig")  # without the byte order mark, Excel does not read UTF-8
        return web.Response(body=body, headers=as_download("events.csv", "text/csv; charset=utf-8"))

    def correct(call: Call) -> Change:
        return home.correct(call.ids["id"], call.read(CorrectionBody).label, call.progress)

    one = "/api/events/{id}"
    return [
        route("GET", "/api/events", events),
        route("GET", "/api/events/counts", lambda call: home.count_events(zone=_zone(call), **_selection(call))),
        route("GET", "/api/events/table", table),
        route("DELETE", "/api/events", lambda call: {"deleted": home.purge_events()}),
        route("GET", f"{one}/audio", lambda call: home.event_audio(call.ids["id"])),
        route("GET", f"{one}/spectrogram", lambda call: thumbnail(home.event_audio(call.ids["id"]))),
        route("PUT", f"{one}/correction", correct),
        route("DELETE", f"{one}/correction", lambda call: home.undo_correction(call.ids["id"], call.progress)),
    ]


def _selection(call: Call) -> dict[str, Any]:
    given = {key: call.query[key] for key in ("label", "search", "since", "until") if key in call.query}
    return {**given, "missed": call.flag("missed")}


def _zone(call: Call) -> tzinfo | None:
    """None is the device's own. An offset serves where the device lacks the name, as a small system may."""
    name, offset = call.query.get("zone"), call.query.get("offset")
    try:
        if name is not None:
            return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        if offset is None:
            raise FfcacError(
                f"'{name}' is no time zone that the device knows. Expected one like Asia/Tokyo."
            ) from error
    try:
        return None if offset is None else datetime.strptime(offset, "%z").tzinfo
    except ValueError as error:
        raise FfcacError(f"'{offset}' is no offset from UTC. Expected one like -05:00.") from error


def _row(event: StoredEvent, zone: tzinfo | None) -> tuple[object, ...]:
    """The time is local and has no offset, since only then does a spreadsheet take it for a time."""
    began = from_stamp(event.began).astimezone(zone).replace(tzinfo=None, microsecond=0)
    seconds = None if event.end is None else round(event.end - event.start, 2)
    label, source, corrected = map(_as_text, (event.label, event.source, event.corrected_label or ""))
    return event.id, began, label, seconds, round(event.score, 3), source, event.correction, corrected
