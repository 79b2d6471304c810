"""From TOML text to plain data."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from edgekde.config.errors import ConfigError

MAX_FILE_LENGTH = 256 * 1024
# The parser's time and memory grow with the square of a dotted key's length.
_MAX_DOTS = 1000
_HOW_TO_WRITE = 'write [cameras."Front door"], key = 0.5, key = true or key = "text in straight quotes"'
# Unicode's categories of spaces, invisible characters and curly quotes, which come in with text copied from the web.
_LOOKALIKES = ("Zs", "Cf", "Pi", "Pf")


def read_toml(path: Path) -> dict[str, Any]:
    text = ""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_FILE_LENGTH + 1)
        if len(text) > MAX_FILE_LENGTH:
            cause = f"is larger than {MAX_FILE_LENGTH // 1024} KiB, so it cannot be a config file"
        elif (garbled_at := text.find("\N{REPLACEMENT CHARACTER}")) >= 0:
            number = text.count("\n", 0, garbled_at) + 1
            cause = f"line {number} is not UTF-8 text; save the file as UTF-8"
        elif any(line.count(".") > _MAX_DOTS for line in text.split("\n")):
            cause = f"has a line with more than {_MAX_DOTS} dots; break it up"
        else:
            return tomllib.loads(text)
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    except RecursionError:
        cause = "is nested too deeply"
    except ValueError as error:
        cause = f"is not valid TOML: {error}; {_advice(str(error), text)}"
    raise ConfigError([f"{path}: {cause}"])


def read_value(text: str) -> Any:
    """A number, switch or list as the file would spell it, or else the text as it is."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except ValueError, RecursionError:
        return text


def _advice(message: str, text: str) -> str:
    """Names a character that looks right at the place of the error. The line is never quoted: it may be a password."""
    if place := re.search(r"\(at line (\d+), column (\d+)\)$", message):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not character.isascii() and unicodedata.category(character) in _LOOKALIKES:
            return f"there is a {unicodedata.name(character).lower()} there; type the line again"
    return _HOW_TO_WRITE
