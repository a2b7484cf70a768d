"""MQTT through a real Mosquitto, and the webhook through a real HTTP server."""

import json
import re
import subprocess

import numpy as np

from edge_ffcac.runtime.home import Home
from support.rig import RATE, until
from support.servers import Broker, Camera, Site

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


def events(broker, device):
    return [json.loads(text) for topic, text in broker.messages if topic == f"edge-ffcac/{device}/events"]


def test_home_assistant_sees_a_sensor_for_each_class(program, closing, folder, start, home_path, sounds):
    broker, camera = closing(Broker(folder, program("mosquitto"))), closing(Camera(sounds.room, speed=3))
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

    odd = "#/+ Wauwau 犬"
    with Home(home_path) as home:
        home.rename("dog", odd)
        shows(**{odd: "OFF", "siren": "OFF"})
        listen.process.kill()  # so it is the last will that speaks
        until(lambda: sensors(broker) == {odd: "unavailable", "siren": "unavailable"})
        home.forget("siren")
    listen = start(*arguments)
    shows(**{odd: "OFF"})
    listen.until(lambda: not any("siren" in topic for topic in broker.retained))
    assert listen.stop() == 0
    until(lambda: sensors(broker) == {odd: "unavailable"})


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
