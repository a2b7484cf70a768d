"""The retained MQTT topics of one device, with a Home Assistant sensor for each class on each source."""

import json
from collections.abc import Collection, Mapping
from importlib.metadata import version

from edge_ffcac.service.config import MqttConfig
from edge_ffcac.service.outputs.device_name import slug


class Topics:
    def __init__(self, config: MqttConfig, device: str) -> None:
        self._config, self._device = config, device
        self._version = version("edge-ffcac")
        self._base = f"{config.topic}/{slug(device)}"
        self._discovery = f"{config.discovery_prefix}/binary_sensor/edge-ffcac_{slug(device)}"
        self.status = f"{self._base}/status"
        self.events = f"{self._base}/events"
        self.owned = [f"{self._base}/+/status", f"{self._base}/+/+/state", f"{self._discovery}/+/config"]
        """Filters for what an earlier run may have left at the broker."""

    def availability(self, source: str) -> str:
        return f"{self._base}/{slug(source)}/status"

    def state(self, source: str, label: str) -> str:
        return f"{self._base}/{slug(source)}/{slug(label)}/state"

    def retained(self, heard: Mapping[str, bool], labels: list[str], on: Collection[tuple[str, str]]) -> dict[str, str]:
        """Every retained message but the device's status, with states first so that no sensor starts as unknown."""
        sensors = [(source, label) for source in heard for label in labels]
        messages = {self.state(*sensor): "ON" if sensor in on else "OFF" for sensor in sensors}
        messages |= {self.availability(source): "online" if up else "offline" for source, up in heard.items()}
        for source, label in sensors if self._config.discovery else []:
            sensor = f"{slug(source)}__{slug(label)}"
            messages[f"{self._discovery}/{sensor}/config"] = json.dumps(
                {
                    "name": label if len(heard) == 1 else f"{label} ({source})",
                    "unique_id": f"edge-ffcac_{slug(self._device)}__{sensor}",
                    "device_class": "sound",
                    "state_topic": self.state(source, label),
                    "availability": [{"topic": self.status}, {"topic": self.availability(source)}],
                    "availability_mode": "all",
                    "device": {
                        "identifiers": [f"edge-ffcac_{slug(self._device)}"],
                        "name": self._device,
                        "model": "edge-ffcac",
                        "sw_version": self._version,
                    },
                }
            )
        return messages
