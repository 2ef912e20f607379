import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.agents.structured.goals import Goals
from exploregym.problem import Problem
from exploregym.spaces import Keys

SPACE = gym.spaces.MultiDiscrete([3, 4], start=[1, 0])


def read(given, space=SPACE):
    return Goals(given, Problem(space, gym.spaces.Discrete(2)), "it")


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ([2, 3], [(2, 3)]),
        ({(1, 0), (3, 3)}, [(1, 0), (3, 3)]),
        ({1: 2}, [(1, 2), (2, 2), (3, 2)]),
        ({"0": 3, "1": [2, 9]}, [(3, 2), (3, 3)]),
        (lambda obs: obs[0] == obs[1], [(1, 1), (2, 2), (3, 3)]),
    ],
)
def test_each_form_of_goal_meets_the_right_observations(goal, expected):
    for goals in (read([goal]), read(read([goal]).plain)):
        met, found = np.zeros(1, bool), []
        for key in range(12):
            goals.match_key(key, met)
            found += [tuple(Keys(SPACE).observation(key))] * int(met[0])
        assert found == expected


def test_a_range_of_a_box_may_be_open():
    goals, met = (
        read([{0: [0.5, np.inf]}, {1: [-1, 0]}], gym.spaces.Box(-1, 1, (2,))),
        np.zeros(2, bool),
    )
    goals.match(np.array([0.5, 0.1]), met)
    assert met.tolist() == [True, False]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ([], "from 1 to 1,000 goals"),
        (3, "as a list"),
        ({0: 1}, "as a list"),
        ([3], "which has 2 numbers"),
        (["door"], "Cannot read"),
        ([[0, 0]], "within 1 to 3"),
        ([[1.5, 0]], "No observation meets"),
        ([{1: [3, 2]}], "No observation meets"),
        ([{1: np.nan}], "No observation meets"),
        ([{2: 0}], "Use 0 to 1"),
        ([lambda obs: False], "is empty"),
    ],
)
def test_a_bad_goal_is_refused(given, words):
    with pytest.raises(eg.InputError, match=words):
        read(given)


@pytest.mark.parametrize("name", ["h-dqn", "h-dqn:form=neural", "intrinsic-options"])
def test_an_environment_without_goals_is_refused(name):
    with pytest.raises(eg.InputError, match=r"needs goals.*goals=\[3, 7\]"):
        eg.agents.make(name, "Chain-v0")


@pytest.mark.parametrize(
    "name",
    [
        "h-dqn",
        "intrinsic-options",
        "self-play",
        "factored-psrl",
        "factored-ucrl",
        "bootstrapped-dqn",
    ],
)
def test_continuous_actions_are_refused(name):
    with pytest.raises(eg.InputError, match="Discrete"):
        eg.agents.make(name, gym.make("Pendulum-v1"))


def test_the_temple_declares_goals_that_its_best_path_meets_in_turn():
    env = gym.make("MiniMontezuma-v0", level="one-room")
    goals, policy = Goals(None, Problem.of(env), "it"), eg.solve(env, gamma=0.9).policy
    met, order, ended = np.zeros(3, bool), [], False
    env.reset(seed=0)
    while not ended:
        obs, _, ended, *_ = env.step(policy[env.unwrapped.world.state])
        goals.match(obs, met)
        order += [name for name in np.compress(met, goals.names) if name not in order]
    assert order == ["key 1", "door 1", "treasure 1"]
