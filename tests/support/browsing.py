"""Using the page as a person would, and a history to look at."""

from datetime import datetime, timedelta, timezone

from playwright.sync_api import expect

from edge_ffcac.runtime.audio.flac import Recording
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.settings import Settings
from edge_ffcac.runtime.storage.events_db import History
from edge_ffcac.runtime.times import stamp
from support.rig import PATIENCE, RATE, until, wav
from support.sounds import take

expect.set_options(timeout=1000 * PATIENCE)

PHONE = {"width": 320, "height": 568}


def button(place, name):
    return place.get_by_role("button", name=name).first


def press(place, name):
    button(place, name).click()


def go_to(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def answer(page, reply, *said):
    """Wait for a question that says those things."""
    question = page.get_by_role("alertdialog")
    for words in said:
        expect(question).to_contain_text(words)
    question.get_by_role("button", name=reply, exact=True).click()


def teach(page, label, way=None):
    press(page, "Teach a sound")
    page.get_by_label("What is it called?").fill(label)
    if way:
        press(page, way)


def as_file(name, samples):
    return {"name": name, "mimeType": "audio/wav", "buffer": samples if isinstance(samples, bytes) else wav(samples)}


def shots(listen):
    return {info["label"]: info["shots"] for info in listen.get("/api/classes")}


def days_ago(days, hour):
    return datetime.now(timezone.utc).replace(hour=hour, minute=0, second=0, microsecond=0) - timedelta(days)


def keep_event(home_path, label, began=None, sound=None, missed=False):
    """Add a MADE-UP event of 1.5 s to the history, reported 40 s after it began. It has audio if given a `sound`."""
    history, began = History(home_path), began or days_ago(0, 0)
    number = history.first_unused_id()
    event = Event("end", number, label, 0.0, 1.5, 0.9, "stdin", stamp(began + timedelta(seconds=40)), reported_at=40)
    history.record(event, label, sound and Recording.of(take(sound, 50 + number), RATE).flac, Settings(), missed)
    return number


def wait_for_picture(canvas):
    """Until it is no longer one flat colour."""
    canvas.scroll_into_view_if_needed()
    shades = "canvas => new Set(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data).size"
    until(lambda: canvas.evaluate(shades) > 20)
