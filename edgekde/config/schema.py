"""The config's tables, put together from the stages' own settings."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, Field, field_serializer, field_validator

from edgekde.config.web import WebSettings
from edgekde.history.settings import HistorySettings, RecordSettings
from edgekde.monitor.settings import CameraSettings, MonitorSettings
from edgekde.mqtt.settings import BrokerSettings, PictureSettings
from edgekde.types.names import Name
from edgekde.types.settings import Settings

MAX_CAMERAS = 64

Key = tuple[str | int, ...]


class CameraDefaults(RecordSettings, PictureSettings, MonitorSettings):
    """The keys of a camera that [defaults] can set for all of them."""


class CameraConfig(CameraDefaults, CameraSettings):
    @field_serializer("source", when_used="json")
    def _without_secrets(self, _source: str) -> str:
        return self.shown_source

    @field_serializer("clip_source", when_used="json")
    def _clip_source_without_secrets(self, _source: str | None) -> str | None:
        return self.clip_stream.shown_source if self.clip_stream else None


def _default_state_dir() -> Path:
    if from_systemd := os.environ.get("STATE_DIRECTORY"):
        return Path(from_systemd.split(":")[0])
    # Unlike Path.home(), this does not fail for a container's user that has no home.
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "edgekde")  # noqa: PTH111


class Config(Settings):
    node: Name | None = None
    state_dir: Path = Field(default_factory=_default_state_dir)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    mqtt: BrokerSettings = Field(default_factory=BrokerSettings)
    web: WebSettings = Field(default_factory=WebSettings)
    history: HistorySettings = Field(default_factory=HistorySettings)
    defaults: CameraDefaults = Field(default_factory=lambda: CameraDefaults.model_validate({}))
    cameras: dict[Name, CameraConfig] = Field(default_factory=dict)

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: object) -> object:
        return level.strip().lower() if isinstance(level, str) else level


def type_at(key: Key) -> Any:
    """The annotation of what belongs at `key`, or None if nothing does."""
    annotation: Any = Config
    for part in key:
        if get_origin(annotation) is dict:
            annotation = get_args(annotation)[1]
        elif part in (fields := fields_of(annotation)):
            annotation = fields[str(part)].annotation
        else:
            return None
    return annotation


def fields_of(annotation: Any) -> dict[str, Any]:
    models = (kind for kind in alternatives(annotation) if isinstance(kind, type) and issubclass(kind, BaseModel))
    return next((model.model_fields for model in models), {})


def alternatives(annotation: Any) -> Iterator[Any]:
    """The plain types in a union, a literal or an annotated type. A collection counts as its own kind."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        yield from map(type, arguments)
    elif origin in (dict, list, tuple) or not arguments:
        yield origin or annotation
    else:
        for argument in arguments:
            yield from alternatives(argument)
