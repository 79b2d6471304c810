"""`edgekde check`: lists every fault in a config, without contacting anything."""

import argparse
import json
from pathlib import Path

from edgekde.cli.options import add_config_arguments, config_from, stored_overrides, with_providers_tried
from edgekde.config import example


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="the same as --config FILE")
    add_config_arguments(parser)
    parser.add_argument("--show", action="store_true", help="print the settings in force as JSON, without secrets")
    parser.add_argument("--example", action="store_true", help="print a commented config to start from")


def run(args: argparse.Namespace) -> int:
    if args.example:
        print(example(), end="")
        return 0
    args.config = args.file or args.config
    config = with_providers_tried(config_from(args))
    overrides = stored_overrides(config)
    if args.show:
        config = config.model_copy(update={"cameras": overrides.in_force}) if overrides else config
        print(json.dumps(config.model_dump(mode="json", exclude={"defaults"}), indent=2))
    else:
        broker = config.mqtt.address + (" with TLS" if config.mqtt.uses_tls else "")
        print(f"No faults. Broker: {broker}. Cameras: {', '.join(config.cameras)}.")
        if overrides and (lines := list(overrides.lines())):
            print(f"Overrides in force, from {overrides.path}. An edit of the same setting in the config ends one.")
            print(*(f"  {line}" for line in lines), sep="\n")
    return 0
