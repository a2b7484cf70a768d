"""`enroll` from a real PortAudio microphone, and a terminal's view of `listen`."""

import os
import pty
import shutil
import stat
import subprocess
import threading
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from edge_ffcac.runtime.home import Home
from support.rig import COMMAND, PATIENCE, RATE, environment, pcm, until
from support.sounds import room, scene


class InTerminal:
    def __init__(self, *arguments, env, stdin=None):
        self._master, slave = pty.openpty()
        env = env | {"TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
        command = [COMMAND, *map(str, arguments)]
        self.process = subprocess.Popen(command, stdin=stdin or slave, stdout=slave, stderr=slave, env=env)
        os.close(slave)
        self.screen = ""
        threading.Thread(target=self._gather, daemon=True).start()

    def _gather(self):
        with suppress(OSError):
            while data := os.read(self._master, 65536):
                self.screen += data.decode(errors="replace")

    def shows(self, text):
        until(lambda: text in self.screen, lambda: self.screen[-2000:])
        self.screen = self.screen.partition(text)[2]

    def type(self, text):
        os.write(self._master, text.encode())

    def close(self):
        self.process.kill()
        self.process.communicate()
        os.close(self._master)


def shots_in(path):
    with Home(path) as home:
        return {info.label: info.shots for info in home.classes()}


def test_in_a_terminal_a_clipped_shot_is_retaken_and_a_good_one_confirmed(pulse, closing, home_path, sounds):
    enroll = closing(InTerminal("enroll", "--label", "rooster", "--shots", 3, "--home", home_path, env=pulse.env))
    enroll.shows("Stay quiet")
    enroll.shows("Shot 1 of 3: make the sound")
    pulse.play(30 * sounds.roosters[0][: RATE // 2])
    enroll.shows("clipped")
    enroll.shows("Enter retakes it")
    enroll.type("\n")
    enroll.shows("Shot 1 of 3: make the sound")
    pulse.play(np.r_[np.zeros(RATE // 2), sounds.roosters[1]])
    enroll.shows("Enter keeps it")
    enroll.type("f\n")
    assert enroll.process.wait(PATIENCE) == 0
    assert shots_in(home_path) == {"dog": 5, "siren": 5, "rooster": 1}


def test_ctrl_c_changes_nothing(pulse, start, home_path, sounds):
    pulse.play(sounds.wail)
    enroll = start("enroll", "--label", "dog", "--shots", 40, "--seconds", 1, env=pulse.env)
    enroll.said("Kept shot 1 of 40")
    enroll.process.send_signal(2)
    assert enroll.wait() == 130 and "Nothing was changed" in enroll.log
    assert shots_in(home_path) == {"dog": 5, "siren": 5}


def test_with_no_terminal_a_muted_or_missing_microphone_is_an_error(pulse, start):
    muted = start("enroll", "--background", "--seconds", 0.5, env=pulse.env)
    missing = start("enroll", "--label", "dog", "--device", "nothing like it", env=pulse.env)
    assert muted.wait() == 1 and "muted" in muted.messages[-1]
    assert missing.wait() == 1 and "no free microphone has 'nothing like it'" in missing.log


def test_shots_that_were_kept_outlast_the_wait_for_the_next(start, home_path, sounds):
    listen = start("listen", "-", "--live")
    listen.said("Listening")
    enroll = start("enroll", "--label", "rooster", "--device", "stdin")
    until(lambda: listen.feed(sounds.room[: RATE // 4]) or "make the sound now, then pause" in enroll.log)
    listen.feed(np.concatenate([sounds.roosters[0], room(2), sounds.roosters[1], room(63)]))
    assert enroll.wait() == 0 and "Enrolling the 2 shots so far" in enroll.log, enroll.log
    assert shots_in(home_path)["rooster"] == 2


def test_a_sound_that_has_just_happened_is_picked_in_a_terminal(start, closing, cli, home_path):
    assert "No live `listen` is running" in cli("enroll", "--label", "cat", "--recent", home=home_path).stderr
    listen = start("listen", "-", "--live", "--json")
    listen.feed(scene(16, (2, "cat"), (6, "rooster"), (11, "dog")))
    listen.heard(event="end", label="dog")
    enroll = closing(InTerminal("enroll", "--label", "cat", "--recent", "--home", home_path, env=environment()))
    enroll.shows("heard 3 sounds")
    enroll.shows("Which?")
    enroll.type("4\n")
    enroll.shows("Expected numbers from 1 to 3")
    enroll.type("3\n")
    enroll.shows("Enrolled cat: 1 shot.")
    listen.feed(scene(6, (2, "cat")))
    assert listen.heard(label="cat")["start"] == pytest.approx(18, abs=0.5)
    unpicked = cli("enroll", "--label", "cat", "--recent", home=home_path)
    assert unpicked.returncode == 1 and "--pick 1" in unpicked.stderr
    assert "2 shots" in cli("enroll", "--label", "cat", "--recent", "--pick", 1, home=home_path).stdout


def as_user(number):
    """The capability lets it read an interpreter under root's home. It gives no right to write or to connect."""
    capability = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    return ["setpriv", f"--reuid={number}", f"--regid={number}", "--groups=61000", *capability]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run commands as two other users")
def test_a_login_user_changes_a_service_that_runs_as_another(
    program, pulse, start, home_path, sounds, other_toy_bundle
):
    program("setpriv")
    service, login = 61001, 61002
    for path in [home_path, *home_path.rglob("*")]:
        os.chown(path, service, 61000)
        path.chmod(0o2770 if path.is_dir() else 0o660)
    pulse.folder.chmod(0o777)
    own = {"XDG_RUNTIME_DIR": str(home_path / "none"), "PULSE_COOKIE": str(pulse.folder / "cookie")}
    os.chown(pulse.folder, service, service)
    listen = start("listen", "--json", env=pulse.env | own, prefix=as_user(service))
    listen.said("hearing")
    assert stat.S_IMODE((home_path / "control.sock").stat().st_mode) == 0o660

    def typed(*arguments):
        # With no way to the sound server, so the shots can only come through the service.
        return start(*arguments, prefix=as_user(login), env=environment(PULSE_SERVER=f"unix:{home_path}/none"))

    enroll = typed("enroll", "--label", "rooster", "--shots", 2)
    for number in (1, 2):
        enroll.said(f"Shot {number} of 2: make the sound now")
        pulse.play(sounds.roosters[number])
    assert enroll.wait() == 0 and "through the running listener" in enroll.log, enroll.log
    assert typed("forget", "dog", "--yes").wait() == 0
    assert typed("install", shutil.copy(other_toy_bundle, pulse.folder)).wait() == 0
    soundfile.write(clip := pulse.folder / "bark.wav", sounds.dogs[0], RATE)
    assert typed("enroll", "--label", "hound", clip).wait() == 0

    before = len(listen.events(event="start"))
    pulse.play(np.r_[np.zeros(RATE), sounds.dogs[0], np.zeros(RATE), sounds.roosters[1]])
    listen.until(lambda: {"hound", "rooster"} <= {event["label"] for event in listen.events(event="start")[before:]})
    assert "dog" not in {event["label"] for event in listen.events(event="start")[before:]}
    assert listen.stop() == 0
    for path in home_path.rglob("*"):  # what the capability would hide: both users can read all, and others nothing
        assert (path.stat().st_gid, path.stat().st_mode & 0o067) == (61000, 0o060), path


def test_listen_in_a_terminal_shows_level_scores_and_events(closing, home_path, sounds):
    listen = closing(InTerminal("listen", "-", "--home", home_path, env=environment(), stdin=subprocess.PIPE))
    listen.process.stdin.write(pcm(np.r_[sounds.bark, sounds.wail[: 3 * RATE]]))
    listen.process.stdin.flush()
    for text in ("  dog  ", " dB", "siren", " of 0.", "heard"):
        listen.shows(text)
