"""Each event as an HTTP POST."""

import asyncio
import logging
import time
from typing import Any

import aiohttp

from edge_ffcac.runtime.audio.addresses import public_address
from edge_ffcac.runtime.events import Event
from edge_ffcac.service.config import WebhookConfig
from edge_ffcac.service.outputs.base import Outbox, Output

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS = 0.5


class Webhook(Output):
    """Posts in order. An event is given up after its retries, or at once if the server refuses it for good."""

    outbox: Outbox[dict[str, Any]]

    def __init__(self, config: WebhookConfig, device: str, patient: bool) -> None:
        self._config, self._device = config, device
        self._address = public_address(config.url)
        self._troubled = False
        self.outbox = Outbox("webhook", self._deliver, patient)

    def send(self, event: Event) -> None:
        self.outbox.put({**event.as_json(), "device": self._device})

    def close(self) -> None:
        if left := self.outbox.close():
            logger.warning("Webhook: %d events were not delivered.", left)

    def _deliver(self, record: dict[str, Any]) -> bool:
        for attempt in range(self._config.retries + 1):
            if attempt:
                time.sleep(min(FIRST_RETRY_SECONDS * 2 ** (attempt - 1), 30))
            problem, worth_retrying = asyncio.run(self._post(record))
            if not worth_retrying:
                break
        if problem and not self._troubled:
            logger.warning("Webhook: %s %s. Events are dropped until it takes them again.", self._address, problem)
        elif self._troubled and not problem:
            logger.info("Webhook: %s takes events again.", self._address)
        self._troubled = bool(problem)
        return not problem

    async def _post(self, record: dict[str, Any]) -> tuple[str | None, bool]:
        """What went wrong, in words that do not quote the URL, and whether another try could work."""
        timeout = aiohttp.ClientTimeout(total=self._config.timeout)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, headers=self._config.headers) as session,
                session.post(self._config.url, json=record, allow_redirects=False) as response,
            ):
                status = response.status
        except asyncio.TimeoutError:
            return f"gave no answer in {self._config.timeout:g} s", True
        except aiohttp.ClientSSLError:
            return "has a certificate that is not trusted here", False
        except (aiohttp.ClientError, ValueError) as error:
            return f"could not be reached ({type(error).__name__})", True
        return None if status < 300 else f"answered {status}", status >= 500 or status in (408, 429)
