"""Home Assistant's core and its MQTT integration, and nothing that discovers or reports. It runs on its own Python.

Arguments: a config folder and the broker's port. Each line of input is a request in JSON, and gets a line in answer:
a list is a service call, and a dictionary is for `Household.answer`.
"""

import asyncio
import json
import logging
import socket
import sys
from unittest.mock import AsyncMock, patch

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components import image
from homeassistant.config import async_hass_config_yaml
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component

HOST = "127.0.0.1"


def stay_on_loopback(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        address = arguments[1]
        # paho leaves the near end of its connection to the system, and says so with a bind.
        if address != ("", 0) and not (isinstance(address, tuple) and address[0] == HOST):
            raise PermissionError(f"{event} to {address} is not part of this test")
    elif event == "socket.getaddrinfo" and arguments[0] != HOST:
        raise PermissionError(f"looking up {arguments[0]} is not part of this test")


async def start(folder, broker_port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    assert await async_setup_component(hass, "homeassistant", {})
    await async_process_ha_core_config(hass, {})
    with socket.create_server((HOST, 0)) as probe:
        http = {"server_host": [HOST], "server_port": probe.getsockname()[1]}
    # It would find its own address by asking for a route to the internet.
    with patch("homeassistant.components.http.async_get_source_ip", AsyncMock(return_value=HOST)):
        assert await async_setup_component(hass, "http", {"http": http})
    await hass.async_start()
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="broker",
        data={"broker": HOST, "port": broker_port, "protocol": "5"},
        options={},
        source="user",
        version=2,
        minor_version=1,
        unique_id=None,
        discovery_keys={},
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)
    return hass


def entities(hass):
    """By device and name, from the registry, so that an entity which was left behind shows too."""
    devices, found = device_registry.async_get(hass), {}
    for entry in entity_registry.async_get(hass).entities.values():
        if entry.platform == "mqtt":
            state = hass.states.get(entry.entity_id)
            device = found.setdefault(devices.async_get(entry.device_id).name, {})
            device[entry.original_name] = {"id": entry.entity_id, "state": state and state.state}
    return found


class Household:
    """Stands in for a light and a phone, and keeps what the automations have asked of them."""

    def __init__(self, hass):
        self._hass, self._calls = hass, []
        for domain, service in (("light", "turn_on"), ("light", "turn_off"), ("notify", "mobile_app_phone")):
            hass.services.async_register(domain, service, self._keep)

    async def _keep(self, call):
        kept = {"service": call.service, **call.data}
        if url := call.data.get("data", {}).get("image"):
            picture = await image.async_get_image(self._hass, url.removeprefix("/api/image_proxy/"))
            kept["picture"] = picture.content[:3].hex()
        self._calls.append(kept)

    async def answer(self, states):
        """Sets these states, and gives the calls so far and how many runs each automation has under way."""
        for entity, state in states.items():
            self._hass.states.async_set(entity, state)
        runs = {each.name: each.attributes.get("current") for each in self._hass.states.async_all("automation")}
        return {"calls": self._calls, "runs": runs}


async def main(folder, broker_port):
    hass = await start(folder, int(broker_port))
    household = Household(hass)
    if "automation" in (config := await async_hass_config_yaml(hass)):
        assert await async_setup_component(hass, "automation", config)
    while line := await asyncio.to_thread(sys.stdin.readline):
        request = json.loads(line)
        if isinstance(request, dict):
            print(json.dumps(await household.answer(request)), flush=True)
            continue
        if request:
            await hass.services.async_call(*request, blocking=True)
        print(json.dumps(entities(hass)), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    sys.addaudithook(stay_on_loopback)
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(main(*sys.argv[1:]))
