"""Links and tokens, good and bad, and other sites."""

from playwright.sync_api import expect

from support.browsing import answer, go_to, press, shots
from support.rig import RATE, wav
from support.servers import Site


def test_a_bad_link_leads_to_the_form_and_never_replaces_a_good_token(new_page, listen):
    page = new_page()
    for bad in (f"“{listen.token}”", "100%", "not-this-devices-token"):
        page.goto("about:blank")
        page.goto(f"{listen.url}/#token={bad}")
        expect(page.locator("#token-problem")).to_have_text("That link does not hold this device's token.")
        assert "token" not in page.url
    page.get_by_label("Its token").fill("wrong’")  # noqa: RUF001
    press(page, "Open")
    expect(page.locator("#token-problem")).to_have_text("That is not this device's token.")

    page.goto(f"{listen.url}/#token={listen.token}")  # the same page, so nothing is loaded again
    expect(page.locator("#state")).to_have_text("Listening")
    page.goto(f"{listen.url}/#token=not-this-devices-token")
    expect(page.locator("#toast")).to_contain_text("You are still signed in")
    page.reload()
    go_to(page, "Settings")
    press(page, "Sign out")
    answer(page, "Sign out", "forgets the token")
    expect(page.get_by_label("Its token")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0

    page.get_by_label("Its token").fill(f" {listen.url}/#token={listen.token} ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()

    press(page, "Teach a sound")
    page.evaluate("localStorage.setItem('edge-ffcac token', 'an-earlier-token-of-this-device')")
    expect(page.locator("#token-problem")).to_have_text("The device's token has changed.")
    expect(page.locator("main:visible, dialog[open]")).to_have_count(0)


def test_another_site_can_neither_read_nor_drive_it(page, listen, closing, sounds):
    page.goto(closing(Site(b"<title>Another site</title>")).url)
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
    assert shots(listen) == {"dog": 5, "siren": 5}
