"""What everybody does with the page, in Chromium and in Firefox."""

import csv
import io

import numpy as np
import pytest
from playwright.sync_api import expect

from support.browsing import answer, as_file, go_to, press, shots, teach, wait_for_picture
from support.rig import RATE
from support.sounds import scene

pytestmark = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


def test_sign_in_teach_hear_correct_and_download(new_page, listen, sounds, download):
    page, fetched = new_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(listen.url)
    page.get_by_label("Its token").fill(listen.token)
    press(page, "Open")
    listen.feed(sounds.room[: 2 * RATE])
    expect(page.locator("#scores .gauge")).to_have_count(2)
    wait_for_picture(page.locator("#spectrogram"))

    teach(page, "rooster", "Record with the device")
    expect(page.locator("#instruction")).to_contain_text("Stay quiet")
    listen.feed(np.r_[sounds.room[: 4 * RATE], 30 * sounds.roosters[0], sounds.room[: 3 * RATE]])
    expect(page.locator("#teach-notice")).to_contain_text("clipped")
    press(page, "Record it again")
    expect(page.locator("#instruction")).to_contain_text("Make the sound")
    listen.feed(np.concatenate([np.r_[sounds.room[: 3 * RATE], shot] for shot in [*sounds.roosters, []]]))
    expect(page.locator("#takes li")).to_have_count(5)
    expect(page.get_by_role("button", name="Save 5 shots")).to_be_in_viewport(ratio=1)
    press(page, "Remove take 5")
    press(page, "Save 4 shots")
    expect(page.locator("#outcome-text")).to_have_text("It now listens for “rooster”")
    press(page, "Done")

    listen.request("DELETE", "/api/events")
    listen.feed(np.r_[sounds.room[: 2 * RATE], sounds.roosters[0], sounds.room[: 5 * RATE]])
    go_to(page, "Events")
    row = page.locator("#events li", has_text="rooster").first
    wait_for_picture(row.locator("canvas"))
    press(row, "Wrong?")
    press(page.locator("#correct"), "None of my sounds")
    expect(row).to_contain_text("false alarm")
    table = csv.DictReader(io.StringIO(download(page, "CSV").read_text("utf-8-sig")))
    assert [line["correction"] for line in table if line["label"] == "rooster"] == ["wrong"]
    press(row, "Undo")
    expect(row).to_contain_text("score")

    assert all(url.removeprefix("blob:").startswith(listen.url) for url in fetched)
    listen.stop()
    expect(page.locator("#problem")).to_contain_text("The device does not answer")


def test_teach_what_just_happened_and_from_a_take_then_back_up_and_restore(page, listen, download):
    listen.feed(scene(14, (3, "coughing"), (9, "cat")))
    listen.until(lambda: listen.get("/api/live")["heard_seconds"] >= 14)
    teach(page, "cat", "It just happened")
    expect(page.locator("#pick .mark:visible")).to_have_count(2)
    wait_for_picture(page.locator(".strip canvas"))
    newest = page.locator("#pick li").first
    expect(newest).to_contain_text("s ago")
    newest.get_by_role("checkbox").check()
    press(page, "Save 1 shot")
    press(page, "Done")

    teach(page, "rooster")
    page.set_input_files("#files", as_file("hens.wav", scene(16, (1, "rooster"), (6, "rooster"), (11, "rooster"))))
    expect(page.locator("#pick .mark.chosen")).to_have_count(3)
    press(page, "Save 3 shots")
    press(page, "Done")
    taught = {"cat": 1, "dog": 5, "rooster": 3, "siren": 5}
    assert shots(listen) == taught

    go_to(page, "Settings")
    backup = download(page, "Download a backup")
    go_to(page, "Sounds")
    page.locator("summary", has_text="cat").click()
    press(page, "Forget")
    answer(page, "Forget", "Its 1 shot, and its events", "Your other sounds")
    expect(page.locator("#classes details")).to_have_count(3)
    go_to(page, "Settings")
    page.set_input_files("#restore-file", backup)
    press(page, "Add its sounds")
    expect(page.locator("#toast")).to_contain_text("Restored: 1 recording added, and 13 here already")
    assert shots(listen) == taught
