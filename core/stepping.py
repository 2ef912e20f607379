"""Any Gymnasium environment and any agent, dressed as kernels so that the one loop can run them."""

import functools
import math
import weakref
from typing import Any

import gymnasium as gym

from exploregym import stack
from exploregym.errors import InputError
from exploregym.model import model_of
from exploregym.policies import Policy, Surveyor

# For each environment, the chances of the choices whose feedback is still on its way, by step.
_AWAITED: weakref.WeakKeyDictionary[Any, dict[int, float]] = weakref.WeakKeyDictionary()


class SteppedAgent:
    """Anything with `act` and `update`."""

    def __init__(self, agent: Any) -> None:
        self.agent, self.select, self.observe = agent, agent.act, agent.update


class SteppedWorld:
    """An environment stepped through all of its wrappers."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.env = env
        self.inner = getattr(env.unwrapped, "world", None)
        self.terminated = self.truncated = False
        self.surveyor: Surveyor | None = None
        self.listed = getattr(env.unwrapped, "feedback", None) in ("late", "full")
        self.has_bonus = any(getattr(x, "adds_bonus", False) for x in stack.layers(env))
        self.chances = _AWAITED.setdefault(env.unwrapped, {}) if self.listed else {}
        self.longest_delay = getattr(env.unwrapped, "longest_delay", None)
        space = env.action_space
        discrete = isinstance(space, gym.spaces.Discrete)
        self.actions = range(space.start, space.start + space.n) if discrete else None  # type: ignore[attr-defined]
        if self.listed and not all(map(stack.only_watches, stack.layers(env))):
            raise InputError(
                "With late or full feedback the agent learns from info['feedback'], which a "
                "wrapper that changes rewards or actions does not reach. Remove the wrapper."
            )

    def __getattr__(self, name: str) -> Any:
        """Meters read the true problem from the innermost kernel."""
        return getattr(object.__getattribute__(self, "inner"), name)

    @property
    def state(self) -> int:
        """The true state: a kernel's, the `s` of a toy-text environment, or what is observed."""
        if self.inner is not None:
            return int(self.inner.state)
        return int(getattr(self.env.unwrapped, "s", self.obs))

    @property
    def success(self) -> bool:
        """As `info` reports it or, in a toy-text environment, as its model has it."""
        if "is_success" in self.info:
            return bool(self.info["is_success"])
        return self.terminated and bool(self._goals) and self.state in self._goals

    @functools.cached_property
    def _goals(self) -> list[int]:
        model = model_of(self.env) if hasattr(self.env.unwrapped, "s") else None
        return [] if model is None else sorted(set(model.next_states[model.success].tolist()))

    def survey(self, policy: Policy, agent: Any, step: int) -> None:
        """For a meter: fill in the agent's greedy policy, `step` steps into an episode."""
        if self.surveyor is None or self.surveyor.agent is not agent.agent:
            self.surveyor = Surveyor(self.env, agent.agent, policy.keys)
        self.surveyor.fill(policy, step)

    def reset(self, seed: int | None = None) -> None:
        self.obs, self.info = self.env.reset(seed=seed)
        self.terminated = self.truncated = False

    def observe(self) -> Any:
        return self.obs

    def accepts(self, action: Any) -> bool:
        plain = self.actions is None or (type(action) is int and action in self.actions)
        if plain or self.env.action_space.contains(action):
            return True
        raise InputError(
            f"The agent chose the action {action!r}, which is out of range for "
            f"{self.env.action_space}."
        )

    def step(self, action: Any) -> float:
        self.obs, reward, terminated, truncated, self.info = self.env.step(action)
        self.terminated, self.truncated = bool(terminated), bool(truncated)
        self.paid = float(reward)
        if not math.isfinite(self.paid):
            raise InputError(f"The environment paid a reward of {reward}. Rewards must be finite.")
        return float(self.info["extrinsic_reward"]) if self.has_bonus else self.paid

    def teach(
        self, agent: Any, obs: Any, action: Any, reward: float, next_obs: Any, truncated: bool
    ) -> None:
        if not self.listed:
            agent.observe(obs, action, self.paid, next_obs, self.terminated, truncated)
            return
        weighs = getattr(agent.agent, "weighs_by_probability", False)
        if weighs:
            self.chances[self.info["step"]] = agent.agent.probability
        for record in self.info["feedback"]:
            extra = {}
            if weighs:
                chance = self.chances.pop(record["step"], None)
                extra["probability"] = record.get("probability", chance)
            seen = record["observation"]
            agent.observe(seen, record["action"], record["reward"], seen, False, False, **extra)
        if weighs and self.longest_delay is not None:  # What has not come by now never will.
            self.chances.pop(self.info["step"] - self.longest_delay, None)
