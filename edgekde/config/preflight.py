"""What would keep the daemon from working, though every key is valid."""

import ssl
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edgekde.config.errors import Fault
from edgekde.config.schema import Key
from edgekde.files import read_password_file
from edgekde.mqtt.settings import load_client_certificate, trusting
from edgekde.sources.settings import SourceSettings
from edgekde.types import InputError

CREDENTIALS = ("username", "password", "password_file")


def gaps(mqtt: dict[str, Any], web: dict[str, Any], cameras: Any) -> Iterator[Fault]:
    """Works on the plain tables, so that these faults are listed together with those of validation."""
    # The page alone will do for a first look. Other keys under [mqtt] show that a broker was meant.
    if mqtt.get("host") is None and (mqtt or not _is_on(web)):
        hint = "" if mqtt else "; for a first look without one, give --web"
        yield Fault(("mqtt", "host"), f"no broker is set; set this key, or give --broker{hint}")
    if cameras in (None, {}):
        yield Fault(("cameras",), "no camera is set; add a [cameras.NAME] table with a source, or give --source")

    def load_pair(cert_file: Path) -> None:
        key_file = mqtt["key_file"] if isinstance(mqtt.get("key_file"), Path) else None
        load_client_certificate(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), cert_file, key_file)

    readers: dict[str, Callable[[Path], object]] = {
        "password_file": read_password_file,
        "ca_file": trusting,
        "cert_file": load_pair,
    }
    for key, read in readers.items():
        if isinstance(mqtt.get(key), Path):
            try:
                read(mqtt[key])
            except InputError as error:
                yield Fault(("mqtt", key), str(error))
    for name, camera in cameras.items() if isinstance(cameras, dict) else ():
        if isinstance(camera, dict):
            yield from _source_gaps(("cameras", name), camera)


def _is_on(web: dict[str, Any]) -> bool:
    return web.get("enabled") not in (None, False)


def web_gaps(web: dict[str, Any]) -> Iterator[Fault]:
    if not _is_on(web):
        return
    if not find_spec("aiohttp"):
        yield Fault(("web", "enabled"), "the web page needs its server: in the checkout, run pip install '.[web]'")
    if isinstance(web.get("password_file"), Path):
        try:
            read_password_file(web["password_file"])
        except InputError as error:
            yield Fault(("web", "password_file"), str(error))


def _source_gaps(place: Key, camera: dict[str, Any]) -> Iterator[Fault]:
    try:
        keys = ("source", "clip_source", "ca_file", *CREDENTIALS)
        source = SourceSettings(**{key: camera[key] for key in keys if key in camera})
        if not source.is_live and not Path(source.address.target).exists():
            yield Fault((*place, "source"), f"{source.shown_source} does not exist")
        if source.ca_file:
            trusting(source.ca_file)
        for stream in filter(None, (source, source.clip_stream)):
            stream.secret_urls()
    except ValidationError:
        pass  # Reported with the rest of the camera.
    except InputError as error:
        yield Fault(place, str(error))
