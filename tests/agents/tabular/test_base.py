"""What every tabular agent does with observations, episode ends and ties."""

import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.agents.tabular import NAMES
from exploregym.problem import Problem
from exploregym.registry import AGENTS

LEARNERS = [name for name in NAMES if name not in ("uct", "phased-q")]
every_learner = pytest.mark.parametrize("name", LEARNERS)


@pytest.mark.parametrize("name", NAMES)
def test_it_declares_its_settings_and_names_an_encoder(name):
    settings = set(AGENTS[name].settings)
    assert settings
    assert settings <= {"discounted", "episodic", "continuing", "generative"}
    with pytest.raises(eg.InputError, match=r"\+grid"):
        eg.agents.make(name, "CartPole-v1")


@every_learner
def test_predicting_numbers_nothing_and_ties_fall_at_random(name, make):
    agent = make(name, states=50, actions=3)
    for deterministic in (False, True):
        assert set(agent.predict(np.arange(50), deterministic=deterministic)[0]) == {0, 1, 2}
    assert agent.table().keys.size == 0


@every_learner
def test_tables_grow_with_the_states_met(name, make):
    agent = make(f"{name}:gamma=0.5", states=10**5, limit=2)
    keys = list(range(99_999, 0, -1000))
    for key in keys:
        agent.update(key, key % 7 % 2, 0.5, 0, True, False)
    table = agent.table()
    assert table.keys.tolist() == keys
    assert table.visits.tolist() == [[1 - key % 7 % 2, key % 7 % 2] for key in keys]
    assert table.values.argmax(axis=1).tolist() == table.visits.argmax(axis=1).tolist()
    assert agent.rows < 400
    assert agent.visits(5).tolist() == [0, 0]


@every_learner
def test_termination_ends_the_return_and_truncation_does_not(name, make):
    agent = make(f"{name}:gamma=0.5")
    for _ in range(150):
        for action in range(2):
            agent.update(1, action, 1.0, 2, True, False)
        agent.update(0, 0, 0.0, 1, True, False)
        agent.update(0, 1, 0.0, 1, False, True)
    assert agent.values(0) == pytest.approx([0, 0.5], abs=0.01)


@pytest.mark.parametrize("name", [name for name in LEARNERS if name not in ("q-learning", "sarsa")])
@pytest.mark.parametrize("limit", [None, 3])
def test_the_greedy_policy_has_no_bonus_and_shuns_the_untried(name, limit, make):
    agent = make(name, actions=3, limit=limit)
    for action, reward in [(0, -2.0), (1, -1.0), (1, -1.0), (1, -1.0)]:
        agent.update(0, action, reward, 1, True, False)
    assert agent.values(0)[:2] == pytest.approx([-2, -1])
    assert agent.values(0)[2] < -2
    assert agent.predict(0, deterministic=True)[0] == 1


@pytest.mark.parametrize(
    ("space", "obs"),
    [
        (gym.spaces.Discrete(3, start=-1), -1),
        (gym.spaces.MultiDiscrete([2, 3]), np.array([1, 2])),
        (gym.spaces.Tuple([gym.spaces.Discrete(2)] * 2), (1, 0)),
    ],
)
def test_other_finite_spaces_and_actions_that_start_elsewhere(space, obs):
    agent = eg.agents.make("r-max:m=1", Problem(space, gym.spaces.Discrete(2, start=5)), seed=0)
    agent.update(obs, 6, 0.25, obs, True, False)
    assert agent.visits(obs).tolist() == [0, 1]
    assert (agent.act(obs), agent.predict(obs, deterministic=True)[0]) == (5, 6)


@pytest.mark.parametrize("obs", [-1, 3, np.int64(3), 0.5, None])
def test_an_observation_outside_the_space_is_refused(obs, make):
    agent = make("q-learning")
    with pytest.raises(eg.InputError, match="not in Discrete"):
        agent.act(obs)
    with pytest.raises(eg.InputError, match="not in Discrete"):
        agent.update(0, 0, 0.0, obs, False, False)


@pytest.mark.parametrize("name", ["psrl", "ucbvi", "rlsvi", "optimistic-q"])
def test_tables_too_large_are_refused_at_once_with_their_size(name, make):
    with pytest.raises(eg.InputError, match=r"needs (4|24)\.0 GB for 100,000 states"):
        make(f"{name}:horizon=5000", states=10**5, limit=5000)


@pytest.mark.compiled
@pytest.mark.parametrize("name", ["q-learning", "r-max:m=1,gamma=0.8", "psrl:horizon=10"])
def test_growing_and_terminating_give_the_same_bits_compiled(name, monkeypatch):
    def learned():
        env = gym.make("DeepSea-v0", size=30, stochastic=True)
        return eg.agents.make(name, env, seed=0).learn(300)

    compiled = learned()
    monkeypatch.setenv("EXPLOREGYM_JIT", "0")
    interpreted = learned()
    assert compiled.rows > 49
    for one, other in zip(compiled.table(), interpreted.table(), strict=True):
        assert np.array_equal(one, other)
