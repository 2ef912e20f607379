"""Regret in an MDP: undiscounted, on the true state, and against the exact optimum."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from exploregym.bellman import Bellman
from exploregym.kernel import Floats, Floats2, natural, read_only
from exploregym.loop import Meter
from exploregym.model import Model
from exploregym.planning import solve

MOST_TABLE_BYTES = 10**8
_MOST_STREAM_STEPS = 20_000


class Gaps(Meter):
    """The sum of maxₐ Q*(s, a) − Q*(s, aₜ), whose expectation is the textbook regret."""

    gaps: Floats2  # By steps left − 1, and by pair. The last row serves all longer horizons.
    n_actions: int
    limit: int
    total: float

    def before(self, world: Any, agent: Any, action: Any, elapsed: int) -> None:
        row = max(min(self.limit - elapsed, self.gaps.shape[0]) - 1, 0)
        self.total += self.gaps[row, natural(world.state * self.n_actions + action)]

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = self.total
        return column + 1


class Shortfall(Meter):
    """The optimal expected return minus the reward earned.

    A finished episode is held to the best return of a whole one, and the one in progress to the
    best return in as many steps as it has had.
    """

    best: Floats  # The best expected return in 0, 1, 2 … steps.
    slope: float  # Its growth past the end of that table.
    whole: float  # The best return of a whole episode, if `bounded`.
    bounded: bool
    one_stream: bool  # A reset does not return to the start.
    clock: int
    total: float

    def best_in(self, steps: int) -> float:
        last = self.best.size - 1
        return float(self.best[min(steps, last)] + self.slope * max(steps - last, 0))

    def before(self, world: Any, agent: Any, action: Any, elapsed: int) -> None:
        if not self.one_stream:
            self.clock = elapsed

    def after(self, world: Any, reward: float, ended: bool) -> None:
        due = self.whole if ended and self.bounded else self.best_in(self.clock + 1)
        self.total += due - self.best_in(self.clock) - reward
        self.clock += 1

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = self.total
        return column + 1


@functools.lru_cache(maxsize=4)
def regret_meter(model: Model, limit: int | None, one_stream: bool) -> Meter:
    """The meter to clone for each run. `one_stream` says that truncation changes nothing."""
    limit = None if one_stream else limit
    n_pairs = model.n_states * model.n_actions
    if limit is None:
        from exploregym.chains import communicates

        if communicates(model):
            return _gaps(model, 1, iter([solve(model, tolerance=1e-11).q]))
    elif 8 * limit * n_pairs <= MOST_TABLE_BYTES:
        return _gaps(model, limit, itertools.islice(_action_values(model), limit))
    return _shortfall(model, limit, one_stream)


def _action_values(model: Model) -> Iterator[Floats2]:
    """Q* with 1, 2, 3 … steps left, until its differences stop changing."""
    bellman, before = Bellman(model), np.zeros(model.n_states)
    yield bellman.q(before)
    for values, _ in _values(model):
        yield bellman.q(values)


def _values(model: Model, gains: Floats | None = None) -> Iterator[tuple[Floats, float]]:
    """V* with 1, 2, 3 … steps left and the last step's worth from the start, until that settles."""
    bellman, ends = Bellman(model), bool(model.terminal.any())
    values, scale = np.zeros(model.n_states), float(abs(model.expected_rewards).max())
    while True:
        before, values = values, np.empty(model.n_states)
        low, high, size = bellman.back_up(before, values)
        yield values, float((model.start * (values - before)).sum())
        if (max(high, -low) if ends else high - low) <= 1e-13 * scale + 1e-15 * size:
            return
        if gains is not None and abs(values - before - gains).max() <= 1e-10 * scale:
            return


def _gaps(model: Model, limit: int, tables: Iterator[Floats2]) -> Meter:
    rows = [(functools.reduce(np.maximum, q.T)[:, None] - q).ravel() for q in tables]
    return Gaps(gaps=read_only(np.array(rows)), n_actions=model.n_actions, limit=limit)


def _shortfall(model: Model, limit: int | None, one_stream: bool) -> Meter:
    tabled = min(limit, 10 * _MOST_STREAM_STEPS) if limit else _MOST_STREAM_STEPS
    endless = solve(model) if tabled != limit and not model.terminal.any() else None
    steps = _values(model, endless.gains if endless else None)
    worths = [worth for _, worth in itertools.islice(steps, tabled)]
    slope = endless.value if endless else worths[-1]
    if abs(slope) <= 1e-9 * abs(model.expected_rewards).max():
        slope = 0.0
    meter = Shortfall(best=read_only(np.cumsum([0, *worths])), slope=slope, one_stream=one_stream)
    meter.bounded = not one_stream and (limit is not None or slope == 0)
    meter.whole = meter.best_in(limit or len(worths))
    return meter
