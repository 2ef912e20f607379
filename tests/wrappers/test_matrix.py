"""Every bonus and encoder, on every kind of observation and with every kind of learner."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv

import exploregym as eg
from exploregym.registry import BONUSES, ENCODERS
from exploregym.wrappers import Bonus, recompute_in_replay, with_bonus, with_encoder

NAMES = [*BONUSES, *(f"hash+{name}" for name in ENCODERS)]
OBSERVATIONS = {
    "Discrete": spaces.Discrete(7, start=-2),
    "huge Discrete": spaces.Discrete(10**6),
    "MultiDiscrete": spaces.MultiDiscrete([3, 1, 4]),
    "unbounded": spaces.Box(-np.inf, np.inf, (3,), np.float64),
    "bytes": spaces.Box(0, 255, (10,), np.uint8),
    "small image": spaces.Box(0, 255, (7, 7, 3), np.uint8),
    "channels last": spaces.Box(0, 255, (84, 64, 3), np.uint8),
    "channels first": spaces.Box(0, 255, (4, 84, 84), np.uint8),
    "Dict": spaces.Dict(
        view=spaces.Box(0, 1, (40, 40)),
        more=spaces.Tuple([spaces.MultiBinary(2), spaces.Box(-1, 1, ())]),
        mission=spaces.Text(5),
    ),
}
ACTIONS = [spaces.Discrete(3), spaces.Box(-2, 2, (2,)), spaces.MultiDiscrete([2, 2])]


def bonuses_paid(env, steps=5):
    env.action_space.seed(0)
    env.reset(seed=0)
    return [env.step(env.action_space.sample())[1] for _ in range(steps)]


@pytest.mark.compiled
@pytest.mark.parametrize("kind", OBSERVATIONS)
@pytest.mark.parametrize("name", NAMES)
def test_every_bonus_on_every_observation(toys, name, kind):
    actions = ACTIONS[list(OBSERVATIONS).index(kind) % 3]
    noise = toys.Noise(OBSERVATIONS[kind], actions)
    envs = with_bonus(gym.vector.SyncVectorEnv([lambda: copy.deepcopy(noise)] * 2), name, raw=True)
    paid = np.array(bonuses_paid(envs, 7))
    assert np.isfinite(paid).all()
    assert paid.any()


@pytest.mark.parametrize("kind", OBSERVATIONS)
@pytest.mark.parametrize("name", list(ENCODERS))
def test_every_encoder_gives_codes_in_its_space(toys, name, kind):
    env = with_encoder(toys.Noise(OBSERVATIONS[kind]), name)
    codes = [env.reset(seed=0)[0], *(env.step(0)[0] for _ in range(4))]
    assert all(code in env.observation_space for code in codes)
    assert np.ptp(codes, axis=0).any()


SMALL = {"batch_size": 8, "seed": 0}
ON_POLICY = SMALL | {"n_steps": 8, "n_epochs": 1}
OFF_POLICY = SMALL | {"buffer_size": 20, "learning_starts": 4, "train_freq": 4}
LSTM = ON_POLICY | {"policy_kwargs": {"net_arch": [4], "lstm_hidden_size": 4}}
LEARNERS = {
    "ppo": lambda env: PPO("MlpPolicy", env, **ON_POLICY),
    "recurrent": lambda env: RecurrentPPO("MlpLstmPolicy", env, **LSTM),
    "dqn": lambda env: recompute_in_replay(DQN("MlpPolicy", env, **OFF_POLICY)),
    "sac": lambda env: recompute_in_replay(SAC("MlpPolicy", env, **OFF_POLICY)),
}


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("name", list(BONUSES))
def test_every_bonus_with_every_sb3_learner(toys, name, learner):
    env = toys.Noise(OBSERVATIONS["unbounded"], ACTIONS[learner == "sac"])
    env = with_bonus(env if learner == "dqn" else DummyVecEnv([lambda: env]), name, raw=True)
    model = LEARNERS[learner](env).learn(8)
    if learner in ("dqn", "sac"):
        rewards = model.replay_buffer.sample(32).rewards.numpy()
    else:
        rewards = model.rollout_buffer.rewards[5:]
    assert np.isfinite(rewards).all()
    assert rewards.any()
    assert all(weight.isfinite().all() for weight in model.policy.parameters())


@pytest.mark.parametrize("name", NAMES)
def test_every_bonus_with_q_learning(toys, name):
    agent = eg.agents.make(f"q-learning+{name}", toys.Noise(spaces.Discrete(4)), seed=0).learn(20)
    assert np.isfinite(agent.explorer.q).all()
    assert agent.explorer.q.any()
    assert not agent.exploiter.q.any()


@pytest.mark.parametrize("name", [*NAMES, "count+rnd"])
def test_a_bonus_resumes_exactly_clears_wholly_and_has_its_own_seed(toys, tmp_path, name):
    def wrap(bonus):
        return with_bonus(toys.Noise(spaces.Box(-1, 1, (3,))), bonus)

    torch_state, numpy_state = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    env = wrap(name)
    assert not hasattr(env.unwrapped, "steps"), "Building a bonus must not step the environment."
    first = bonuses_paid(env, 12)
    env.bonus.save(tmp_path / "bonus")
    with env.bonus.frozen():
        assert bonuses_paid(env) == bonuses_paid(env)
    second = bonuses_paid(env, 30)
    assert bonuses_paid(wrap(Bonus.load(tmp_path / "bonus")), 30) == second
    assert second[:12] != first or name == "e3b"
    env.bonus.clear()
    assert bonuses_paid(env, 12) == first
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert (np.random.get_state()[1] == numpy_state).all()  # noqa: NPY002


@pytest.mark.parametrize("name", ["count:of=pairs", "hash", "pseudo-count", "ride"])
@pytest.mark.compiled
def test_compiled_and_interpreted_bonuses_agree(toys, monkeypatch, name):
    space, steps = (
        (OBSERVATIONS["Dict"], 2) if name == "pseudo-count" else (spaces.Discrete(99), 200)
    )
    compiled = bonuses_paid(with_bonus(toys.Noise(space), name), steps)
    monkeypatch.setenv("EXPLOREGYM_JIT", "0")
    assert bonuses_paid(with_bonus(toys.Noise(space), name), steps) == compiled


def test_a_stored_bonus_cannot_import_code(toys, tmp_path):
    from exploregym import storage

    description = with_bonus(toys.Corridor()).bonus.describe()
    for change in ({"class": "this:Zen"}, {"options": {"encoder": "this.s"}}):
        recipe = description["recipe"] | change
        storage.write_tree(tmp_path / "bonus", "bonus", description | {"recipe": recipe})
        with pytest.raises(eg.InputError, match=r"Import that class|Unknown encoder"):
            Bonus.load(tmp_path / "bonus")
