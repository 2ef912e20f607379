import gymnasium as gym
import pytest

import exploregym as eg
from exploregym.agents.structured.self_play import ALICE, BOB, TASK


def after_alice():
    """Alice has gone 0, 1, 2 and stopped, and her episode has ended."""
    env = gym.make("Chain-v0", max_episode_steps=10)
    agent = eg.agents.make("self-play", env, seed=0, learning_rate=1, gamma=0.5, epsilon=0)
    for state in range(5):
        agent.number(state)
    agent.payoffs[:2], agent.alice[1, 1], agent.turn = 0, 0.5, ALICE
    agent.update(0, 1, 0.0, 1, False, False)
    assert agent.turn == ALICE
    agent.update(1, 1, 0.0, 2, False, False)
    assert (agent.turn, agent.goal) == (TASK, 2)
    agent.update(2, 0, 8.0, 3, False, True)
    assert agent.turn == BOB
    return agent


@pytest.mark.parametrize(
    ("path", "payoff"), [([0, 2], 0), ([0, 0, 0, 0, 1, 2], (5 - 2) / 10), ([0, 0], (10 - 2) / 10)]
)
def test_alice_earns_the_steps_by_which_bob_is_slower(path, payoff):
    agent = after_alice()
    for step in range(1, len(path)):
        agent.update(path[step - 1], 0, 0.0, path[step], False, path == [0, 0])
    assert agent.payoffs[2] == pytest.approx(payoff)


def test_bob_learns_from_alice_only_after_he_has_tried():
    agent = after_alice()
    assert not agent.bob.any()
    agent.update(0, 0, 0.0, 0, False, True)
    agent.goal = 2
    rows = [agent.tasks.find(agent.task(state)) for state in (0, 1)]
    assert agent.bob[rows].tolist() == [[0, 0.5], [0, 1]]


def test_the_real_task_learns_from_every_step():
    assert [after_alice().values(state).max() for state in range(3)] == [2, 4, 8]


def test_the_share_of_episodes_is_kept():
    agent = eg.agents.make("self-play:share=0.3", gym.make("Chain-v0", max_episode_steps=1), seed=0)
    playing = 0
    for _ in range(2000):
        playing += agent.turn != TASK
        agent.update(0, agent.act(0), 0.0, 0, False, True)
    assert playing / 2000 == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize(("share", "opens"), [(0, False), (1, True)])
def test_it_opens_a_lock_that_bob_alone_cannot(share, opens):
    env = gym.make("CombinationLock-v0", size=14, max_episode_steps=16)
    agent = eg.agents.make("self-play", env, seed=0, share=share).learn(15_000)
    assert (agent.values(0).max() > 0) == opens


def test_an_unending_stream_is_refused():
    with pytest.raises(eg.InputError, match="needs episodes"):
        eg.agents.make("self-play", gym.make("Chain-v0", max_episode_steps=-1))
