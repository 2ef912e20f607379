"""h-DQN with a network at each level."""

import copy
import itertools
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from exploregym import storage
from exploregym.agents.base import Agent
from exploregym.agents.deep.observing import ScaledExtractor
from exploregym.agents.structured import goals as goal_lists
from exploregym.agents.structured.goals import Goals
from exploregym.agents.structured.hierarchy import HierarchyOptions, Pursuit, dither
from exploregym.errors import InputError
from exploregym.jit.primitives import grown
from exploregym.options import option
from exploregym.rng import AGENT_STREAM, Random
from exploregym.spaces import Keys, action_index

MOST_INPUTS = 4096


class Level(nn.Module):
    """One level's double Q-learning from replay, with a head for each of several rewards."""

    def __init__(self, agent: "NeuralHDQN", heads: int, choices: int) -> None:
        super().__init__()
        self.shape, space, width = (heads, choices), agent.inputs, agent.width
        layers = [ScaledExtractor(space)] if space.dtype.kind == "f" else list[nn.Module]()
        for n, m in itertools.pairwise([space.shape[0], width, width, heads * choices]):
            layers += [nn.Linear(n, m), nn.ReLU()]
        self.net = nn.Sequential(*layers[:-1], nn.Unflatten(1, self.shape))
        self.target = copy.deepcopy(self.net).requires_grad_(False)
        rate = agent.learning_rate or 1e-3
        self.optimizer = torch.optim.Adam(self.net.parameters(), rate, fused=True)
        self.capacity, self.batch_size, self.tau = agent.buffer_size, agent.batch_size, agent.tau
        # A row of replay: before, choice, rewards, discounts, after, the choices closed there.
        self.widths = [space.shape[0], 1, heads, heads, space.shape[0], choices]
        self.replay, self.added = np.zeros((1, sum(self.widths)), np.float32), 0

    def values(self, inputs: NDArray[np.float32]) -> NDArray[np.float64]:
        with torch.no_grad():
            return np.asarray(self.net(torch.from_numpy(inputs)[None])[0].numpy(), np.float64)

    def remember(self, *row: Any) -> None:
        if self.added == len(self.replay) < self.capacity:
            self.replay = grown(self.replay, min(2 * self.added, self.capacity), 0)
        self.replay[self.added % self.capacity] = np.concatenate(row, axis=None)
        self.added += 1

    def fit(self, rng: np.random.Generator) -> None:
        rows = self.replay[rng.integers(min(self.added, self.capacity), size=self.batch_size)]
        parts = torch.from_numpy(rows).split(self.widths, 1)  # type: ignore[no-untyped-call]
        before, choice, rewards, discounts, after, closed = parts
        with torch.no_grad():
            best = (self.net(after) - 1e30 * closed[:, None]).argmax(2, keepdim=True)
            targets = rewards + discounts * self.target(after).gather(2, best)[..., 0]
        q = self.net(before).gather(2, choice.long()[:, None].expand(-1, self.shape[0], 1))
        self.optimizer.zero_grad()
        nn.functional.mse_loss(q[..., 0], targets).backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()
        with torch.no_grad():
            for slow, fast in zip(self.target.parameters(), self.net.parameters(), strict=True):
                slow.lerp_(fast, self.tau)

    def arrays(self) -> dict[str, Any]:
        moments = self.optimizer.state_dict()["state"]
        return {
            "weights": {name: x.numpy().copy() for name, x in self.state_dict().items()},
            "moments": {i: {k: x.numpy().copy() for k, x in m.items()} for i, m in moments.items()},
            "replay": self.replay,
            "added": self.added,
        }

    def load_arrays(self, state: dict[str, Any]) -> None:
        self.load_state_dict({name: torch.tensor(x) for name, x in state["weights"].items()})
        moments = {
            i: {k: torch.tensor(x) for k, x in m.items()} for i, m in state["moments"].items()
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.replay, self.added = state["replay"], state["added"]


class NeuralHDQN(Agent, HierarchyOptions):
    """The neural form of `h-dqn`. The controller is one network with a head for each goal."""

    goals: Any = option(None, goal_lists.HELP)

    def setup(self) -> None:
        space, actions = self.observation_space, self.action_space
        if not isinstance(actions, gym.spaces.Discrete):
            raise InputError(
                f"h-dqn needs Discrete actions, not {actions}. For continuous actions use ppo, sac "
                "or td3."
            )
        self.actions = actions
        self.targets = Goals(self.goals, self.problem, "h-dqn")
        self.goals = self.options["goals"] = self.targets.plain
        self.keys = Keys(space) if Keys.exist(space) else None
        if gym.spaces.flatdim(space) > MOST_INPUTS:
            raise InputError(
                f"h-dqn's networks take at most {MOST_INPUTS:,} inputs, and {space} has "
                f"{gym.spaces.flatdim(space):,}. Use compact observations, or form=tabular."
            )
        self.inputs: Any = gym.spaces.flatten_space(space)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            self.controller = Level(self, self.targets.count, int(actions.n))
            self.meta = Level(self, 1, self.targets.count)
        self.pursuit, self.steps = Pursuit(self.targets.count), 0
        self.origin = np.zeros(gym.spaces.flatdim(space), np.float32)

    def read(self, obs: Any) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The networks' inputs, and the goals that are met."""
        met = np.zeros(self.targets.count, bool)
        if self.keys is not None:
            self.targets.match_key(self.keys.key(obs), met)
        elif np.shape(obs) == self.observation_space.shape and np.isfinite(obs).all():
            self.targets.match(np.ravel(obs), met)
        else:
            raise InputError(f"The observation {obs!r} is not in {self.observation_space}.")
        return np.array(gym.spaces.flatten(self.observation_space, obs), np.float32), met

    def follow(self, obs: Any, goal: int, epsilon: float) -> tuple[int, int]:
        """An action and its goal: `goal` if it is still to be met, and otherwise a new one."""
        (inputs, met), rng = self.read(obs), Random()
        rng.seed(int(self.rng.integers(2**63)), AGENT_STREAM)
        if goal < 0 or met[goal]:
            goal = self.pursuit.choose(self.meta.values(inputs)[0], met, epsilon, rng)
        action = dither(self.controller.values(inputs)[goal], epsilon, rng)
        return action + int(self.actions.start), goal

    def act(self, obs: Any) -> int:
        # Until it has learned something, a network's greedy choice would only repeat itself.
        epsilon = max(self.epsilon, 1 - self.steps / self.warmup)
        action, goal = self.follow(obs, self.pursuit.goal, epsilon)
        if self.pursuit.goal < 0:
            self.pursuit.start(goal)
        return action

    def update(
        self, obs: Any, action: Any, reward: float, next_obs: Any, terminated: bool, truncated: bool
    ) -> None:
        if not np.isfinite(reward):
            raise InputError("A reward is NaN or infinite. Rewards must be finite.")
        (before, _), (after, met), pursuit = self.read(obs), self.read(next_obs), self.pursuit
        discounts = self.gamma * ~(met | terminated)
        choice, closed = action_index(action, self.actions), np.zeros(self.actions.n)
        self.controller.remember(before, choice, met, discounts, after, closed)
        if pursuit.goal >= 0:
            if pursuit.steps == 0:
                self.origin = before
            pursuit.gather(reward, self.gamma)
            if met[pursuit.goal] or terminated or truncated or pursuit.steps == self.patience:
                discount = 0.0 if terminated else pursuit.discount
                self.meta.remember(
                    self.origin, pursuit.goal, pursuit.gathered, discount, after, met
                )
                pursuit.goal = -1
        self.steps += 1
        if self.steps % self.train_freq == 0:
            self.controller.fit(self.rng)
        if self.steps % (4 * self.train_freq) == 0 and self.meta.added:
            self.meta.fit(self.rng)

    def best_action(self, obs: Any) -> int:
        with self.undisturbed():
            return self.follow(obs, -1, 0.0)[0]

    def reply(self, obs: Any, memory: int, deterministic: bool) -> tuple[Any, int]:
        action, goal = self.follow(obs, memory - 1, 0.0 if deterministic else self.epsilon)
        return action, goal + 1

    def begin(self) -> None:
        self.pursuit.goal = -1

    def state_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("rng", "_predict_rng", "steps", "origin")}
        levels = {"controller": self.controller.arrays(), "meta": self.meta.arrays()}
        return {"plain": plain, "pursuit": storage.kernel_state(self.pursuit)} | levels

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state["plain"])
        storage.load_kernel_state(self.pursuit, state["pursuit"])
        self.controller.load_arrays(state["controller"])
        self.meta.load_arrays(state["meta"])
