"""From an environment's rewards to the range that an algorithm assumes."""

import math

from exploregym.errors import InputError
from exploregym.kernel import Kernel
from exploregym.problem import Problem


class Scale(Kernel):
    """Maps `low` … `high` onto 0 … 1. It refuses a reward outside them, and never clips one."""

    low: float = -math.inf
    high: float = math.inf
    origin: float
    span: float = 1.0

    def apply(self, reward: float) -> float:
        if not self.low <= reward <= self.high:
            raise InputError(
                "A reward lies outside the bounds that this policy assumes: [0, 1], unless the "
                "environment or the option reward_bounds=[low, high] declares others. For "
                "unbounded rewards use thompson:model=gaussian, gaussian-ucb or epsilon-greedy."
            )
        shifted = reward - self.origin
        return shifted if self.span == 1 else shifted / self.span


def unit_scale(
    name: str, problem: Problem, bounds: tuple[float, float] | None, stds: float = 0.0
) -> Scale:
    """The scale for a policy that assumes rewards in [0, 1].

    If the policy needs only light tails, `stds` standard deviations of declared Gaussian noise
    stand for that range.
    """
    if bounds is None and problem.reward_family == "gaussian" and problem.reward_bounds is None:
        if stds and problem.reward_std is not None:
            return Scale(span=stds * problem.reward_std or 1.0)
        raise InputError(
            f"{name} needs bounded rewards, and these are Gaussian. "
            "Use thompson, gaussian-ucb or epsilon-greedy."
        )
    low, high = bounds or problem.reward_bounds or (0.0, 1.0)
    if low > high:
        raise InputError(f"reward_bounds must be [lowest, highest], not {bounds!r}.")
    return Scale(low=low, high=high, origin=low, span=high - low or 1.0)
