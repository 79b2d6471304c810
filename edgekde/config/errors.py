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
# Words that people try for a key.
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
    "polygon": "points",
    "masks": "ignore",
}
_MIGRATING = "docs/migrating.md gives the settings of Motion and Frigate in ours"
# Their keys, by what to do here. Advice that is a single word is the name of our key.
_FOREIGN_KEYS = {
    "source": ("netcam_url", "video_device", "ffmpeg"),
    "clip_source": ("netcam_high_url",),
    "fps": ("framerate",),
    "flip": ("flip_axis",),
    "resolution": ("width", "height"),
    "sensitivity": ("noise_level",),
    "min_area": ("contour_area",),
    "max_area": ("threshold_maximum",),
    "min_duration_s": ("minimum_motion_frames",),
    "off_delay_s": ("event_gap", "mqtt_off_delay"),
    "working_pixels": ("frame_height",),
    "enabled": ("pause",),
    "ignore": ("mask",),
    "zones": ("area_detect",),
    "zones_only": ("required_zones",),
    "points": ("coordinates",),
    "min_stay_s": ("loitering_time", "inertia"),
    "record": ("movie_output", "picture_output", "movie_passthrough", "pre_capture", "post_capture"),
    "use username and password": ("netcam_userpass",),
    "use min_area for Motion's threshold, and sensitivity for Frigate's": ("threshold",),
    "give it as mask_file under [cameras.NAME.ignore.NAME]": ("mask_file",),
    "give it as mask_file under [cameras.NAME.privacy.NAME]": ("mask_privacy",),
    "use folder under [history]": ("target_dir",),
    "use port under [web]": ("stream_port", "webcontrol_port"),
    "run commands from an MQTT subscriber": ("on_event_start", "on_event_end", "on_camera_lost", "on_camera_found"),
    "write such keys directly under [cameras.NAME]": ("motion", "detect"),
    "edgekde does not classify objects": ("objects", "detectors"),
    "leave it out, since the detector needs no such setting": (
        *("lightswitch_percent", "smart_mask_speed", "despeckle_filter", "noise_tune", "threshold_tune"),
        *("lightning_threshold", "improve_contrast", "frame_alpha"),
    ),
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
    if advice := next((advice for advice, theirs in _FOREIGN_KEYS.items() if name in theirs), None):
        if advice in known:
            return f"did you mean {advice}? {_MIGRATING}"
        return f"{advice if ' ' in advice else f'here it is called {advice}'}; {_MIGRATING}"
    if homes := [place for table, place in _TABLES.items() if name in fields_of(type_at(table))]:
        return f"it belongs {' or '.join(homes)}"
    if close := get_close_matches(name, known, n=1, cutoff=0.65):
        return f"did you mean {close[0]}?"
    return f"the keys here are {', '.join(known)}"
