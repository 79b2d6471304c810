"""The base of every stage's settings."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator


class Settings(BaseModel):
    """Frozen, with unknown keys refused. Errors never repeat the input, which may be a secret."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_booleans_as_numbers(cls, value: Any, info: ValidationInfo) -> Any:
        """pydantic would read True as 1. Its strict mode would not, but would also refuse the text "0.5"."""
        if _holds_boolean(value) and {int, float} & set(
            _plain_types(cls.model_fields[str(info.field_name)].annotation)
        ):
            raise ValueError("must be a number")
        return value


def _holds_boolean(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_boolean, value))
    # NumPy's booleans are no subclass of bool, and this module must not load NumPy.
    return isinstance(value, bool) or getattr(value, "dtype", None) == "bool"


def _plain_types(annotation: Any) -> Iterator[Any]:
    """The types inside an annotation, such as float and NoneType for `tuple[float, float] | None`."""
    arguments = get_args(annotation)
    if get_origin(annotation) is Literal:
        yield from map(type, arguments)
    elif arguments:
        for argument in arguments:
            yield from _plain_types(argument)
    elif isinstance(annotation, type):
        yield annotation
