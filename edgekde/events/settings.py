"""What it takes for a blob to count as motion."""

from pydantic import Field

from edgekde.types.settings import Settings


class ConfirmationSettings(Settings):
    min_area: float = Field(default=0.0005, ge=0, le=1)
    min_duration_s: float = Field(default=0.4, ge=0, le=60)
