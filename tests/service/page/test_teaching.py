"""Takes that survive, cuts that the user mends, built-in sounds, and learning that can be cancelled."""

import numpy as np
import pytest
from playwright.sync_api import expect

from edge_ffcac.runtime.storage.state_db import open_state
from support.browsing import answer, as_file, button, go_to, press, shots, teach
from support.rig import RATE
from support.sounds import room, scene


@pytest.fixture
def add_takes(listen, sounds):
    def add(*numbers):
        shots = [np.r_[sounds.roosters[number], sounds.room[: 3 * RATE]] for number in numbers]
        listen.feed(np.concatenate([sounds.room[: 4 * RATE], *shots]))

    return add


@pytest.fixture
def takes(page, add_takes):
    """The rows of a recording that has two takes."""
    teach(page, "rooster", "Record with the device")
    expect(page.locator("#instruction")).to_contain_text("Stay quiet")
    add_takes(0, 1)
    expect(page.locator("#takes li")).to_have_count(2)
    return page.locator("#takes li")


def test_takes_outlive_a_lost_microphone_a_long_wait_a_reload_and_a_lost_answer(page, takes, add_takes, listen):
    listen.trickling.clear()
    expect(page.locator("#teach-notice")).to_contain_text("The sound stopped coming")
    expect(page.locator("#detail")).to_contain_text("It goes on when the sound is back")
    listen.trickling.set()
    add_takes(2)
    expect(takes).to_have_count(3)
    listen.feed(room(62))
    expect(page.locator("#teach-notice")).to_contain_text("Nothing was heard for 60 s")
    page.reload()
    press(page, "Go on recording")
    expect(page.locator("#instruction")).to_have_text("Got it. And again")
    add_takes(3)
    page.route("**/save?*", lambda route: (route.fetch(), route.abort()))  # the device's answer is lost on its way
    press(page, "Save 4 shots")
    expect(page.locator("#outcome-text")).to_have_text("It now listens for “rooster”")
    assert shots(listen)["rooster"] == 4


def test_no_take_goes_without_a_question_or_an_undo(page, takes, listen):
    button(page, "Remove take 1").dblclick(delay=300)  # slow enough for the next take to move under the finger
    expect(takes).to_have_count(1)
    press(page.locator("#teach"), "Undo")
    expect(takes).to_have_count(2)
    for _ in range(3):  # the second one dismisses the question
        page.keyboard.press("Escape")
    answer(page, "Go back", "The 2 takes that you have recorded")
    expect(takes).to_have_count(2)
    press(page.locator("#teach"), "Close")
    answer(page, "Leave")
    listen.until(lambda: listen.get("/api/live")["enrollment"] is None)


def test_a_second_browser_asks_first_and_the_first_is_told_the_true_reason(page, takes, visit, listen, start_live):
    other = visit()
    expect(other.locator("#under-way")).to_contain_text("A recording of “rooster” is under way, with 2 takes")
    press(other, "Open it")
    expect(other.locator("#takes li")).to_have_count(2)
    other.evaluate("sessionStorage.clear()")
    other.reload()
    teach(other, "cat", "Record with the device")
    answer(other, "Stop it and record", "“rooster”", "2 unsaved takes")
    expect(page.locator("#teach-notice")).to_contain_text("a newer one took its place")
    expect(page.get_by_label("What is it called?")).to_have_value("rooster")

    expect(other.locator("#instruction")).to_contain_text("Stay quiet")
    listen.stop()
    expect(other.locator("#instruction")).to_have_text("No connection")
    start_live(port=listen.url.rpartition(":")[2])
    expect(other.locator("#teach-notice")).to_contain_text("the device has restarted")


def test_learning_is_cancelled_or_the_user_is_told_that_it_was_too_late(page, takes, listen, home_path):
    work = page.locator("#work")
    with open_state(home_path / "state.db", write=True):  # so that the change waits
        press(page, "Save 2 shots")
        with page.expect_response(lambda response: response.request.method == "DELETE"):
            press(work, "Cancel")
    expect(page.locator("#teach-notice")).to_have_text("Cancelled. Nothing was changed.")
    expect(takes).to_have_count(2)
    assert "rooster" not in shots(listen)

    halfway = {"step": "Learning", "done": 1, "total": 2}
    page.route("**/api/tasks/*", lambda route: route.fulfill(json=halfway))  # a FAKE, so no cancelling arrives
    with open_state(home_path / "state.db", write=True):
        press(page, "Save 2 shots")
        expect(work).to_contain_text("Learning, 50%")
        page.keyboard.press("Escape")
    expect(page.locator("#advice")).to_contain_text("It was too late to cancel.")
    assert shots(listen)["rooster"] == 2


def test_a_cut_is_dropped_and_one_is_added_and_both_outlive_a_reload(page, listen, sounds):
    take = scene(24, (1, "rooster"), (6, "rooster"), (11, "rooster"), (16, "clapping"))
    teach(page, "rooster")
    page.set_input_files("#files", [as_file("yard.wav", take), as_file("clip.wav", sounds.roosters[0])])
    expect(page.locator("#pick .mark:visible")).to_have_count(4)
    expect(button(page, "Save 4 shots")).to_be_in_viewport(ratio=1)
    page.locator("#pick .mark.chosen").first.click()
    page.locator(".strip canvas").click(position={"x": 14 * 21, "y": 40})
    expect(page.get_by_role("slider", name="From")).to_have_attribute("aria-valuetext", "0:20.0")
    press(page, "Add this cut")
    page.reload()
    expect(page.locator("#pick li").first).to_contain_text("0:20.0 to 0:22.0")
    page.keyboard.press("Escape")
    answer(page, "Go back", "Your choice of 4 shots")
    page.locator("#pick li").first.get_by_role("checkbox").uncheck()
    press(page, "Save 3 shots")
    press(page, "Done")
    origins = sorted(shot["origin"] for shot in listen.get("/api/shots?label=rooster"))
    assert [origin.split()[0] for origin in origins] == ["clip.wav", "yard.wav", "yard.wav"]


def test_an_unclear_take_asks_which_sound_is_meant(page):
    teach(page, "cat")
    page.set_input_files(
        "#files", as_file("two.wav", scene(20, (1, "cat"), (6, "coughing"), (11, "cat"), (16, "coughing")))
    )
    expect(page.locator("#pick-hint")).to_contain_text("It cannot tell which sound you mean in two.wav")
    press(page.locator("#teach"), "Save")
    expect(page.locator("#teach-notice")).to_have_text("Choose at least one sound first.")


def test_uploads_keep_their_own_names_and_labels_stay_text(page, listen, sounds):
    label, names = "<img src=x onerror=alert(1)> & " + "long" * 30, ["Tom's cat #2.m4a", 'बिल्ली की "आवाज़".wav']
    teach(page, label)
    page.set_input_files("#files", [as_file(names[0], b"not sound"), as_file(names[1], b"")])
    lines = page.locator("#teach-notice p")
    expect(lines).to_contain_text([f"{names[0]} could not be read", f"{names[1]} could not be read", "Nothing was"])

    page.set_input_files("#files", [as_file(*pair) for pair in zip(names, sounds.roosters, strict=False)])
    press(page, "Save 2 shots")
    expect(page.locator("#advice p").first).to_be_visible()
    expect(page.locator("#advice")).not_to_contain_text("edge-ffcac")
    press(page, "Done")
    go_to(page, "Sounds")
    row = page.locator("#classes details", has_text=label)
    row.locator("summary").click()
    expect(row.locator("li")).to_contain_text(names)
    assert page.locator("img").count() == 1 and page.evaluate("document.documentElement.scrollWidth") <= 320


def test_an_empty_device_offers_built_in_sounds_first(page, listen):
    for label in ("dog", "siren"):
        listen.request("DELETE", f"/api/classes?label={label}")
    offered = page.locator("#suggested").get_by_role("switch")
    expect(offered).to_have_count(1)  # the toy extractor names only that one of them
    expect(offered).to_be_in_viewport()
    offered.click()
    expect(offered).to_be_checked()

    press(page, "More built-in sounds")
    page.get_by_label("Search the built-in sounds").fill("roster")
    found = page.locator("#built-in-sounds").get_by_role("switch", name="Crowing")
    found.click()
    expect(found).to_be_checked()
    assert shots(listen) == {"Crowing": 0, "dog": 0}
    found.click()
    answer(page, "Forget", "Its events")
    expect(found).not_to_be_checked()
    page.keyboard.press("Escape")
    go_to(page, "Sounds")
    expect(page.locator("#classes summary")).to_contain_text(["built in"])
