"""The planes of evidence, in the order in which the fusion graph takes them. models/README.md defines each."""

# Square roots of magnitudes. A change is against the slow reference, the fast one, and the last frame.
BRIGHTNESS_CHANGE = slice(0, 3)
COLOUR_AND_EDGE_CHANGE = slice(3, 9)
SLOW_COLOUR_CHANGE = 3
SATURATION, CONTRAST, FAST_CONTRAST, UNSHAKEN_CHANGE = range(9, 13)
SLOW_SATURATION, SLOW_CONTRAST, RESTLESSNESS, NOISE, STIR = range(13, 18)
# Signed log brightness.
SLOW_STEP, FAST_STEP, LEVEL, LIGHT_STEP = range(18, 22)
# From 0 to about 1.
DENSITY = slice(22, 25)
POSITION, FOREGROUND, SEEN = range(25, 28)

PLANES = 28
