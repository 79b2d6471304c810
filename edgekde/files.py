"""The small files that several layers read and write."""

import os
from contextlib import suppress
from pathlib import Path

from edgekde.types.errors import InputError

MAX_PASSWORD_LENGTH = 16_000


def read_password_file(path: Path) -> str:
    """The file's first line, with any spaces in it."""
    try:
        with path.expanduser().open(encoding="utf-8-sig") as file:
            password = file.readline(MAX_PASSWORD_LENGTH + 1).removesuffix("\n")
    except OSError as error:
        raise InputError(f"the password file {path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"the password file {path} is not UTF-8 text") from None
    if not 0 < len(password) <= MAX_PASSWORD_LENGTH:
        raise InputError(f"the first line of {path} must hold a password of 1 to {MAX_PASSWORD_LENGTH} characters")
    return password


def write_atomically(path: Path, text: str, replace: bool = True) -> None:
    """Whole or not at all, whenever the power fails. Without `replace`, a file that has come meanwhile is kept."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if replace or not path.exists():
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
    # The new name is safe only once the folder is. Some file systems cannot sync one.
    with suppress(OSError):
        folder_fd = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder_fd)
        finally:
            os.close(folder_fd)
