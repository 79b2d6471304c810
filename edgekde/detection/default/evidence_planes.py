"""The planes of evidence, in the order in which the fusion graph takes them. models/README.md defines each."""

from enum import IntEnum


class Cell(IntEnum):
    # Against each reference: the three planes of `appearance.Differences`.
    SLOW_BRIGHTNESS_CHANGE = 0
    SLOW_COLOUR_CHANGE = 1
    SLOW_EDGE_CHANGE = 2
    FAST_BRIGHTNESS_CHANGE = 3
    FAST_COLOUR_CHANGE = 4
    FAST_EDGE_CHANGE = 5
    BRIGHTER_THAN_SLOW = 6
    EDGES = 7
    # What has been learnt, which changes only at an update.
    SLOW_EDGES = 8
    USUAL_BRIGHTNESS_CHANGE = 9
    # From `Detail`.
    DETAIL_CHANGE = 10
    BEYOND_NOISE = 11
    BEYOND_NEIGHBOURS = 12
    TEMPORAL_CHANGE = 13
    TEXTURE = 14
    TEXTURE_CHANGE = 15


class Block(IntEnum):
    # From the papers' models.
    BRIGHTNESS_DENSITY = 0
    COLOUR_DENSITY = 1
    DETAIL_DENSITY = 2
    CLUSTER_POSITION = 3
    # From the frame.
    BRIGHTER_THAN_FAST = 4
    SATURATION = 5
    # What has been learnt.
    SLOW_BRIGHTNESS = 6
    SLOW_SATURATION = 7
    FAST_EDGES = 8
    REFERENCE_TEXTURE = 9
    LOCAL_LIGHT = 10
    USUAL_COLOUR_CHANGE = 11
    USUAL_DETAIL_CHANGE = 12
    USUAL_TEMPORAL_CHANGE = 13
    RECENT_TEMPORAL_CHANGE = 14
    LASTING_TEMPORAL_CHANGE = 15
    BACKGROUND_SEEN = 16
    # The graph's own latest results.
    RECENT_FOREGROUND = 17
    RECENT_VISITOR = 18
    # The same over the whole picture, of which the graph may see only a window.
    LIGHT_SWITCHED = 19
    LIGHT_STEP = 20
    CHANGED_SHARE = 21
    USUAL_CHANGED_SHARE = 22
    LAG = 23
