"""Where the web page listens, and who may see it."""

import re
from ipaddress import ip_address
from typing import Any

from pydantic import Field, field_validator, model_validator

from edgekde.passwords import PasswordSettings
from edgekde.types import InputError

LOOPBACK = "127.0.0.1"


class WebSettings(PasswordSettings):
    """`names` are the host names by which the page may be reached, besides this machine's own."""

    enabled: bool = False
    host: str = LOOPBACK
    port: int = Field(default=8770, ge=0, le=65535)
    names: tuple[str, ...] = ()

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str) -> str:
        try:
            return LOOPBACK if host.strip().lower() == "localhost" else str(ip_address(host.strip()))
        except ValueError:
            raise ValueError("must be an IP address of this machine, or 0.0.0.0 for all of them") from None

    @field_validator("names")
    @classmethod
    def _check_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(name.strip().lower().rstrip(".") for name in names)
        if not all(re.fullmatch(r"[a-z0-9_.-]{1,253}", name) for name in names):
            raise ValueError('must be host names alone, such as ["motion.example.org"]')
        return names

    @model_validator(mode="after")
    def _check_login(self) -> WebSettings:
        if self.enabled and not ip_address(self.host).is_loopback and not self.has_password:
            raise ValueError(
                "other machines could see the cameras, so the page needs a password; "
                "set web.password_file or EDGEKDE_WEB__PASSWORD"
            )
        return self


def parse_web_address(text: str) -> dict[str, Any]:
    """The keys that `--web [HOST:]PORT` or `--web HOST` sets. With no text, it only switches the page on."""
    text = text.strip()
    if re.fullmatch(r"[0-9]{1,5}", text):
        return {"enabled": True, "port": int(text)}
    if text.count(":") > 1 and not text.startswith("["):
        return {"enabled": True, "host": text}
    if not (parts := re.fullmatch(r"(?:\[(.+)\]|([^:\[]*))(?::([0-9]{1,5}))?", text)):
        raise InputError("must be PORT, HOST or HOST:PORT")
    host, port = parts[1] or parts[2], parts[3]
    return {"enabled": True} | ({"host": host} if host else {}) | ({"port": int(port)} if port else {})
