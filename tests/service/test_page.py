"""The page in real Chromium, at the width of a phone."""

import re
import threading
from contextlib import suppress

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from support.rig import CHROMIUM_FLAGS, PATIENCE, RATE, environment, wav
from support.servers import Site

expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 360, "height": 740}, reduced_motion="reduce"), []
    page.set_default_timeout(1000 * PATIENCE)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def listen_live(start, sounds):
    """A live pipe that stalls is lost, so a trickle of the room keeps it heard however slow the browser is."""
    listen, over = start("listen", "-", "--live", "--json", "--port", 0), threading.Event()

    def trickle():
        with suppress(OSError, ValueError):  # the test has stopped it
            while not over.wait(1):
                listen.feed(sounds.room[: RATE // 10])

    thread = threading.Thread(target=trickle)
    thread.start()
    yield listen
    over.set()
    thread.join()


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def test_teach_hear_and_correct(page, listen_live, sounds):
    listen = listen_live
    listen.feed(sounds.room[: 2 * RATE])
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{listen.url}/#token={listen.token}")
    expect(page.locator("#state")).to_have_text("Listening")
    expect(page.locator("#scores .gauge")).to_have_count(2)

    press(page, "Teach a sound")
    page.get_by_label("What is it called?").fill("rooster")
    press(page, "Record with the device")
    expect(page.locator("#instruction")).to_contain_text("Stay quiet")
    listen.feed(np.r_[sounds.room[: 4 * RATE], 30 * sounds.roosters[0], sounds.room[: 2 * RATE]])
    expect(page.locator("#teach-notice")).to_contain_text("clipped")
    press(page, "Record it again")
    expect(page.locator("#instruction")).to_have_text("Make the sound now")
    listen.feed(
        np.concatenate([np.r_[sounds.room[:RATE], shot, sounds.room[:RATE]] for shot in [*sounds.roosters, []]])
    )
    expect(page.locator("#takes li")).to_have_count(5)
    press(page, "Remove take 5")
    press(page, "Save 4 shots")
    expect(page.locator("#outcome-text")).to_have_text("It now listens for rooster")
    press(page, "Done")

    listen.feed(np.r_[sounds.room[: 2 * RATE], sounds.roosters[0], sounds.room[: 5 * RATE]])
    heard = listen.heard(event="end", label="rooster")
    newest = page.locator("#events li").first
    expect(newest).to_contain_text("rooster")
    press(newest, "Play rooster")
    expect(newest.locator("use")).to_have_attribute("href", "#i-stop")  # only once Chromium has decoded it
    press(newest, "Wrong?")
    press(page.locator("#correct"), "siren")
    expect(newest).to_contain_text("was siren")
    press(newest, "Undo")
    press(newest, "Wrong?")
    press(page, "None of my sounds")
    expect(newest).to_contain_text("false alarm")
    assert listen.get("/api/events")[0]["id"] >= heard["id"]

    page.get_by_label("Sensitivity").fill("0.8")
    listen.until(lambda: listen.get("/api/settings")["sensitivity"] == 0.8)
    shades = page.evaluate("new Set(spectrogram.getContext('2d').getImageData(0, 0, 480, 96).data).size")
    assert shades > 20 and all(url.removeprefix("blob:").startswith(listen.url) for url in fetched)
    listen.stop()
    expect(page.locator("#state")).to_have_text("No connection")


def test_sign_in_and_upload_under_a_label_that_looks_like_markup(start, page, sounds):
    label = "<img src=x onerror=alert(1)> & " + "long" * 30
    listen = start("listen", "-", "--port", 0, env=environment(EDGE_FFCAC_TOKEN="0123456789abcdef"))
    page.goto(f"{listen.url}/#token=not-the-token")
    expect(page.locator("#token-problem")).to_be_visible()
    assert "token" not in page.url
    page.get_by_label("Its token").fill("0123456789abcdef")
    press(page, "Open")

    press(page, "Teach a sound")
    page.get_by_label("What is it called?").fill(label)
    page.set_input_files("#files", {"name": "empty.wav", "mimeType": "audio/wav", "buffer": b""})
    expect(page.locator("#teach-notice")).to_have_text(re.compile("^empty.wav"))
    files = [{"name": "a.wav", "mimeType": "audio/wav", "buffer": wav(shot)} for shot in sounds.roosters[:3]]
    page.set_input_files("#files", files)
    press(page, "Done")
    listen.feed(sounds.room[: 2 * RATE])
    expect(page.locator("#scores")).to_contain_text(label)
    row = page.locator("details", has_text=label)
    row.locator("summary").click()
    press(row, "Play shot")
    press(row, "Remove shot")
    expect(row.locator("li")).to_have_count(2)
    assert page.locator("img").count() == 1 and page.evaluate("document.documentElement.scrollWidth") <= 360
    press(row, "Forget")
    expect(page.locator("details")).to_have_count(2)


def test_steady_clipping_is_shown_beside_the_scores(page, listen_live, sounds):
    page.goto(f"{listen_live.url}/#token={listen_live.token}")
    listen_live.feed((30 * sounds.wail[: 10 * RATE]).clip(-1, 1))
    expect(page.locator("#trouble")).to_contain_text("stdin: its sound is clipping")
    expect(page.locator("#scores .gauge")).to_have_count(2)


def test_another_site_can_neither_read_nor_drive_it(start, closing, page, sounds):
    listen, other = start("listen", "-", "--port", 0), closing(Site(b"<title>Another site</title>"))
    page.goto(other.url)
    outcomes = page.evaluate(
        """async ([device, sound]) => {
            const body = new FormData();
            body.append("file", new Blob([new Uint8Array(sound)]), "a.wav");
            const tries = await Promise.allSettled([
                fetch(`${device}/api/classes`),
                fetch(`${device}/api/classes?label=dog`, { method: "DELETE" }),
                fetch(`${device}/api/uploads?label=cat`, { method: "POST", mode: "no-cors", body }),
                new Audio(`${device}/api/shots/1/audio`).play(),
            ]);
            const frame = Object.assign(document.createElement("iframe"), { src: device });
            await new Promise((resolve) => document.body.append(Object.assign(frame, { onload: resolve })));
            return tries.map((outcome) => outcome.status);
        }""",
        [listen.url, list(wav(sounds.roosters[0][: RATE // 2]))],
    )
    assert outcomes == ["rejected"] * 4
    assert page.frames[1].locator("#device").count() == 0
    assert [info["label"] for info in listen.get("/api/classes")] == ["dog", "siren"]
