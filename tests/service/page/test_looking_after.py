"""Sounds, what is ignored, settings and backups; and the whole page by keyboard, on a small screen, in both schemes."""

import pytest
from playwright.sync_api import expect

from edge_ffcac import Home
from support.browsing import answer, as_file, button, days_ago, go_to, keep_event, press, shots, teach
from support.rig import RATE

# Each text that is drawn: what sticks out of the screen, and what is too faint against the colour behind it.
FAULTS = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const light = (colour) => channels(colour).slice(0, 3).map((value) => (value / 255) ** 2.2)
        .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
    const behind = (node) => {
        const colour = getComputedStyle(node).backgroundColor;
        return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
    };
    const texts = [...(document.querySelector("dialog[open]") ?? document.body).querySelectorAll("*")].filter(
        (node) => node.checkVisibility() && !node.matches(".unseen, .tick")
            && [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim()));
    return texts.flatMap((node) => {
        const ratio = light(getComputedStyle(node).color) / light(behind(node));
        const cut = node.scrollWidth > node.clientWidth + 1 && node.clientWidth && !node.matches(".clip, th");
        return [
            Math.max(ratio, 1 / ratio) < 4.5 && `faint: ${node.textContent}`,
            (cut || node.getBoundingClientRect().right > innerWidth) && `cut off: ${node.textContent}`,
        ].filter(Boolean);
    });
}"""


def tab_to(page, control):
    for _ in range(40):
        if control.evaluate("control => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail("The keyboard does not reach it.")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_320_pixels_and_can_be_read(visit, home_path, scheme):
    keep_event(home_path, "dog", days_ago(1, 8), sound="dog")
    page = visit(color_scheme=scheme, locale="en-US")
    for view, last in [
        ("Live", "#latest li"),
        ("Sounds", "#ignored li"),
        ("Settings", "#keep-note"),
        ("Events", "#events li"),
    ]:
        go_to(page, view)
        expect(page.locator(last)).to_be_visible()
        assert page.evaluate(FAULTS) == [] and page.evaluate("document.documentElement.scrollWidth") <= 320
    for opener in ("Wrong?", "Teach a sound"):
        press(page, opener)
        assert page.evaluate(FAULTS) == []
        page.keyboard.press("Escape")


def test_it_works_by_keyboard(page, listen, home_path):
    def use(control, *keys):
        tab_to(page, control)
        for key in keys or ["Enter"]:
            page.keyboard.press(key)

    keep_event(home_path, "dog", sound="cat")
    use(button(page, "Wrong?"))
    use(button(page, "None of my sounds"))
    expect(button(page, "Undo")).to_be_focused()

    use(page.get_by_role("link", name="Settings"))
    slider = page.get_by_label("Sensitivity")
    expect(slider).to_have_attribute("aria-valuetext", "50%, the default")
    expect(page.locator("#default-mark")).to_be_visible()
    use(slider, "ArrowRight", "ArrowRight")
    expect(page.locator("#sensitivity-text")).to_have_text("60%")
    page.keyboard.press("ArrowRight")
    listen.until(lambda: listen.get("/api/settings")["sensitivity"] == 0.65)
    expect(slider).to_be_focused()

    use(page.get_by_role("link", name="Sounds"))
    use(page.locator("summary", has_text="dog"))
    use(button(page, "Remove shot"))
    expect(button(page.get_by_role("alertdialog"), "Cancel")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#classes [open] li")).to_have_count(4)
    expect(button(page, "Play shot")).to_be_focused()
    use(button(page, "Rename"))
    page.keyboard.type("Rex\n")
    expect(page.locator("#classes [open] summary")).to_contain_text("Rex")


def test_whatever_destroys_audio_or_a_class_asks_first(page, listen, home_path, sounds):
    with Home(home_path) as home:
        home.enroll({"rooster": sounds.roosters[:1]})
    keep_event(home_path, "dog", sound="dog")
    go_to(page, "Settings")
    keeping = page.get_by_label("Keep the sound of recent events")
    keeping.click()
    answer(page, "Cancel", "The audio of every event", "The list of events")
    expect(keeping).to_be_checked()
    assert listen.get("/api/events")[0]["has_audio"]
    keeping.click()
    answer(page, "Delete the audio")
    expect(keeping).not_to_be_checked()
    assert not listen.get("/api/events")[0]["has_audio"]
    teach(page, "cat", "It just happened")
    expect(page.locator("#teach-notice")).to_have_text("No sound is held while kept audio is off.")
    page.keyboard.press("Escape")

    go_to(page, "Sounds")
    page.locator("summary", has_text="rooster").click()
    press(page, "Remove shot")
    answer(page, "Remove", "“rooster” and its events, since this is its last shot")
    expect(page.locator("#classes details")).to_have_count(2)


def test_what_it_ignores_is_added_played_and_removed(page, listen, sounds):
    go_to(page, "Sounds")
    press(page, "Add sound to ignore")
    page.set_input_files("#files", as_file("hens.wav", sounds.roosters[0]))
    press(page, "Done")
    rows = page.locator("#ignored li")
    expect(rows).to_contain_text(["hens.wav", "Background"])
    press(rows, "Play hens.wav")
    expect(button(rows, "Stop hens.wav")).to_be_visible()
    press(rows, "Remove hens.wav")
    answer(page, "Remove", "Sound like it may be reported again")
    expect(rows).to_have_count(1)
    assert len(listen.get("/api/ignored")) == 1


def test_a_backup_replaces_only_after_a_question_and_a_wrong_file_is_named(page, listen, home_path, folder):
    with Home(home_path) as home:
        home.backup(folder / "dog.backup", ["dog"])
    go_to(page, "Settings")
    page.set_input_files("#restore-file", as_file("my notes.txt", b"not a backup" * 100))
    press(page, "Add its sounds")
    expect(page.locator("#restore [role=alert]")).to_contain_text("my notes.txt")
    expect(page.locator("#restore [role=alert]")).not_to_contain_text("edge-ffcac backup")
    page.keyboard.press("Escape")
    page.set_input_files("#restore-file", folder / "dog.backup")
    press(page, "Replace the sounds here")
    answer(page, "Replace", "Every sound and shot that is not in the backup", "What it ignores")
    expect(page.locator("#toast")).to_contain_text("Restored")
    assert shots(listen) == {"dog": 5}


def test_long_advice_is_one_line_that_can_be_opened_or_dismissed(page):
    advice = [f"Warning: 'class {number}' now recognises only 1 of its own 5 shots." for number in range(40)]

    def fake_advice(route):
        route.fulfill(json={"advice": advice}) if route.request.method == "PATCH" else route.fallback()

    page.route("**/api/settings", fake_advice)
    go_to(page, "Settings")
    toast = page.locator("#toast")
    page.get_by_label("Sensitivity").fill("0")
    toast.hover()  # which keeps it there
    assert toast.bounding_box()["height"] < 60
    press(toast, "More")
    expect(page.locator("#details p")).to_have_count(40)
    page.keyboard.press("Escape")
    page.get_by_label("Sensitivity").fill("0.1")
    press(toast, "Dismiss")
    assert toast.is_hidden()


def test_clipping_is_shown_and_a_setting_that_was_not_saved_is_not(page, listen, sounds):
    listen.feed((30 * sounds.wail[: 10 * RATE]).clip(-1, 1))
    expect(page.locator("#trouble")).to_contain_text("stdin: its sound is clipping")
    expect(page.locator("#scores .gauge")).to_have_count(2)
    go_to(page, "Settings")
    learning = page.get_by_label("Learn the room while listening")
    expect(learning).to_be_checked()
    listen.stop()
    expect(page.locator("#problem")).to_contain_text("What is shown may be out of date")
    learning.click()
    expect(page.locator("#toast")).to_contain_text("The device does not answer")
    expect(learning).to_be_checked()
    page.get_by_label("Sensitivity").fill("0.9")
    expect(page.get_by_label("Sensitivity")).to_have_value("0.5")
