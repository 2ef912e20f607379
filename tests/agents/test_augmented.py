import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.agents.augmented import Augmented, Counting
from exploregym.loop import fuses
from exploregym.wrappers import with_bonus


def temple():
    return gym.make("MiniMontezuma-v0", level="one-room")


@pytest.mark.compiled
@pytest.mark.parametrize("options", ["", ":of=states,first_visit=true,center=true,normalize=true"])
def test_the_fused_count_is_the_bonus_that_the_wrapper_pays(monkeypatch, options):
    fused = eg.agents.make(f"q-learning+count{options}", temple(), seed=1)
    assert isinstance(fused, Counting)
    assert fuses(fused.env, fused)
    fused.learn(600)
    monkeypatch.setenv("EXPLOREGYM_JIT", "0")
    wrapped = with_bonus(temple(), "count", **fused.bonus.options)
    plain = eg.agents.make("q-learning", wrapped, seed=1).learn(600)
    general = Augmented(temple(), seed=1, **fused.options).learn(600)
    assert plain.q.any()
    np.testing.assert_array_equal(fused.explorer.q, plain.q)
    np.testing.assert_array_equal(general.explorer.q, plain.q)
    np.testing.assert_array_equal(
        fused.bonus.tally.numbering.keys, wrapped.bonus.tally.numbering.keys
    )


def test_a_deterministic_prediction_owes_nothing_to_the_bonus():
    agent = eg.agents.make("q-learning:learning_rate=1,gamma=0+count:scale=9", "Chain-v0", seed=0)
    for _ in range(20):
        agent.update(0, 0, 1.0, 0, False, False)
    agent.update(0, 1, 0.0, 0, False, False)
    assert (agent.explorer.q[0].argmax(), agent.predict(0, deterministic=True)[0]) == (1, 0)
    assert (agent.values(0).tolist(), agent.visits(0).tolist()) == ([1, 0], [20, 1])


def test_the_fused_bonus_can_be_frozen():
    agent = eg.agents.make("q-learning+count", "Chain-v0", seed=0).learn(10)
    with agent.bonus.frozen():
        agent.learn(10)
    assert agent.learn(5).bonus.tally.counts.sum() == 15


@pytest.mark.parametrize(
    ("spelling", "env"),
    [
        ("q-learning+count", "Chain-v0"),
        ("sarsa+count+icm", "Chain-v0"),
        ("optimistic-q+count", "Chain-v0"),
        ("q-learning+grid:bins=8+count", "MountainCar-v0"),
        ("q-learning+simhash", "MountainCar-v0"),
        ("exp3+count", "Bandit-Bernoulli-v0"),
    ],
)
def test_it_is_saved_whole_and_predicting_disturbs_nothing(tmp_path, spelling, env):
    agent = eg.agents.make(spelling, env, seed=0).learn(50)
    agent.save(tmp_path / "agent")
    loaded = eg.agents.load(tmp_path / "agent")
    histories = []
    for learner in (agent, loaded):
        world, history = gym.make(env), []
        obs, _ = world.reset(seed=5)
        learner.begin()
        for _ in range(40):
            if learner is loaded:
                learner.predict(obs, deterministic=len(history) % 2 == 0)
            history.append(action := learner.act(obs))
            after, reward, *ends, _ = world.step(action)
            learner.update(obs, action, reward, after, *ends)
            obs = after
        histories.append(history)
    assert histories[0] == histories[1]
    assert len(set(histories[0])) > 1


def test_late_feedback_reaches_an_importance_weighted_agent():
    agent = eg.agents.make("exp3+count", gym.make("Bandit-Bernoulli-v0", delay=5), seed=0).learn(30)
    assert agent.bonus.tally.counts.sum() == 25


@pytest.mark.compiled
def test_a_count_finds_the_treasure_that_dithering_never_does():
    agents = ["q-learning", "q-learning+count"]
    options = {"steps": 3_000_000, "seeds": 3, "metrics": ["success"], "progress": False}
    runs = eg.compare("MiniMontezuma-v0", agents, jobs=1, **options).runs.set_index("agent")
    assert runs.successes["q-learning"].max() == 0
    assert runs.success["q-learning+count"].median() >= 0.8
