"""Histories for tests, filled without a camera."""

import secrets
from datetime import UTC, timedelta

from edgekde.history import StoredFile


def event_details(start, camera="front", duration_s=4.0, zones=(), **fields):
    """The fields of an `end` message. `start` is a datetime."""

    def text(after_s):
        moment = (start + timedelta(seconds=after_s)).astimezone(UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    box = [10, 20, 60, 120]
    return {
        **{"version": 1, "type": "end", "id": secrets.token_hex(8), "seq": 1, "camera": camera},
        **{"time": text(duration_s + 2), "timestamp_s": 100.0, "start": text(0), "announced": text(0.4)},
        **{"end": text(duration_s), "duration_s": duration_s, "reason": "quiet", "boxes": [box], "objects": []},
        **{"extent": box, "area": 0.02, "peak_area": 0.05, "width": 320, "height": 180, "current_zones": []},
        **{"zones": {zone: [{"start": text(0), "end": text(duration_s)}] for zone in zones}, "crossings": []},
        **fields,
    }


def add_event(history, start, picture=None, clips=(), **fields):
    """`picture` and each of `clips` are the bytes of a file. `fields` go to `event_details`. Returns the event."""
    details = event_details(start, **fields)
    (folder := history.folder / f"{start:%Y-%m-%d}").mkdir(parents=True, exist_ok=True)
    history.save(details)
    files = [("clip", f"-{number}.mp4", clip) for number, clip in enumerate(clips, 1)]
    for kind, ending, data in files + ([("picture", ".jpg", picture)] if picture else []):
        (path := folder / f"{details['id']}{ending}").write_bytes(data)
        history.save_file(details["id"], kind, StoredFile(path, start, len(data)))
    return history.get(details["id"])
