"""The lines that `listen` writes. They go through queues, so that a reader who stops never stops the listening."""

import errno
import json
import logging
import os
import sys
import time
from collections.abc import Callable

from edge_ffcac.cli.display.progress_view import ProgressView
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.marks.write import TableWriter
from edge_ffcac.service.listening.view import ServiceView
from edge_ffcac.service.outputs.base import Outbox, Output

STDOUT, STDERR = 1, 2


class Terminal(Output):
    """Events on standard output, and until it is closed, the log on standard error."""

    outbox: Outbox[str]

    def __init__(
        self,
        service: ServiceView,
        stop: Callable[[], None],
        as_json: bool,
        live_view: bool,
        table: TableWriter | None = None,
    ) -> None:
        self._service, self._stop, self._as_json = service, stop, as_json
        self._table, self._view = table, None
        self._progress = ProgressView() if live_view else None
        if live_view and not service.is_batch and os.isatty(STDOUT) and os.isatty(STDERR):
            from edge_ffcac.cli.display.live_view import LiveView

            self._view = LiveView(service)
        self._recordings_only = not any(source.endless for source in service.sources)
        self._failure: OSError | None = None
        self.outbox = Outbox("stdout", lambda line: self._write(STDOUT, line), patient=self._recordings_only)
        self._log = _QueuedLog(Outbox("stderr", lambda line: self._write(STDERR, line)))
        self._handlers, logging.root.handlers = logging.root.handlers, [self._log]
        for line in table.header() if table else []:
            self.outbox.put(line)

    def send(self, event: Event) -> None:
        if self._table:
            if event.event == "end":
                self.outbox.put(self._table.row(event))
        elif self._as_json:
            self.outbox.put(json.dumps(event.as_json()))
        elif event.event == "start":
            minutes, seconds = divmod(round(event.start, 1), 60)
            endless = not self._recordings_only and self._service.source(event.source).endless
            when = time.strftime("%H:%M:%S") if endless else f"{minutes:3.0f}:{seconds:04.1f}"
            where = f"  {event.source}" if len(self._service.sources) > 1 else ""
            self.outbox.put(f"{when}  {event.label}  {event.score:.2f}{where}")

    def recording_ended(self, source: str, seconds: float) -> None:
        if self._table:
            self._table.pass_recording(seconds)

    def show_progress(self, task: str, done: int, total: int) -> None:
        if self._progress:
            self._progress.update(task, done, total)

    def close(self) -> None:
        self.outbox.close()
        self._log.outbox.close()
        logging.root.handlers = self._handlers
        if self._view:
            self._view.close()
        if self._progress:
            self._progress.close()
        if self._failure:
            raise self._failure

    def _write(self, descriptor: int, line: str) -> bool:
        try:
            if self._view:
                self._view.write(line)
                return True
            if self._progress and self._progress.shown and os.isatty(descriptor) and os.isatty(STDERR):
                print(line, file=sys.stderr)  # which the bar has taken over, to stay below what is written
                return True
            # Not through sys.stdout: a thread that is stuck there holds a lock which the interpreter needs to exit.
            data = f"{line}\n".encode(errors="backslashreplace")
            while data:
                data = data[os.write(descriptor, data) :]
        except OSError as error:
            if descriptor == STDOUT and error.errno == errno.EPIPE:  # as after `| head`
                self._stop()
            elif descriptor == STDOUT and self._recordings_only:  # a list with holes must not pass for the whole
                self._failure = error
                self._stop()
            return False
        return True


class _QueuedLog(logging.Handler):
    def __init__(self, outbox: Outbox[str]) -> None:
        super().__init__()
        self.outbox = outbox

    def emit(self, record: logging.LogRecord) -> None:
        self.outbox.put(self.format(record))
