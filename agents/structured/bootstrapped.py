"""Bootstrapped DQN, as an algorithm of Stable-Baselines3."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy

from exploregym.agents.deep.algorithms import DQN, _every, _is_small
from exploregym.agents.structured import ensemble
from exploregym.errors import InputError
from exploregym.options import option

_MASKS = 2**16  # Rows of the replay buffer this far apart have the same mask.


class BootstrappedDQN(DQN):
    """An ensemble of Q-networks, of which one acts for a whole episode (Osband et al. 2016).

    Member k has the values Q_k = f_k + β·p_k, where f_k is trained and the prior p_k is a fixed
    random network (Osband, Aslanides and Cassirer 2018). It minimises the squared error from
    r + γ·max Q_k(s′, ·), by its own target network, on its own random share of the transitions.
    Members disagree where data are scarce, so following one of them explores deeply, with no ε.
    `predict(deterministic=True)` is greedy by their mean.

    Departure: transitions that the copies of a vector environment make in the same step have the
    same mask.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": ensemble.EnsemblePolicy,
        "CnnPolicy": ensemble.CnnEnsemblePolicy,
        "MultiInputPolicy": ensemble.MultiInputEnsemblePolicy,
    }
    settings: ClassVar[dict[str, Any]] = DQN.settings | {
        "learning_rate": lambda venv: 1e-2 if _is_small(venv) else 1e-4,
        "train_freq": _every(8),
        "learning_starts": 64,
        "n_steps": 1,
        "target_update_interval": lambda venv: 8 if _is_small(venv) else 1000,
        "exploration_initial_eps": 0.0,
        "exploration_final_eps": 0.0,
        "max_grad_norm": math.inf,
    }
    policy: ensemble.EnsemblePolicy

    members: int = option(20, "The size of the ensemble.", ge=1, le=1000)
    prior_scale: float = option(1.0, "β: the weight of each member's random prior.", ge=0)
    mask_probability: float = option(
        1.0, "The chance that a member learns from a transition.", gt=0, le=1
    )

    def policy_settings(self, policy: str) -> dict[str, Any]:
        layers = {} if policy == "CnnPolicy" else {"net_arch": [20]}
        own = {"members": self.members, "prior_scale": self.prior_scale}
        return super().policy_settings(policy) | layers | own

    def _setup_model(self) -> None:
        if self.optimize_memory_usage:
            raise InputError("its masks need a plain buffer. Drop optimize_memory_usage.")
        super()._setup_model()
        rng = np.random.default_rng(self.seed)
        shape = min(self.buffer_size, _MASKS), self.members
        self.masks = torch.tensor(rng.random(shape) < self.mask_probability, device=self.device)
        self.acting = np.random.randint(self.members, size=self.n_envs)  # noqa: NPY002

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "masks", "acting"]

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each copy's own member acts, from the first step on."""
        obs: Any = self._last_obs
        with torch.no_grad():
            q = self.policy.q_values(self.policy.obs_to_tensor(obs)[0])
        actions = q.cpu().numpy()[self.acting, :, np.arange(n_envs)].argmax(1)
        if self.exploration_rate > 0:
            assert isinstance(self.action_space, spaces.Discrete)
            dithers = np.random.random(n_envs) < self.exploration_rate  # noqa: NPY002
            actions[dithers] = np.random.randint(self.action_space.n, size=dithers.sum())  # noqa: NPY002
        return actions, actions

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: Any = None) -> None:
        """SB3 calls this after each step. A copy whose episode ended gets a new member."""
        super()._update_info_buffer(infos, dones)
        if dones.any():
            self.acting[dones] = np.random.randint(self.members, size=dones.sum())  # noqa: NPY002

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        buffer: Any = self.replay_buffer
        for _ in range(gradient_steps):
            rows = np.random.randint(buffer.size(), size=batch_size)  # noqa: NPY002
            batch = buffer._get_samples(rows, env=self._vec_normalize_env)
            loss = self.loss(batch, self.masks[rows % len(self.masks)].T)
            self.policy.optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            if self.max_grad_norm < math.inf:
                torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/loss", loss.item())

    def loss(self, batch: Any, masks: torch.Tensor) -> torch.Tensor:
        """The mean squared error of every member, on the transitions in its row of `masks`."""
        discounts = self.gamma if batch.discounts is None else batch.discounts.T
        with torch.no_grad():
            later = self.policy.q_values(batch.next_observations, target=True).amax(1)
            targets = batch.rewards.T + (1 - batch.dones.T) * discounts * later
        taken = batch.actions.long().T.expand(self.members, 1, -1)
        errors: torch.Tensor = (
            self.policy.q_values(batch.observations).gather(1, taken).squeeze(1) - targets
        )
        return (errors.square() * masks).mean()
