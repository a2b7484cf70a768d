"""The lines that `listen` writes. They go through queues, so that a reader who stops never stops the listening."""

import errno
import json
import logging
import os
import time

from edge_ffcac.runtime.events import Event
from edge_ffcac.service.listening.loop import Monitor
from edge_ffcac.service.outputs.base import Outbox, Output


class Terminal(Output):
    """Events on standard output, and until it is closed, the log on standard error."""

    outbox: Outbox[str]

    def __init__(self, monitor: Monitor, as_json: bool, view: bool) -> None:
        self._monitor, self._as_json = monitor, as_json
        self._view = None
        if view and os.isatty(1) and os.isatty(2):
            from edge_ffcac.cli.display.live_view import View

            self._view = View(monitor)
        self._recordings_only = not any(channel.source.endless for channel in monitor.channels)
        self._failure: OSError | None = None
        self.outbox = Outbox("stdout", lambda line: self._write(1, line), patient=self._recordings_only)
        self._log = _QueuedLog(Outbox("stderr", lambda line: self._write(2, line)))
        self._handlers, logging.root.handlers = logging.root.handlers, [self._log]

    def send(self, event: Event) -> None:
        if self._as_json:
            self.outbox.put(json.dumps(event.as_json()))
        elif event.event == "start":
            minutes, seconds = divmod(round(event.start, 1), 60)
            endless = self._monitor.channel(event.source).source.endless
            when = time.strftime("%H:%M:%S") if endless else f"{minutes:3.0f}:{seconds:04.1f}"
            where = f"  {event.source}" if len(self._monitor.channels) > 1 else ""
            self.outbox.put(f"{when}  {event.label}  {event.score:.2f}{where}")

    def close(self) -> None:
        self.outbox.close()
        self._log.outbox.close()
        logging.root.handlers = self._handlers
        if self._view:
            self._view.close()
        if self._failure:
            raise self._failure

    def _write(self, descriptor: int, line: str) -> bool:
        try:
            if self._view:
                self._view.write(line)
                return True
            # Not through sys.stdout: a thread that is stuck there holds a lock which the interpreter needs to exit.
            data = f"{line}\n".encode(errors="backslashreplace")
            while data:
                data = data[os.write(descriptor, data) :]
        except OSError as error:
            if descriptor == 1 and error.errno == errno.EPIPE:  # as after `| head`
                self._monitor.stop()
            elif descriptor == 1 and self._recordings_only:  # a list with holes must not pass for the whole
                self._failure = error
                self._monitor.stop()
            return False
        return True


class _QueuedLog(logging.Handler):
    def __init__(self, outbox: Outbox[str]) -> None:
        super().__init__()
        self.outbox = outbox

    def emit(self, record: logging.LogRecord) -> None:
        self.outbox.put(self.format(record))
