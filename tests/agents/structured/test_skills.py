import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg


def learner(**options):
    options = {"gamma": 0.5, "learning_rate": 1, "scale": 2, "initial": 0} | options
    return eg.agents.make("intrinsic-options", "Chain-v0", goals={"two": 2, "four": 4}, **options)


def walk(agent, *states, reward=0.0):
    for state in states:
        agent.update(state, 1, reward, state + 1, False, False)


def test_surprise_fades_as_the_model_predicts_the_event():
    agent, values = learner(learning_rate=0.5), []
    for _ in range(3):
        values.append(agent.notice(agent.meet(1), agent.meet(2), False))
        walk(agent, 1)
    assert values == [1, 0.5, 0.25]
    assert agent.notice(agent.meet(2), agent.meet(2), False) == 0


def test_the_behaviour_is_paid_for_surprise_but_predict_is_not():
    agent = learner()
    walk(agent, 1, reward=0.25)
    assert agent.q[0, :, 1].tolist() == [1, 0, 2.25, 0.25]
    assert agent.values(1).tolist() == [0, 0.25]


def test_a_model_carries_value_across_the_whole_skill():
    agent = learner(scale=0)
    walk(agent, 0, 1, 0, reward=1.0)
    assert agent.models.chances[:2, 0].tolist() == [0.5, 1]
    assert agent.models.rewards[:2, 0].tolist() == [1.5, 1]
    walk(agent, 3, 2, 0)
    # From state 0 the skill "four" has never got anywhere, but it can call "two".
    assert agent.q[0, 1].tolist() == [0, 0, 0.5 * 0.5 * 0.5, -np.inf]
    assert agent.skill_action("four", 0) == 1


def test_an_action_that_the_skill_would_not_take_leaves_its_model_alone():
    agent = learner()
    walk(agent, 1)
    agent.update(1, 0, 5.0, 0, False, False)
    assert (agent.models.chances[0, 0], agent.models.rewards[0, 0]) == (1, 0)


def test_tables_grow_with_the_states_and_the_outcomes():
    env = gym.make("CombinationLock-v0", size=200)
    agent = eg.agents.make("intrinsic-options", env, goals=[set(range(1, 200, 2))], learning_rate=1)
    walk(agent, *range(199))
    assert agent.models.outcomes.size == 100
    assert agent.models.chances[0:200:2, :100] == pytest.approx(np.eye(100))


@pytest.mark.compiled
def test_easy_skills_come_first_and_the_monkey_last():
    env, test = gym.make("Playroom-v0"), gym.make("Playroom-v0")
    agent = eg.agents.make("intrinsic-options", env, seed=0)

    def works(skill):
        ((place, value),), obs = env.unwrapped.goals[skill].items(), test.reset(seed=0)[0]
        return any(
            (obs := test.step(agent.skill_action(skill, obs))[0])[place] == value for _ in range(40)
        )

    agent.learn(3000)
    assert (works("light on"), works("monkey")) == (True, False)
    agent.learn(40_000)
    assert all(map(works, ["light on", "music on", "bell", "monkey"]))
    with pytest.raises(eg.InputError, match="Did you mean 'monkey'"):
        agent.skill_action("monky", test.reset()[0])
