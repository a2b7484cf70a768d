"""Who may use the page and its API. It is a microphone in someone's home."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

PRIVATE = ("/api/", "/metrics")
NEEDS_TOKEN = "This needs the header 'Authorization: Bearer TOKEN'. `edge-ffcac page --token` prints the token."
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


def make_guard(token: str) -> Any:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        route = request.match_info.route.resource
        if route is None or not route.canonical.startswith(PRIVATE):
            return await handler(request)
        # Only in a header, never a cookie, so a browser does not add it to another site's requests.
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"Bearer {token}".encode()):
            return refusal(401, NEEDS_TOKEN)
        return await handler(request)

    return guard


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
