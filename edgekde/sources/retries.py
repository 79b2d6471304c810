"""When to try a camera again."""

import time

from edgekde.sources.settings import SourceSettings
from edgekde.types import InputError

_FIRST_RETRY_S = 0.5
# With a start of 2 s and a key frame every 4 s, a camera is back within 15 s of its return.
_LAST_RETRY_S = 8.0
# Hikvision cameras lock an account for 30 minutes after five failed logins. These waits allow four in that time.
_FIRST_LOGIN_RETRY_S = 180.0
_LAST_LOGIN_RETRY_S = 1800.0
_PASSWORD_CHECK_S = 1.0
# A camera that drops out again sooner than this keeps its back-off.
_STEADY_S = 10.0


class Retries:
    """Each wait is twice the one before, up to a limit. Refused logins are counted apart from other failures."""

    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings
        self._failures = self._refusals = 0
        self._retry_at_s = 0.0
        self._tried_login = self._login()
        self._login_was_refused = False

    def note_failure(self, online_s: float, login_refused: bool) -> None:
        """`online_s` is for how long the connection that failed gave frames."""
        if online_s >= _STEADY_S:
            self._failures = 0
        if online_s > 0:
            self._refusals = 0
        if login_refused:
            delay_s = _doubled(_FIRST_LOGIN_RETRY_S, self._refusals, _LAST_LOGIN_RETRY_S)
            self._refusals += 1
        else:
            delay_s = _doubled(_FIRST_RETRY_S, self._failures, _LAST_RETRY_S)
            self._failures += 1
        self._login_was_refused = login_refused
        self._retry_at_s = time.monotonic() + delay_s

    def wait_s(self) -> float:
        """How long to wait before asking again, or 0 to try the camera now. A changed password ends the wait."""
        wait_s = self._retry_at_s - time.monotonic()
        if wait_s > 0 and not self._login_was_refused:
            return wait_s
        login = self._login()
        if wait_s > 0 and login in (self._tried_login, None):
            return min(wait_s, _PASSWORD_CHECK_S)
        self._tried_login = login
        return 0.0

    def _login(self) -> list[str] | None:
        """None while the password file cannot be read, as when an editor is replacing it."""
        try:
            return self._settings.secret_urls()
        except InputError:
            return None


def _doubled(first_s: float, times: int, most_s: float) -> float:
    return min(first_s * 2.0 ** min(times, 16), most_s)
