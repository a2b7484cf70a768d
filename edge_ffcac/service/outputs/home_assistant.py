"""The MQTT topics of one device, with a Home Assistant sensor for each class on each source."""

import json
from collections.abc import Collection, Mapping, Sequence
from importlib.metadata import version

from edge_ffcac.runtime.learning.classifier import ClassInfo
from edge_ffcac.service.config import MqttConfig
from edge_ffcac.service.outputs.device_name import slug


class Topics:
    """A sensor's state goes by its class's label, and its discovery by the class's id, which outlives `rename`."""

    def __init__(self, config: MqttConfig, device: str) -> None:
        self._config, self._device = config, device
        self._version = version("edge-ffcac")
        self._base = f"{config.topic}/{slug(device)}"
        self._node = f"edge-ffcac_{slug(device)}"
        self._discovery = f"{config.discovery_prefix}/binary_sensor/{self._node}"
        self.status = f"{self._base}/status"
        self.events = f"{self._base}/events"
        self.home_assistant_status = f"{config.discovery_prefix}/status"
        self.owned = [f"{self._base}/+/status", f"{self._base}/+/+/state", self.discovery("+"), self.removal("+")]
        """Filters for what an earlier run may have left at the broker."""

    def availability(self, source: str) -> str:
        return f"{self._base}/{slug(source)}/status"

    def state(self, source: str, label: str) -> str:
        return f"{self._base}/{slug(source)}/{slug(label)}/state"

    def discovery(self, sensor: str) -> str:
        return f"{self._discovery}/{sensor}/config"

    def removal(self, sensor: str) -> str:
        """Where a sensor's last configuration waits until Home Assistant is known to have removed the sensor."""
        return f"{self._base}/{sensor}/removed"

    @staticmethod
    def sensor_in(topic: str) -> str:
        """The sensor of a discovery or removal topic."""
        return topic.split("/")[-2]

    def retained(
        self, heard: Mapping[str, bool], classes: Sequence[ClassInfo], on: Collection[tuple[str, str]]
    ) -> dict[str, str]:
        """Every retained message but the device's status, with states first so that no sensor starts as unknown."""
        sensors = [(source, info) for source in heard for info in classes]
        messages = {}
        for source, info in sensors:
            messages[self.state(source, info.label)] = "ON" if (source, info.label) in on else "OFF"
        for source, is_heard in heard.items():
            messages[self.availability(source)] = "online" if is_heard else "offline"
        if self._config.discovery:
            for source, info in sensors:
                sensor = f"{slug(source)}__{slug(info.id)}"
                name = info.label if len(heard) == 1 else f"{info.label} ({source})"
                messages[self.discovery(sensor)] = self._configuration(sensor, name, source, info.label)
        return messages

    def _configuration(self, sensor: str, name: str, source: str, label: str) -> str:
        return json.dumps(
            {
                "name": name,
                "unique_id": f"{self._node}__{sensor}",
                "device_class": "sound",
                "state_topic": self.state(source, label),
                "availability": [{"topic": self.status}, {"topic": self.availability(source)}],
                "availability_mode": "all",
                "device": {
                    "identifiers": [self._node],
                    "name": self._device,
                    "model": "edge-ffcac",
                    "sw_version": self._version,
                },
            }
        )
