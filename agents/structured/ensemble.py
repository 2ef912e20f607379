"""Many Q-networks computed as one, and the SB3 policies that hold them."""

import itertools
import math
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3 import dqn
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.type_aliases import PyTorchObs
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn


class Ensemble(BaseModel):
    """Independent perceptrons over one feature extractor. Each layer is one batched product."""

    def __init__(
        self,
        members: int,
        features_dim: int,
        net_arch: list[int],
        activation_fn: type[nn.Module],
        **base: Any,
    ) -> None:
        super().__init__(**base)
        actions: Any = self.action_space
        widths = [*net_arch, int(actions.n)]
        self.members, self.activation = members, activation_fn()
        # The product with a one-hot vector is a row of the weights, so look that up.
        flat = type(self.features_extractor) is FlattenExtractor
        self.looks_up = flat and isinstance(self.observation_space, spaces.Discrete)
        inputs = features_dim
        if flat and isinstance(self.observation_space, spaces.Discrete | spaces.MultiDiscrete):
            inputs = math.prod(self.observation_space.shape or ())  # Those that are not 0.
        self.first = _normal(inputs, features_dim, members * widths[0])
        self.weights = nn.ParameterList(
            _normal(n, members, m, n) for n, m in itertools.pairwise(widths)
        )
        self.first_bias = nn.Parameter(torch.zeros(members * widths[0]))
        self.biases = nn.ParameterList(torch.zeros(members, width, 1) for width in widths[1:])

    def forward(self, obs: PyTorchObs) -> torch.Tensor:
        """Q as [member, action, observation]: products are fastest with the long axis last."""
        if self.looks_up and isinstance(obs, torch.Tensor):
            x = self.first.index_select(0, obs.long().flatten())
        else:
            extractor: Any = self.features_extractor
            x = self.extract_features(obs, extractor) @ self.first
        x = x.add_(self.first_bias).view(len(x), self.members, -1).permute(1, 2, 0)
        for weight, bias in zip(self.weights.parameters(), self.biases.parameters(), strict=True):
            x = torch.baddbmm(bias, weight, self.activation(x))
        return x


def _normal(inputs: int, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) / math.sqrt(inputs))


class EnsemblePolicy(DQNPolicy):
    """Each member's Q is a trained network plus `prior_scale` times a fixed random one."""

    def __init__(self, *args: Any, members: int, prior_scale: float, **kwargs: Any) -> None:
        self.members, self.prior_scale = members, prior_scale
        super().__init__(*args, **kwargs)
        self.prior = self.make_q_net().requires_grad_(False).eval()

    def make_q_net(self) -> Any:
        arguments = self._update_features_extractor(self.net_args, features_extractor=None)
        return Ensemble(self.members, **arguments).to(self.device)

    def q_values(self, obs: PyTorchObs, target: bool = False) -> torch.Tensor:
        """Q as [member, action, observation], from the trained or the target networks."""
        learned = (self.q_net_target if target else self.q_net)(obs)
        return torch.add(learned, self.prior(obs), alpha=self.prior_scale)

    def _predict(self, obs: PyTorchObs, deterministic: bool = True) -> torch.Tensor:
        """Greedy by the members' mean, or else by one member drawn at random."""
        q = self.q_values(obs)
        if deterministic:
            return q.mean(0).argmax(0)
        return q[torch.randint(self.members, q.shape[2:]), :, torch.arange(q.shape[2])].argmax(1)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"members": self.members, "prior_scale": self.prior_scale}
        return super()._get_constructor_parameters() | own


class CnnEnsemblePolicy(EnsemblePolicy, dqn.CnnPolicy):
    """The members share one convolutional network, and their priors another."""


class MultiInputEnsemblePolicy(EnsemblePolicy, dqn.MultiInputPolicy):
    """For `Dict` observations."""
