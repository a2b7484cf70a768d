"""MQTT through a real Mosquitto, and the webhook through a real HTTP server."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from paho.mqtt import publish

from edge_ffcac.runtime.home import Home
from support.rig import RATE, Running, until
from support.servers import Broker, Camera, Site
from support.sounds import scene

# From the "MQTT Binary Sensor" page of Home Assistant's documentation.
SENSOR_KEYS = """
    availability availability_mode availability_template availability_topic device device_class enabled_by_default
    encoding entity_category expire_after force_update icon json_attributes_template json_attributes_topic name
    off_delay payload_available payload_not_available payload_off payload_on qos state_topic unique_id value_template
"""
DEVICE_KEYS = "configuration_url connections identifiers manufacturer model name suggested_area sw_version via_device"


def sensors(broker):
    """Each sensor's state by name, by Home Assistant's documented rules. Its schema is checked on the way."""
    retained, states, ids = broker.retained, {}, set()
    for topic in filter(lambda topic: topic.startswith("homeassistant/"), retained):
        assert re.fullmatch(r"homeassistant/binary_sensor/[\w-]+/[\w-]+/config", topic, re.ASCII)
        config = json.loads(retained[topic])
        assert config.keys() <= set(SENSOR_KEYS.split()) and config["device"].keys() <= set(DEVICE_KEYS.split())
        assert config["device"]["identifiers"] and config["unique_id"] not in ids
        assert config["availability_mode"] == "all" and "availability_topic" not in config
        ids.add(config["unique_id"])
        available = all(retained.get(entry["topic"]) == "online" for entry in config["availability"])
        states[config["name"]] = retained.get(config["state_topic"]) if available else "unavailable"
    return states


def configurations(broker):
    found = [json.loads(text) for topic, text in broker.retained.items() if topic.endswith("/config")]
    return {config["name"]: config for config in found}


def events(broker, device):
    return [json.loads(text) for topic, text in broker.messages if topic == f"edge-ffcac/{device}/events"]


def test_home_assistant_sees_a_sensor_for_each_class(broker, closing, start, home_path, sounds):
    camera = closing(Camera(sounds.room, speed=3))
    arguments = ["listen", f"rtsp://127.0.0.1:{camera.port}/", "--mqtt", f"mqtt://127.0.0.1:{broker.port}"]
    listen = start(*arguments)

    def shows(**states):
        listen.until(lambda: sensors(broker) == states)

    shows(dog="OFF", siren="OFF")
    camera.play(sounds.wail[: 9 * RATE])
    shows(dog="OFF", siren="ON")
    camera.mode = "down"
    shows(dog="unavailable", siren="unavailable")
    camera.mode = "up"
    shows(dog="OFF", siren="OFF")

    before = configurations(broker)
    odd = "#/+ Wauwau 犬"
    with Home(home_path) as home:
        home.rename("dog", odd)
        shows(**{odd: "OFF", "siren": "OFF"})
        camera.play(sounds.bark)
        listen.until(lambda: (configurations(broker)[odd]["state_topic"], "ON") in broker.messages)
        assert configurations(broker)[odd]["unique_id"] == before["dog"]["unique_id"]
        listen.process.kill()  # so it is the last will that speaks
        until(lambda: sensors(broker) == {odd: "unavailable", "siren": "unavailable"})
        home.forget("siren")
    listen = start(*arguments)
    shows(**{odd: "OFF"})
    listen.until(lambda: all(topic.endswith("/removed") for topic in broker.retained if "siren" in topic))
    assert listen.stop() == 0
    until(lambda: sensors(broker) == {odd: "unavailable"})


@pytest.fixture
def broker(program, closing, folder):
    return closing(Broker(folder, program("mosquitto")))


@pytest.fixture
def listen_as_hall(start, broker):
    return lambda: start("listen", "-", "--live", "--name", "hall", "--mqtt", f"mqtt://127.0.0.1:{broker.port}")


def test_a_sensor_keeps_the_unique_id_that_the_first_release_gave_it(broker, folder):
    files = Path(__file__).parents[1] / "formats/version_1"
    (home := folder / "released").mkdir()
    shutil.copyfile(files / "state.db", home / "state.db")
    shutil.copyfile(files / "bundle.ffcac", home / json.loads((files / "expected.json").read_bytes())["bundle_name"])
    with Home(home) as released:
        released.rename("Türklingel 2", "bell")
        released.rename("phone", "landline")
        released.rename("mobile", "phone")
    mqtt = f"mqtt://127.0.0.1:{broker.port}"
    with contextlib.closing(
        Running("listen", "-", "--live", "--name", "hall", "--mqtt", mqtt, "--home", home)
    ) as listen:
        listen.until(lambda: len(configurations(broker)) == 3)
    assert {name: config["unique_id"] for name, config in configurations(broker).items()} == {
        "bell": "edge-ffcac_hall__stdin__turklingel-2_677f9a76",
        "landline": "edge-ffcac_hall__stdin__phone",
        "phone": "edge-ffcac_hall__stdin__mobile",
    }


def test_a_removal_is_repeated_when_home_assistant_comes_online(broker, listen_as_hall, home_path):
    """scripts/check_home_assistant.py shows that the real one then removes the sensor."""
    siren = "homeassistant/binary_sensor/edge-ffcac_hall/stdin__siren/config"

    def announcements():
        return [bool(text) for topic, text in broker.messages if topic == siren]

    listen = listen_as_hall()
    listen.until(lambda: announcements() == [True])
    with Home(home_path) as home:
        home.forget("siren")
    listen.until(lambda: announcements() == [True, False])
    listen.stop()
    listen = listen_as_hall()
    listen.until(lambda: announcements() == [True, False] * 2)
    publish.single("homeassistant/status", "online", hostname="127.0.0.1", port=broker.port)
    listen.until(lambda: announcements() == [True, False] * 3)
    listen.until(lambda: not any("siren" in topic for topic in broker.retained))


def test_a_class_that_is_enrolled_again_is_not_removed(broker, listen_as_hall, home_path, sounds):
    listen = listen_as_hall()
    listen.until(lambda: "siren" in configurations(broker))
    with Home(home_path) as home:
        home.forget("siren")
        listen.until(lambda: "siren" not in configurations(broker))
        listen.stop()
        home.enroll({"siren": sounds.sirens})
    listen_as_hall().until(lambda: not any(topic.endswith("/removed") for topic in broker.retained))
    assert "siren" in configurations(broker)


def test_sensors_stay_when_the_state_is_deleted(broker, start, closing, home_path, sounds):
    camera = closing(Camera(sounds.room))
    listen = start("listen", f"http://127.0.0.1:{camera.port}/", "--json", "--mqtt", f"mqtt://127.0.0.1:{broker.port}")
    listen.until(lambda: sensors(broker) == {"dog": "OFF", "siren": "OFF"})
    (home_path / "state.db").unlink()
    camera.play(scene(6, (4, "dog")))  # in real time, so the listener looks at its home first
    listen.heard(event="end", label="dog")
    listen.until(lambda: sensors(broker) == {"dog": "OFF", "siren": "OFF"})
    assert all(text for topic, text in broker.messages if topic.endswith("/config"))


def test_events_wait_for_a_broker_with_tls_and_a_password(program, closing, folder, start, certificate, sounds):
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", folder / "users", "pi", "hunter/2"], check=True)
    secured = f"certfile {certificate[0]}\nkeyfile {certificate[1]}\npassword_file {folder}/users"
    broker = closing(Broker(folder, program("mosquitto"), secured))
    url = f"mqtts://pi:hunter%2F2@127.0.0.1:{broker.port}"
    (folder / "c.toml").write_text(f'name = "hall"\n[mqtt]\nurl = "{url}"\nca_file = "{certificate[0]}"\n')
    untrusting = start("listen", "-", "--mqtt", url)
    refused = start("listen", "-", "--config", folder / "c.toml", "--mqtt", url.replace("%2F", ""), "--name", "other")
    listen = start("listen", "-", "--json", "--config", folder / "c.toml")
    untrusting.said("CERTIFICATE_VERIFY_FAILED")
    refused.said("Not authorized")
    listen.said("MQTT: connected")

    broker.stop()
    listen.said("MQTT: no connection")
    listen.feed(np.tile(sounds.bark, 3))
    listen.heard(3, event="end")
    broker.start()
    listen.until(lambda: len(events(broker, "hall")) == 6)
    assert events(broker, "hall") == [event | {"device": "hall"} for event in listen.events()]
    assert listen.log.count("no connection") == 1 and "hunter" not in listen.log + untrusting.log + refused.log


def test_a_webhook_is_retried_within_bounds(closing, folder, start, sounds):
    site = closing(Site(statuses=[None, 204, 503, 503, 404]))
    (folder / "c.toml").write_text(
        f'name = "hall"\n[webhook]\nurl = "{site.url}/hunter2"\ntimeout = 2\nretries = 1\nheaders = {{ X-Key = "k" }}\n'
    )
    listen = start("listen", "-", "--json", "--config", folder / "c.toml")
    listen.feed(np.tile(sounds.bark, 2))
    listen.process.stdin.close()
    assert listen.wait() == 0
    sent = [event | {"device": "hall"} for event in listen.events()]
    tries = [(status, sent.index(record)) for status, _, record in site.posts]
    assert tries == [(None, 0), (204, 0), (503, 1), (503, 1), (404, 2), (204, 3)]
    assert site.posts[0][1]["X-Key"] == "k"
    assert listen.log.count("answered") == 1 and "takes events again" in listen.log and "hunter2" not in listen.log
