"""When to look at the view, and how long it must have been gone, or back, before users are told."""

import math

import cv2

from edgekde.detection.view.reference import Look, Reference
from edgekde.types import Image, Picture
from edgekde.types.events import View

_LOOK_S, _QUIET_LOOK_S = 0.45, 3.0  # between looks; the second while the detector sees no change at all
LOST_S = 3.7  # a visitor may fill the picture for this long
_BACK_S = 0.4
FROZEN_S = 24.0  # longer than a camera waits between key frames, which always bring new noise
MOVED_S = 30.0  # how long `moved` is said for, although the new view is learnt at once
_YOUNG_S = 4.0  # until then the reference is being learnt, and looks do not slow down


class ViewCheck:
    """Takes pictures of the detector's detail size. `view` is what users are told."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.view: View = "clear"
        self._reference: Reference | None = None
        self._seen: View | None = None  # at the last look
        self._luma: Image | None = None
        self._blank: Look | None = None  # the last look, while the view is dark or covered
        self._looked_s = self._seen_since_s = self._changed_s = self._moved_until_s = -math.inf

    def due(self, now_s: float, quiet: bool) -> bool:
        settled = quiet and self._seen == self.view == "clear" and now_s - self._seen_since_s > _YOUNG_S
        return not 0 <= now_s - self._looked_s < (_QUIET_LOOK_S if settled else _LOOK_S)

    def look(self, picture: Picture, now_s: float) -> bool:
        """True if the view has just gone or come back, so that the background must be learnt anew."""
        elapsed_s, self._looked_s = min(max(0.0, now_s - self._looked_s), _QUIET_LOOK_S), now_s
        look, is_first = Look.at(picture), self._seen is None
        seen = self._judge(look, elapsed_s)
        if self._is_frozen(picture.luma, now_s) and seen != "dark":
            seen = "frozen"
        # One loss goes on through its kinds, since a hand may cover the lens and then turn it.
        if seen != self._seen and (seen == "clear" or self._seen in ("clear", self.view, None)):
            self._seen_since_s = now_s
        self._seen = seen
        wait_s = 0 if is_first or seen == "frozen" else _BACK_S if seen == "clear" else LOST_S
        is_news = now_s - self._seen_since_s >= wait_s and self._announce(seen, now_s) and not is_first
        if seen == self.view in ("dark", "covered"):
            self._blank = look
        elif is_news:
            blank, self._blank = self._blank, None
            # What brings edges to a dark yard or a bare wall may be a visitor, who must not be learnt.
            return not (seen == "clear" and blank and look.is_mostly(blank))
        return is_news

    def is_unfamiliar(self, picture: Picture) -> bool:
        """Whether this picture shows nothing of the usual scene, although `view` may not say so yet."""
        look = Look.at(picture)
        return self._reference is not None and not look.is_dark and self._reference.is_lost(look)

    def _judge(self, look: Look, elapsed_s: float) -> View:
        if self._reference:
            # A camera that has been turned matches in no look at all. One in a downpour fails only now and then.
            was_clear = self._seen in ("clear", "frozen") or (self._seen, self.view) == ("moved", "clear")
            return self._reference.judge(look, was_clear, elapsed_s)
        if look.is_empty:
            return "dark" if look.is_dark else "covered"
        self._reference = Reference(look)
        return "clear"

    def _is_frozen(self, luma: Image, now_s: float) -> bool:
        if self._luma is None or self._luma.shape != luma.shape or cv2.norm(self._luma, luma, cv2.NORM_INF):
            self._luma, self._changed_s = luma.copy(), now_s
        return now_s - self._changed_s >= FROZEN_S

    def _announce(self, seen: View, now_s: float) -> bool:
        before = self.view
        if seen == "moved":
            self._reference, self._seen, self._moved_until_s = None, "clear", now_s + MOVED_S
        self.view = "moved" if seen == "clear" and now_s < self._moved_until_s else seen
        return seen == "moved" or (self.view != before and (before, self.view) != ("moved", "clear"))
