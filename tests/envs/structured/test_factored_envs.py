import collections

import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg


def tanks(**changes):
    """A three-level tank that a pump fills, and a lamp that lights when the tank is full."""
    fill = [[[1, 0, 0], [0.2, 0.8, 0]], [[0.5, 0.5, 0], [0, 0.2, 0.8]], [[0, 0.5, 0.5], [0, 0, 1]]]
    return {
        "transitions": [
            {"parents": [0], "table": fill},
            {"parents": [0], "actions": [0, 0], "table": [[[1, 0]], [[1, 0]], [[0.1, 0.9]]]},
        ],
        "rewards": [
            {"parents": [1], "actions": [0, 0], "table": [[0], [1]]},
            {"parents": [], "table": [0, -0.25]},
        ],
    } | changes


def test_the_flat_model_is_the_product_of_the_factors():
    env = gym.make("FactoredMDP-v0", **tanks()).unwrapped
    assert env.observation_space == gym.spaces.MultiDiscrete([3, 2])
    assert env.reward_bounds == (-0.25, 1)
    # A full tank and a lit lamp is state 5. Without the pump the tank may drop a level.
    assert env.model.outcomes(5, 0) == pytest.approx(
        np.array([(0.05, 2, 1, 0), (0.45, 3, 1, 0), (0.05, 4, 1, 0), (0.45, 5, 1, 0)])
    )
    assert env.model.outcomes(0, 1) == [(0.2, 0, -0.25, False), (0.8, 2, -0.25, False)]


def test_steps_follow_the_model():
    env = gym.make("FactoredMDP-v0", **tanks(start=[2, 1]))
    env.reset(seed=0)
    seen = collections.Counter()
    for _ in range(2000):
        assert env.reset()[0].tolist() == [2, 1]
        obs, reward, *_ = env.step(0)
        seen[(*obs.tolist(), reward)] += 1 / 2000
    expected = {(1, 0, 1): 0.05, (1, 1, 1): 0.45, (2, 0, 1): 0.05, (2, 1, 1): 0.45}
    assert seen == pytest.approx(expected, abs=0.03)


def test_sysadmin_by_hand():
    model = gym.make("SysAdmin-v0", size=3).unwrapped.model

    def chance(state, action, after):
        return sum(p for p, to, *_ in model.outcomes(state, action) if to == after)

    assert chance(0b111, 3, 0b111) == pytest.approx(0.95**3)
    # Machine 0 is down, which endangers machine 1 but not machine 2.
    assert chance(0b011, 3, 0b111) == pytest.approx(0.05 * 0.5 * 0.95)
    assert chance(0b011, 0, 0b111) == pytest.approx(0.5 * 0.95)
    assert model.expected_rewards[0b011] == pytest.approx(2 / 3)
    star = gym.make("SysAdmin-v0", size=3, topology="star").unwrapped.structure["transitions"]
    assert [factor["parents"] for factor in star] == [[0], [0, 1], [0, 2]]


@pytest.mark.parametrize("size", [1, 62])
def test_any_size_steps_within_its_bounds(size):
    env = gym.make("SysAdmin-v0", size=size, render_mode="rgb_array")
    env.reset(seed=0)
    obs, reward, *_ = env.step(0)
    assert obs in env.observation_space
    assert reward == env.unwrapped.reward_bounds[1] == pytest.approx(1)
    assert env.render().shape == (320, 320, 3)
    assert (env.unwrapped.model is None) == (size == 62)


def test_the_structure_reveals_no_tables():
    structure = gym.make("SysAdmin-v0").unwrapped.structure
    assert {key for part in structure.values() for f in part for key in f} == {"parents", "actions"}


def first(**factor):
    description = tanks()
    description["transitions"][0] |= factor
    return description


@pytest.mark.parametrize(
    ("description", "words"),
    [
        (first(parents=[2]), "variables from 0 to 1"),
        (first(parents=[0, 0]), "distinct"),
        (first(parents=[0.5]), "whole numbers"),
        (first(parents=[1]), r"shape \(3, 2, 3\).*call for \(2, 2, 3\)"),
        (first(actions=[0, 2]), "without gaps"),
        (first(action=[0, 1]), "Did you mean 'actions'"),
        (first(table=np.full((3, 2, 3), 0.3)), "sum to 1"),
        (first(table=np.full((3, 2, 3), np.nan)), "finite"),
        (first(table=[[1], [1, 2]]), "table of finite"),
        (tanks(rewards=None), "Give rewards as a list"),
        (tanks(start=[3, 0]), "not in MultiDiscrete"),
    ],
)
def test_a_bad_description_is_refused(description, words):
    with pytest.raises(eg.InputError, match=words):
        gym.make("FactoredMDP-v0", **description)
