"""The page's token: always needed, made once, kept private, and shown only where its owner asks."""

import os
import pty
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import segno

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.service.web import sign_in
from edge_ffcac.service.web.sign_in import Link, home_token, publish_link
from support.rig import COMMAND, environment


def test_the_first_start_makes_a_token_that_stays_out_of_the_log(start, cli, home_path):
    (home_path / "token").unlink()
    assert "has not been served yet" in cli("page", home=home_path).stderr
    listen = start("listen", "-", "--port", 0)
    listen.said("`edge-ffcac page` shows the link")
    token = cli("page", "--token", home=home_path).stdout.strip()
    assert listen.url.startswith("http://127.0.0.1:")
    assert cli("page", home=home_path).stdout == f"{listen.url}/#token={token}\n"
    assert {stat.S_IMODE((home_path / name).stat().st_mode) for name in ("token", "page.json")} == {0o600}

    for listen.token in (None, token[:-1], "é" * 16):
        statuses = [listen.request("GET", route)[0] for route in ("/api/events", "/metrics", "/", "/health")]
        assert statuses == [401, 401, 200, 200]
        assert listen.request("POST", "/api/enrollments", {"background": True})[0] == 401
    listen.token = token
    assert listen.get("/api/events") == []
    assert listen.stop() == 0 and token not in listen.log + "".join(listen.lines)
    assert home_token(home_path) == token


def test_a_token_that_is_given_replaces_the_homes_own(start, cli, home_path):
    given = "100%-mine&#0123456789"
    listen = start("listen", "-", "--port", 0, env=environment(EDGE_FFCAC_TOKEN=given))
    assert listen.request("GET", "/api/events")[0] == 401
    listen.token = given
    assert listen.get("/api/events") == []
    assert cli("page", home=home_path).stdout.endswith("#token=100%25-mine%26%230123456789\n")


def test_a_terminal_is_shown_the_link_even_for_a_home_that_is_new(home_path):
    shutil.rmtree(home_path)
    screen, terminal = pty.openpty()
    command = [COMMAND, "listen", "-", "--port=0", "--home", home_path]
    subprocess.run(command, input=bytes(32000), stderr=terminal, env=environment(), check=True)
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert f"#token={home_token(home_path)}" in shown


def test_a_link_for_the_network_comes_with_its_qr_code():
    link = Link("http://hall.local:8765/", "0123456789abcdef", on_network=True)
    url, *lines = link.for_terminal().splitlines()
    # Each character is two modules, one above the other, and ink on a dark terminal is a light module.
    dark = [[character not in inked for character in line] for line in lines for inked in ("█▀", "█▄")]
    assert dark[:-1] == [list(map(bool, row)) for row in segno.make_qr(url).matrix_iter(border=2)]
    assert url == "http://hall.local:8765/#token=0123456789abcdef"


def test_listeners_that_start_together_agree_on_one_token(folder):
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(home_token, [folder / "home"] * 8))) == 1
    assert home_token(folder / "other") != home_token(folder / "home")


def test_a_token_file_is_read_as_an_editor_saves_it_and_is_never_empty(folder):
    (folder / "token").write_bytes(b"\xef\xbb\xbf0123456789abcdef \r\n")
    assert home_token(folder) == "0123456789abcdef"
    (folder / "token").write_text("\n")
    with pytest.raises(FfcacError, match="does not hold a token"):
        home_token(folder)


def test_a_full_disk_leaves_the_page_locked_and_says_so(folder, monkeypatch, caplog):
    def fake_full_disk(path, mode):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(sign_in, "replace_durably", fake_full_disk)
    with caplog.at_level("INFO"):
        link = publish_link(folder, "http://127.0.0.1:1/", None, on_network=False)
    assert len(link.token) == 32 and link.token not in caplog.text and "No space left" in caplog.text
