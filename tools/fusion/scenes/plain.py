"""Featureless visitors and places, which must not be taken for light or shadow."""

from dataclasses import replace

import cv2
import numpy as np

from edgekde.synthetic.actors import Actor
from edgekde.synthetic.backdrops import Backdrop
from edgekde.synthetic.textures import Random, colours, spread, tinted, waves


def plain_backdrop(random: Random, busy: Backdrop) -> Backdrop:
    """One colour, with perhaps a slope of light or an even grain."""
    colour = colours(random, 1, random.choice([0, 0.2]), 0.1, 240)[0] * (random.random() < 0.9)
    slope = random.uniform(0, 0.4) * (random.random() < 0.4) * waves(random, busy.size, 2 * busy.size.height)
    grain = spread(random, 1, 25) * (random.random() < 0.5) * waves(random, busy.size, spread(random, 1, 8))
    return replace(busy, image=(tinted(np.exp(slope), colour) + tinted(grain)).clip(0, 255))


def plain_actor(random: Random, actor: Actor) -> Actor:
    """Its outline, or a box or oval as tall, in one colour; or its own looks, overexposed."""
    covers = [pose[..., 3] for pose in actor.poses]
    kind = random.choice(["box", "oval", "outline", "glare"], p=[0.45, 0.15, 0.25, 0.15])
    if kind == "glare":
        gain = np.float32([spread(random, 2, 8)] * 3 + [1])
        return replace(actor, poses=[np.minimum(pose * gain, 255 * pose[..., 3:]) for pose in actor.poses])
    if kind != "outline":
        height = len(covers[0])
        width = max(3, round(height * spread(random, 0.35, 1.6)))
        cover = np.full((height, width), kind == "box", np.float32)
        covers = [cv2.ellipse(cover, ((width / 2, height / 2), (width, height), 0), 1, -1)]
    colour = colours(random, 1, random.choice([0, 0, 0.6]), 1, 330)[0]
    poses = [np.dstack([tinted(cover, colour), cover]) for cover in covers]
    return replace(actor, poses=poses, shadow=actor.shadow if random.random() < 0.3 else None, reflection=0)
