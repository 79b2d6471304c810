"""Trials of what fools motion sensors: generated scenes with one nuisance and one real visitor.

    python -m tools.trials [--seeds FIRST COUNT] [TRIAL ...]

Each seed draws the background, the visitor, and the nuisance's strength and timing. A trial passes when it has
exactly one event, announced within a second of the visitor's entry and ending within two of their leaving.
"""

import argparse
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edgekde.pipeline import PipelineSettings, steps
from edgekde.synthetic import camera, clutter, lens, light
from edgekde.synthetic.actors import Waypoint
from edgekde.synthetic.backdrops import backdrop
from edgekde.synthetic.scene import Curve, Scene, curve, frame_times, pulse
from edgekde.synthetic.stories import walker
from edgekde.synthetic.textures import Random, patches, spread
from edgekde.types import Frame, Picture, Size
from edgekde.types.events import Event

ALWAYS = curve((0, 1))
VISIT_S = 5


@dataclass
class Trial:
    """A recipe changes the scene and these fields. The visitor's height and travel are fractions of the picture."""

    random: Random
    scene: Scene
    enter_s: float
    height: float
    travel: float
    growth: float = 1
    fidget: float = 0
    noise: Curve = ALWAYS

    @property
    def size(self) -> Size:
        return self.scene.backdrop.size

    def between(self, low: float, high: float) -> float:
        return spread(self.random, low, high)

    def spell(self, settle_s: float) -> Curve:
        """On and off again, well before the visitor."""
        on_s = self.random.uniform(4, 8)
        return pulse(on_s, on_s + self.random.uniform(2, 6), settle_s)

    def onset(self, settle_s: float) -> Curve:
        return pulse(self.random.uniform(4, 8), 999, settle_s)

    def over(self, *effects: Callable) -> None:
        self.scene.over.extend(effects)


TRIALS: dict[str, Callable[[Trial], None]] = {}


def _recipe(recipe: Callable[[Trial], None]) -> None:
    TRIALS[recipe.__name__.replace("_", "-")] = recipe


@_recipe
def just_started(t: Trial) -> None:
    t.enter_s = t.between(2, 3)


@_recipe
def distant(t: Trial) -> None:
    t.height, t.travel = t.between(0.09, 0.13), 0.3


@_recipe
def fills_the_picture(t: Trial) -> None:
    t.height = t.between(1.4, 2.4)


@_recipe
def creeps(t: Trial) -> None:
    t.travel = t.between(0.05, 0.1)


@_recipe
def moves_in_place(t: Trial) -> None:
    t.travel, t.fidget = 0, t.between(0.4, 1)


@_recipe
def walks_at_the_camera(t: Trial) -> None:
    t.travel, t.growth = 0, t.between(1.5, 2.5)


@_recipe
def exposure(t: Trial) -> None:
    t.over(light.exposure(t.between(1.2, 1.6) ** t.random.choice([-1, 1]), t.spell(t.between(0.05, 1))))


@_recipe
def lamp(t: Trial) -> None:
    t.over(light.lamp_off(t.random, t.scene.backdrop, t.between(0.15, 0.6), t.spell(t.between(0.05, 0.6))))


@_recipe
def lamp_then_visitor(t: Trial) -> None:
    t.over(light.lamp_off(t.random, t.scene.backdrop, t.between(0.15, 0.6), pulse(-1, t.enter_s - 2)))


@_recipe
def porch_light(t: Trial) -> None:
    t.over(light.exposure(0.4, ALWAYS), light.spotlight(t.random, t.size, t.between(0.7, 2.5), t.spell(0.2)))


@_recipe
def infrared(t: Trial) -> None:
    t.over(light.infrared(t.random, t.scene.backdrop, t.spell(0.01)))


@_recipe
def infrared_then_visitor(t: Trial) -> None:
    t.over(light.exposure(t.between(0.2, 0.5), pulse(t.enter_s - 4, t.enter_s - 2, 0.1)))
    t.over(light.infrared(t.random, t.scene.backdrop, pulse(t.enter_s - 2, 999, 0.01)))


@_recipe
def clouds(t: Trial) -> None:
    t.over(light.clouds(t.random, t.size, t.between(0.3, 0.6), t.between(3, 10), t.onset(2)))


@_recipe
def sun_and_shadows(t: Trial) -> None:
    t.scene.behind.append(light.sunshine(t.random, t.scene.backdrop, t.between(0.4, 1.1), t.spell(t.between(0.7, 3))))


@_recipe
def headlights(t: Trial) -> None:
    t.over(light.exposure(t.between(0.2, 0.4), ALWAYS))
    t.over(*(light.beam(t.random, t.size, t.between(2, 5), start_s, t.between(2, 5)) for start_s in (4, 10)))


@_recipe
def visitor_in_headlights(t: Trial) -> None:
    t.over(light.exposure(t.between(0.2, 0.4), ALWAYS))
    t.over(light.beam(t.random, t.size, t.between(2, 5), t.enter_s - t.between(0.5, 2), t.between(3, 5)))


@_recipe
def rain(t: Trial) -> None:
    t.over(light.infrared(t.random, t.scene.backdrop, ALWAYS))
    t.over(lens.rain(t.random, t.size, round(t.between(20, 90)), t.onset(t.between(1, 8))))


@_recipe
def insects(t: Trial) -> None:
    t.over(light.infrared(t.random, t.scene.backdrop, ALWAYS))
    t.over(*(lens.insect(t.random, t.size, start_s, t.between(0.15, 0.8)) for start_s in (4, 8, 12)))


@_recipe
def dusk(t: Trial) -> None:
    late, gain = t.onset(t.between(5, 12)), t.between(3, 7)
    t.over(light.exposure(t.between(0.25, 0.45), late))
    t.noise = lambda time_s: 1 + gain * late(time_s)


@_recipe
def clock(t: Trial) -> None:
    t.over(camera.clock(t.random, t.size))


@_recipe
def shake(t: Trial) -> None:
    t.scene.shift = camera.shake(t.random, t.between(0.004, 0.015) * t.size.height, t.spell(0.3))


@_recipe
def lost_packets(t: Trial) -> None:
    t.over(camera.lost_packets(5, 5 + t.between(0.2, 2), t.random.choice([0, t.random.random()]), smear=False))
    t.over(camera.lost_packets(11, 11 + t.between(0.2, 2), t.between(0.2, 0.9), smear=True))


@_recipe
def foliage(t: Trial) -> None:
    crown = patches(t.random, t.size, 0.5, t.between(0.15, 0.5), 0.8)
    t.scene.behind.append(clutter.foliage(t.random, t.size, crown, t.between(0.008, 0.04), ALWAYS))


@_recipe
def gust(t: Trial) -> None:
    crown = patches(t.random, t.size, 0.5, t.between(0.15, 0.5), 0.8)
    t.scene.behind.append(clutter.foliage(t.random, t.size, crown, t.between(0.008, 0.03), t.spell(1)))


@_recipe
def water(t: Trial) -> None:
    t.scene.behind.append(clutter.water(t.random, t.size, t.between(0.2, 0.6), t.between(0.08, 0.25), ALWAYS))


@_recipe
def floodlight(t: Trial) -> None:
    t.over(light.exposure(0.35, ALWAYS), light.patterned_light(t.random, t.size, t.between(0.8, 2.5), t.spell(0.2)))


@_recipe
def sliding_light(t: Trial) -> None:
    pattern = light.patterned_light(t.random, t.size, t.between(0.8, 2.5), t.spell(0.5), t.between(0.2, 0.8))
    t.over(light.exposure(0.35, ALWAYS), pattern)


@_recipe
def blinking_lights(t: Trial) -> None:
    t.over(light.exposure(0.5, ALWAYS), light.bulbs(t.random, t.size, round(t.between(4, 24)), t.between(0.5, 2)))


@_recipe
def lights_out(t: Trial) -> None:
    """The camera's gain creeps up on a noisy room, with light under the door."""
    gain = curve((6, 0), (9, 1))
    t.over(light.lamp_off(t.random, t.scene.backdrop, 0.05, pulse(6, 999, 0.05)), light.lit_gap(t.random, t.size, 25))
    t.over(light.exposure(8, gain))
    t.noise = lambda time_s: 1 + 3 * gain(time_s)


@_recipe
def blinds(t: Trial) -> None:
    t.scene.behind.append(clutter.blinds(t.random, t.size, t.between(0.01, 0.04), t.onset(1)))


@_recipe
def mist(t: Trial) -> None:
    t.over(
        light.infrared(t.random, t.scene.backdrop, ALWAYS), lens.mist(t.random, t.size, t.between(0.2, 0.5), t.onset(3))
    )


@_recipe
def snow(t: Trial) -> None:
    flakes = lens.flakes(t.random, t.size, round(t.between(15, 70)), t.between(0.25, 0.8), t.onset(3))
    t.over(light.infrared(t.random, t.scene.backdrop, ALWAYS), flakes)


@_recipe
def moth(t: Trial) -> None:
    t.over(light.infrared(t.random, t.scene.backdrop, ALWAYS), lens.moth(t.random, t.size, t.spell(0.1)))


@_recipe
def cobweb(t: Trial) -> None:
    t.over(light.infrared(t.random, t.scene.backdrop, ALWAYS), lens.cobweb(t.random, t.size, t.spell(1)))


@_recipe
def drops(t: Trial) -> None:
    t.over(lens.drops(t.random, t.size, round(t.between(10, 40)), 30))


@_recipe
def dim_visitor(t: Trial) -> None:
    t.height, t.travel = t.between(0.12, 0.25), 0.3
    t.over(light.infrared(t.random, t.scene.backdrop, ALWAYS), light.exposure(t.between(0.25, 0.4), ALWAYS, 15))


def stage(name: str, seed: int, size: Size) -> Trial:
    random = np.random.default_rng([zlib.crc32(name.encode()), seed])
    trial = Trial(random, Scene(backdrop(random, size)), random.uniform(20, 23), random.uniform(0.2, 0.45), 0.75)
    TRIALS[name](trial)
    half, feet = trial.travel / 2 * random.choice([-1, 1]), random.uniform(0.6, 0.8) + trial.height / 3
    path = [Waypoint(trial.enter_s, 0.5 - half, feet, trial.height)]
    path.append(
        Waypoint(trial.enter_s + VISIT_S, 0.5 + half, feet + (trial.growth - 1) / 6, trial.height * trial.growth)
    )
    trial.scene.actors.append(walker(random, trial.scene, path, trial.fidget))
    # Sensor noise comes before what the stream does to a picture.
    place = 0 if name == "lost-packets" else len(trial.scene.over)
    trial.scene.over.insert(place, camera.noise(random, size, lambda time_s: 1.5 * trial.noise(time_s)))
    return trial


def frames(scene: Scene, times_s: Iterable[float]) -> Iterator[Frame]:
    for time_s in times_s:
        luma, red, blue = cv2.split(cv2.cvtColor(scene.render(time_s)[0], cv2.COLOR_BGR2YCrCb))
        yield Frame(Picture(luma, (blue, red)), time_s, scene.backdrop.size)


def events(scene: Scene, times_s: Iterable[float], **settings: object) -> list[Event]:
    return [event for step in steps(frames(scene, times_s), PipelineSettings(**settings)) for event in step.finished]


def faults(name: str, seed: int, size: Size = Size(320, 240), fps: float = 10) -> list[str]:  # noqa: B008
    trial = stage(name, seed, size)
    found = events(trial.scene, frame_times(trial.enter_s + VISIT_S + 3, fps))
    visit = next((event for event in found if 0 <= event.announced - trial.enter_s <= 1), None)
    wrong = [f"event from {event.start:.1f} to {event.end:.1f} s" for event in found if event is not visit]
    if visit is None:
        wrong.append(f"the visitor at {trial.enter_s:.1f} s is not announced in time")
    elif abs(visit.end - trial.enter_s - VISIT_S) > 2:
        wrong.append(f"the visit from {trial.enter_s:.1f} s ends at {visit.end:.1f} s")
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", default=list(TRIALS), help=", ".join(TRIALS))
    parser.add_argument("--seeds", nargs=2, type=int, default=[1000, 8], metavar=("FIRST", "COUNT"))
    args = parser.parse_args()
    cv2.setNumThreads(1)
    seeds, passed = range(args.seeds[0], sum(args.seeds)), 0
    for name in args.trials:
        failures = [f"seed {seed}: {', '.join(wrong)}" for seed in seeds if (wrong := faults(name, seed))]
        passed += len(seeds) - len(failures)
        print(f"{name:22} {len(seeds) - len(failures)} of {len(seeds)}  {'; '.join(failures)}", flush=True)
    total = len(seeds) * len(args.trials)
    print(f"{passed} of {total} pass ({passed / total:.1%})")


if __name__ == "__main__":
    main()
