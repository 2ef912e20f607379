"""A room of toys whose effects depend on one another."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from exploregym.envs.mdps.base import ModelEnv
from exploregym.envs.structured import pictures
from exploregym.model import Model

TOYS = ("switch", "blue block", "ball", "red block", "bell")
SWITCH, BLUE, BALL, RED, BELL = range(5)
ACTIONS = (
    *("look left", "look right", "look at random", "look at hand", "look at marker"),
    *("hand to eye", "marker to eye", "use"),
)


class Scene(NamedTuple):
    """The toys on which the eye, hand and marker rest, and what is going on."""

    eye: int
    hand: int
    marker: int
    light: int = 0
    music: int = 0
    bell: int = 0
    monkey: int = 0


SIZES = (5, 5, 5, 2, 2, 2, 2)
START = Scene(eye=RED, hand=RED, marker=RED)


def outcomes(scene: Scene, action: str) -> list[Scene]:
    """The scenes that may follow, all equally likely."""
    scene = scene._replace(bell=0, monkey=0)
    looks = {
        "look left": [(scene.eye - 1) % len(TOYS)],
        "look right": [(scene.eye + 1) % len(TOYS)],
        "look at random": list(range(len(TOYS))),
        "look at hand": [scene.hand],
        "look at marker": [scene.marker],
    }
    if action in looks:
        return [scene._replace(eye=toy) for toy in looks[action]]
    if action == "hand to eye":
        return [scene._replace(hand=scene.eye)]
    if action == "marker to eye":
        return [scene._replace(marker=scene.eye)]
    return [use(scene) if scene.eye == scene.hand else scene]


def use(scene: Scene) -> Scene:
    if scene.hand == SWITCH:
        return scene._replace(light=1 - scene.light)
    if scene.hand in (BLUE, RED) and scene.light:
        return scene._replace(music=int(scene.hand == BLUE))
    if scene.hand == BALL and scene.marker == BELL:
        return scene._replace(bell=1, monkey=int(scene.music and not scene.light))
    return scene


class Playroom(ModelEnv):
    """Toys whose effects build on one another, and a monkey that cries out only after them all.

    After Singh, Barto and Chentanez (2004), with five toys in a circle in place of their grid. An
    eye, a hand and a marker each rest on a toy. The eye moves left, right, at random, to the hand
    or to the marker; the hand and the marker move to the eye; and a toy under both eye and hand can
    be used. The switch turns the light on and off. In the light, the blue block starts the music
    and the red one stops it. The ball flies to the marker, and rings the bell for a step if that is
    where it lies. If the bell rings in the dark while the music plays, the monkey cries out, which
    pays 1 and ends the episode. `goals` names these six salient events.
    """

    action_names = ACTIONS
    observation_names = Scene._fields

    def build(self) -> Model:
        self.observation_space = gym.spaces.MultiDiscrete(list(SIZES))
        place = Scene._fields.index
        self.goals = {
            "light on": {place("light"): 1},
            "light off": {place("light"): 0},
            "music on": {place("music"): 1},
            "music off": {place("music"): 0},
            "bell": {place("bell"): 1},
            "monkey": {place("monkey"): 1},
        }
        self.scenes, numbers, rows = [START], {START: 0}, []
        for state, scene in enumerate(self.scenes):  # The list grows as new scenes are met.
            for action, name in enumerate(ACTIONS):
                following = outcomes(scene, name)
                for after in following:
                    if after not in numbers:
                        numbers[after] = len(self.scenes)
                        self.scenes.append(after)
                    chance = 1 / len(following)
                    rows.append((state, action, numbers[after], chance, after.monkey, after.monkey))
        keys = np.ravel_multi_index(tuple(np.array(self.scenes).T), SIZES)
        return Model.from_outcomes(len(self.scenes), len(ACTIONS), *np.array(rows).T, keys=keys)

    def text(self) -> str:
        scene = self.scenes[self.world.state]
        tools = (
            f"{name} on {TOYS[toy]}" for name, toy in zip(Scene._fields, scene[:3], strict=False)
        )
        events = [name for name in Scene._fields[3:] if getattr(scene, name)]
        return f"{', '.join(tools)}\n{', '.join(events) or 'dark and quiet'}\n"

    def picture(self) -> NDArray[np.uint8]:
        return pictures.playroom(*self.scenes[self.world.state])
