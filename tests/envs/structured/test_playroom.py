import gymnasium as gym
import pytest

import exploregym as eg

LIGHT = ["look right", "look right", "hand to eye", "use"]
MUSIC = ["look right", "hand to eye", "use"]
DARK = ["look left", "hand to eye", "use"]
BELL = ["look left", "marker to eye", "look left", "look left", "hand to eye", "use"]


def play(*moves):
    env = gym.make("Playroom-v0", render_mode="ansi")
    env.reset(seed=0)
    for name in (name for part in moves for name in part):
        obs, reward, terminated, _, info = env.step(env.unwrapped.action_names.index(name))
    met = {
        name for name, goal in env.unwrapped.goals.items() if goal.items() <= set(enumerate(obs))
    }
    assert terminated == info["is_success"] == (reward == 1)
    return met, reward


@pytest.mark.parametrize(
    ("moves", "met", "reward"),
    [
        ([LIGHT], {"light on", "music off"}, 0),
        ([LIGHT, MUSIC], {"light on", "music on"}, 0),
        ([LIGHT, ["use"], MUSIC], {"light off", "music off"}, 0),
        ([LIGHT, ["use"], BELL], {"light off", "music off", "bell"}, 0),
        ([LIGHT, MUSIC, ["look left"], BELL], {"light on", "music on", "bell"}, 0),
        ([LIGHT, MUSIC, DARK, BELL], {"light off", "music on", "bell", "monkey"}, 1),
        ([LIGHT, ["use"], BELL, ["look left"]], {"light off", "music off"}, 0),
    ],
)
def test_each_event_needs_the_ones_before(moves, met, reward):
    assert play(*moves) == (met, reward)


def test_the_monkey_is_far_but_certain():
    assert eg.solve("Playroom-v0", horizon=10).value == 0
    assert eg.solve("Playroom-v0", horizon=16).value == pytest.approx(1)
