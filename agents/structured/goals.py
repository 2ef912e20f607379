"""Goals: sets of observations that an agent may set out to reach."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from exploregym import stack
from exploregym.errors import InputError
from exploregym.kernel import Bools, Floats, Ints, Kernel, read_only
from exploregym.problem import Problem
from exploregym.spaces import Keys

MOST_GOALS = 1000
MOST_TRIED = 10**5  # Observations on which a goal given as a function is tried.
HELP = (
    "A list of goals, or a dict of them by name; by default the environment's `goals`. A goal is "
    "an observation, a set of them, a dict from positions in the observation to a value or "
    "[low, high], or a function of a finite space's observation."
)


class Goals(Kernel):
    """Each goal is a union of boxes, and each box bounds some positions of the flat observation."""

    count: int
    owners: Ints  # Each box's goal.
    ends: Ints  # Box b has the bounds from ends[b] up to ends[b + 1].
    positions: Ints
    lows: Floats
    highs: Floats
    # For a finite space: each position's first value and number of values, and room for its value.
    starts: Ints
    sizes: Ints
    digits: Floats

    def __init__(self, given: Any, problem: Problem, agent: str) -> None:
        space = problem.observation_space
        named = _named(_declared(problem.env, agent) if given is None else given)
        self.names, self.count = list(named), len(named)
        if Keys.exist(space):
            keys = Keys(space)
            if keys.size is None:
                raise InputError(f"{agent} takes at most 2⁶³ observations. Give it a Box instead.")
            self.starts, self.sizes = (
                read_only(np.array(keys.starts)),
                read_only(np.array(keys.sizes)),
            )
            self.digits = np.zeros(len(keys.sizes))
            least, most = self.starts, self.starts + self.sizes - 1
        elif isinstance(space, gym.spaces.Box):
            least, most = space.low.ravel(), space.high.ravel()
        else:
            raise InputError(f"{agent} needs a finite space or a Box, not {space}. Flatten it.")
        # As plain data, which can be saved and given back to this constructor.
        self.plain = {name: _listed(goal, space, name) for name, goal in named.items()}
        boxes = [
            (owner, _box(part, least, most, name))
            for owner, (name, goal) in enumerate(self.plain.items())
            for part in (goal if isinstance(goal, set | frozenset) else [goal])
        ]
        bounds = np.array([bound for _, box in boxes for bound in box])
        self.owners = read_only(np.array([owner for owner, _ in boxes]))
        self.ends = read_only(np.cumsum([0, *(len(box) for _, box in boxes)]))
        self.positions = read_only(bounds[:, 0].astype(np.int64))
        self.lows, self.highs = read_only(bounds[:, 1].copy()), read_only(bounds[:, 2].copy())

    def match(self, flat: Floats, met: Bools) -> None:
        """Set `met` to the goals that a flat observation meets."""
        for goal in range(self.count):
            met[goal] = False
        for box in range(self.owners.size):
            inside = True
            for i in range(self.ends[box], self.ends[box + 1]):
                inside = inside and self.lows[i] <= flat[self.positions[i]] <= self.highs[i]
            if inside:
                met[self.owners[box]] = True

    def match_key(self, key: int, met: Bools) -> None:
        """The same for an observation's key."""
        for position in range(self.sizes.size - 1, -1, -1):
            self.digits[position] = self.starts[position] + key % self.sizes[position]
            key //= self.sizes[position]
        self.match(self.digits, met)


def _declared(env: gym.Env[Any, Any] | None, agent: str) -> Any:
    if env is not None and (goals := stack.declared_of_observations(env, "goals")) is not None:
        return goals
    raise InputError(
        f"{agent} needs goals, and none are declared for these observations. Give some, as in "
        "goals=[3, 7] for two observations, or goals=[{0 = [0.5, 1]}] for a range of position 0."
    )


def _named(goals: Any) -> dict[str, Any]:
    if isinstance(goals, Mapping) and all(isinstance(name, str) for name in goals):
        named = dict(goals)
    elif isinstance(goals, list | tuple | range | np.ndarray):
        named = {f"goal {i}": goal for i, goal in enumerate(goals)}
    else:
        raise InputError(f"Give goals as a list, or as a dict by name, not as {goals!r}.")
    if not 1 <= len(named) <= MOST_GOALS:
        raise InputError(f"Give from 1 to {MOST_GOALS:,} goals, not {len(named):,}.")
    return named


def _listed(goal: Any, space: gym.Space[Any], name: str) -> Any:
    """A function becomes the set of the observations that it accepts."""
    if callable(goal):
        listable = isinstance(space, gym.spaces.Discrete | gym.spaces.MultiDiscrete)
        if not listable or (size := Keys(space).size or 0) > MOST_TRIED:
            raise InputError(
                f"The goal {name!r} is a function, which needs a Discrete or MultiDiscrete space "
                f"of at most {MOST_TRIED:,} observations. Give it as {{position: [low, high]}}."
            )
        accepted = filter(goal, map(Keys(space).observation, range(size)))
        goal = {tuple(np.ravel(obs).tolist()) for obs in accepted}
    if isinstance(goal, set | frozenset | Mapping) and not goal:
        raise InputError(f"The goal {name!r} is empty. Give one that some observation meets.")
    return goal


def _box(
    part: Any, least: NDArray[Any], most: NDArray[Any], name: str
) -> list[tuple[int, float, float]]:
    """The position, lowest and highest value of each of a box's bounds."""
    try:
        if not isinstance(part, Mapping):
            part = dict(zip(range(least.size), np.ravel(part), strict=True))
        spans = {int(i): np.broadcast_to(np.asarray(v, float), 2) for i, v in part.items()}
    except (TypeError, ValueError):
        raise InputError(
            f"Cannot read the goal {name!r}: {part!r}. Give an observation, which has "
            f"{least.size} numbers, or a dict from positions to a value or [low, high]."
        ) from None
    for i, (low, high) in spans.items():
        if not 0 <= i < least.size:
            raise InputError(f"The goal {name!r} has position {i}. Use 0 to {least.size - 1}.")
        low, high = max(low, least[i]), min(high, most[i])
        if not low <= (math.floor(high) if least.dtype.kind in "iu" and low <= high else high):
            raise InputError(
                f"No observation meets the goal {name!r}. Give position {i} a value or "
                f"[low, high] within {least[i]:g} to {most[i]:g}."
            )
    return [(i, low, high) for i, (low, high) in spans.items()]
