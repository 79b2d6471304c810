"""The planes of evidence, in the order in which the fusion graph takes them. models/README.md defines each."""

# For each cell. Changes and steps are against the slow reference, the fast one, and then the frame before.
BRIGHTNESS_CHANGE = slice(0, 3)
COLOUR_AND_EDGE_CHANGE = slice(3, 7)
CONTRAST, POSITION = range(7, 9)
STEPS = slice(9, 12)
SLOW_CONTRAST, FAST_CONTRAST, RESTLESSNESS, FAST_LEVEL = range(12, 16)
CELL_PLANES = 16

# For each block.
SATURATION, SLOW_SATURATION, NOISE, STIR, SLOW_LIGHT, FAST_LIGHT = range(6)
DENSITY = slice(6, 9)
FOREGROUND, SEEN, SLOW_LEVEL = range(9, 12)
BLOCK_PLANES = 12
