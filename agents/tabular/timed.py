"""The base of agents that look a fixed number of steps ahead."""

from typing import Any, ClassVar

from exploregym.agents.tabular.base import Setting, TabularAgent
from exploregym.options import option

_USUAL_HORIZON = 100


class Timed(TabularAgent):
    """If the horizon spans a whole episode the problem is `episodic`, and values depend on the
    steps left. Otherwise the horizon recedes as the agent moves, and rewards are discounted."""

    settings: ClassVar[tuple[Setting, ...]] = ("episodic", "discounted")
    horizon: int | None = option(
        None, "H, the steps ahead. By default the episode limit, up to 100.", ge=1, le=10**7
    )
    gamma: float | None = option(
        None, "The discount. By default 1 if H spans an episode, and otherwise 1 − 1/H.", ge=0, le=1
    )

    episodic: bool
    depth: int  # H.
    discount: float
    limit: int  # Steps in an episode, or 0.
    elapsed: int

    def steps_left(self, step: int) -> int:
        """How far to look ahead, `step` steps into an episode."""
        return min(self.depth, max(1, self.limit - step)) if self.limit else self.depth

    def tick(self, ended: bool) -> None:
        self.elapsed = 0 if ended or self.elapsed + 1 == self.limit else self.elapsed + 1

    def prepare(self) -> None:
        super().prepare()
        self.limit = self.problem.episode_limit or 0
        self.depth = self.horizon or _USUAL_HORIZON
        self.episodic = 0 < self.limit <= self.depth
        if self.episodic:
            self.depth = self.limit
        usual = 1.0 if self.episodic else 1 - 1 / self.depth
        self.discount = usual if self.gamma is None else self.gamma

    def begin(self) -> None:
        self.elapsed = 0

    def answer(self, obs: Any, step: int, deterministic: bool) -> Any:
        training, self.elapsed = self.elapsed, step
        try:
            return super().answer(obs, step, deterministic)
        finally:
            self.elapsed = training
