import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.loop import Session


class Witness(eg.agents.KernelAgent):
    """Plays at random with a made-up probability, and writes down all that it is told."""

    weighs_by_probability = True

    def setup(self):
        self.told = []

    def encode(self, obs):
        return obs

    def fuses_with(self, env):
        return True

    def select(self, seen):
        self.probability = 1 - self.rng.random()
        return self.rng.integers(self.n_actions)

    def observe(self, seen, action, reward, after, terminated, truncated):
        self.told.append((np.copy(seen).tolist(), action, reward, self.probability))


def test_a_fixed_delay_shifts_the_same_rewards():
    prompt, late = (gym.make("Bandit-Gaussian-v0", delay=delay) for delay in (0, 3))
    prompt.reset(seed=0), late.reset(seed=0)
    earned = [prompt.step(t % 10)[1] for t in range(20)]
    for t in range(20):
        _, reward, _, _, info = late.step(t % 10)
        record = {"step": t - 3, "observation": 0, "action": (t - 3) % 10, "reward": earned[t - 3]}
        assert info == {"step": t, "feedback": [record] if t >= 3 else []}
        assert reward == (earned[t - 3] if t >= 3 else 0)
    assert late.unwrapped.world.regret == prompt.unwrapped.world.regret
    assert (prompt.unwrapped.feedback, late.unwrapped.feedback) == ("bandit", "late")


@pytest.mark.parametrize(("shortest", "longest"), [(0, 1), (0, 6), (2, 5)])
def test_randomly_late_feedback_arrives_once_with_its_own_context(shortest, longest):
    env = gym.make("Bandit-Linear-v0", std=0, delay=[shortest, longest], max_episode_steps=7)
    (obs, _), asked, delays = env.reset(seed=0), {}, set()
    for t in range(300):
        asked[t] = obs, t % 10
        obs, reward, _, truncated, info = env.step(t % 10)
        for record in info["feedback"]:
            context, arm = asked.pop(record["step"])
            assert np.array_equal(record["observation"], context)
            assert record["action"] == arm
            assert record["reward"] == pytest.approx(env.unwrapped.weights[arm] @ context)
            delays.add(t - record["step"])
        assert reward == sum(record["reward"] for record in info["feedback"])
        if truncated:
            obs, _ = env.reset()
    assert delays == set(range(shortest, longest + 1))
    assert min(asked, default=300) >= 300 - longest


def test_a_seeded_reset_drops_what_was_on_its_way():
    env = gym.make("Bandit-Bernoulli-v0", delay=2)
    for _ in range(2):
        env.reset(seed=0)
        assert [len(env.step(0)[4]["feedback"]) for _ in range(4)] == [0, 0, 1, 1]


@pytest.mark.parametrize("delay", [0, 1])
def test_full_feedback_lists_every_arm_and_pays_the_chosen_one(delay):
    env = gym.make("Bandit-Adversarial-v0", rewards=[[0.25, 1]], feedback="full", delay=delay)
    env.reset(seed=0)
    _, reward, _, _, info = [env.step(arm) for arm in range(delay + 1)][-1]
    assert reward == 0.25
    assert info["feedback"] == [
        {"step": 0, "observation": 0, "action": 0, "reward": 0.25, "probability": 1},
        {"step": 0, "observation": 0, "action": 1, "reward": 1.0, "probability": 1},
    ]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Bernoulli", {"delay": 3}),
        ("Bernoulli", {"delay": [0, 9]}),
        ("Gaussian", {"feedback": "full"}),
        ("Linear", {}),
        ("Linear", {"delay": [1, 4], "feedback": "full"}),
        ("Experts", {"delay": [0, 3]}),
        ("Dataset", {"delay": 2}),
        ("Replay", {}),
    ],
)
def test_both_paths_teach_the_same_even_across_calls_to_learn(name, options):
    told = []
    for wrap in (lambda env: env, gym.Wrapper):
        env = wrap(gym.make(f"Bandit-{name}-v0", max_episode_steps=25, **options))
        agent = Witness(env, seed=0).learn(40).learn(40)
        assert agent._session.fused == (wrap is not gym.Wrapper)
        told.append(agent.told)
    assert told[0] == told[1]
    assert len(told[0]) > 10


def test_the_probabilities_of_rejected_events_do_not_pile_up():
    env = gym.Wrapper(gym.make("Bandit-Replay-v0"))
    session = Session(env, Witness(env, seed=0), seed=0)
    session.play(100)
    assert session.world.chances == {}


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("name", "agent", "options"),
    [
        ("Experts", "exp4", {"delay": [0, 6]}),
        ("Adversarial", "hedge", {"adversary": "adaptive", "feedback": "full", "delay": 2}),
        ("Lipschitz", "zooming", {"delay": 3}),
        ("Replay", "lin-thompson", {}),
    ],
)
def test_compiled_feedback_equals_interpreted(name, agent, options, monkeypatch):
    outcomes = []
    for jit in "10":
        monkeypatch.setenv("EXPLOREGYM_JIT", jit)
        env = gym.make(f"Bandit-{name}-v0", **options)
        state = eg.agents.make(agent, env, seed=0).learn(200).state_dict()
        outcomes.append((state, env.unwrapped.world.pulls))
    np.testing.assert_equal(*outcomes)
