"""Measure the service over a long run.

    python scripts/endurance.py day BUNDLE          24 hours of sound, as fast as it goes, with every output on
    python scripts/endurance.py reconnects BUNDLE   a stream and a microphone that each fail 200 times
    python scripts/endurance.py microphone BUNDLE   start-up, CPU and memory beside the peer, and reaction to faults

It needs EDGE_FFCAC_TEST_DATA, EDGE_FFCAC_WEIGHTS, the `test` extra, PulseAudio and Mosquitto.
Every server is on loopback.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from edge_ffcac.runtime.audio.decode import find_classes, stream_file
from edge_ffcac.runtime.home import Home
from edge_ffcac.service.web.sign_in import home_token

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.rig import RATE, Running, environment
from support.servers import Broker, Camera, Site, SoundServer

UNIT = Path(__file__).parents[1] / "runtime" / "edge-ffcac.service"
SCENE = Path(os.environ.get("EDGE_FFCAC_TEST_DATA", "")) / "scenes" / "home"
PEER = Path(os.environ.get("EDGE_FFCAC_WEIGHTS", "")) / "yamnet.tflite"
FOUR_NAMES = ("north", "south", "east", "west")


def recording(name):
    return np.concatenate(list(stream_file(SCENE / f"{name}.opus", RATE)))


def field(pid, file, name):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def megabytes(pid):
    return field(pid, "status", "VmRSS") * 1024 / 1e6


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def children(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]


def footprint(pid):
    descriptors = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return f"{megabytes(pid):.1f} MB, {field(pid, 'status', 'Threads')} threads, {descriptors} descriptors"


def day(start, keep, folder, options):
    broker = keep(Broker(folder, shutil.which("mosquitto") or "/usr/sbin/mosquitto"))
    site = keep(Site())
    outputs = ["--port=0", f"--mqtt=mqtt://127.0.0.1:{broker.port}", f"--webhook={site.url}"]
    as_service = environment(**dict(re.findall(r"^Environment=(\w+)=(.*)", UNIT.read_text(), re.MULTILINE)))
    listen = start("-", "--live", *outputs, env=as_service)
    pid, began, random = listen.process.pid, time.monotonic(), np.random.default_rng(0)
    idle, busy = (recording(name) for name in ("idle", "stream"))
    memory, writes = [], [0.0]
    for hour in range(1, options.hours + 1):
        # The 80 events of the scene every fourth hour. Shifts and gains keep the repeats from being identical.
        sound = np.resize(np.r_[busy if hour % 4 == 1 and not options.quiet else idle, idle, idle, idle], 3600 * RATE)
        for minute in np.roll(sound, random.integers(RATE)).reshape(60, -1):
            listen.feed(minute * random.uniform(0.9, 1.1))
            listen.get("/metrics")
            listen.get("/api/live")
        listen.get("/api/events")
        memory.append(megabytes(pid))
        stored = sum(path.stat().st_size for path in (folder / "home").rglob("*")) / 1e6
        written = max(field(pid, "io", "write_bytes"), field(pid, "io", "wchar")) / 1e6
        writes.append(written)
        print(f"hour {hour}: {footprint(pid)}, home {stored:.1f} MB, written {written:.1f} MB", flush=True)
    listen.process.stdin.close()
    listen.wait()
    lines, published = len(listen.lines), sum(topic.endswith("/events") for topic, _ in broker.messages)
    print(f"{options.hours * 3600 / (time.monotonic() - began):.0f} times real time, exit status {listen.wait()}")
    print(f"memory after the first hour: {memory[-1] - memory[0]:+.1f} MB, at most {max(memory) - memory[0]:+.1f} MB")
    quiet = np.delete(np.diff(writes), [] if options.quiet else np.s_[::4])
    print(f"written in the hours without the scene's events, scaled to a day: {24 * quiet.mean():.0f} MB")
    print(f"{lines} starts and ends: {published} at the broker, {len(site.posts)} at the webhook")


def reconnects(start, keep, folder, options):
    room = recording("room")
    pulse, camera = keep(SoundServer(folder)), keep(Camera(room, speed=4))
    pulse.play(np.tile(room, 20))
    listen = start("mic", f"rtsp://127.0.0.1:{camera.port}/", env=pulse.env)
    pid = listen.process.pid
    listen.said("hearing", 2)
    for count in range(1, options.reconnects + 1):
        camera.mode = "down"
        os.kill(children(pid)[0], signal.SIGKILL)  # the reader ends like this when its device is unplugged
        listen.said("not heard", 2 * count)
        camera.mode = "up"
        listen.said("heard again", 2 * count)
        if count == 10 or count % 50 == 0:
            print(f"after {count} of each: {footprint(pid)}, {len(children(pid))} child process", flush=True)


def microphone(start, keep, folder, options):
    pulse = keep(SoundServer(folder))
    pulse.play(recording("idle"))
    began = time.monotonic()
    listen = start(env=pulse.env)
    for what, text in (("ready", "Listening for"), ("first sound", "hearing")):
        listen.said(text)
        print(f"{what} after {time.monotonic() - began:.2f} s, {cpu_seconds(listen.process.pid):.2f} s of CPU")
    # Each has a sound server of its own, since a server wakes all its clients as often as the most eager asks.
    peers, others = (keep(SoundServer(Path(tempfile.mkdtemp(dir=folder)))) for _ in range(2))
    for server in (peers, others):
        server.play(recording("idle"))
    others.offer("".join(f"pcm.{name} {{ type pulse }}\n" for name in FOUR_NAMES))
    (folder / "four.toml").write_text("".join(f'[[sources]]\nname = "{n}"\ndevice = "{n}"\n' for n in FOUR_NAMES))
    four_home = shutil.copytree(folder / "home", folder / "four", ignore=shutil.ignore_patterns("*.sock"))
    four = keep(Running("listen", "--home", four_home, "--config", folder / "four.toml", env=others.env))
    command = [sys.executable, Path(__file__).with_name("peer.py"), PEER]
    with subprocess.Popen(command, env=peers.env, stderr=subprocess.DEVNULL) as peer:
        time.sleep(10)
        roots = {"listen": listen.process.pid, "four microphones": four.process.pid, "the peer": peer.pid}
        families = {name: [pid, *children(pid)] for name, pid in roots.items()}
        before = {pid: cpu_seconds(pid) for pids in families.values() for pid in pids}
        time.sleep(options.seconds)
        for name, pids in families.items():
            hourly = [round((cpu_seconds(pid) - before[pid]) * 3600 / options.seconds, 1) for pid in pids]
            resident = [round(megabytes(pid)) for pid in pids]
            print(f"{name}: {sum(hourly):.1f} s of CPU an hour {hourly}, {sum(resident)} MB {resident}")
        peer.kill()
    for count, (fault, number) in enumerate([("frozen", signal.SIGSTOP), ("killed", signal.SIGKILL)], 1):
        began = time.monotonic()
        pulse.process.send_signal(number)
        listen.said("not heard", count)
        print(f"a {fault} sound server is reported after {time.monotonic() - began:.1f} s")
        pulse.close()
        pulse.start()
        listen.said("heard again", count)


def main():
    runs = {run.__name__: run for run in (day, reconnects, microphone)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", choices=runs)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--quiet", action="store_true", help="leave the scene's events out of the day")
    parser.add_argument("--reconnects", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=300, help="by then the last five minutes are held")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ffcac-")))
        with Home(folder / "home") as home:
            home.install(options.bundle)
            home.enroll(find_classes(SCENE / "shots"), background=[SCENE / "room.opus"])

        def keep(thing):
            return stack.enter_context(closing(thing))

        def start(*arguments, env=None):
            listen = keep(Running("listen", "--json", "--home", folder / "home", *arguments, env=env))
            listen.token = home_token(folder / "home")
            return listen

        runs[options.run](start, keep, folder, options)


if __name__ == "__main__":
    main()
