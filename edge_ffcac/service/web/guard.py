"""Who may use the page and its API. It is a microphone in someone's home."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web

from edge_ffcac.service.config import is_loopback

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

PRIVATE = ("/api/", "/metrics")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


def make_guard(token: str | None) -> Any:
    """Middleware for TCP. The Unix socket needs none: its file's permissions decide."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        route = request.match_info.route.resource
        if route is None or not route.canonical.startswith(PRIVATE):
            return await handler(request)
        if token:
            # Only in a header, never a cookie, so a browser does not add it to another site's requests.
            given = request.headers.get("Authorization", "").encode(errors="replace")
            if not hmac.compare_digest(given, f"Bearer {token}".encode()):
                return refusal(401, "This needs the device's token, as the header 'Authorization: Bearer TOKEN'.")
        elif not _is_own(request):
            return refusal(403, "With no token set, only this page at localhost may ask. Set a token for other uses.")
        return await handler(request)

    return guard


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _is_own(request: web.Request) -> bool:
    """Not from another site's page, nor from one whose name was pointed at loopback, nor through a proxy."""
    try:
        host = urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        return False
    return (
        is_loopback(host)
        and request.headers.get("Origin", f"http://{request.host}") == f"http://{request.host}"
        and request.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
        and not {"forwarded", "x-forwarded-for"} & {name.lower() for name in request.headers}
    )
