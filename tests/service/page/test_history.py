"""Events as a history, and correcting them."""

import re

from playwright.sync_api import expect

from edge_ffcac import Home
from edge_ffcac.runtime.storage.state_db import open_state
from support.browsing import answer, button, days_ago, go_to, keep_event, press, shots


def test_events_are_filtered_charted_paged_and_downloaded(visit, home_path, download):
    for days, label, hour, count in [(3, "dog", 7, 50), (1, "dog", 7, 2), (1, "siren", 14, 4)]:
        for _ in range(count):
            keep_event(home_path, label, days_ago(days, hour))
    page = visit(timezone_id="Asia/Tokyo")
    page.clock.set_fixed_time(days_ago(0, 3))
    go_to(page, "Events")
    rows, count = page.locator("#events li"), page.locator("#events-count")
    expect(count).to_have_text("56 events")
    expect(rows.first).to_contain_text("Yesterday, 23:00:00")  # when it began, and not when it was reported
    expect(page.locator("#chart .unseen:not(:empty)")).to_have_text(["16: 52", "23: 4"])
    page.get_by_label("Day", exact=True).check()
    expect(page.locator("#chart-rows tr").first.locator(".unseen")).to_have_text(
        [re.compile(": 50$"), "", re.compile(": 2$")]
    )

    for number, listed in [(2, 25), (3, 6)]:
        press(page, "Older")
        expect(page.locator("#page-number")).to_have_text(f"Page {number} of 3")
        expect(rows).to_have_count(listed)
    expect(button(page, "Older")).to_be_disabled()
    press(page, "Newer")
    expect(rows).to_have_count(25)

    sound, period = page.locator("[name=sound]"), page.locator("[name=period]")
    sound.fill("SIR")
    expect(rows).to_contain_text(["siren"] * 4)
    sound.fill("")
    press(page.locator("#chart"), "dog")
    period.select_option("Yesterday")
    expect(count).to_have_text("2 events")
    lines = download(page, "CSV").read_text("utf-8-sig").splitlines()
    assert lines[1:] == [f"{number},{days_ago(1, 16):%Y-%m-%d %H:%M:%S},dog,1.5,0.9,stdin,," for number in (52, 51)]
    period.select_option("between")
    page.get_by_label("Until").fill(f"{days_ago(2, 0):%Y-%m-%dT%H:%M}")
    expect(count).to_have_text("50 events")
    period.select_option("Today")
    expect(page.locator("#no-events")).to_have_text("None fits these choices.")


def test_a_correction_names_and_plays_the_event_shows_learning_and_can_make_a_class(page, listen, home_path):
    keep_event(home_path, "dog", days_ago(1, 8), sound="cat")
    row, dialog = page.locator("#latest li"), page.locator("#correct")
    press(row, "Wrong?")
    expect(dialog).to_contain_text("Reported as “dog”")
    press(dialog, "Play this sound")
    expect(button(dialog, "Stop this sound")).to_be_visible()  # only once the browser has decoded it
    page.get_by_label("Or another sound").fill("Tom")
    with open_state(home_path / "state.db", write=True):
        press(dialog, "Teach “Tom” as a new sound")
        expect(page.get_by_role("dialog", name="Learning…").get_by_role("progressbar")).to_be_visible()
    expect(row).to_contain_text("was “Tom”")
    assert shots(listen)["Tom"] == 1

    press(row, "Undo")
    answer(page, "Undo it", "“Tom” and its events, since this is its only shot")
    press(row, "Wrong?")
    press(dialog, "siren")
    expect(row).to_contain_text("was “siren”")
    assert shots(listen) == {"dog": 5, "siren": 6}


def test_near_misses_have_their_own_list_and_become_shots(page, listen, home_path):
    keep_event(home_path, "siren")
    keep_event(home_path, "dog", sound="dog", missed=True)
    go_to(page, "Events")
    rows = page.locator("#events li")
    expect(rows).to_have_text([re.compile("no audio.*siren")])
    page.get_by_label("Near misses").check()
    expect(page.locator("#events-count")).to_have_text("1 near miss")
    press(rows, "Teach")
    press(page, "It was “dog”")
    expect(rows).to_contain_text(["now a shot"])
    assert shots(listen)["dog"] == 6


def test_a_refresh_keeps_the_playing_and_the_focus_and_other_pages_follow(page, visit, home_path):
    keep_event(home_path, "dog", sound="dog")
    other = visit()
    press(page, "Play dog")
    keep_event(home_path, "siren")
    with Home(home_path) as home:
        home.rename("dog", "Rex")
    expect(page.locator("#latest li")).to_contain_text(["siren", "Rex"])
    expect(button(page, "Stop Rex")).to_be_focused()

    go_to(other, "Settings")
    press(other, "Delete all events")
    answer(other, "Delete", "Every event and near miss, with its audio", "Your sounds")
    expect(page.locator("#latest li")).to_have_count(0)
