"""What a run can record beside its reward: each metric is a `Meter` and its columns."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import stack
from exploregym.errors import InputError, unknown
from exploregym.experiments.bandit import meters as bandit
from exploregym.experiments.mdp import meters as mdp
from exploregym.kernel import Bools, Floats
from exploregym.loop import Measure, Meter
from exploregym.spelling import parse_options, spell

Metric = Callable[..., Measure]
_STANDARD = ("regret", "estimate")
# The others read the problem beneath the wrappers, which must not have changed its meaning.
_OF_ANY_ENV = ("success", "episodes", "first_reward")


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
    for table in (bandit.METRICS, mdp.METRICS, {"success": success, "episodes": episodes}):
        for name, metric in table.items():
            known.setdefault(name, []).append(metric)
    return known


def metric_names(given: Iterable[Any]) -> list[str]:
    """Each `name[:key=value,…]` spelt one way, less reward and regret, which are always taken."""
    spellings: dict[str, str] = {}
    for text in given:
        name, options = _parsed(str(text))
        if name == "reward":
            continue
        if name not in known_metrics():
            raise unknown("metric", name, known_metrics())
        _, *allowed = inspect.signature(known_metrics()[name][0]).parameters
        for option in options.keys() - allowed:
            raise unknown(f"option of the metric {name}:", option, allowed)
        spelling = spell(name, dict(sorted(options.items())))
        if spellings.setdefault(name, spelling) != spelling:
            raise InputError(f"The metric {name!r} is given with two sets of options. Keep one.")
    return sorted(set(spellings.values()) - {"regret"})


def measures(env: gym.Env[Any, Any], names: Iterable[str]) -> dict[str, tuple[Meter, list[str]]]:
    """The standard metrics and the named ones, as far as they apply to `env`."""
    found, transparent = {}, stack.keeps_meaning(env)
    for spelling in dict.fromkeys([*_STANDARD, *names]):
        name, options = _parsed(spelling)
        candidates = known_metrics()[name] if transparent or name in _OF_ANY_ENV else []
        if measure := next(filter(None, (metric(env, **options) for metric in candidates)), None):
            found[spelling] = measure
    return found


def _parsed(spelling: str) -> tuple[str, dict[str, Any]]:
    name, _, options = spelling.partition(":")
    return name.strip().lower().replace("-", "_"), parse_options(options)


def chained(found: dict[str, tuple[Meter, list[str]]]) -> Meter:
    meters = [meter for meter, _ in found.values()] or [Meter()]
    return functools.reduce(lambda first, second: Both(first=first, second=second), meters)
