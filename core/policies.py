"""Reading an agent's greedy policy, state by state, without disturbing its run."""

import functools
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import stack
from exploregym.errors import InputError
from exploregym.jit import fused
from exploregym.jit.primitives import unsigned
from exploregym.kernel import Ints, Kernel, Word
from exploregym.rng import scramble

ANY = -1  # In place of an action: each one with equal chance.


class Policy(Kernel):
    """The action that an agent would exploit in each state. A world's `survey` fills it in."""

    keys: Ints  # The model's.
    actions: Ints
    changed: bool  # Since this was last cleared.
    stale: bool  # The agent may have learned since the last survey.
    salt: Word  # Decides how ties fall. Unless it is given, the agent's generator supplies it.
    salted: bool

    def __init__(self, keys: Ints) -> None:
        self.keys, self.actions = keys, np.zeros(keys.size, np.int64)
        self.changed = self.stale = True


@fused
def survey(policy: Policy, keys: Ints, agent: Any, step: int) -> None:
    """Ask a kernel agent, `step` steps into an episode. A state's ties always fall the same way."""
    stream = agent.rng.state
    if not policy.salted:
        policy.salt, policy.salted = stream, True
    for state in range(keys.size):
        key = int(keys[state])
        agent.rng.state = scramble(unsigned(policy.salt + unsigned(key)))
        action = ANY if agent.aimless else agent.exploit(key, step)
        if action != policy.actions[state]:
            policy.actions[state], policy.changed = action, True
    agent.rng.state = stream


class Surveyor:
    """Asks any agent that has `predict`, showing it each state as the wrappers would."""

    def __init__(self, env: gym.Env[Any, Any], agent: Any, keys: Ints) -> None:
        if not hasattr(agent, "predict"):
            raise InputError(
                f"A {type(agent).__name__} has no predict method, so its policy cannot be read. "
                "Subclass eg.Agent and write best_action."
            )
        if getattr(agent, "action_space", env.action_space) != env.action_space:
            raise InputError(
                f"The agent acts in {agent.action_space}, and the environment takes "
                f"{env.action_space}. Give the environment on which it learned."
            )
        self.agent, self.observations = agent, observations(env, keys)
        memory = None
        for steps in (1, 2):  # Our agents' state only counts the steps, and SB3's is None.
            _, memory = agent.predict(self.observations[0], state=memory, deterministic=True)
            if memory is not None and not np.array_equal(memory[0], [steps]):
                raise InputError(
                    f"{type(agent).__name__} has a memory, so its policy is not a table over "
                    "states. Estimate its value with SB3's evaluate_policy."
                )

    def fill(self, policy: Policy, step: int) -> None:
        if self.encoded is not None:
            survey(policy, self.encoded, self.agent, step)
        elif policy.stale or self.follows_clock:
            actions = np.concatenate([self._predict(batch, step) for batch in self._batches()])
            policy.changed |= bool((actions != policy.actions).any())
            policy.actions = actions
        policy.stale = False

    @functools.cached_property
    def encoded(self) -> Ints | None:
        """The keys for a kernel agent that takes keys."""
        if not isinstance(self.agent, Kernel):
            return None
        agent: Any = self.agent
        if not isinstance(agent.example(), int) or stack.overridden(agent, "predict", "answer"):
            return None
        return np.array([agent.encode(obs) for obs in self.observations], np.int64)

    @property
    def follows_clock(self) -> bool:
        answer = getattr(self.agent, "answer", None)
        return answer is not None and answer.__qualname__ != "Agent.answer"

    def _batches(self) -> list[list[Any]]:
        return [self.observations[i : i + 1024] for i in range(0, len(self.observations), 1024)]

    def _predict(self, batch: list[Any], step: int) -> Ints:
        memory = {"state": (np.full(len(batch), step),)} if self.follows_clock else {}
        actions, _ = self.agent.predict(np.array(batch), deterministic=True, **memory)
        return np.asarray(actions, np.int64).reshape(len(batch))


def observations(env: gym.Env[Any, Any], keys: Ints) -> list[Any]:
    """What is seen, through all the wrappers, in the states that have these keys."""
    base: Any = env.unwrapped
    seen = [base.observation(key) if hasattr(base, "world") else key for key in keys.tolist()]
    for layer in reversed(list(stack.layers(env))):
        if isinstance(layer, gym.ObservationWrapper) and not hasattr(layer, "timesteps"):
            seen = [layer.observation(obs) for obs in seen]
        elif layer.observation_space != layer.env.observation_space:
            raise InputError(
                f"Under {type(layer).__name__} an observation depends on more than the state, so "
                "the policy is not a table over states. Remove that wrapper."
            )
    return seen
