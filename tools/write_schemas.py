#!/usr/bin/env python3
"""Writes the JSON Schema of each payload to docs/schemas/."""

import json
from pathlib import Path

from edgekde.monitor.payloads import EventPayload
from edgekde.mqtt import payloads

FOLDER = Path(__file__).parents[1] / "docs/schemas"
MODELS = {
    "event": EventPayload,
    "crossing": payloads.CrossingPayload,
    "mask": payloads.MaskPayload,
    "snapshot": payloads.SnapshotPayload,
    "result": payloads.ResultPayload,
    "stats": payloads.StatsPayload,
}


def schema(name: str) -> dict:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | MODELS[name].model_json_schema(mode="serialization")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in MODELS:
        (FOLDER / f"{name}.json").write_text(json.dumps(schema(name), indent=2) + "\n")
