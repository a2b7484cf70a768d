"""Follow two sensors through a real Home Assistant, from enrolling to forgetting.

    python scripts/check_home_assistant.py [--environment DIR]

It installs Home Assistant, which needs micromamba, in DIR or in a temporary folder. It then runs in a network namespace
of its own, with Mosquitto, the tests' toy extractor and a fake camera that plays synthesised sound.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from edge_ffcac import Home

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import sounds
from support.rig import Running, free_port, until
from support.servers import Broker, Camera
from support.toy_model import write_toy_bundle

PYTHON = "python=3.14"
# home_assistant_core.py uses internals, so the version is fixed. The rest is what MQTT's integration imports.
PACKAGES = [
    "homeassistant==2026.12.4",
    "aiohasupervisor==0.11.0",
    "cronsim==2.8",
    "ifaddr==0.2.0",
    "paho-mqtt==2.1.0",
    "securetar==2026.10.0",
]
DOG, SIREN = "binary_sensor.hall_dog", "binary_sensor.hall_siren"


class HomeAssistant:
    def __init__(self, environment: Path, folder: Path, broker: Broker) -> None:
        core = Path(__file__).with_name("home_assistant_core.py")
        self._command = [environment / "bin/python", core, folder, str(broker.port), str(free_port())]
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.entities()  # which is answered once it runs

    def close(self) -> None:
        if self._process.returncode is None:
            self._process.communicate()

    def entities(self) -> dict[str, dict[str, Any]]:
        assert self._process.stdin and self._process.stdout
        print(file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def states(self) -> dict[str, str]:
        return {entity_id: entity["state"] for entity_id, entity in self.entities().items()}


def install(environment: Path) -> None:
    if not (environment / "bin/hass").exists():
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", environment, "-c", "conda-forge", PYTHON, "uv"], check=True
        )
        uv = [environment / "bin/uv", "pip", "install", "--quiet", "--python", environment / "bin/python"]
        subprocess.run([*uv, *PACKAGES], check=True)


def check(environment: Path, folder: Path, stack: ExitStack) -> None:
    home = stack.enter_context(Home(folder / "home"))
    home.install(write_toy_bundle(folder / "toy.ffcac"))
    home.enroll({label: sounds.takes(label) for label in ("dog", "siren")}, [sounds.room(20)])
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or sys.exit("Install mosquitto.")
    broker = stack.enter_context(closing(Broker(folder, mosquitto)))
    camera = stack.enter_context(closing(Camera(sounds.room(20))))
    assistant = stack.enter_context(closing(HomeAssistant(environment, folder, broker)))

    def listen() -> Running:
        source, mqtt = f"http://127.0.0.1:{camera.port}/", f"mqtt://127.0.0.1:{broker.port}"
        options = ["--json", "--name", "hall", "--mqtt", mqtt, "--home", home.path]
        return stack.enter_context(closing(Running("listen", source, *options)))

    def expect(what: str, condition: Callable[[], object]) -> None:
        until(condition, lambda: f"Expected: {what}. Home Assistant has {assistant.entities()}\n{listener.log}")
        print(f"ok  {what}", flush=True)

    def barks(times: int) -> bool:
        dog = assistant.entities()[DOG]
        return dog["history"].count("on") == times and dog["state"] == "off"

    bark = sounds.scene(3, (1, "dog"))
    listener = listen()
    expect("each class is a sensor", lambda: assistant.states() == {DOG: "off", SIREN: "off"})
    camera.play(bark)
    expect("a bark turns one on and off", lambda: barks(1))

    home.rename("dog", "Rex")
    expect("rename changes its name", lambda: assistant.entities()[DOG]["name"] == "Rex")
    camera.play(bark)
    expect("it is still the same entity", lambda: barks(2) and None not in assistant.entities()[DOG]["history"])

    state = (home.path / "state.db").rename(folder / "state.db")
    camera.play(sounds.scene(8, (6, "dog")))  # by when the listener has looked at its home several times
    expect("sensors stay when state.db goes", lambda: barks(3) and assistant.states().keys() == {DOG, SIREN})
    state.rename(home.path / "state.db")

    listener.close()
    expect("a crash makes them unavailable", lambda: set(assistant.states().values()) == {"unavailable"})
    listener = listen()
    expect("a restart brings them back", lambda: assistant.states() == {DOG: "off", SIREN: "off"})

    assistant.close()
    home.forget("siren")
    until(lambda: not any(topic.endswith("siren/config") for topic in broker.retained))
    listener.stop()
    listener = listen()
    listener.said("MQTT: connected")
    assistant.start()
    expect("one goes that was forgotten while Home Assistant was down", lambda: assistant.states() == {DOG: "off"})
    expect("nothing of it stays at the broker", lambda: not any("siren" in topic for topic in broker.retained))

    home.enroll({"siren": sounds.takes("siren")})
    expect("enrolling adds one", lambda: assistant.states() == {DOG: "off", SIREN: "off"})
    assistant.close()
    home.forget("siren")
    until(lambda: not any(topic.endswith("siren/config") for topic in broker.retained))
    listener.stop()
    assistant.start()
    listen()
    expect("it goes even if the listener missed Home Assistant's start", lambda: assistant.states() == {DOG: "off"})

    home.forget("Rex")
    expect("one goes at once while Home Assistant is up", lambda: not assistant.states())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--environment", type=Path, metavar="DIR", help="keeps Home Assistant for the next run")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        environment = (options.environment or Path(name, "environment")).absolute()
        if options.inside:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            check(environment, Path(name), stack)
            return
        install(environment)
        namespace = ["unshare", "--user", "--map-root-user", "--net"]
        sys.exit(subprocess.call([*namespace, sys.executable, __file__, "--inside", "--environment", environment]))


if __name__ == "__main__":
    main()
