import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import exploregym as eg
from exploregym.agents.structured.intrinsic_ppo import unending_advantages


class Constant(eg.wrappers.Bonus):
    def score(self, batch):
        return np.full(len(batch), 0.5)


class Brief(gym.Env):
    """Pays 1 and terminates."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, True, False, {}


def brief():
    return eg.wrappers.with_bonus(make_vec_env(Brief, 2), Constant, raw=True)


def test_advantages_by_hand():
    advantages = unending_advantages(np.array([1.0, 2]), np.array([4.0, 2, 8]), 0.5, 0.5)
    assert advantages.tolist() == [-2 + 0.25 * 4, 4]


def test_only_the_bonus_head_looks_past_the_end_of_an_episode():
    options = {"n_steps": 8, "batch_size": 16, "intrinsic_gamma": 0.75, "learning_rate": 0.005}
    model = eg.agents.make("intrinsic-ppo", brief(), seed=0, **options).learn(640)
    values = model.policy.both_values(torch.zeros(1))[0].tolist()
    assert values == pytest.approx([1, 0.5 / (1 - 0.75)], abs=0.1)


@pytest.mark.parametrize("normalized", [False, True])
def test_the_policy_follows_the_weighted_sum(normalized):
    venv, unit = brief(), 1
    if normalized:
        venv, unit = VecNormalize(venv, training=False, norm_obs=False), 0.5
        venv.ret_rms.var = np.array(4.0)
    options = {"n_steps": 1, "batch_size": 2, "intrinsic_weight": 3, "intrinsic_gamma": 0.5}
    model = eg.agents.make("intrinsic-ppo", venv, seed=0, **options)
    with torch.no_grad():
        model.policy.value_net.weight.zero_()
        model.policy.value_net.bias[:] = torch.tensor([0.25, 4])
    buffer = model.learn(2).rollout_buffer
    assert buffer.returns[0].tolist() == pytest.approx([unit, 0.5 * unit + 2])
    assert buffer.advantages[0, 0] == pytest.approx(unit - 0.25 + 3 * (0.5 * unit + 2 - 4))


@pytest.mark.parametrize(
    "env",
    [
        lambda: gym.make("Pendulum-v1", max_episode_steps=3),
        lambda: gym.make("MiniMontezuma-v0", obs="pixels"),
        lambda: gym.wrappers.TimeAwareObservation(gym.make("Chain-v0"), flatten=False),
    ],
)
def test_it_takes_rnd_by_default_and_resumes_with_it(env, tmp_path):
    model = eg.agents.make("intrinsic-ppo", env, seed=0, n_envs=2, n_steps=4, batch_size=8)
    model.learn(8).save(tmp_path / "agent")
    loaded = eg.agents.load(tmp_path / "agent", env)
    assert type(loaded.bonus).__name__ == "RND"
    assert torch.equal(loaded.policy.value_net.weight, model.policy.value_net.weight)
    assert loaded.learn(8, reset_num_timesteps=False).num_timesteps == 16
