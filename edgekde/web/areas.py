"""Zones, ignore areas, privacy areas and lines, as the page shows and edits them."""

from typing import Any

from aiohttp import web
from pydantic import BaseModel, ValidationError

from edgekde.config.errors import faults_of
from edgekde.monitor import CameraSettings
from edgekde.monitor.controls import names_of
from edgekde.pipeline.settings import PipelineSettings

TABLES = names_of("areas")
# The keys that the page may set. `mask_file` is not among them, so the page cannot make the daemon open a file.
_EDITABLE_KEYS = {"points", "min_area", "min_stay_s", "off_delay_s"}
# What the editor calls its fields. The faults of a name or an outline say themselves what they are about.
_LABELS = {"min_area": "the smallest object", "min_stay_s": "the shortest stay", "off_delay_s": "the off delay"}


class NamedArea(BaseModel):
    name: str
    keys: dict[str, Any]


class AreaEdit(BaseModel):
    """`before` is the area as the editor opened it, or None for a new one. `after` is None to delete it."""

    table: str
    before: NamedArea | None
    after: NamedArea | None


def keys_of(area: BaseModel) -> dict[str, Any]:
    """An area that comes from a mask image has no points here."""
    return {"points": []} | area.model_dump(mode="json", include=_EDITABLE_KEYS, exclude_defaults=True)


def changes_for(edit: AreaEdit, settings: CameraSettings) -> dict[str, Any]:
    """The changes that carry out `edit`. Raises the refusal, in the page's words, if it is stale or at fault."""
    if edit.table not in TABLES:
        raise web.HTTPBadRequest(text="There is no such kind of area.")
    others = dict(getattr(settings, edit.table))
    changed: dict[str, Any] = {}
    if before := edit.before:
        present = others.pop(before.name, None)
        if present is None or keys_of(present) != before.keys:
            raise web.HTTPConflict(text="It has been renamed, changed or deleted elsewhere. Cancel, and look again.")
        if not present.points:
            raise web.HTTPBadRequest(text="It comes from a mask image, so change it in the config file.")
        changed[before.name] = None
    if after := edit.after:
        if after.name in others:
            raise web.HTTPConflict(text="That name is already in use.")
        _check(edit.table, after, others)
        changed[after.name] = after.keys
    # Left on, it would silence the rest of the picture as soon as another zone was drawn.
    last_zone_goes = edit.table == "zones" and not others and not after
    return {edit.table: changed, **({"zones_only": False} if last_zone_goes else {})}


def _check(table: str, area: NamedArea, others: dict[str, Any]) -> None:
    if not area.keys.keys() <= _EDITABLE_KEYS:
        raise web.HTTPBadRequest(text="The page cannot change that setting.")
    try:
        PipelineSettings.model_validate({table: {**others, area.name: area.keys}})
    except ValidationError as error:
        fault = next(faults_of(error))
        key = fault.key[2] if len(fault.key) > 2 else None
        cause = f"{_LABELS[key]} {fault.cause}" if key in _LABELS else fault.cause
        raise web.HTTPBadRequest(text=f"{cause[0].upper()}{cause[1:]}.") from None
