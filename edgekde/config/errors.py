"""Saying what is wrong with a config: the key, the cause and, where one can be guessed, the fix. Never the value."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from pydantic import ValidationError

from edgekde.config.schema import Key, fields_of, type_at
from edgekde.types import InputError

_TABLES: dict[Key, str] = {
    (): "at the top, before any table",
    ("mqtt",): "under [mqtt]",
    ("cameras", ""): "under [cameras.NAME]",
    ("cameras", "", "zones", ""): "under [cameras.NAME.zones.NAME]",
}
# What other programs call the same thing.
_SYNONYMS = {
    "address": "host",
    "broker": "host",
    "server": "host",
    "user": "username",
    "pass": "password",
    "prefix": "topic_prefix",
    "base_topic": "topic_prefix",
    "ssl": "tls",
    "url": "source",
    "path": "source",
    "device": "source",
    "threshold": "sensitivity",
    "event_gap": "off_delay_s",
    "coordinates": "points",
    "polygon": "points",
    "mask": "ignore",
    "masks": "ignore",
    "framerate": "fps",
}
_MESSAGES = {
    "missing": "is missing",
    "string_type": "must be text, in quotes",
    "path_type": "must be a path, in quotes",
    "model_type": "must be a table, with a heading in single brackets",
    "dict_type": "must be a table with a name for each entry, as in [cameras.front]",
    "float_parsing": "must be a plain number, such as 0.5, with no unit",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "tuple_type": "must be a list, in square brackets",
    "bool_parsing": "must be true or false",
}


class ConfigError(InputError):
    """Holds one line for each fault."""

    def __init__(self, faults: Sequence[str]) -> None:
        super().__init__("\n".join(faults))
        self.faults = list(faults)


class Fault(NamedTuple):
    key: Key
    cause: str


def spell(key: Key) -> str:
    """The key as TOML writes it."""
    text = ""
    for part in key:
        if isinstance(part, int):
            text += f"[{part}]"
        else:
            # Whatever follows these in an unknown key could be a pasted address or password.
            name = re.sub(r"(://|=).*", r"\1...", part[:80], flags=re.DOTALL)
            plain = re.fullmatch(r"[A-Za-z0-9_-]+", name)
            text += "." + (name if plain else json.dumps(name, ensure_ascii=not name.isprintable()))
    return text.removeprefix(".")


def faults_of(error: ValidationError, table: Key = ()) -> Iterator[Fault]:
    """`table` is the place in the config of what was validated, if that was not the whole of it."""
    for detail in error.errors(include_url=False, include_input=False):
        key = tuple(part for part in detail["loc"] if part != "[key]")
        if detail["type"] == "extra_forbidden":
            yield Fault(key, f"unknown key; {_suggest((*table, *key))}")
        else:
            message = detail["msg"].removeprefix("Value error, ")
            yield Fault(key, _MESSAGES.get(detail["type"]) or re.sub(r"^[A-Z]\w+ should", "must", message))


def _suggest(key: Key) -> str:
    known = list(fields_of(type_at(key[:-1])))
    name = str(key[-1]).strip().lower().replace("-", "_")
    for spelling in (name, _SYNONYMS.get(name)):
        if spelling in known:
            return f"did you mean {spelling}?"
    if homes := [place for table, place in _TABLES.items() if name in fields_of(type_at(table))]:
        return f"it belongs {' or '.join(homes)}"
    if close := get_close_matches(name, known, n=1, cutoff=0.65):
        return f"did you mean {close[0]}?"
    return f"the keys here are {', '.join(known)}"
