"""Settings that are given as KEY=VALUE on the command line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edgekde.config import CameraConfig, ConfigError
from edgekde.config.errors import faults_of, spell
from edgekde.config.schema import alternatives, type_at
from edgekde.config.syntax import read_value
from edgekde.pipeline import PipelineSettings

_CAMERA = ("cameras", "")
_KEYS_OF_A_RECORDING = {*PipelineSettings.model_fields, "rotate", "flip", "crop"} - {"update_interval_s"}


def with_assignments(camera: CameraConfig, assignments: Sequence[str]) -> CameraConfig:
    """Keys and values are written as in a config file, but text needs no quotes. Raises ConfigError."""
    if not assignments:
        return camera
    data = camera.model_dump(exclude_unset=True)
    for assignment in assignments:
        key, value = _read(assignment)
        table = data
        for part in key[:-1]:
            if not isinstance(table.get(part), dict):
                table[part] = {}
            table = table[part]
        table[key[-1]] = value
    try:
        return CameraConfig.model_validate(data)
    except ValidationError as error:
        faults = faults_of(error, table=_CAMERA)
        raise ConfigError([": ".join(filter(None, ("--set", spell(key), cause))) for key, cause in faults]) from None


def _read(assignment: str) -> tuple[tuple[str, ...], Any]:
    name, equals, text = assignment.partition("=")
    # TOML's parser takes the key apart, so that a name in quotes may hold a dot or a space.
    key, nested = list[str](), read_value(f"{{{name} = 0}}")
    while isinstance(nested, dict) and len(nested) == 1:
        ((part, nested),) = nested.items()
        key.append(part)
    if not (equals and key and nested == 0):
        raise ConfigError(["--set: write KEY=VALUE, as in sensitivity=0.7 or 'zones.\"Front door\".min_area=0.01'"])
    if key[0] in CameraConfig.model_fields and key[0] not in _KEYS_OF_A_RECORDING:
        advice = "; for a bare stream or a folder of images, use --fps" if key[0] == "fps" else ""
        raise ConfigError([f"--set: {key[0]}: has no effect on a scan{advice}"])
    if Path in alternatives(type_at((*_CAMERA, *key))):
        return tuple(key), Path(text.strip().strip('"')).expanduser()
    return tuple(key), read_value(text.strip())
