"""The Python face of an agent that is a kernel."""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from exploregym import stack, storage
from exploregym.agents.base import Agent
from exploregym.errors import InputError
from exploregym.jit import bind
from exploregym.kernel import Kernel, Word
from exploregym.rng import AGENT_STREAM, PREDICT_STREAM, Random, scramble
from exploregym.spaces import action_index


def _select(agent: Any, seen: Any) -> Any:
    return agent.select(seen)


def _exploit(agent: Any, seen: Any, step: int) -> Any:
    return agent.exploit(seen, step)


def observe_checked(
    agent: Any, seen: Any, action: Any, reward: float, after: Any, terminated: bool, truncated: bool
) -> None:
    if not math.isfinite(reward):
        raise InputError("A reward is NaN or infinite. Rewards must be finite.")
    agent.observe(seen, action, reward, after, terminated, truncated)


class KernelAgent(Agent, Kernel):
    """An agent whose `select`, `observe` and `exploit` are compiled, and so can be fused.

    They take an observation as a world gives it (`encode`) and count actions from 0. `setup` draws
    nothing from `rng`, since `compare` builds one agent and reseeds it for each run. `select` and
    `exploit` change nothing that was learned: time advances in `observe`.
    """

    example_action: ClassVar[Any] = 0  # Of the type that `select` returns.
    aimless: ClassVar[bool] = False  # Even its best action is uniformly random.
    sees_next: ClassVar[bool] = True  # If not, `update` needs no `next_obs`.
    rng: Random
    n_actions: int
    probability: float  # Of the last action selected, if the agent `weighs_by_probability`.
    predict_state: Word

    def select(self, seen: Any) -> Any:
        """The action to take, exploration included."""
        raise NotImplementedError

    def observe(
        self, seen: Any, action: Any, reward: float, after: Any, terminated: bool, truncated: bool
    ) -> None:
        """Learn from one transition."""
        raise NotImplementedError

    def exploit(self, seen: Any, step: int) -> Any:
        """The best action by what was learned, with no bonus, `step` steps into an episode."""
        raise NotImplementedError

    # The rest is plain Python.

    def encode(self, obs: Any) -> Any:
        """The observation as `World.observe` would give it: its key, or contiguous `Floats`."""
        raise NotImplementedError

    def example(self) -> Any:
        """Something of the type that `encode` returns."""
        return 0

    def fuses_with(self, env: gym.Env[Any, Any]) -> bool:
        """Whether this agent can take what the environment's kernel observes, and give actions."""
        same = (env.observation_space, env.action_space) == self._spaces
        return same and not stack.overridden(self, "act", "update", "encode")

    def prepare_lanes(self) -> bool:
        """Whether many runs would be quicker side by side, in vector lanes. If so, this new agent
        may first trade its shortcuts for others that suit lanes, but it must play the same."""
        return False

    def kernel_action(self, action: Any) -> Any:
        """An action as `observe` takes it."""
        space: Any = self.action_space
        return action_index(action, space)

    def gym_action(self, action: Any) -> Any:
        """What `select` returned, as the environment takes it."""
        return int(action + self._first_action)

    def prepare(self) -> None:
        self.rng = Random()
        self.rng.seed(self.seed, PREDICT_STREAM)
        self.predict_state = self.rng.state
        self.rng.seed(self.seed, AGENT_STREAM)
        self._spaces = self.observation_space, self.action_space
        self._first_action = 0
        self.prepare_actions()
        # Actions that need no conversion: 0 … this − 1.
        self._plain_actions = self.n_actions if self._first_action == 0 else 0

    def prepare_actions(self) -> None:
        """Set `n_actions`. An agent for other spaces overrides this and the two conversions."""
        if not isinstance(self.action_space, gym.spaces.Discrete):
            raise InputError(
                f"{type(self).__name__} needs Discrete actions, not {self.action_space}. "
                "For continuous actions use ppo, sac or td3."
            )
        self.n_actions, self._first_action = int(self.action_space.n), int(self.action_space.start)

    def act(self, obs: Any = None) -> Any:
        action = self._select(self.encode(obs))
        return action if self._plain_actions else self.gym_action(action)

    def update(
        self,
        obs: Any,
        action: Any,
        reward: float,
        next_obs: Any = None,
        terminated: bool = False,
        truncated: bool = False,
        probability: float | None = None,
    ) -> None:
        """Learn from one transition. `probability` is the chance that the action had when it was
        chosen, which importance-weighted agents need for late or logged feedback."""
        if type(action) is not int or not 0 <= action < self._plain_actions:
            action = self.kernel_action(action)
        if probability is not None:
            self.take_probability(probability)
        seen = self.encode(obs)
        after = self.encode(next_obs) if self.sees_next else seen
        try:
            reward = float(reward)
        except (TypeError, ValueError):
            raise InputError(f"A reward is one finite number, not {reward!r:.80}.") from None
        self._observe(seen, action, reward, after, terminated, truncated)

    def take_probability(self, probability: float) -> None:
        if not 0 < probability <= 1:
            raise InputError(f"A probability lies in (0, 1]; got {probability!r}.")
        self.probability = probability

    def best_action(self, obs: Any = None) -> Any:
        with self.undisturbed():
            return self.answer(obs, 0, deterministic=True)

    def answer(self, obs: Any, step: int, deterministic: bool) -> Any:
        if not deterministic:
            return self.act(obs)
        # Ties fall at random, but the same way each time that the question is asked.
        seen, stream = self.encode(obs), self.rng.state
        self.rng.state = scramble(self.seed + (0 if isinstance(seen, np.ndarray) else seen))
        action = self._exploit(seen, step)
        self.rng.state = stream
        return self.gym_action(action)

    @contextlib.contextmanager
    def undisturbed(self) -> Iterator[None]:
        training, probability = self.rng.state, self.probability
        self.rng.state = self.predict_state
        try:
            yield
        finally:
            self.predict_state = self.rng.state
            self.rng.state, self.probability = training, probability

    def state_dict(self) -> dict[str, Any]:
        return storage.kernel_state(self)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        storage.load_kernel_state(self, state)

    @functools.cached_property
    def _select(self) -> Any:
        return bind(_select, self, like=(self.example(),))

    @functools.cached_property
    def _exploit(self) -> Any:
        return bind(_exploit, self, like=(self.example(), 0))

    @functools.cached_property
    def _observe(self) -> Any:
        seen = self.example()
        return bind(
            observe_checked, self, like=(seen, self.example_action, 0.0, seen, False, False)
        )
