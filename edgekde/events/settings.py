"""What it takes for an object to count as motion."""

from pydantic import Field, model_validator

from edgekde.types.settings import Settings


class ConfirmationSettings(Settings):
    """`min_area` and `max_area` are the least and the most of the picture that an object may cover."""

    min_area: float = Field(default=0.0003, ge=0, le=1)
    max_area: float = Field(default=1.0, gt=0, le=1)
    min_duration_s: float = Field(default=0.4, ge=0, le=60)

    @model_validator(mode="after")
    def _check_sizes(self) -> ConfirmationSettings:
        if self.max_area < self.min_area:
            raise ValueError("max_area is less than min_area, so nothing would count")
        return self
