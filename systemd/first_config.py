"""The installer's first config: `first_config.py FILE STATE_DIR`, with the user's answers in the environment."""

import json
import os
import sys
from pathlib import Path

from edgekde.config import ConfigError, load_config
from edgekde.mqtt.settings import parse_address
from edgekde.types import InputError

HEADING = """\
# `edgekde check --example` shows the other settings. After an edit, run `sudo systemctl reload edgekde`.
# The installer's `secret NAME` stores a password or key, which a setting can then name as "credentials/NAME".
"""


def lines(keys: dict[str, object]) -> str:
    return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items() if value)


def login(variable: str, secret: str) -> dict[str, object]:
    user = os.environ.get(variable, "").strip()
    return {"username": user, "password_file": f"credentials/{secret}"} if user else {}


def compose(state_dir: str) -> str:
    try:
        broker = parse_address(os.environ["BROKER"])
    except InputError as error:
        cause = "give the login with --broker-user" if "@" in os.environ["BROKER"] else error
        raise ConfigError([f"--broker: {cause}"]) from None
    source = os.environ["SOURCE"].strip()
    # The config's relative paths start from its own folder, but the user's start from here.
    if not source.isalnum() and os.path.exists(source):  # noqa: PTH110
        source = str(Path(source).absolute())
    return "\n".join(
        [
            HEADING,
            lines({"state_dir": state_dir}),
            "[mqtt]\n" + lines(broker | login("BROKER_USER", "mqtt-password")),
            "[cameras.camera]\n" + lines({"source": source} | login("CAMERA_USER", "camera-password")),
        ]
    )


def main(path: Path, state_dir: str) -> int:
    """Writes it whole and without faults, or not at all: the installer never replaces a config."""
    os.umask(0o027)
    draft = path.with_suffix(".new")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(compose(state_dir))
            file.flush()
            os.fsync(file.fileno())
        load_config(draft, environ={})
        path.hardlink_to(draft)
    except ConfigError as error:
        for fault in error.faults:
            print(f"edgekde: {fault.removeprefix(f'{draft}: ')}", file=sys.stderr)
        return os.EX_CONFIG
    finally:
        draft.unlink(missing_ok=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
