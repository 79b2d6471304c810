"""Overrides such as EDGEKDE_MQTT__HOST, in which two underscores separate the parts of a key."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from edgekde.config.schema import Config, Key, alternatives, fields_of, type_at
from edgekde.config.syntax import read_value

PREFIX = "EDGEKDE_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"


def overrides(environ: Mapping[str, str], data: dict[str, Any]) -> Iterator[tuple[str, Key, Any]]:
    """Each variable that is meant for the config, with its key and value. An empty one counts as unset."""
    for variable, text in sorted(environ.items()):
        rest = variable.removeprefix(PREFIX).lower()
        # Container platforms add variables named after a service, so not every one with the prefix is ours.
        meant = "__" in rest or rest.startswith(tuple(Config.model_fields))
        if variable.startswith(PREFIX) and meant and text:
            key = _match_names(rest.split("__"), data)
            yield variable, key, _value(key, text)


def misplaced_underscore(variable: str) -> str | None:
    """The variable that was probably meant, if it has one underscore after a table's name."""
    for table in Config.model_fields:
        start = f"{PREFIX}{table.upper()}_"
        if variable.startswith(start) and not variable.startswith(f"{start}_"):
            rest = variable.removeprefix(start)
            return f"{start}_{rest}" if fields_of(type_at((table,))) else f"{start}_NAME__KEY"
    return None


def _match_names(parts: list[str], data: Any) -> Key:
    """A variable cannot spell "Front door", so FRONT_DOOR stands for it."""
    key: list[str] = []
    for part in parts:
        names = list(data) if isinstance(data, dict) and not fields_of(type_at(tuple(key))) else []
        alike = (name for name in names if "".join(c if c.isalnum() else "_" for c in name.lower()) == part)
        key.append(part if part in names else next(alike, part))
        data = data.get(key[-1]) if isinstance(data, dict) else None
    return tuple(key)


def _value(key: Key, text: str) -> Any:
    """Text stays as it is, so that a password may look like a number. The rest is written as in the file."""
    is_text = any(kind in (str, SecretStr, Path) for kind in alternatives(type_at(key)))
    return text if is_text else read_value(text)
