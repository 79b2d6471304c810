"""`edgekde events`: lists the history."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from edgekde.config import load_config
from edgekde.daemon.identity import find_node_folder
from edgekde.history import History, StoredEvent
from edgekde.types import InputError

_PAGE = 500
_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-c", "--config", type=Path, metavar="FILE", help="a TOML file (default: $EDGEKDE_CONFIG)")
    parser.add_argument("--camera", metavar="NAME", help="only this camera's events")
    parser.add_argument("--zone", metavar="NAME", help="only events with motion in this zone")
    parser.add_argument("--line", metavar="NAME", help="only events in which this line was crossed")
    when = "today, yesterday, a local time such as 2030-01-31T18:00, or an age such as 90m, 12h or 7d"
    parser.add_argument("--since", type=_moment, metavar="WHEN", help=f"only events from then on: {when}")
    parser.add_argument("--until", type=_moment, metavar="WHEN", help="only events that started before then")
    parser.add_argument("--last", type=_count, metavar="N", help="only the latest N")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each event")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config, complete=False)
    node_folder = find_node_folder(config.node, config.state_dir) or config.state_dir
    history = History(config.history.folder_for(node_folder))
    if config.history.folder and not history.folder.parent.is_dir():
        raise InputError(f"{history.folder.parent} does not exist; is its disk mounted?")
    if args.camera and args.camera not in (names := {*config.cameras, *history.cameras()}):
        raise InputError(f"there is no camera {args.camera!r}; there are: {', '.join(sorted(names)) or 'none'}")
    count = 0
    for event in _chosen(history, args):
        print(json.dumps(_as_json(event)) if args.json else _as_text(event))
        count += 1
    if not count:
        cause = "none match" if history.events(limit=1) else "a camera keeps them with `record = true`"
        print(f"No events in {history.folder}; {cause}.", file=sys.stderr)
    return 0


def _chosen(history: History, args: argparse.Namespace) -> Iterator[StoredEvent]:
    """Oldest first. They are read a page at a time, so that a reader such as `less` does not hold the daemon up."""
    filters = {name: getattr(args, name) for name in ("since", "until", "camera", "zone", "line")}
    if args.last:
        yield from reversed(history.events(**filters, limit=args.last))
        return
    after = None
    while page := history.events(**filters, after=after, limit=_PAGE, oldest_first=True):
        yield from page
        after = page[-1].cursor


def _as_json(event: StoredEvent) -> dict[str, Any]:
    clips = [str(clip.path) for clip in event.clips]
    picture = str(event.picture.path) if event.picture else None
    return event.details | {"clip": clips[0] if clips else None, "clips": clips, "picture": picture}


def _as_text(event: StoredEvent) -> str:
    details = event.details
    length = "recording" if event.is_open else f"{details['duration_s']:.1f} s"
    crossed = dict.fromkeys(f"{each['line']} {each['direction']}" for each in details.get("crossings", ()))
    file = event.clips[0] if event.clips else event.picture
    parts = f" and {len(event.clips) - 1} more parts" if len(event.clips) > 1 else ""
    columns = [event.camera, ", ".join([*details["zones"], *crossed]), f"{file.path}{parts}" if file else ""]
    return f"{event.start.astimezone():%Y-%m-%d %H:%M:%S}  {length:>9}  {'  '.join(filter(None, columns))}"


def _moment(text: str) -> datetime:
    text = text.strip().upper()
    try:
        if text in ("TODAY", "YESTERDAY"):
            return datetime.combine(date.today() - timedelta(days=text == "YESTERDAY"), time()).astimezone()
        if age := re.fullmatch(r"([0-9.]+) ?([smhd])", text.lower()):
            return datetime.now().astimezone() - timedelta(seconds=float(age[1]) * _UNITS_S[age[2]])
        return datetime.fromisoformat(text).astimezone()
    except ValueError, OverflowError:
        raise argparse.ArgumentTypeError(
            "give today, yesterday, 2030-01-31, 2030-01-31T18:00 or an age such as 12h"
        ) from None


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", text.strip()):
        raise argparse.ArgumentTypeError("give a whole number from 1 to 999999")
    return int(text)
