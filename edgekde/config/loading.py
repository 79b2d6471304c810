"""Reads the file, lays the environment and then the command line over it, and gathers every fault."""

import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edgekde.config import environment
from edgekde.config.errors import ConfigError, Fault, faults_of, spell
from edgekde.config.preflight import CREDENTIALS, gaps, web_gaps
from edgekde.config.schema import MAX_CAMERAS, CameraConfig, CameraDefaults, Config, Key, alternatives, type_at
from edgekde.config.syntax import read_toml
from edgekde.config.web import parse_web_address
from edgekde.mqtt.settings import TLS_PORT, parse_address
from edgekde.types import InputError

MAX_FAULTS_SHOWN = 100
DEFAULT_CAMERA = "camera"


def example() -> str:
    return files("edgekde.config").joinpath("example.toml").read_text(encoding="utf-8")


def load_config(
    path: Path | None = None,
    *,
    source: str | None = None,
    broker: str | None = None,
    camera: str | None = None,
    web: str | None = None,
    complete: bool = True,
    environ: Mapping[str, str] = os.environ,
) -> Config:
    """The config that the daemon would run on. Without `path`, the file is the one in EDGEKDE_CONFIG, or none.

    `camera` keeps that camera alone, and `source` replaces the source of the only one. `web` switches the page on, at
    that address unless it is empty. Unless `complete` is false, there must be a camera and a broker or the page, and
    the files of passwords and certificates must be usable.
    """
    draft = _Draft(path, environ)
    name = draft.choose_camera(camera, must_exist=source is None) if camera or source is not None else None
    if name and source is not None:
        draft.replace_source(name, source)
    if name:
        draft.data["cameras"] = {name: draft.table("cameras").get(name)}
    if broker is not None:
        draft.replace_broker(broker)
    if web is not None:
        draft.switch_web_on(web)
    if complete:
        draft.faults += gaps(draft.table("mqtt"), draft.table("web"), draft.data.get("cameras"))
        draft.faults += web_gaps(draft.table("web"))
    return draft.finish()


def load_for_recording(
    path: Path | None, name: str | None, source: str, environ: Mapping[str, str] = os.environ
) -> Config:
    """A config whose one camera is the recording `source`, set as camera `name`, or the only one, or the defaults."""
    draft = _Draft(path, environ)
    name = draft.choose_camera(name, must_exist=name is not None)
    draft.replace_source(name, source)
    config = draft.finish()
    return config.model_copy(update={"cameras": {name: config.cameras[name]}})


def load_camera(
    path: Path | None, name: str | None, source: str, environ: Mapping[str, str] = os.environ
) -> CameraConfig:
    """The camera of `load_for_recording`."""
    (camera,) = load_for_recording(path, name, source, environ).cameras.values()
    return camera


class _Draft:
    """Plain data on its way to being a Config, with where each value came from."""

    def __init__(self, path: Path | None, environ: Mapping[str, str]) -> None:
        self._path = path or (Path(named) if (named := environ.get(environment.CONFIG_VARIABLE)) else None)
        self.faults: list[Fault] = []
        self.data = read_toml(self._path) if self._path else {}
        self._origins: dict[Key, str] = {}
        self._tidy(self.data, (), self._path.parent if self._path else Path())
        for variable, key, value in environment.overrides(environ, self.data):
            if meant := environment.misplaced_underscore(variable):
                self._origins[key] = variable
                self.faults.append(Fault(key, f"two underscores separate the parts of a key; did you mean {meant}?"))
            else:
                self._set(key, self._tidy(value, key, Path()), variable)

    def table(self, name: str) -> dict[str, Any]:
        table = self.data.get(name)
        return table if isinstance(table, dict) else {}

    def choose_camera(self, name: str | None, must_exist: bool) -> str:
        names = list(self.table("cameras"))
        listed = ", ".join(spell((known,)) for known in names) or "none"
        if name is None and len(names) > 1:
            raise ConfigError([f"the config has several cameras ({listed}); choose one with --camera"])
        if name is not None and must_exist and name not in names:
            raise ConfigError([f"--camera: the config has no camera {spell((name,))}; it has {listed}"])
        return name or (names[0] if names else DEFAULT_CAMERA)

    def replace_source(self, name: str, source: str) -> None:
        camera = self.table("cameras").get(name)
        if isinstance(camera, dict) and camera.get("source", source) != source:
            # They were meant for another device.
            for key in (*CREDENTIALS, "clip_source"):
                camera.pop(key, None)
        if camera is None:
            self._origins["cameras", name] = "--source" if name == DEFAULT_CAMERA else "--camera"
        self._set(("cameras", name, "source"), source, "--source")

    def replace_broker(self, address: str) -> None:
        try:
            keys = parse_address(address)
        except InputError as error:
            raise ConfigError([f"--broker: {error}"]) from None
        if self.table("mqtt").get("port") == TLS_PORT:
            # The port implied TLS. Without it, the password would go out in the clear.
            self.table("mqtt").setdefault("tls", True)
        for key, value in keys.items():
            self._set(("mqtt", key), value, "--broker")

    def switch_web_on(self, address: str) -> None:
        try:
            keys = parse_web_address(address)
        except InputError as error:
            raise ConfigError([f"--web: {error}"]) from None
        for key, value in keys.items():
            self._set(("web", key), value, "--web")

    def finish(self) -> Config:
        cameras = self.table("cameras")
        if len(cameras) > MAX_CAMERAS:
            raise ConfigError([self._line(Fault(("cameras",), f"at most {MAX_CAMERAS} fit in one daemon"))])
        shared = {key: value for key, value in self.table("defaults").items() if key in CameraDefaults.model_fields}
        inherited: set[Key] = set()
        for name, camera in cameras.items():
            if isinstance(camera, dict):
                inherited |= {("cameras", name, key) for key in shared if key not in camera}
                cameras[name] = shared | camera
        try:
            config = Config.model_validate(self.data)
        except ValidationError as error:
            # A fault in [defaults] is reported there, and not again for each camera.
            self.faults[:0] = [fault for fault in faults_of(error) if fault.key[:3] not in inherited]
        if not self.faults:
            return config
        lines = list(dict.fromkeys(map(self._line, self.faults)))
        if len(lines) > MAX_FAULTS_SHOWN:
            lines[MAX_FAULTS_SHOWN:] = [f"and {len(lines) - MAX_FAULTS_SHOWN} more faults"]
        raise ConfigError(lines)

    def _set(self, key: Key, value: Any, origin: str) -> None:
        table: Any = self.data
        for depth, part in enumerate(key[:-1], 1):
            if part not in table and type_at(key[:depth]) is None:
                self._origins[key[:depth]] = origin
            table = table.setdefault(part, {})
            if not isinstance(table, dict):
                return  # Validation will say that it must be a table.
        table[key[-1]] = value
        self._origins[key] = origin

    def _tidy(self, value: Any, key: Key, folder: Path) -> Any:
        """Take relative paths from `folder`, and refuse what pydantic would quietly turn into something else."""
        kinds = list(alternatives(type_at(key)))
        if isinstance(value, dict) and kinds != [None]:
            value.update({name: self._tidy(inner, (*key, name), folder) for name, inner in value.items()})
        elif isinstance(value, str) and Path in kinds:
            if value.strip() and "\0" not in value:
                path = folder / os.path.expanduser(value.strip())  # noqa: PTH111
                # Overrides remember an area's keys, which must read the same wherever a command is started.
                return path.absolute() if key[-1] == "mask_file" else path
            self.faults.append(Fault(key, "must be a path"))
        elif isinstance(value, str) and key[-1] == "source":
            beside = folder / value.strip()
            # os.path, since it takes an overlong or impossible name as absent.
            if value.strip() and not value.strip().isdigit() and os.path.exists(beside):  # noqa: PTH110
                return str(beside.absolute())
        return value

    def _line(self, fault: Fault) -> str:
        enclosing = (fault.key[:length] for length in range(len(fault.key), 0, -1))
        origin = next((self._origins[key] for key in enclosing if key in self._origins), self._path)
        key = None if isinstance(origin, str) and origin.startswith("--") else spell(fault.key)
        return ": ".join(str(part) for part in (origin, key, fault.cause) if part)
