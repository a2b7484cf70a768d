"""Home Assistant with no integration but MQTT, for check_home_assistant.py. It runs in Home Assistant's own Python.

    python home_assistant_core.py FOLDER BROKER_PORT HTTP_PORT

It answers each line of standard input with one of JSON, which describes every registered entity, and stops when the
input ends. The `hass` command is no use here, since it downloads dozens of integrations as it starts.
"""

import asyncio
import json
import sys
from collections import defaultdict
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component


async def boot(folder: Path, http_port: int) -> core.HomeAssistant:
    settings = {"http": {"server_host": ["127.0.0.1"], "server_port": http_port}}  # which MQTT depends on
    (folder / "configuration.yaml").touch()
    assistant = core.HomeAssistant(str(folder))
    assistant.config.skip_pip = True
    loader.async_setup(assistant)
    assistant.config_entries = config_entries.ConfigEntries(assistant, settings)
    await bootstrap.async_load_base_functionality(assistant)
    await bootstrap.async_process_ha_core_config(assistant, {})
    for integration in ("homeassistant", "http", "mqtt"):
        if not await async_setup_component(assistant, integration, settings):
            sys.exit(f"Home Assistant could not set up {integration}.")
    return assistant


async def add_broker(assistant: core.HomeAssistant, port: int) -> None:
    """As a user would in the settings, once."""
    if assistant.config_entries.async_entries("mqtt"):
        return
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="Mosquitto",
        data={"broker": "127.0.0.1", "port": port, "protocol": "5"},
        source=config_entries.SOURCE_USER,
        version=2,
        minor_version=1,
        unique_id=None,
        options={},
        discovery_keys={},
        subentries_data=(),
    )
    await assistant.config_entries.async_add(entry)


async def serve(folder: Path, broker_port: int, http_port: int) -> None:
    assistant = await boot(folder, http_port)
    history: dict[str, list[str | None]] = defaultdict(list)

    @core.callback
    def remember(event: core.Event) -> None:
        state = event.data["new_state"]
        history[event.data["entity_id"]].append(state.state if state else None)

    assistant.bus.async_listen("state_changed", remember)
    await add_broker(assistant, broker_port)
    await assistant.async_start()
    while await asyncio.to_thread(sys.stdin.readline):
        entities = {}
        for entity_id, entry in entity_registry.async_get(assistant).entities.items():
            state = assistant.states.get(entity_id)
            entities[entity_id] = {
                "name": entry.original_name,
                "state": state.state if state else None,
                "history": history[entity_id],
            }
        print(json.dumps(entities), flush=True)
    await assistant.async_stop()


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
