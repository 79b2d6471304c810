"""Scenes that dwell on one hard case each. A plain random scene draws these too seldom for the graph to learn them."""

from collections.abc import Callable

from tools.fusion.scenes.draw import Draw
from tools.fusion.scenes.themes.hard_visitors import (
    at_work,
    busy_road,
    dim_visitors,
    doors,
    lingerers,
    loiterers,
    pale_figures,
    plain_things,
    shaken_road,
    sun_and_cloud,
    sunny_road,
    undergrowth,
)
from tools.fusion.scenes.themes.nuisances import (
    at_the_lens,
    blinds,
    blinking,
    boughs_against_sky,
    hard_light,
    lightning,
    lights_out,
    rough_water,
    trees,
    wet_glass,
)

Theme = Callable[[Draw], None]

# Each series of scenes, by its first seed. Its themes are taken in turn, so one that stands twice is twice as common.
SERIES: dict[int, tuple[Theme | None, ...]] = {
    0: (None,),
    100_000: (
        *(lingerers, blinds, hard_light, lingerers, at_the_lens, wet_glass),
        *(dim_visitors, hard_light, lingerers, at_the_lens, lights_out, dim_visitors),
    ),
    200_000: (
        *(sunny_road, loiterers, sun_and_cloud, sunny_road, loiterers),
        *(lightning, sunny_road, loiterers, wet_glass, hard_light),
    ),
    300_000: (busy_road, undergrowth, trees, busy_road, blinking, undergrowth, trees, blinds),
    400_000: (pale_figures, at_work, pale_figures, blinking, loiterers, pale_figures, at_work, blinking),
    500_000: (
        *(boughs_against_sky, shaken_road, boughs_against_sky, rough_water, blinds),
        *(boughs_against_sky, shaken_road, boughs_against_sky, rough_water, doors),
    ),
    600_000: (plain_things,),
}


def theme_of(seed: int) -> Theme | None:
    themes = SERIES[max(first for first in SERIES if first <= seed)]
    return themes[seed % len(themes)]
