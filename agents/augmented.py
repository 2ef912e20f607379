"""An agent with bonuses and an encoder, as in `q-learning+grid+count`."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import stack
from exploregym.agents.base import Agent
from exploregym.agents.compiled import KernelAgent
from exploregym.agents.tabular.base import TabularAgent
from exploregym.errors import InputError
from exploregym.kernel import Kernel
from exploregym.options import Configurable
from exploregym.problem import Problem
from exploregym.registry import AGENTS
from exploregym.rng import as_seed
from exploregym.spelling import Part
from exploregym.wrappers.base import Bonus, Sum, Transitions
from exploregym.wrappers.component import from_recipe
from exploregym.wrappers.counts import Count, Tally, pair
from exploregym.wrappers.making import seeds_from, sort_extras
from exploregym.wrappers.parts import alone, parts_of
from exploregym.wrappers.shaping import LARGEST, Payer
from exploregym.wrappers.stream import Stream

# A table learns best from MBIE-EB's c·Rmax/√n(s, a), which fades by itself.
_COUNTS_FOR_TABLES = {"of": "pairs", "normalize": False, "fade": 0}
_READINGS = "values", "visits", "table", "beliefs", "posterior"


def augment(
    cls: Any, env: Any, seed: int | None, options: dict[str, Any], extras: Sequence[Part]
) -> Any:
    """An agent of the class `cls`, with the bonuses and the encoder that `extras` name."""
    if getattr(cls, "deep", False):
        return cls(env, seed=seed, extras=extras, **options)
    if not (isinstance(cls, type) and issubclass(cls, Agent)):
        raise InputError(f"To take a bonus, {cls!r} must be a subclass of exploregym.Agent.")
    seed, (bonuses, encoders) = as_seed(seed), sort_extras(extras)
    problem, terms = Problem.of(env), []
    largest = max(map(abs, problem.reward_bounds or (1,))) or 1
    for (bonus, written), own in zip(bonuses, seeds_from(seed, len(bonuses) or 1), strict=False):
        suited = _COUNTS_FOR_TABLES | {"scale": 0.05 * largest} if issubclass(bonus, Count) else {}
        terms.append(bonus(seed=own, **({} if written.get("raw") else suited) | written))
    whole = terms[0] if len(terms) == 1 else Sum(bonuses=terms)
    fuses = type(whole) is Count and whole.encoder is None and not encoders and _is_plain_table(cls)
    return (Counting if fuses else Augmented)(
        problem,
        seed,
        agent=AGENTS.saved_name(cls),
        agent_options=options,
        bonus_recipe=whole.recipe() if terms else None,
        encoder_recipe=next((c(seed=seed, **given).recipe() for c, given in encoders), None),
    )


def _is_plain_table(cls: Any) -> bool:
    """Whether all that the agent does is in its kernel's three methods."""
    methods = "act", "update", "encode", "reply", "fuses_with"
    same = (getattr(cls, name, None) is getattr(TabularAgent, name) for name in methods)
    return issubclass(cls, TabularAgent) and all(same)


class _Assembly(Configurable):
    """`explorer` learns from the reward with the bonus, and acts. A tabular `exploiter` learns from
    the same steps without the bonus, and answers `predict(deterministic=True)`."""

    agent: str = ""
    agent_options: Any = None
    bonus_recipe: Any = None
    encoder_recipe: Any = None
    problem: Problem

    def assemble(self, seed: int) -> tuple[Any, Any]:
        """Set `encoder` and `bonus`, and return the explorer and the exploiter."""
        problem = self.problem
        self.encoder: Any = self.encoder_recipe and from_recipe(self.encoder_recipe)
        self.bonus: Any = self.bonus_recipe and from_recipe(self.bonus_recipe)
        if self.encoder is not None:
            self.encoder.attach(problem.observation_space, problem.action_space)
            problem = dataclasses.replace(problem, observation_space=self.encoder.space, env=None)
        cls = AGENTS.saved_class(self.agent, Agent)
        if self.bonus is None:
            return (cls(problem, seed=seed, **self.agent_options),) * 2
        self.bonus.attach(problem.observation_space, problem.action_space)
        explorer = cls(_with_bonus(problem, self.bonus), seed=seed, **self.agent_options)
        if not isinstance(explorer, TabularAgent):
            return explorer, explorer
        return explorer, cls(problem, seed=seed, **self.agent_options)

    def __getattr__(self, name: str) -> Any:
        """`values`, `visits`, `beliefs` and the like are those of the agent within."""
        if name not in _READINGS or self.encoder:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.exploiter, name)

    def __repr__(self) -> str:
        parts = self.explorer, self.encoder, self.bonus
        return " + ".join(repr(part) for part in parts if part is not None)


def _with_bonus(problem: Problem, bonus: Bonus) -> Problem:
    """The problem as it looks to a learner whose rewards include the bonus."""
    bounds, low, high = problem.reward_bounds, 0.0, 0.0
    for term in bonus.terms:
        if isinstance(term, Count):
            least, most = 0.0, LARGEST if term.normalize else 1.0
        else:
            least, most = (-LARGEST, LARGEST) if term.normalize else (-math.inf, math.inf)
        if term.center:
            least, most = least - most, most - least
        low, high = low + term.scale * least, high + term.scale * most
    if bounds is not None:
        ends = [
            end * weight for end in bounds for weight in (1, *(t.extrinsic for t in bonus.terms))
        ]
        bounds = (min(ends) + low, max(ends) + high) if math.isfinite(high) else None
    return dataclasses.replace(problem, reward_bounds=bounds, reward_family=None)


class Counting(KernelAgent, _Assembly):
    """A tabular agent and the `count` bonus as one kernel, which the fused loop can run."""

    explorer: Kernel
    exploiter: Kernel
    tally: Tally
    payer: Payer
    of_pairs: bool
    weight: float
    starting: bool

    def setup(self) -> None:
        explorer, exploiter = self.assemble(self.seed)
        explorer.rng = exploiter.rng = self.rng
        self.explorer, self.exploiter = explorer, exploiter
        self.tally, self.payer = self.bonus.tally, self.bonus.payer(1)
        self.of_pairs, self.weight = self.bonus.of == "pairs", self.bonus.extrinsic
        self.starting = True

    def select(self: Any, seen: int) -> Any:
        return self.explorer.select(seen)

    def observe(
        self: Any,
        seen: int,
        action: int,
        reward: float,
        after: int,
        terminated: bool,
        truncated: bool,
    ) -> None:
        if self.starting and self.payer.first_visit:
            self.payer.begin(0, seen)
        self.starting = terminated or truncated
        shaper, paid = self.payer.shaper, reward
        if shaper.paying:
            key = pair(seen, action) if self.of_pairs else after
            score = self.tally.novelty(
                self.tally.add(key) if shaper.learning else self.tally.count(key)
            )
            paid = self.weight * reward + self.payer.pay(0, after, score, 1.0)
        self.explorer.observe(seen, action, paid, after, terminated, truncated)
        self.exploiter.observe(seen, action, reward, after, terminated, truncated)

    def exploit(self: Any, seen: int, step: int) -> Any:
        return self.exploiter.exploit(seen, step)

    def encode(self: Any, obs: Any) -> Any:
        return self.explorer.encode(obs)

    def begin(self: Any) -> None:
        self.starting = True
        self.explorer.begin()
        self.exploiter.begin()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.bonus.apply_options()  # It may have been saved while frozen.

    def answer(self: Any, obs: Any, step: int, deterministic: bool) -> Any:
        return (self.exploiter if deterministic else self.explorer).answer(obs, step, deterministic)

    def fuses_with(self: Any, env: gym.Env[Any, Any]) -> bool:
        return bool(self.explorer.fuses_with(env)) and not stack.overridden(self, "act", "update")

    __repr__ = _Assembly.__repr__


class Augmented(Agent, _Assembly):
    """Any agent with any bonuses, and an encoder, whose codes both then see."""

    def setup(self) -> None:
        self.explorer, self.exploiter = self.assemble(self.seed)
        self.stream = self.bonus and Stream(self.bonus, 1)
        self.starting = True
        self._actions = parts_of(self.action_space)

    @property
    def weighs_by_probability(self) -> bool:  # type: ignore[override]
        return bool(self.explorer.weighs_by_probability)

    @property
    def probability(self) -> float:
        return float(self.explorer.probability)

    def code(self, obs: Any) -> Any:
        if self.encoder is None:
            return obs
        return self.encoder.codes(alone(self.encoder.parts, obs))[0]

    def act(self, obs: Any = None) -> Any:
        return self.explorer.act(self.code(obs))

    def update(
        self,
        obs: Any,
        action: Any,
        reward: float,
        next_obs: Any = None,
        terminated: bool = False,
        truncated: bool = False,
        **extra: Any,
    ) -> None:
        if not math.isfinite(reward):
            raise InputError("A reward is NaN or infinite. Rewards must be finite.")
        seen, after, paid = self.code(obs), self.code(next_obs), reward
        if self.bonus is not None:
            # A bandit's observation may be left out.
            before, now = (alone(self.bonus.parts, 0 if x is None else x) for x in (seen, after))
            if self.starting:
                self.stream.begin(self.stream.everyone, before)
            actions, ends = alone(self._actions, action), np.array([[terminated], [truncated]])
            rewards, copies = np.array([reward], np.float64), self.stream.everyone
            batch = Transitions(before, actions, rewards, now, ends[0], ends[1], copies)
            paid = self.stream.pay(batch)[0].item()
        self.starting = terminated or truncated
        self.explorer.update(seen, action, paid, after, terminated, truncated, **extra)
        if self.exploiter is not self.explorer:
            self.exploiter.update(seen, action, reward, after, terminated, truncated, **extra)
        if self.encoder is not None and self.encoder.learning:
            self.encoder.update(alone(self.encoder.parts, next_obs))

    def best_action(self, obs: Any = None) -> Any:
        return self.exploiter.best_action(self.code(obs))

    def reply(self, obs: Any, memory: int, deterministic: bool) -> Any:
        agent = self.exploiter if deterministic else self.explorer
        return agent.reply(self.code(obs), memory, deterministic)

    def begin(self) -> None:
        self.starting = True
        for agent in {self.explorer, self.exploiter}:
            agent.begin()

    @contextlib.contextmanager
    def undisturbed(self) -> Iterator[None]:
        with self.explorer.undisturbed():
            yield

    def holdings(self) -> dict[str, Any]:
        twin = None if self.exploiter is self.explorer else self.exploiter
        named = {"explorer": self.explorer, "exploiter": twin}
        named |= {"bonus": self.bonus, "encoder": self.encoder}
        return {name: held for name, held in named.items() if held is not None}

    def state_dict(self) -> dict[str, Any]:
        return {name: held.state_dict() for name, held in self.holdings().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, held in self.holdings().items():
            held.load_state_dict(state[name])

    __repr__ = _Assembly.__repr__
