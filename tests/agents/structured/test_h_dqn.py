import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import exploregym as eg


def chain_agent(**options):
    return eg.agents.make("h-dqn", "Chain-v0", seed=0, goals=[2, 4], gamma=0.5, **options)


def test_both_levels_by_hand():
    agent = chain_agent(learning_rate=0.5)
    for _ in range(2):
        agent.pursuit.start(0)
        agent.update(0, 1, 1.0, 1, False, False)
        agent.update(1, 1, 4.0, 2, False, False)
        assert agent.pursuit.goal == -1
    assert agent.reaching[:2, 0, 1].tolist() == [0.125, 0.75]
    assert agent.choosing[0].tolist() == [0.75 * (1 + 0.5 * 4), 0]


@pytest.mark.parametrize(("terminated", "value"), [(True, 1.0), (False, 1 + 0.5 * 6)])
def test_only_termination_cuts_off_the_next_goals_value(terminated, value):
    agent = chain_agent(learning_rate=1)
    agent.update(0, 0, 0.0, 2, False, False)
    agent.choosing[1] = 100, 6  # Goal 0 is met there, so it cannot be chosen.
    agent.pursuit.start(1)
    agent.update(0, 0, 1.0, 2, terminated, not terminated)
    assert agent.choosing[0, 1] == value


def test_steps_that_it_did_not_choose_teach_the_goals_that_they_serve():
    agent = chain_agent(learning_rate=1)
    agent.update(1, 0, 0.0, 4, False, False)
    agent.update(1, 1, 4.0, 2, False, False)
    agent.update(0, 1, 1.0, 1, False, False)
    assert agent.choosing[[agent.states.find(1), agent.states.find(0)]].tolist() == [[4, 0], [3, 1]]


def test_a_goal_is_given_up():
    agent = chain_agent(patience=2)
    goals = []
    for _ in range(2):
        agent.update(0, agent.act(0), 0.0, 0, False, False)
        goals.append(agent.pursuit.goal >= 0)
    assert goals == [True, False]


@pytest.mark.compiled
def test_it_learns_the_chain_and_evaluating_leaves_its_goal_alone():
    agent = eg.agents.make("h-dqn:learning_rate=0.02", "KulkarniChain-v0", seed=0).learn(200_000)
    before = agent.state_dict()["pursuit"]["goal"]
    env = Monitor(gym.make("KulkarniChain-v0"))
    env.reset(seed=0)
    assert evaluate_policy(agent, env, 300)[0] == pytest.approx(0.208, abs=0.07)
    assert agent.pursuit.goal == before


def test_the_form_follows_the_observations():
    goals = [{0: [0.5, 0.6]}]
    assert not isinstance(eg.agents.make("h-dqn", "MountainCar-v0", goals=goals), eg.Kernel)
    assert isinstance(chain_agent(), eg.Kernel)
    with pytest.raises(eg.InputError, match="keeps a table"):
        eg.agents.make("h-dqn:form=tabular", "MountainCar-v0", goals=goals)
    with pytest.raises(eg.InputError, match="at most 4,096 inputs"):
        eg.agents.make("h-dqn", gym.make("MiniMontezuma-v0", obs="pixels"), goals=[{0: 1}])


def test_the_networks_learn_to_reach_the_goal_that_pays():
    env = gym.make("GridWorld-v0", map=["^.S..T"], obs="compact", max_episode_steps=20)
    options = {"warmup": 800, "train_freq": 2, "learning_rate": 0.01, "gamma": 0.8, "width": 16}
    agent = eg.agents.make("h-dqn:form=neural", env, seed=0, goals=[{1: 0}, {1: 5}], **options)
    agent.learn(800)
    action, (memory,) = agent.predict(env.reset()[0], deterministic=True)
    assert (action, memory[0] - 1) == (1, 1)
    assert evaluate_policy(agent, Monitor(env), 1, return_episode_rewards=True) == ([1], [3])


@pytest.mark.parametrize("form", ["tabular", "neural"])
def test_a_loaded_agent_goes_on_as_the_saved_one(form, tmp_path):
    def play(agent):
        env, actions = gym.make("Chain-v0"), []
        obs, _ = env.reset(seed=1)
        for _ in range(60):
            actions.append(agent.act(obs))
            after, reward, *ends, _ = env.step(actions[-1])
            agent.update(obs, actions[-1], reward, after, *ends)
            obs = after
        return actions

    options = {"goals": {"far": lambda obs: obs > 2, "home": 0}, "warmup": 1, "buffer_size": 70}
    agent = eg.agents.make("h-dqn", "Chain-v0", seed=0, form=form, **options).learn(50)
    agent.save(tmp_path / "agent")
    loaded = eg.agents.load(tmp_path / "agent")
    agent.predict(np.arange(5))
    assert play(loaded) == play(agent)
    if form == "neural":
        np.testing.assert_equal(loaded.controller.arrays(), agent.controller.arrays())
