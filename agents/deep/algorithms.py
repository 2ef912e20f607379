"""Stable-Baselines3's algorithms, with settings for small tasks on a CPU."""

from typing import Any, ClassVar

import numpy as np
import stable_baselines3 as sb3
from gymnasium import spaces
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import VecEnv

from exploregym.agents.deep.base import DeepAgent
from exploregym.wrappers.parts import is_picture, parts_of

_REPLAY_BYTES = 2**30


def _every(transitions: int) -> Any:
    """The steps of all copies together in which about this many transitions are collected."""
    return lambda venv: max(1, transitions // venv.num_envs)


def _buffer_size(venv: VecEnv) -> int:
    parts = parts_of(venv.observation_space)
    size = sum(int(np.prod(part.space.shape)) * part.space.dtype.itemsize for part in parts)
    return int(min(200_000, _REPLAY_BYTES // (2 * size)))


def _n_step(venv: VecEnv) -> int:
    """SB3 has no n-step returns for `Dict` observations."""
    return 1 if isinstance(venv.observation_space, spaces.Dict) else 5


def _wandering_noise(venv: VecEnv) -> OrnsteinUhlenbeckActionNoise:
    shape = venv.action_space.shape or ()
    return OrnsteinUhlenbeckActionNoise(np.zeros(shape), np.full(shape, 0.2), dt=1.0)


def _ppo_rate(venv: VecEnv) -> float:
    return 5e-4 if _is_finite(venv) else 1e-3 if _is_small(venv) else 2.5e-4


def _small_networks(policy: str) -> dict[str, Any]:
    layers = {} if policy == "CnnPolicy" else {"net_arch": [64, 64]}
    return layers | {"optimizer_kwargs": {"fused": True}}


class PPO(DeepAgent, sb3.PPO):
    """Proximal policy optimisation (Schulman et al. 2017), from Stable-Baselines3.

    It updates after every 1024 transitions, for four epochs. Where observations and actions are
    labels, a policy soon rules an action out in all states at once, so there `ent_coef` is 0.1
    rather than 0.01, and `learning_rate` 0.0005 rather than 0.001.
    """

    settings: ClassVar[dict[str, Any]] = {
        "n_steps": _every(1024),
        "batch_size": 256,
        "n_epochs": 4,
        "learning_rate": _ppo_rate,
        "ent_coef": lambda venv: 0.1 if _is_finite(venv) else 0.01,
    }

    def policy_settings(self, policy: str) -> dict[str, Any]:
        return {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}


class A2C(DeepAgent, sb3.A2C):
    """Advantage actor–critic (Mnih et al. 2016), from Stable-Baselines3."""

    settings: ClassVar[dict[str, Any]] = {"n_steps": 16, "gae_lambda": 0.95, "ent_coef": 0.01}


class DQN(DeepAgent, sb3.DQN):
    """Deep Q-learning (Mnih et al. 2015), from Stable-Baselines3, with five-step returns."""

    settings: ClassVar[dict[str, Any]] = {
        "learning_rate": lambda venv: 1e-3 if _is_small(venv) else 1e-4,
        "buffer_size": _buffer_size,
        "learning_starts": 1000,
        "batch_size": lambda venv: 128 if _is_small(venv) else 32,
        "train_freq": _every(16),
        "n_steps": _n_step,
        "target_update_interval": 1000,
        "exploration_final_eps": 0.02,
    }

    def policy_settings(self, policy: str) -> dict[str, Any]:
        return _small_networks(policy)


_ACTOR_CRITIC = {
    "learning_rate": lambda venv: 1e-3 if _is_small(venv) else 3e-4,
    "buffer_size": _buffer_size,
    "learning_starts": 1000,
    "train_freq": _every(8),
    "n_steps": _n_step,
    "tau": 0.02,
}


class SAC(DeepAgent, sb3.SAC):
    """Soft actor–critic (Haarnoja et al. 2018), from Stable-Baselines3, for continuous actions.

    Its noise depends on the state and lasts 32 steps (gSDE), since fresh noise at every step
    cancels out. It takes 32 gradient steps for every 256 transitions.
    """

    settings: ClassVar[dict[str, Any]] = _ACTOR_CRITIC | {
        "ent_coef": "auto_0.1",
        "train_freq": _every(256),
        "gradient_steps": 32,
        "use_sde": True,
        "sde_sample_freq": 32,
        "use_sde_at_warmup": True,
    }

    def policy_settings(self, policy: str) -> dict[str, Any]:
        return _small_networks(policy) | {"log_std_init": -1.0}


class TD3(DeepAgent, sb3.TD3):
    """Twin delayed DDPG (Fujimoto et al. 2018), from Stable-Baselines3, for continuous actions.

    It explores with Ornstein–Uhlenbeck noise, where SB3's default is to add none.
    """

    settings: ClassVar[dict[str, Any]] = _ACTOR_CRITIC | {"action_noise": _wandering_noise}

    def policy_settings(self, policy: str) -> dict[str, Any]:
        return _small_networks(policy)


def _is_finite(venv: VecEnv) -> bool:
    parts = *parts_of(venv.observation_space), *parts_of(venv.action_space)
    return all(part.categorical for part in parts)


def _is_small(venv: VecEnv) -> bool:
    return not any(is_picture(part.space) for part in parts_of(venv.observation_space))
