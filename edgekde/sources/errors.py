"""The error of a source that gives no frames."""


class CaptureError(Exception):
    """Why there are no frames, and what to fix. Never holds a secret."""

    def __init__(self, reason: str, *, login_refused: bool = False) -> None:
        super().__init__(reason)
        self.login_refused = login_refused
