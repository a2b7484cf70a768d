"""Real browsers, at the size of a small phone, and a listener for them to visit."""

import threading
from contextlib import ExitStack, suppress

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browsing import PHONE, press
from support.rig import CHROMIUM_FLAGS, PATIENCE, RATE, environment, until

# Drawing the meters' motion with no GPU would take much of the tests' time.
SETTINGS = {"viewport": PHONE, "locale": "en-GB", "timezone_id": "UTC", "reduced_motion": "reduce"}
# So that a short sound is still playing however late a busy machine looks.
PLAY_FOR_EVER = """{
    const play = Audio.prototype.play;
    Audio.prototype.play = function () { return play.call(Object.assign(this, { loop: true })) };
}"""


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture
def download(downloads):
    """Presses a button, and gives the file that it saves. Firefox sends no event for that, so the folder is watched."""

    def download(page, name):
        before = set(downloads.iterdir())

        def finished():
            new = set(downloads.iterdir()) - before
            return all(path.suffix not in (".part", ".crdownload") and path.stat().st_size for path in new) and new

        press(page, name)
        return until(finished).pop()

    return download


@pytest.fixture(scope="module")
def browser(request, playwright, program, downloads):
    """Chromium, unless a test asks for Firefox. That is the system's own, driven through WebDriver BiDi."""
    name = getattr(request, "param", "chromium")
    options = {"channel": "moz-firefox"} if name == "firefox" else {"args": CHROMIUM_FLAGS}
    browser = getattr(playwright, name).launch(executable_path=program(name), downloads_path=downloads, **options)
    yield browser
    browser.close()


@pytest.fixture
def new_page(browser):
    """Each is a browser of its own, as far as it can tell. A fault in its script fails the test."""
    errors = []
    with ExitStack() as stack:

        def make(**options):
            context = browser.new_context(**SETTINGS | options)
            stack.callback(context.close)
            context.set_default_timeout(1000 * PATIENCE)
            context.add_init_script(PLAY_FOR_EVER)
            page = context.new_page()
            page.on("pageerror", lambda error: errors.append(error))
            return page

        yield make
    assert errors == []


@pytest.fixture
def start_live(start, sounds, folder):
    """A live pipe that stalls is lost, so a trickle of the room keeps it heard until `trickling` is cleared."""
    over, threads = threading.Event(), []

    def trickle(listen):
        with suppress(OSError, ValueError):  # the test has stopped it
            while not over.wait(0.5):
                if listen.trickling.is_set():
                    listen.feed(sounds.room[: RATE // 20])

    def start_live(port=0):
        listen = start("listen", "-", "--live", "--json", "--port", port, env=environment(TMPDIR=folder))
        listen.trickling = threading.Event()
        listen.trickling.set()
        threads.append(threading.Thread(target=trickle, args=[listen]))
        threads[-1].start()
        return listen

    yield start_live
    over.set()
    for thread in threads:
        thread.join()


@pytest.fixture
def listen(start_live):
    return start_live()


@pytest.fixture
def visit(new_page, listen):
    """Opens the page, signed in."""

    def visit(device=listen, **options):
        page = new_page(**options)
        page.goto(f"{device.url}/#token={device.token}")
        expect(page.locator("#state")).to_have_text("Listening")
        return page

    return visit


@pytest.fixture
def page(visit):
    return visit()
