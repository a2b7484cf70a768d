"""`listen` on files, pipes and network streams."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edge_ffcac.runtime.home import Home
from support.rig import PATIENCE, RATE, environment, wav
from support.servers import Camera, Site


def timeline(listen, **wanted):
    return [(e["event"], e["label"], e["start"], e.get("end"), e["score"]) for e in listen.events(**wanted)]


def test_a_file_a_pipe_and_a_download_give_the_same_events(start, closing, folder, sounds, home_path):
    samples = np.tile(sounds.bark, 6)
    (folder / "a.wav").write_bytes(wav(samples))
    site = closing(Site(wav(samples), "audio/wav"))
    listen = start("listen", "--json", folder / "a.wav", "-", f"{site.url}/a.wav")
    data = wav(samples)  # as arecord sends it, with a header
    for place in range(0, len(data), 30001):  # odd, so that samples are cut in two
        listen.process.stdin.write(data[place : place + 30001])
        listen.process.stdin.flush()
    listen.process.stdin.close()
    assert listen.wait() == 0
    from_file = timeline(listen, source=str(folder / "a.wav"))
    assert [event[:2] for event in from_file] == [("start", "dog"), ("end", "dog")] * 6
    assert from_file == timeline(listen, source="stdin") == timeline(listen, source=site.url.removeprefix("http://"))
    with Home(home_path) as home:
        assert home.events(10) == []


def test_a_bad_file_is_named_and_the_others_are_heard(start, folder, sounds):
    (folder / "clips").mkdir()
    for name, content in [("a.wav", wav(sounds.bark)), ("b.wav", b"not sound"), ("c.wav", wav(sounds.bark))]:
        (folder / "clips" / name).write_bytes(content)
    listen = start("listen", folder / "clips")
    assert listen.wait() == 1 and "b.wav could not be read" in listen.log
    assert [(line.split()[1], line[-5:]) for line in listen.lines] == [("dog", "a.wav"), ("dog", "c.wav")]


def test_a_piped_file_in_another_format_is_refused(cli, home_path, sounds):
    result = cli(
        "listen", "-", home=home_path, input=wav(sounds.bark).replace(RATE.to_bytes(4, "little"), b"D\xac\0\0", 1)
    )
    assert result.returncode == 1 and b"expects 16 kHz mono s16le" in result.stderr


def test_the_base_install_listens_and_names_the_missing_extra(closing, home_path, sounds):
    hide = "import sys; sys.modules.update(dict.fromkeys(['aiohttp', 'paho', 'prometheus_client', 'pyaudio']))"
    command = [
        sys.executable,
        "-c",
        f"{hide}; from edge_ffcac.cli.main import main; main()",
        "listen",
        "--home",
        home_path,
    ]
    camera = closing(Camera(sounds.room, speed=4))
    camera.play(sounds.bark)
    url = f"rtsp://127.0.0.1:{camera.port}/"
    with subprocess.Popen([*command, url], stdout=subprocess.PIPE, env=environment()) as listen:
        line = listen.stdout.readline()
        listen.terminate()
    assert b"dog" in line
    assert b"'service' extra" in subprocess.run([*command, url, "--port=0"], capture_output=True).stderr
    assert b"'mic' extra" in subprocess.run(command, capture_output=True).stderr


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_stream_that_drops_and_stalls_is_resumed_while_another_goes_on(scheme, start, closing, folder, sounds):
    gate, yard = closing(Camera(sounds.room, speed=3)), closing(Camera(sounds.room, speed=3))
    (folder / "c.toml").write_text(
        f'[[sources]]\nname = "gate"\nurl = "{scheme}://admin:hunter2@127.0.0.1:{gate.port}/s?password=hunter2"\n'
        f'timeout = 2\n[[sources]]\nname = "yard"\nurl = "rtsp://127.0.0.1:{yard.port}/"\n'
    )
    gate.play(sounds.wail)
    listen = start("listen", "--json", "--config", folder / "c.toml", "--port", 0)
    listen.heard(label="siren", source="gate")
    listen.until(lambda: listen.request("GET", "/health") == (200, {"status": "ok"}))

    gate.mode = "down"
    listen.heard(event="end", label="siren", source="gate")
    assert listen.request("GET", "/health")[0] == 503
    yard.play(sounds.bark)
    listen.heard(label="dog", source="yard")
    pages = str(listen.get("/api/status")) + str(listen.get("/metrics"))
    gate.mode = "up"
    listen.said("gate: heard again")

    gate.mode = "stalled"
    listen.said("gate: not heard", 2)
    gate.mode = "up"
    listen.said("gate: heard again", 2)
    assert 'edge_ffcac_events_total{label="dog",source="yard"} 1.0' in listen.get("/metrics").decode()
    assert listen.stop() == 0
    assert listen.log.count("gate: not heard") == 2
    assert "hunter2" in gate.requests[0] and "hunter2" not in listen.log + "".join(listen.lines) + pages


def test_a_live_pipe_that_stalls_ends_its_event_and_is_unhealthy(start, sounds):
    listen = start("listen", "-", "--live", "--json", "--port", 0)
    listen.feed(sounds.wail[: 4 * RATE])
    assert listen.heard(event="end", label="siren")["end"] == pytest.approx(4, abs=0.6)
    assert "stdin: not heard: no sound is arriving" in listen.said("not heard")
    assert listen.request("GET", "/health")[0] == 503
    listen.until(lambda: listen.feed(sounds.room[: RATE // 10]) or listen.request("GET", "/health")[0] == 200)
    listen.said("stdin: heard again")


def test_events_keep_their_time_after_a_camera_loses_sound(start, closing, sounds):
    camera = closing(Camera(sounds.room, speed=4))
    camera.losses = {5: 8}
    camera.play(np.r_[sounds.bark, sounds.bark])
    listen = start("listen", "--json", f"rtsp://127.0.0.1:{camera.port}/")
    first, second = (listen.heard(count, label="dog")["start"] for count in (1, 2))
    assert second - first == pytest.approx(len(sounds.bark) / RATE + 8, abs=0.3)


def test_a_camera_with_a_noise_gate_does_not_flap(start, closing, sounds):
    camera = closing(Camera(np.r_[np.zeros(6 * RATE), sounds.dogs[0]], speed=10))
    listen = start("listen", "--json", f"rtsp://127.0.0.1:{camera.port}/")
    listen.heard(4, label="dog")
    assert listen.stop() == 0
    assert listen.log.count("muted") <= 1


def test_steady_clipping_is_named_in_the_log_the_status_and_the_health(start, closing, sounds):
    camera = closing(Camera(1000 * sounds.room, speed=10))
    listen = start("listen", "--port", 0, f"rtsp://127.0.0.1:{camera.port}/")
    assert "its sound is clipping. Turn the microphone's gain down" in listen.said("clipping")
    (source,) = listen.get("/api/status")["sources"]
    assert source["state"] == "heard" and "clipping" in source["warning"]
    assert listen.request("GET", "/health") == (200, {"status": "ok", "warnings": ["clipping"]})
    assert listen.stop() == 0 and listen.log.count("clipping") == 1


def test_a_hung_camera_is_named_after_the_watchdog_has_spoken(start):
    with socket.create_server(("127.0.0.1", 0)) as hung:
        listen = start("listen", f"rtsp://127.0.0.1:{hung.getsockname()[1]}/")
        assert "not heard" in listen.said("it did not answer in 10 s. Check its address")


def test_the_service_goes_on_with_an_extractor_of_another_rate(start, closing, sounds, home_path, other_toy_bundle):
    camera = closing(Camera(sounds.room, speed=4))
    listen = start("listen", "--json", f"rtsp://127.0.0.1:{camera.port}/")
    listen.said("hearing")
    with Home(home_path) as home:
        home.install(other_toy_bundle)
    listen.said("Now listening with")
    camera.play(sounds.bark)
    event = listen.heard(event="end", label="dog")
    assert event["end"] - event["start"] == pytest.approx(1.4, abs=0.3)


def test_one_channel_is_picked_by_each_command_and_by_the_configuration(start, closing, folder, sounds):
    def run(*arguments):
        command = start(*arguments)
        return command.wait(), command.lines, command.log

    soundfile.write(path := folder / "two.wav", np.c_[sounds.sirens[0], sounds.roosters[0]], RATE)
    assert run("enroll", "--label", "rooster", "--channel", 1, path)[0] == 0
    assert "siren" in run("classify", path)[1][0]
    assert "rooster" in run("classify", "--channel", 1, path)[1][0]
    assert "rooster" in run("listen", "--channel", 1, path)[1][0]
    site = closing(Site(path.read_bytes(), "audio/wav"))
    (folder / "c.toml").write_text(f'[[sources]]\nname = "a"\nurl = "{site.url}"\nchannel = 1')
    assert "rooster" in run("listen", "--config", folder / "c.toml")[1][0]
    status, _, log = run("listen", "--config", folder / "c.toml", "--channel", 2)
    assert status == 1 and "which has channels 0 to 1" in log


@pytest.mark.parametrize(
    "arguments",
    [
        "listen rtsp:/pi:SECRET@localhost/1",
        "classify http://pi:SECRET@localhost/a.wav",
        "enroll --label dog rtsp://pi:SECRET@localhost/1",
        "enroll rtsp://pi:SECRET@localhost/1",
        "listen --config http://pi:SECRET@localhost/c.toml",
    ],
)
def test_a_url_in_the_wrong_place_shows_no_password(start, arguments):
    command = start(*arguments.split())
    assert command.wait() == 1 and "Error" in command.log and "SECRET" not in command.log


def test_sigterm_ends_open_events_and_systemd_is_told(start, closing, folder, sounds):
    systemd = closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))  # a stand-in for systemd's end
    systemd.bind(str(folder / "notify"))
    systemd.settimeout(PATIENCE)
    listen = start("listen", "-", "--json", env=environment(NOTIFY_SOCKET=folder / "notify", WATCHDOG_USEC=400000))
    assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
    listen.feed(sounds.wail[: 4 * RATE])
    opened = listen.heard(label="siren")
    assert listen.stop() == 0
    assert listen.heard(event="end", label="siren")["id"] == opened["id"]
    while (message := systemd.recv(99)) != b"STOPPING=1":
        assert message == b"WATCHDOG=1"


def test_a_reader_that_stops_reading_stops_nothing(start, closing, sounds):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    camera = closing(Camera(np.tile(sounds.bark, 2), speed=10))
    listen = start("listen", "--json", "--port", 0, f"rtsp://127.0.0.1:{camera.port}/", stdout=writer)
    listen.until(lambda: listen.get("/api/live")["event_count"] >= 6)
    assert listen.stop() == 0
    os.close(reader)
    os.close(writer)


def mounted(home_path, script):
    """A prefix that runs a command after `script` has changed the home's mount, for that command alone."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("mount namespaces are not allowed here")
    return ["unshare", "-rm", "sh", "-ec", f'{script}; exec "$@"', home_path]


@pytest.mark.parametrize(
    "script",
    [
        'mount --bind "$0" "$0"; mount -o remount,ro,bind "$0"',
        'cp -a "$0" "$0.copy"; mount -t tmpfs -o size=256m none "$0"; cp -a "$0.copy/." "$0"; '
        'cat /dev/zero > "$0/filler" 2> /dev/null || true',
    ],
    ids=["read-only", "full"],
)
def test_a_home_that_cannot_be_written_stops_recording_and_not_detection(script, start, closing, home_path, sounds):
    camera = closing(Camera(np.tile(sounds.bark, 2), speed=10))
    listen = start("listen", "--json", f"rtsp://127.0.0.1:{camera.port}/", prefix=mounted(home_path, script))
    listen.heard(3, event="end", label="dog")
    assert listen.stop() == 0 and "Traceback" not in listen.log
    assert len({event["id"] for event in listen.events()}) >= 3


def test_a_clock_that_jumps_changes_only_the_time_of_events(start, closing, folder, sounds):
    """libfaketime moves the wall clock alone, as setting the date does."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None) or pytest.skip("needs libfaketime")
    clock = folder / "clock"
    clock.write_text("+0")
    env = environment(LD_PRELOAD=library, FAKETIME_TIMESTAMP_FILE=clock, FAKETIME_NO_CACHE=1)
    # Without the second, libfaketime also upsets the timed waits of Python's global lock, and everything crawls.
    env |= {"DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
    camera = closing(Camera(sounds.room, speed=5))
    listen = start("listen", "--json", f"rtsp://127.0.0.1:{camera.port}/", env=env)
    listen.said("hearing")
    for count, offset in enumerate(["+0", "+3000d", "-3000d"], 1):
        (folder / "next").write_text(offset)
        (folder / "next").replace(clock)
        camera.play(sounds.bark)
        listen.heard(count, event="end")
    first, later, earlier = listen.events(event="start")
    assert first["id"] < later["id"] < earlier["id"] and earlier["time"] < first["time"] < later["time"]
    assert listen.stop() == 0 and "not heard" not in listen.log
