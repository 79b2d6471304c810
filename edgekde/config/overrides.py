"""Changes made while the daemon runs, over MQTT or on the web page. They are kept apart from the config file."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from edgekde.config.errors import faults_of, spell
from edgekde.config.schema import CameraConfig
from edgekde.files import write_atomically
from edgekde.monitor.controls import names_of
from edgekde.types import InputError

FILE_NAME = "overrides.json"
FORMAT_VERSION = 1
_VALUES = names_of("switch", "fraction")
# Each area is a setting of its own, so that editing one in the file does not undo the drawing of another.
_TABLES = names_of("areas")


class _Override(BaseModel):
    """It holds for as long as the config says `replaces`. None stands for unset, or for an area that is removed."""

    key: tuple[str] | tuple[str, str]
    value: Any
    replaces: Any


class _Stored(BaseModel):
    version: Literal[1] = 1
    cameras: dict[str, list[_Override]] = {}


class Overrides:
    """Not safe between threads. `notes` tell what was dropped or could not be read, and `save` makes a drop last."""

    def __init__(self, folder: Path, cameras: Mapping[str, CameraConfig]) -> None:
        self.path = folder / FILE_NAME
        self.notes: list[str] = []
        self._configured = cameras
        self._refusal: str | None = None
        self._damaged = False
        self._saved = self._read()
        # Those of other cameras are kept: they may be left out for only this run.
        self._cameras = dict(self._saved)
        self.in_force = {name: self._sift(name) for name in cameras}

    def change(self, camera: str, changes: Mapping[str, Any]) -> CameraConfig:
        """`changes` are keys as in the config; an area that is None is removed. A fault in any of them refuses all."""
        configured = self._configured[camera]
        values = {override.key: override.value for override in self._cameras.get(camera, ())}
        changed = dict(_flatten(changes))
        config = _with_values(configured, values | changed)
        kept = [override for override in self._cameras.get(camera, ()) if override.key not in changed]
        for key in changed:
            if (value := _value_at(config, key)) != _value_at(configured, key):
                kept.append(_Override(key=key, value=value, replaces=_written_at(configured, key)))
        self._cameras[camera], self.in_force[camera] = kept, config
        return config

    def save(self) -> None:
        """Writes only if there is a change. Raises InputError if that fails."""
        cameras = {name: overrides for name, overrides in self._cameras.items() if overrides}
        if cameras == self._saved:
            return
        if self._refusal:
            raise InputError(self._refusal)
        try:
            if self._damaged and self.path.exists():
                self.path.replace(self.path.with_suffix(".damaged"))
            self._damaged = False
            write_atomically(self.path, _Stored(cameras=cameras).model_dump_json())
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}") from None
        self._saved = cameras

    def lines(self) -> Iterator[str]:
        """Each one in force, as a line that could stand at the top of the config file."""
        for name in self._configured:
            for override in self._cameras.get(name, ()):
                key, value = spell(("cameras", name, *override.key)), override.value
                if isinstance(value, dict):
                    yield f"{key} = {{ {', '.join(f'{inner} = {json.dumps(value[inner])}' for inner in value)} }}"
                else:
                    yield f"# {key} is removed" if value is None else f"{key} = {json.dumps(value)}"

    def _read(self) -> dict[str, list[_Override]]:
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["version"] <= FORMAT_VERSION:
                return _Stored.model_validate(stored).cameras
            self._refusal = f"{self.path} was written by a newer edgekde"
        except FileNotFoundError, NotADirectoryError:
            return {}
        except OSError as error:
            self._refusal = f"{self.path} cannot be read: {error.strerror}"
        except ValueError, LookupError, TypeError, RecursionError:
            self._damaged = True
        self.notes.append(f"{self._refusal or f'{self.path} is damaged'}, so the config alone applies")
        return {}

    def _sift(self, name: str) -> CameraConfig:
        config = configured = self._configured[name]
        kept = []
        # Removals come first, since they may make room for what was added.
        for override in sorted(self._cameras.get(name, ()), key=lambda override: override.value is not None):
            try:
                if override.key[0] not in (_VALUES if len(override.key) == 1 else _TABLES):
                    raise InputError("no such setting can be changed")
                if override.replaces != _written_at(configured, override.key):
                    raise InputError("the config has been edited since")
                config = _with_values(config, {override.key: override.value})
                kept.append(override)
            except InputError as error:
                self.notes.append(f"the change to {spell(('cameras', name, *override.key))} is dropped: {error}")
        if name in self._cameras:
            self._cameras[name] = [override for override in self._cameras[name] if override in kept]
        return config


def _flatten(changes: Mapping[str, Any]) -> Iterator[tuple[Any, Any]]:
    for setting, value in changes.items():
        if setting in _VALUES:
            yield (setting,), value
        elif setting in _TABLES and isinstance(value, dict):
            yield from (((setting, name), area) for name, area in value.items())
        else:
            raise InputError(f"only {', '.join(_VALUES)} and named areas in {', '.join(_TABLES)} can be changed")


def _with_values(config: CameraConfig, values: Mapping[Any, Any]) -> CameraConfig:
    # Keys that were left unset stay so, since some defaults depend on the kind of source.
    fields = {key: getattr(config, key) for key in config.model_fields_set}
    fields |= {table: dict(getattr(config, table)) for table in _TABLES}
    for (setting, *name), value in values.items():
        if not name:
            fields[setting] = value
        elif value is None:
            fields[setting].pop(name[0], None)
        else:
            _refuse_new_mask_file(config, (setting, name[0]), value)
            fields[setting][name[0]] = value
    try:
        return CameraConfig.model_validate(fields)
    except ValidationError as error:
        faults = faults_of(error, table=("cameras", ""))
        raise InputError("; ".join(f"{spell(fault.key)}: {fault.cause}" for fault in faults)) from None


def _refuse_new_mask_file(config: CameraConfig, key: tuple[str, str], area: Any) -> None:
    """Whoever can reach the page or the broker must not be able to make the daemon read a file of their choice."""
    configured = (_value_at(config, key) or {}).get("mask_file")
    if isinstance(area, Mapping) and area.get("mask_file") not in (None, configured):
        raise InputError(f"{spell((*key, 'mask_file'))}: can be set only in the config file")


def _value_at(config: CameraConfig, key: tuple[str, ...]) -> Any:
    if len(key) == 1:
        return getattr(config, key[0])
    area = getattr(config, key[0]).get(key[1])
    # Without defaults, a key that a new version adds to areas does not look like an edit of the config.
    return area and area.model_dump(mode="json", exclude_defaults=True)


def _written_at(config: CameraConfig, key: tuple[str, ...]) -> Any:
    """To write down a default is an edit too, and a new version's default is none."""
    return _value_at(config, key) if key[0] in config.model_fields_set else None
