"""The kernel side of an environment."""

from typing import Any

from exploregym.kernel import Kernel
from exploregym.policies import Policy, survey
from exploregym.rng import WORLD_STREAM, Random


class World(Kernel):
    """An environment's dynamics. A subclass writes `step`, and whichever other methods it needs.

    Its constructor draws nothing from `rng`: all noise follows from `seed`. It knows no time limit.
    """

    rng: Random = Random()
    n_actions: int
    state: int  # The true state, as the environment's model numbers it.
    terminated: bool
    truncated: bool  # It has run out, as a log does, without terminating.
    success: bool  # The episode that just ended reached its goal.

    def seed(self, seed: int) -> None:
        """Seed the noise and restart any clock. `reset` follows."""
        self.rng.seed(seed, WORLD_STREAM)
        self.restart()

    def restart(self) -> None:
        """Undo all that outlives an episode."""

    def reset(self) -> None:
        """Begin an episode."""

    def observe(self) -> Any:
        """The observation's key (see `spaces.Keys`), or for a `Box` its `Floats`.

        An array must keep its values through the next `step`, since the agent learns from it then.
        """
        return 0

    def accepts(self, action: Any) -> bool:
        return bool(0 <= action < self.n_actions)

    def step(self, action: Any) -> float:
        """Take an accepted action, set `terminated`, and return the reward."""
        raise NotImplementedError

    def survey(self, policy: Policy, agent: Any, step: int) -> None:
        """For a meter: fill in the agent's greedy policy, `step` steps into an episode."""
        survey(policy, policy.keys, agent, step)

    def suits_lanes(self) -> bool:
        """Whether many runs would be quicker side by side, in vector lanes. It is plain Python."""
        return False

    def teach(
        self, agent: Any, obs: Any, action: Any, reward: float, next_obs: Any, truncated: bool
    ) -> None:
        """Give the agent the feedback that arrives with the step just taken."""
        agent.observe(obs, action, reward, next_obs, self.terminated, truncated)
