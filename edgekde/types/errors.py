"""The error that users are shown."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause, and is shown without a traceback."""
