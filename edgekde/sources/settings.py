"""Where a camera's frames come from."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from edgekde.passwords import PasswordSettings
from edgekde.sources.address import Address, login_urls, parse_source
from edgekde.sources.geometry import Flip, Geometry
from edgekde.types import InputError, Size, check_size

_MAX_CAMERA_OPTIONS = 32
# These decide where the frames go and what form they have, which edgekde must know in order to read them.
_RESERVED_CAMERA_OPTIONS = {
    "rpicam": {"camera", "codec", "config", "frames", "framerate", "height", "output", "timeout", "width"},
    "jetson": {"num-buffers", "sensor-id"},
}


class SourceSettings(PasswordSettings):
    """`source` and `clip_source` may hold a password: show `shown_source` instead."""

    source: str = Field(repr=False)
    clip_source: str | None = Field(default=None, repr=False)
    username: str | None = Field(default=None, max_length=128)
    fps: float = Field(default=10, ge=1, le=120)
    rotate: Literal[0, 90, 180, 270] = 0
    flip: Flip = "none"
    crop: tuple[float, float, float, float] | None = None
    resolution: Size | None = None
    camera_options: dict[str, str | bool] = Field(default_factory=dict, max_length=_MAX_CAMERA_OPTIONS)
    timeout_s: float = Field(default=5, ge=1, le=120)
    tls_verify: bool = True
    ca_file: Path | None = None

    @field_validator("source", mode="before")
    @classmethod
    def _check_source(cls, source: Any) -> Any:
        if isinstance(source, Path) or type(source) is int:
            source = str(source)
        if isinstance(source, str):
            parse_source(source)
            return source.strip()
        return source

    @field_validator("clip_source")
    @classmethod
    def _check_clip_source(cls, source: str | None, info: ValidationInfo) -> str | None:
        if source is None or not source.strip():
            return None
        if parse_source(source).kind not in ("rtsp", "http"):
            raise InputError("must be the rtsp:// or http:// address of the camera's larger stream")
        if "source" in info.data and parse_source(info.data["source"]).kind == "file":
            raise InputError("needs a live camera as the source, and not a recording")
        return source.strip()

    @field_validator("rotate", "flip", mode="before")
    @classmethod
    def _read_as_typed(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = value.strip().lower()
            return int(value) if value.isdecimal() else value
        return value

    @field_validator("crop")
    @classmethod
    def _check_crop(cls, crop: tuple[float, float, float, float] | None) -> Any:
        if crop and not (0 <= crop[0] < crop[2] <= 1 and 0 <= crop[1] < crop[3] <= 1):
            raise InputError("must be [left, top, right, bottom] as fractions from 0 to 1, such as [0.25, 0, 1, 0.5]")
        return crop

    @field_validator("resolution", mode="before")
    @classmethod
    def _read_resolution(cls, value: Any) -> Any:
        if value is None:
            return None
        text = "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        if not (sides := re.fullmatch(r"\s*([0-9]{2,5})\s*[xX]\s*([0-9]{2,5})\s*", text)):
            raise InputError('must be a width and a height, such as "1280x720"')
        return check_size(int(sides[1]), int(sides[2]))

    @field_validator("camera_options", mode="before")
    @classmethod
    def _read_camera_options(cls, options: Any, info: ValidationInfo) -> Any:
        if not (options and isinstance(options, dict) and "source" in info.data):
            return options
        reserved = _RESERVED_CAMERA_OPTIONS.get(parse_source(info.data["source"]).kind)
        if reserved is None:
            raise InputError('is for the sources "rpicam" and "jetson"; set up other cameras with their own tools')
        read = {}
        for key, value in options.items():
            name = str(key).strip().lower().lstrip("-").replace("_", "-")
            if not re.fullmatch(r"[a-z][a-z0-9-]{1,63}", name):
                raise InputError(f"{key!r} is not the long name of an option, such as shutter")
            if name in reserved:
                raise InputError(f"{name} cannot be set here; use the keys source, resolution and fps")
            # GStreamer would read ! as the start of another element, and a quote as the end of the value.
            if not isinstance(value, str | int | float) or not re.fullmatch(r'[^!"\x00-\x1f]{1,500}', str(value)):
                raise InputError(f"{name} must be true, false, a number, or a line of text with no ! or quote in it")
            read[name] = value if isinstance(value, bool) else str(value)
        return read

    @model_validator(mode="after")
    def _check_login(self) -> SourceSettings:
        for address in map(parse_source, filter(None, (self.source, self.clip_source))):
            if self.has_password and address.kind in ("rtsp", "http") and self.username is address.username is None:
                raise InputError("a password needs a username")
        return self

    @property
    def address(self) -> Address:
        return parse_source(self.source)

    @property
    def shown_source(self) -> str:
        """The source without its secrets, fit for logs and messages."""
        return self.address.shown

    @property
    def is_live(self) -> bool:
        """False for a video file or a folder of images."""
        return self.address.kind != "file"

    @property
    def recording_fps(self) -> float | None:
        """The rate of a folder or a bare stream, if one is given. The default of `fps` is for live cameras."""
        return self.fps if "fps" in self.model_fields_set else None

    @property
    def clip_stream(self) -> SourceSettings | None:
        """The settings for reading `clip_source`, which shares all other keys with `source`."""
        return self.model_copy(update={"source": self.clip_source}) if self.clip_source else None

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.rotate, self.flip, self.crop)

    def secret_urls(self) -> list[str]:
        """A network camera's URL with its login, in each reading. Reads `password_file`, and may raise InputError."""
        return login_urls(self.address, self.username, self.read_password())
