"""The `password` and `password_file` keys, which the broker, the web page and cameras share."""

from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr, ValidationInfo, field_validator

from edgekde.files import MAX_PASSWORD_LENGTH, read_password_file
from edgekde.types.settings import Settings


class PasswordSettings(Settings):
    """A password that is given either directly or as the first line of a file. An empty one counts as unset."""

    password: SecretStr | None = Field(default=None, max_length=MAX_PASSWORD_LENGTH)
    password_file: Path | None = None

    @field_validator("password", mode="before")
    @classmethod
    def _empty_password_is_unset(cls, password: Any) -> Any:
        return None if password == "" else password

    @field_validator("password_file")
    @classmethod
    def _refuse_both(cls, password_file: Path | None, info: ValidationInfo) -> Path | None:
        if password_file is not None and info.data.get("password") is not None:
            raise ValueError("give password or password_file, not both")
        return password_file

    @property
    def has_password(self) -> bool:
        return self.password is not None or self.password_file is not None

    def read_password(self) -> str | None:
        """Reads the file at each call, so a new password needs no restart. Raises InputError if it cannot be read."""
        if self.password_file is not None:
            return read_password_file(self.password_file)
        return self.password.get_secret_value() if self.password is not None else None
