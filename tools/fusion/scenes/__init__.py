"""The random scenes that the fusion graph is fitted on. Each seed draws its own mix of visitors and nuisances.

The ranges are set wide on purpose: a real camera should look like one more draw, not like an exception.
"""

from edgekde.synthetic import camera
from edgekde.synthetic.backdrops import backdrop, littered
from edgekde.synthetic.scene import Scene, curve
from edgekde.synthetic.textures import Random, spread
from edgekde.types import Size
from tools.fusion.scenes.draw import Draw
from tools.fusion.scenes.equipment import add_camera, add_things_at_the_lens
from tools.fusion.scenes.lighting import add_light
from tools.fusion.scenes.plain import plain_actor, plain_backdrop
from tools.fusion.scenes.surroundings import add_clutter
from tools.fusion.scenes.themes import Theme
from tools.fusion.scenes.visitors import add_actors


def random_scene(random: Random, size: Size, duration_s: float, theme: Theme | None = None) -> Scene:
    scene = Scene(backdrop(random, size))
    draw = Draw(random, scene, duration_s, night=random.random() < 0.42)
    if theme:
        theme(draw)
        if draw.has_camera:
            add_camera(draw)
        return scene
    plain = draw.chance(0.1)
    if plain and draw.chance(0.65):
        scene.backdrop = plain_backdrop(random, scene.backdrop)
    elif draw.chance(0.6):
        scene.backdrop = littered(random, scene.backdrop)
    add_clutter(draw)
    add_actors(draw)
    if plain:
        scene.actors = [plain_actor(random, actor) for actor in scene.actors]
        if draw.chance(0.5):
            sigma = spread(random, 0.3, 3) * draw.chance(0.6)
            return Scene(scene.backdrop, scene.actors, over=[camera.noise(random, size, curve((0, sigma)))])
    add_light(draw)
    add_things_at_the_lens(draw)
    add_camera(draw)
    return scene
