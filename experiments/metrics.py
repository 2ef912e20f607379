"""What a run can record beside its reward: each metric is a `Meter` and its columns."""

import functools
import importlib
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import stack
from exploregym.errors import unknown
from exploregym.kernel import Bools, Floats
from exploregym.loop import Meter

Measure = tuple[Meter, list[str]] | None
Metric = Callable[[gym.Env[Any, Any]], Measure]
_STANDARD = ("regret", "estimate")
_OF_ANY_ENV = ("success", "episodes")  # The others read the problem beneath the wrappers.


class Both(Meter):
    """Two meters as one."""

    first: Meter
    second: Meter

    def before(self, world: Any, agent: Any, action: Any, elapsed: int) -> None:
        self.first.before(world, agent, action, elapsed)
        self.second.before(world, agent, action, elapsed)

    def after(self, world: Any, reward: float, ended: bool) -> None:
        self.first.after(world, reward, ended)
        self.second.after(world, reward, ended)

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        return self.second.read(world, agent, row, self.first.read(world, agent, row, column))


class Episodes(Meter):
    count: int

    def after(self, world: Any, reward: float, ended: bool) -> None:
        if ended:
            self.count += 1

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = self.count
        return column + 1


class Success(Meter):
    recent: Bools  # A ring of the latest episodes' outcomes.
    episodes: int
    successes: int

    def after(self, world: Any, reward: float, ended: bool) -> None:
        if ended:
            self.recent[self.episodes % self.recent.size] = world.success
            self.episodes += 1
            if world.success:
                self.successes += 1

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        wins = 0
        for i in range(self.recent.size):
            if self.recent[i]:
                wins += 1
        row[column] = wins / max(1, min(self.episodes, self.recent.size))
        row[column + 1] = self.successes
        return column + 2


def episodes(env: gym.Env[Any, Any]) -> Measure:
    """The number of finished episodes."""
    return Episodes(), ["episodes"]


def success(env: gym.Env[Any, Any]) -> Measure:
    """The share of the last 100 episodes that ended with `is_success`, and the count of all."""
    return Success(recent=np.zeros(100, bool)), ["success", "successes"]


@functools.cache
def known_metrics() -> dict[str, list[Metric]]:
    """Each name's candidates, of which the first that applies to an environment is used."""
    known: dict[str, list[Metric]] = {}
    for family in ("bandit", "mdp"):
        try:
            metrics = importlib.import_module(f"exploregym.experiments.{family}.meters").METRICS
        except ModuleNotFoundError:  # TEMPORARY
            continue
        for name, metric in metrics.items():
            known.setdefault(name, []).append(metric)
    return known | {"success": [success], "episodes": [episodes]}


def metric_names(given: Iterable[str]) -> list[str]:
    """The names beyond reward and regret, which are always recorded, each spelt one way."""
    names = [str(name).strip().lower().replace("-", "_") for name in given]
    for name in names:
        if name not in ("reward", *known_metrics()):
            raise unknown("metric", name, known_metrics())
    return sorted(set(names) - {"reward", "regret"})


def measures(env: gym.Env[Any, Any], names: Iterable[str]) -> dict[str, tuple[Meter, list[str]]]:
    """The standard metrics and the named ones, as far as they apply to `env`."""
    found = {}
    wanted = [*_STANDARD, *(name for name in names if name not in _STANDARD)]
    for name in wanted if stack.keeps_meaning(env) else [n for n in wanted if n in _OF_ANY_ENV]:
        candidates = (metric(env) for metric in known_metrics().get(name, ()))
        if measure := next(filter(None, candidates), None):
            found[name] = measure
    return found


def chained(found: dict[str, tuple[Meter, list[str]]]) -> Meter:
    meters = [meter for meter, _ in found.values()] or [Meter()]
    return functools.reduce(lambda first, second: Both(first=first, second=second), meters)
