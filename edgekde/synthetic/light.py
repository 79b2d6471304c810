"""Changes of light. Each effect follows `amount`, a curve from 0 (absent) to 1."""

import math

import cv2
import numpy as np

from edgekde.synthetic.actors import Actor
from edgekde.synthetic.backdrops import SURFACES, Backdrop
from edgekde.synthetic.scene import Curve, Effect
from edgekde.synthetic.textures import (
    Random,
    blurred,
    colours,
    glow,
    patches,
    pixel_grid,
    spread,
    tinted,
    wander,
    waves,
)
from edgekde.types import Image, Size


def relit(gain: Image, amount: Curve) -> Effect:
    change = np.asarray(gain - 1, np.float32)

    def effect(image: Image, time_s: float) -> Image:
        return cv2.scaleAdd(image * change, amount(time_s), image) if amount(time_s) else image

    return effect


def exposure(gain: float, amount: Curve, offset: float = 0) -> Effect:
    return lambda image, time_s: cv2.addWeighted(
        image, 1 + (gain - 1) * amount(time_s), image, 0, offset * amount(time_s)
    )


def lamp_off(random: Random, backdrop: Backdrop, left: float, amount: Curve) -> Effect:
    """About `left` of the light remains, from another direction and of another colour."""
    size = backdrop.size
    slope = random.uniform(0, 0.45) * waves(random, size, size.height * random.uniform(0.4, 1.2))
    facets = backdrop.per_surface(random.normal(0, spread(random, 0.01, 0.2), SURFACES))
    cast = patches(random, size, spread(random, 0.15, 0.6), 0.2, spread(random, 0.2, 2)) * random.normal(0, 0.2)
    return relit(tinted(left * np.exp(slope + facets + cast), _tint(random, 0.15)), amount)


def spotlight(random: Random, size: Size, strength: float, amount: Curve) -> Effect:
    """A lamp that lights one part of the scene."""
    x, y, radius = random.random(), random.random(), spread(random, 0.12, 0.8)
    pool = glow(size, x, y, radius * spread(random, 0.7, 2), radius, spread(random, 0.6, 3))
    return relit(1 + tinted(pool, strength * _tint(random, 0.15)), amount)


def white_balance(random: Random, amount: Curve) -> Effect:
    return relit(_tint(random, 0.1), amount)


def sunshine(random: Random, backdrop: Backdrop, strength: float, amount: Curve) -> Effect:
    """The sun comes out: some surfaces catch it, and sharp shadows appear."""
    facing = backdrop.per_surface(1 - random.random(SURFACES) ** 2 * random.uniform(0.2, 1.1))
    shade = patches(random, backdrop.size, spread(random, 0.06, 0.5), random.uniform(0, 0.3), spread(random, 0.1, 1))
    warm = np.array([random.uniform(0.5, 1), random.uniform(0.9, 1), 1])
    return relit((1 + tinted(strength * facing * (1 - shade), warm)) / (1 + strength * random.uniform(0, 0.6)), amount)


def clouds(random: Random, size: Size, depth: float, crossing_s: float, amount: Curve) -> Effect:
    """Soft shade that takes `crossing_s` to drift across the picture."""
    sky = Size(4 * size.width, size.height)
    shade = patches(random, sky, spread(random, 0.4, 1.6), 0.45, spread(random, 0.7, 3))
    gain = tinted(np.hstack([shade, shade[:, ::-1], shade]), -depth * np.array([random.uniform(0.75, 1), 0.95, 1]))
    speed = random.choice([-1, 1]) * size.width / crossing_s

    def effect(image: Image, time_s: float) -> Image:
        x = round(time_s * speed) % (2 * sky.width)
        return image * (1 + amount(time_s) * gain[:, x : x + size.width])

    return effect


def beam(random: Random, size: Size, strength: float, start_s: float, crossing_s: float) -> Effect:
    """A pool of light, from headlights or a torch, that sweeps across once."""
    across, hardness = spread(random, 0.1, 0.6), random.uniform(0.8, 2)
    down, tint = across * spread(random, 0.4, 1.3), strength * _tint(random, 0.1)
    ends = np.array([-1.6 * across, 1 + 1.6 * across])[:: random.choice([-1, 1])]
    heights, haze = random.uniform(0.2, 0.95, 2), 8.0 * (random.random() < 0.33)

    def effect(image: Image, time_s: float) -> Image:
        progress = (time_s - start_s) / crossing_s
        if not 0 < progress < 1:
            return image
        x, y = (float(np.interp(progress, (0, 1), values)) for values in (ends, heights))
        lit: Image = image + (image + haze) * tinted(glow(size, x, y, across, down, hardness), tint)
        return lit

    return effect


def infrared(random: Random, backdrop: Backdrop, amount: Curve) -> Effect:
    """Grey, lit from the camera, with materials that reflect unlike they do by day."""
    mix = np.tile(random.dirichlet([1, 1.5, 2]), (3, 1))
    radius, floor = random.uniform(0.4, 1.1), random.uniform(0.15, 0.7)
    x, y = random.uniform(0.35, 0.65, 2).tolist()
    lit = floor + random.uniform(0.3, 1) * glow(backdrop.size, x, y, radius * 1.2, radius)
    gain = tinted(lit * np.exp(backdrop.per_surface(random.normal(0, spread(random, 0.01, 0.25), SURFACES))))

    def effect(image: Image, time_s: float) -> Image:
        return cv2.transform(image, mix) * gain if amount(time_s) > 0.5 else image

    return effect


def light_pattern(random: Random, size: Size) -> Image:
    """From 0 to 1: light with hard edges, as it falls past railings or through a window, a doorway or leaves."""
    x, y = np.moveaxis((pixel_grid(size) - random.uniform(0, size).astype(np.float32)) / size.height, 2, 0)
    angle, skew = random.normal(0, 0.5), random.normal(0, 0.4)
    along, across = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle + skew) - x * math.sin(angle + skew)
    kind = random.choice(["rays", "panes", "wedge", "leaves"])
    if kind == "rays":
        bearing = np.arctan2(along, across + spread(random, 0.3, 3))
        lit = (np.sin(bearing * spread(random, 10, 90)) > random.uniform(-0.9, 0)) | (across < 0)
        lit = lit * glow(size, *random.uniform(0.2, 0.9, 2).tolist(), *random.uniform(0.25, 1, 2).tolist())
    elif kind == "panes":
        (width, height), panes = random.uniform(0.05, 0.4, 2), random.integers(1, 4, 2) / 2
        lit = (abs(along) < width) & (abs(across) < height)
        lit &= ((along / width + 1) * panes[0] % 1 > 0.1) & ((across / height + 1) * panes[1] % 1 > 0.1)
    elif kind == "wedge":
        lit = (abs(along) < spread(random, 0.02, 0.5) + random.uniform(0, 1) * across) & (across > 0)
        lit = lit * np.exp(-abs(across) * random.uniform(0, 3))
    else:
        lit = patches(random, size, spread(random, 0.04, 0.4), random.uniform(0.15, 0.7), 0.1)
    return blurred(lit.astype(np.float32), size.height * spread(random, 0.002, 0.02))


def patterned_light(random: Random, size: Size, strength: float, amount: Curve, speed: float = 0) -> Effect:
    """A `light_pattern` that comes and goes, and slides at `speed` picture heights a second."""
    change = tinted(light_pattern(random, size), strength * _tint(random, 0.15))
    velocity = speed * size.height * np.array([random.choice([-1, 1]), random.normal(0, 0.3)])

    def effect(image: Image, time_s: float) -> Image:
        if not amount(time_s):
            return image
        move = np.column_stack([np.eye(2), velocity * time_s])
        slid = cv2.warpAffine(change, move, size, borderMode=cv2.BORDER_REFLECT) if speed else change
        return cv2.scaleAdd(image * slid, amount(time_s), image)

    return effect


def television(random: Random, size: Size, strength: float) -> Effect:
    """Light from a screen out of view, which takes a new colour at each cut."""
    pool = glow(size, *random.random(2).tolist(), *random.uniform(0.3, 1, 2).tolist())
    pool *= 1 - random.uniform(0, 0.8) * patches(random, size, spread(random, 0.1, 0.5), 0.35, spread(random, 0.1, 1))
    tints, cut_s, flicker = colours(random, 64, 0.5, 0.1, 1), spread(random, 0.4, 3), wander(random, 1.5)
    return lambda image, time_s: (
        image * (1 + tinted(pool, strength * (1 + 0.12 * flicker(time_s)) * tints[int(time_s / cut_s) % len(tints)]))
    )


def bulbs(random: Random, size: Size, count: int, period_s: float | None) -> Effect:
    """Small lamps with halos, in a row or a cluster. With a period they blink, together or in turn."""
    steps = random.normal(0, 0.03, 2) + random.normal(0, spread(random, 0.004, 0.05), (count, 2))
    places = np.rint((random.uniform(0.1, 0.9, 2) + (steps - steps.mean(0) * random.random()).cumsum(0)) * size)
    tints, radius = colours(random, count, random.choice([0.1, 0.8]), 90, 255), spread(random, 0.004, 0.025)
    halo, spill, groups = random.uniform(0, 4), radius * spread(random, 1, 4), min(count, int(random.integers(1, 4)))
    layers = np.zeros((groups, size.height, size.width, 3), np.float32)
    for index, (place, tint) in enumerate(zip(places.astype(int).tolist(), tints.tolist(), strict=True)):
        cv2.circle(layers[index % groups], place, round(radius * size.height), tint, -1)
    for layer in layers:
        layer += halo * blurred(layer, spill * size.height)
    duty = random.uniform(0.2, 0.7)

    def effect(image: Image, time_s: float) -> Image:
        for group, layer in enumerate(layers):
            if period_s is None or (time_s / period_s + group / groups) % 1 < duty:
                image += layer
        return image

    return effect


def lit_gap(random: Random, size: Size, shine: float) -> Effect:
    """Light from the next room, under a door or round a blind, which stays when the lamps here go out."""
    gap = np.zeros((size.height, size.width), np.float32)
    start, angle = random.uniform(0.1, 0.9, 2) * size, random.choice([0, np.pi / 2]) + random.normal(0, 0.1)
    end = start + size.height * random.uniform(0.1, 0.6) * np.array([np.cos(angle), np.sin(angle)])
    cv2.line(gap, start.astype(int).tolist(), end.astype(int).tolist(), shine, int(random.integers(1, 6)))
    layer = tinted(gap + random.uniform(0, 2) * blurred(gap, size.height / 30))
    return lambda image, time_s: image + layer


def carried_lamp(random: Random, size: Size, actor: Actor) -> Effect:
    """The pool of a torch or of headlights, which goes along beside the actor."""
    reach, sweep, strength = random.normal(0, 1), wander(random, 0.4), spread(random, 0.4, 4)

    def effect(image: Image, time_s: float) -> Image:
        if not actor.on_stage(time_s):
            return image
        _, x, y, height = actor.position(time_s)
        pool = glow(size, x + height * (reach + 0.3 * sweep(time_s)), y, 0.9 * height, 0.35 * height)
        return image * tinted(1 + strength * pool)

    return effect


def _tint(random: Random, saturation: float) -> Image:
    return colours(random, 1, saturation, 1, 1).reshape(3)
