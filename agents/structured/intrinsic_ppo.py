"""PPO with a second value head for the bonus, as an algorithm of Stable-Baselines3 (SB3)."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common import policies
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.common.utils import obs_as_tensor
from torch import nn

from exploregym.agents.deep.algorithms import PPO, _every, _is_finite, _is_small
from exploregym.options import option
from exploregym.spelling import Part
from exploregym.wrappers.making import sort_extras

_UNGATED = {"first_visit": False}


class TwoHeadPolicy(policies.ActorCriticPolicy):
    """Its critic has two outputs: the values of the environment's reward and of the bonus.

    SB3 gets the first while it collects steps, and both from `evaluate_actions`.
    """

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        self.value_net = nn.Linear(self.mlp_extractor.latent_dim_vf, 2)
        if self.ortho_init:
            self.init_weights(self.value_net)
        optimizer: Any = self.optimizer_class
        self.optimizer = optimizer(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        actions, values, log_chances = super().forward(obs, deterministic)
        return actions, values[:, :1], log_chances

    def predict_values(self, obs: PyTorchObs) -> torch.Tensor:
        return self.both_values(obs)[:, :1]

    def both_values(self, obs: PyTorchObs) -> torch.Tensor:
        return super().predict_values(obs)


class CnnTwoHeadPolicy(TwoHeadPolicy, policies.ActorCriticCnnPolicy):
    """For pictures."""


class MultiInputTwoHeadPolicy(TwoHeadPolicy, policies.MultiInputActorCriticPolicy):
    """For `Dict` observations."""


def unending_advantages(
    rewards: NDArray[Any], values: NDArray[Any], gamma: float, gae_lambda: float
) -> NDArray[Any]:
    """Generalised advantages that run across episodes. `values` has one more row than `rewards`."""
    advantages = rewards + gamma * values[1:] - values[:-1]
    for step in range(len(advantages) - 2, -1, -1):
        advantages[step] += gamma * gae_lambda * advantages[step + 1]
    return np.asarray(advantages)


class IntrinsicPPO(PPO):
    """PPO with a second, non-episodic value head for the bonus (Burda et al. 2018).

    The environment's reward has the usual value head, discounted by `gamma` and cut off where an
    episode terminates. The bonus has its own, discounted by `intrinsic_gamma`, which runs on into
    the next episode: dying costs the explorer the way back, but not all future novelty. The policy
    follows A = A_extrinsic + intrinsic_weight·A_intrinsic. With no bonus given, it takes `rnd`.

    A bonus named with it has `first_visit=false` unless told otherwise: under a return that never
    ends, a gate that reopens with each episode would pay the agent for dying.
    """

    policy_aliases: ClassVar[dict[str, type[policies.BasePolicy]]] = {
        "MlpPolicy": TwoHeadPolicy,
        "CnnPolicy": CnnTwoHeadPolicy,
        "MultiInputPolicy": MultiInputTwoHeadPolicy,
    }
    usual_extras: ClassVar[tuple[Part, ...]] = (Part("rnd", _UNGATED),)
    settings: ClassVar[dict[str, Any]] = PPO.settings | {
        "n_steps": _every(2048),
        "batch_size": 512,
        "learning_rate": lambda venv: 3e-3 if _is_small(venv) else 2.5e-4,
        "ent_coef": lambda venv: 0.05 if _is_finite(venv) else 0.01,
    }
    policy: TwoHeadPolicy

    n_envs = 32
    intrinsic_gamma: float = option(0.99, "The discount of the bonus.", ge=0, lt=1)
    intrinsic_weight: float = option(1.0, "The weight of the bonus's advantage.", ge=0)

    def __init__(
        self, env: Any, seed: int | None = None, *, extras: Sequence[Part] = (), **options: Any
    ) -> None:
        suited = [
            Part(part.name, _UNGATED | part.options) if sort_extras([part])[0] else part
            for part in extras
        ]
        super().__init__(env, seed, extras=suited, **options)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_bonuses"]

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: Any = None) -> None:
        """SB3 calls this after each step."""
        super()._update_info_buffer(infos, dones)
        bonus: Any = np.array([info["intrinsic_reward"] for info in infos], np.float32)
        if self._vec_normalize_env is not None:
            bonus = self._vec_normalize_env.normalize_reward(bonus)
        self._bonuses.append(bonus)

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> bool:
        self._bonuses: list[NDArray[np.float32]] = []
        return super().collect_rollouts(*args, **kwargs)

    def train(self) -> None:
        self.split_rewards(np.array(self._bonuses))
        super().train()

    def split_rewards(self, bonuses: NDArray[np.float32]) -> None:
        """Give the rollout a value and a return for each head, to which PPO's loss fits them."""
        buffer: Any = self.rollout_buffer
        last_obs: Any = self._last_obs
        with torch.no_grad():
            last = self.policy.both_values(obs_as_tensor(last_obs, self.device))
            along = self.policy.both_values(
                obs_as_tensor(_joined(buffer.observations), self.device)
            )
        values = torch.cat([along, last])[:, 1].cpu().numpy().reshape(-1, self.n_envs)
        advantages = unending_advantages(bonuses, values, self.intrinsic_gamma, self.gae_lambda)

        buffer.rewards -= bonuses
        buffer.compute_returns_and_advantage(last[:, :1], self._last_episode_starts)
        buffer.advantages += self.intrinsic_weight * advantages
        buffer.values = np.stack([buffer.values, values[:-1]], axis=-1)
        buffer.returns = np.stack([buffer.returns, values[:-1] + advantages], axis=-1)
        self.logger.record("train/intrinsic_value", values.mean())


def _joined(observations: Any) -> Any:
    """The steps of all copies as one batch."""
    if isinstance(observations, dict):
        return {name: _joined(part) for name, part in observations.items()}
    return observations.reshape(-1, *observations.shape[2:])
