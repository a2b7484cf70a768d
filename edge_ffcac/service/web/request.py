"""What every route of the API shares: JSON in and out, blocking work off the event loop, and errors as sentences."""

import asyncio
import json
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, fields
from typing import Any, TypeVar

from aiohttp import web

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.host.config import convert
from edge_ffcac.service.web.guard import Handler, refusal

logger = logging.getLogger(__name__)

Body = TypeVar("Body")

# Changes wait their turn in asyncio's own threads, for as long as another takes. Readers must not queue behind them.
READERS = ThreadPoolExecutor(4, "reader")


@dataclass(frozen=True)
class Call:
    """One request: the numbers in its path, its query, and its JSON body."""

    ids: Mapping[str, int]
    query: Mapping[str, str]
    body: Mapping[str, Any]

    def parameter(self, name: str) -> str:
        if name not in self.query:
            raise FfcacError(f"The query needs '{name}'.")
        return self.query[name]

    def count(self, name: str, default: int, most: int) -> int:
        text = self.query.get(name, str(default))
        if not (text.isdecimal() and len(text) < 20 and int(text) <= most):
            raise FfcacError(f"'{name}' must be a whole number from 0 to {most}.")
        return int(text)

    def read(self, kind: type[Body]) -> Body:
        """The body as that dataclass. Null is the same as leaving a key out."""
        names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
        given = {key: value for key, value in self.body.items() if value is not None or key not in names}
        return convert(given, kind, "The request")


def route(method: str, path: str, work: Callable[[Call], Any]) -> web.RouteDef:
    """`work` runs in a thread. It returns WAV bytes, or what JSON can hold, dataclasses included."""

    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            body = await request.json() if request.can_read_body else {}
        except (ValueError, LookupError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise FfcacError("The request's body must be one JSON object.")
        ids = {name: int(text) for name, text in request.match_info.items()}
        call, threads = Call(ids, request.query, body), READERS if method == "GET" else None
        return respond(await asyncio.get_running_loop().run_in_executor(threads, work, call))

    # Every {name} in a path is a number that fits SQLite's integers.
    return web.route(method, path.replace("}", ":[0-9]{1,18}}"), handle)


def respond(result: Any) -> web.Response:
    if isinstance(result, bytes):
        return web.Response(body=result, content_type="audio/wav")
    return web.json_response(text=json.dumps({} if result is None else result, default=asdict))


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except FfcacError as error:
        return refusal(400, str(error))
    except web.HTTPError as error:
        return refusal(error.status, f"{error.reason}.")
    except OSError as error:
        return refusal(500, f"The device could not do that: {error.strerror or error}.")
    except Exception:
        logger.exception("%s %s failed.", request.method, request.rel_url.raw_path)
        return refusal(500, "The device failed. Its log says more.")
