"""From TOML text to plain data, with a hint for the slips that people make."""

import re
import sys
from pathlib import Path
from typing import Any

from edgekde.config.errors import ConfigError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_FILE_LENGTH = 256 * 1024
# The parser's time and memory grow with the square of a dotted key's length.
_MAX_DOTS = 1000
_HINTS_BY_LINE = {
    r"[\u00a0\u2000-\u200b\u202f\u3000\ufeff]": "the line has a no-break or invisible space; type it again",
    r"[\u2018\u2019\u201c\u201d]": "the line has curly quotes; use straight ones",
    r"^\s*```": "remove the Markdown fence",
    r"^\s*(;|//)": "a comment begins with #",
    r"^\s*[\w-]+:": "write key = value",
}
_HINTS_BY_ERROR = {
    "Invalid value": "text needs straight quotes, and true and false are in lower case",
    "Expected newline": "text needs quotes, and a number has a point, not a comma, and no unit",
    "Unescaped|Invalid hex": "put text that has backslashes in single quotes",
    "Cannot overwrite": "a key is set twice",
    "Expected ']'": 'a name with spaces or accents needs quotes, as in [cameras."Front door"]',
}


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
        cause = "; ".join([f"is not valid TOML: {error}", *_hints(str(error), text)[:1]])
    raise ConfigError([f"{path}: {cause}"])


def read_value(text: str) -> Any:
    """A number, switch or list as the file would spell it, or else the text as it is."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text


def _hints(message: str, text: str) -> list[str]:
    place = re.search(r"\(at line (\d+), column \d+\)$", message)
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    by_line = [hint for pattern, hint in _HINTS_BY_LINE.items() if re.search(pattern, line)]
    return by_line or [hint for pattern, hint in _HINTS_BY_ERROR.items() if re.match(pattern, message)]
