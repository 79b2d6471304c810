"""The names of nodes, cameras and zones."""

from typing import Annotated

from pydantic import AfterValidator

MAX_NAME_LENGTH = 64


def check_name(name: str) -> str:
    """A name is one level of a topic, so it cannot hold what MQTT gives a meaning to."""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"a name needs 1 to {MAX_NAME_LENGTH} characters")
    if name != name.strip():
        raise ValueError("a name cannot begin or end with a space")
    if not name.isprintable():
        raise ValueError("a name cannot hold control or invisible characters")
    if reserved := [character for character in name if character in "/+#"]:
        raise ValueError(f"a name cannot hold '{reserved[0]}', which has a meaning in MQTT topics")
    if name[0] in "$.":
        raise ValueError(f"a name cannot begin with '{name[0]}'")
    return name


Name = Annotated[str, AfterValidator(check_name)]
