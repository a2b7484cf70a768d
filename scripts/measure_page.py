"""Time the page, and each API call that changes nothing, with 100 classes and 5,000 events.

python scripts/measure_page.py [--home DIR] [--repeats 15]

The sounds are synthesised and the events are made up. A listener hears a room in real time meanwhile. It needs
Chromium, and a quiet machine. With --home, the home is made once and kept.
"""

import argparse
import json
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
from playwright.sync_api import sync_playwright
from stress_state import shots_of

from edge_ffcac import Home
from edge_ffcac.bench import timing
from edge_ffcac.runtime.audio.flac import Recording
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.storage.events_db import MAX_EVENTS, History
from edge_ffcac.runtime.times import stamp
from edge_ffcac.service.web.sign_in import Link, last_link
from edge_ffcac.synthesis.household import RATE, in_a_room

CLASSES = 100
HELD_SECONDS = 300
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# What each view must show before it counts as usable.
VIEWS = {"live": "#latest li", "events": "#events li", "sounds": "#classes details", "settings": "#tuning:enabled"}
NOTE_WHEN_SHOWN = """window.shownAt = new Promise((resolve) => {
    const look = () => document.querySelector(%s) && requestAnimationFrame(() => resolve(performance.now()));
    new MutationObserver(look).observe(document, { subtree: true, childList: true, attributes: true });
})"""


def fill(path: Path, room: np.ndarray) -> None:
    with Home(path) as home:
        home.enroll({f"class {seed}": shots_of(seed, 5) for seed in range(CLASSES)}, [room[: 60 * RATE]])
        settings = home.settings()
    history, now = History(path), datetime.now(timezone.utc)
    flac = Recording.of(room[: 3 * RATE], RATE).flac
    history.record(Event("end", 1, "", 0, 2, 0.9, "stdin", stamp(now), 3), "class 0", flac, settings)
    with closing(sqlite3.connect(history.path)) as events, events:  # in one transaction, since 5,000 take minutes
        for number in range(2, MAX_EVENTS + 1):
            began = stamp(now - timedelta(days=6 * (1 - number / MAX_EVENTS)))
            row = (number, f"class {number % CLASSES}", began)
            events.execute("INSERT INTO events VALUES (?, ?, 'stdin', ?, 0, 2, 0.9)", row)
            events.execute("INSERT INTO details VALUES (?, ?, 0)", (number, began))
            if (MAX_EVENTS - number) * len(flac) < settings.keep_megabytes * 1e6:
                events.execute("INSERT INTO audio VALUES (?, ?)", (number, flac))
    history.prune(settings)


@contextmanager
def listening(path: Path, room: np.ndarray) -> Iterator[Link]:
    command = [*timing.COMMAND, "listen", "-", "--live", "--port=0", "--home", str(path)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, bufsize=0, **pipes) as listener:
        pcm = (room * 32767).astype("<i2")

        def play() -> None:
            with suppress(OSError, ValueError):
                for block in pcm.reshape(-1, RATE // 4):
                    listener.stdin.write(block.tobytes())
                    time.sleep(0.25)

        next(line for line in listener.stderr if line.startswith(b"Listening"))
        listener.stdin.write(pcm.tobytes())  # so that it holds five minutes
        threading.Thread(target=play, daemon=True).start()
        time.sleep(3)
        try:
            yield last_link(path)
        finally:
            listener.terminate()


def ask(link: Link, route: str, body: bytes | None = None) -> bytes:
    with urlopen(Request(f"{link.address}{route}", body, {"Authorization": f"Bearer {link.token}"})) as response:
        return response.read()


def summary(milliseconds: list[float]) -> str:
    return f"{statistics.median(milliseconds):6.0f} {max(milliseconds):6.0f}"


def time_views(link: Link, repeats: int) -> None:
    """From the start of navigation, with nothing cached. The very first visit also loads the device's web server."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)

        def load(view: str) -> float:
            with closing(browser.new_page(viewport={"width": 390, "height": 800})) as page:
                page.add_init_script(f"localStorage.setItem('edge-ffcac token', '{link.token}')")
                page.add_init_script(NOTE_WHEN_SHOWN % json.dumps(VIEWS[view]))
                time.sleep(1)  # the browser is still closing the last page, and starting this one's process
                page.goto(f"{link.address}#{view}")
                return page.evaluate("window.shownAt")

        browser.new_page().goto("about:blank")
        time.sleep(2)  # for the browser's own start
        print(f"{summary([load('live')])}  the first visit")
        for view in VIEWS:
            print(f"{summary([load(view) for _ in range(repeats)])}  the {view} view", flush=True)


def time_calls(link: Link, repeats: int) -> None:
    def timed(route: str, body: bytes | None = None, count: int = repeats) -> None:
        times = []
        for _ in range(count):
            start = time.perf_counter()
            ask(link, route, body)
            times.append(1000 * (time.perf_counter() - start))
        print(f"{summary(times)}  {'POST' if body else 'GET'} /{route}", flush=True)

    shot, event, ignored = (
        json.loads(ask(link, f"api/{route}"))[0]["id"] for route in ("shots?label=class+0", "events", "ignored")
    )
    recent = json.loads(ask(link, "api/recent", b"{}"))["id"]
    routes = ["status", "live", "classes", "shots?label=class+0", "ignored", "settings", "known", "known?search=dgo"]
    routes += ["events?limit=26", "events?limit=1000", "events?before=100&search=ss+9", "events?missed=true"]
    routes += ["events/counts", "events/table", f"recent/{recent}/spectrogram", f"recent/{recent}/audio?start=0&end=10"]
    for sound in (f"shots/{shot}", f"events/{event}", f"ignored/{ignored}"):
        routes += [f"{sound}/audio", f"{sound}/spectrogram"]
    for route in ["health", "metrics", *(f"api/{route}" for route in routes)]:
        timed(route)
    timed("api/recent", b"{}")
    timed("api/backup", count=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    room = in_a_room(np.random.default_rng(0), HELD_SECONDS, [(10 + 20 * turn, "knock") for turn in range(14)])
    with tempfile.TemporaryDirectory(prefix="ffcac-") as folder:
        path = options.home or Path(folder)
        if not (path / "state.db").exists():
            fill(path, room)
        with listening(path, room) as link:
            print("median  worst  (ms of wall time)")
            time_views(link, options.repeats)
            time_calls(link, options.repeats)


if __name__ == "__main__":
    main()
