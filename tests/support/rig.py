"""A running `listen`, and ways to watch it."""

import io
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

RATE = 16000
COMMAND = str(Path(sys.executable).with_name("edge-ffcac"))
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 60  # seconds; only a failing test waits this long


def until(condition, describe=str):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"It never happened. {describe()}"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as link:
        return link.getsockname()[1]


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def wav(samples):
    file = io.BytesIO()
    soundfile.write(file, np.frombuffer(pcm(samples), "<i2"), RATE, format="WAV")
    return file.getvalue()


def environment(**extra):
    """Ours, without what would make a child talk to this system's own services."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("NOTIFY_SOCKET", "EDGE_FFCAC_TOKEN", "DISPLAY")}
    return inherited | {name: str(value) for name, value in extra.items()}


class Running:
    """The command in a child process, with its output gathered as it comes."""

    def __init__(self, *arguments, env=None, prefix=(), stdout=subprocess.PIPE):
        self.process = subprocess.Popen(
            [*prefix, COMMAND, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=subprocess.PIPE,
            env=env or environment(),
        )
        self.lines, self.messages, self.token = [], [], None
        pipes = [(self.process.stdout, self.lines), (self.process.stderr, self.messages)]
        self._readers = [threading.Thread(target=self._gather, args=pair, daemon=True) for pair in pipes if pair[0]]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _gather(pipe, lines):
        with pipe:
            for line in pipe:
                lines.append(line.decode().rstrip("\n"))

    @property
    def log(self):
        return "\n".join(self.messages)

    @property
    def url(self):
        return re.search(r"The page is at (\S+)/", self.said("The page is at"))[1]

    def until(self, condition):
        def check():
            gone = self.process.poll() is not None and not any(reader.is_alive() for reader in self._readers)
            result = condition()
            assert result or not gone, f"It exited with {self.process.returncode}: {self.log}"
            return result

        return until(check, lambda: self.log)

    def said(self, text, times=1):
        self.until(lambda: self.log.count(text) >= times)
        return self.log

    def events(self, **wanted):
        return [event for event in map(json.loads, list(self.lines)) if wanted.items() <= event.items()]

    def heard(self, times=1, event="start", **wanted):
        self.until(lambda: len(self.events(event=event, **wanted)) >= times)
        return self.events(event=event, **wanted)[times - 1]

    def feed(self, samples):
        self.process.stdin.write(pcm(samples))
        self.process.stdin.flush()

    def request(self, method, route, body=None, headers=None):
        """The status and the body of an answer from the page's port."""
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = headers or ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        try:
            response = urllib.request.urlopen(urllib.request.Request(self.url + route, data, headers, method=method))
        except urllib.error.HTTPError as error:
            response = error
        with response:
            content = response.read()
        return response.status, json.loads(content) if "json" in response.headers["Content-Type"] else content

    def get(self, route):
        status, content = self.request("GET", route)
        assert status == 200, content
        return content

    def wait(self):
        code = self.process.wait(PATIENCE)
        for reader in self._readers:
            reader.join(PATIENCE)
        return code

    def stop(self):
        self.process.terminate()
        return self.wait()

    def close(self):
        self.process.kill()
        self.wait()
        with suppress(BrokenPipeError):
            self.process.stdin.close()
