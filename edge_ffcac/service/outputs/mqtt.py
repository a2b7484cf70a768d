"""Events and sensors over MQTT."""

import json
import logging
import ssl
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edge_ffcac.runtime.audio.addresses import public_address
from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.events import Event
from edge_ffcac.runtime.learning.classifier import ClassInfo
from edge_ffcac.service.config import MqttConfig
from edge_ffcac.service.outputs.base import CLOSE_SECONDS, Outbox, Output
from edge_ffcac.service.outputs.device_name import slug
from edge_ffcac.service.outputs.home_assistant import Topics

logger = logging.getLogger(__name__)

KEEPALIVE_SECONDS = 15  # the broker sends the last will after one and a half times this


class Mqtt(Output):
    """Events are queued until the broker has them. Sensors are not: after an outage they show the present."""

    outbox: Outbox[str]

    def __init__(self, config: MqttConfig, device: str, sources: list[str]) -> None:
        self._device, self._topics = device, Topics(config, device)
        self._address = public_address(config.url)
        self._heard = dict.fromkeys(sources, False)
        self._classes: Sequence[ClassInfo] | None = None
        self._open: dict[tuple[str, int], str] = {}  # the label that each open event started with, by source and id
        self._retained: dict[str, str] = {}
        self._removed: dict[str, str] = {}  # the last configuration of each sensor that Home Assistant may still have
        self._changed = threading.Condition()
        self._connected = self._troubled = self._closing = False
        self._client = _make_client(config, f"edge-ffcac-{slug(device)}")
        self._client.will_set(self._topics.status, "offline", qos=1, retain=True)
        self._client.on_connect = self._on_connect
        self._client.on_connect_fail = self._on_connect_fail
        self._client.on_disconnect = self._on_disconnect
        self._client.on_message = self._on_message
        self.outbox = Outbox("mqtt", self._deliver)

    def send(self, event: Event) -> None:
        self.outbox.put(json.dumps({**event.as_json(), "device": self._device}))
        key = (event.source, event.id)
        if event.event == "start":
            self._open[key] = event.label
            self._update(self._topics.state(event.source, event.label), "ON")
        else:
            self._update(self._topics.state(event.source, self._open.pop(key, event.label)), "OFF")

    def source_changed(self, source: str, heard: bool) -> None:
        if source in self._heard:
            self._heard[source] = heard
            self._update(self._topics.availability(source), "online" if heard else "offline")

    def set_classes(self, classes: Sequence[ClassInfo]) -> None:
        if classes == self._classes:
            return
        first, self._classes = self._classes is None, classes
        on = {(source, label) for (source, _), label in self._open.items()}
        wanted = self._topics.retained(self._heard, classes, on)
        with self._changed:
            before, self._retained = self._retained, wanted
            self._retain({topic: text for topic, text in wanted.items() if before.get(topic) != text})
            for topic in reversed(before):
                if topic not in wanted:
                    self._withdraw(topic, before[topic])
            for sensor in [sensor for sensor in self._removed if self._topics.discovery(sensor) in wanted]:
                self._drop_removal(sensor)
        if first:  # not before, or every sensor at the broker would look left over
            self._client.loop_start()

    def close(self) -> None:
        if left := self.outbox.close():
            logger.warning("MQTT: %d events were not delivered.", left)
        with self._changed:
            self._closing = True
            self._retain({self._topics.status: "offline"})
            self._client.disconnect()
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._connected, CLOSE_SECONDS)

    def _deliver(self, payload: str) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._connected or self._closing)
            if self._closing:
                return False
        # If the connection breaks now, paho keeps this one message and sends it again on the next.
        with suppress(RuntimeError):
            self._client.publish(self._topics.events, payload, qos=1).wait_for_publish()
        return True

    def _update(self, topic: str, text: str) -> None:
        with self._changed:
            if self._retained.get(topic, text) != text:
                self._retained[topic] = text
                self._retain({topic: text})

    def _retain(self, messages: dict[str, str]) -> None:
        """QoS 0 is enough, because every new connection starts by sending all of them."""
        for topic, text in messages.items() if self._connected else ():
            self._client.publish(topic, text, retain=True)

    def _withdraw(self, topic: str, text: str) -> None:
        """Home Assistant may be down and miss this, so a sensor's removal is also noted at the broker."""
        sensor = self._topics.sensor_in(topic)
        if topic == self._topics.discovery(sensor):
            self._removed[sensor] = text
            self._retain({self._topics.removal(sensor): text})
        self._retain({topic: ""})

    def _repeat_removal(self, sensor: str) -> None:
        """Home Assistant removes only a sensor that it has discovered since it started, so it is announced first."""
        self._client.publish(self._topics.discovery(sensor), self._removed[sensor])
        self._retain({self._topics.discovery(sensor): ""})

    def _drop_removal(self, sensor: str) -> None:
        self._removed.pop(sensor, None)
        self._retain({self._topics.removal(sensor): ""})

    def _on_connect(self, client: Client, userdata: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._report(f"it refused the connection: {reason}")
            return
        logger.info("MQTT: connected to %s as %s.", self._address, self._device)
        with self._changed:
            self._connected, self._troubled = True, False
            self._retain({self._topics.removal(sensor): text for sensor, text in self._removed.items()})
            self._retain(self._retained | {self._topics.status: "online"})
            self._changed.notify_all()
        if self._heard:  # a trial on files has no sensors, and must not take away those of the service
            client.subscribe([(topic, 0) for topic in (*self._topics.owned, self._topics.home_assistant_status)])

    def _on_connect_fail(self, client: Client, userdata: Any) -> None:
        self._report(str(sys.exc_info()[1]))  # paho calls this while it handles the error, and does not pass it

    def _on_disconnect(self, client: Client, userdata: Any, flags: Any, reason: Any, properties: Any) -> None:
        with self._changed:
            self._connected = False
            self._changed.notify_all()
        if not self._closing:
            self._report("the connection broke")

    def _on_message(self, client: Client, userdata: Any, message: MQTTMessage) -> None:
        text = message.payload.decode(errors="replace")
        with self._changed:
            if message.topic == self._topics.home_assistant_status:
                if text == "online" and not message.retain:  # a retained word may be from before it went down
                    for sensor in list(self._removed):
                        self._repeat_removal(sensor)
                        self._drop_removal(sensor)
            elif message.retain and text and message.topic not in self._retained:
                self._tidy(message.topic, text)

    def _tidy(self, topic: str, text: str) -> None:
        """Deal with what was left at the broker: a removal, or a class or source that went while we were away."""
        sensor = self._topics.sensor_in(topic)
        if topic != self._topics.removal(sensor):
            self._withdraw(topic, text)
        elif self._topics.discovery(sensor) in self._retained:
            self._drop_removal(sensor)
        else:  # Home Assistant may have started meanwhile
            self._removed[sensor] = text
            self._repeat_removal(sensor)

    def _report(self, reason: str) -> None:
        if not self._troubled:
            self._troubled = True
            logger.warning("MQTT: no connection to %s: %s. Events wait until there is.", self._address, reason)


def _make_client(config: MqttConfig, client_id: str) -> Client:
    address = urlsplit(config.url)
    client = Client(CallbackAPIVersion.VERSION2, client_id)
    if username := config.username or unquote(address.username or ""):
        client.username_pw_set(username, config.password or unquote(address.password or "") or None)
    if address.scheme == "mqtts":
        try:
            context = ssl.create_default_context(cafile=config.ca_file)
            if config.cert_file:
                context.load_cert_chain(config.cert_file, config.key_file, password="")
        except OSError as error:
            files = ", ".join(filter(None, (config.ca_file, config.cert_file, config.key_file)))
            raise FfcacError(f"MQTT's certificates ({files}) must be readable PEM files: {error.strerror}.") from error
        client.tls_set_context(context)
    client.reconnect_delay_set(1, 8)
    port = address.port or (8883 if address.scheme == "mqtts" else 1883)
    client.connect_async(str(address.hostname), port, KEEPALIVE_SECONDS)
    return client
