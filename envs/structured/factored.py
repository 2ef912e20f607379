"""Factored MDPs: your own, and a network of computers."""

import functools
import math
from typing import Any, ClassVar, Literal

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from exploregym.envs.base import KernelEnv
from exploregym.envs.structured import pictures
from exploregym.errors import InputError
from exploregym.factored import Contexts, read_structure
from exploregym.kernel import Floats, Floats2, read_only
from exploregym.model import Model
from exploregym.options import option
from exploregym.spaces import Keys
from exploregym.world import World

MOST_OUTCOMES = 2**24  # For the flat model, which exact regret and `solve` need.


class FactoredWorld(World):
    """Draws each variable from its own factor. The state is its key."""

    moves: Contexts
    pays: Contexts
    chances: Floats2  # By context and next value.
    rewards: Floats  # By context.
    start: int

    def reset(self) -> None:
        self.state = self.start

    def observe(self) -> int:
        return self.state

    def step(self, action: int) -> float:
        reward, after, moves = 0.0, 0, self.moves
        for factor in range(self.pays.count):
            reward += self.rewards[self.pays.row(factor, self.state, action)]
        for variable in range(moves.count):
            chances = self.chances[moves.row(variable, self.state, action)]
            after += moves.places[variable] * self.rng.choice(chances[: moves.sizes[variable]])
        self.state = after
        return reward


class FactoredEnv(KernelEnv):
    """A subclass passes its factors to `describe`, in `setup`."""

    colours: ClassVar[tuple[str, ...] | None] = None  # By value, for the picture.
    world: FactoredWorld

    def describe(self, transitions: Any, rewards: Any, start: Any) -> None:
        moving, paying = _tables(transitions, "transitions", 2), _tables(rewards, "rewards", 1)
        sizes = [table.shape[-1] for table in moving]
        classes = transitions[0].get("actions")
        n_actions = moving[0].shape[-2] if classes is None else int(np.size(classes))
        given = {"transitions": transitions, "rewards": rewards}
        moves, pays = read_structure(given, sizes, n_actions)
        chances = np.zeros((moves.rows, max(sizes)))
        for i, (scope, table) in enumerate(zip(moves.scopes, moving, strict=True)):
            _check_shape(table, (*scope.shape, sizes[i]), f"transitions[{i}]")
            if (table < 0).any() or (abs(table.sum(axis=-1) - 1) > 1e-6).any():
                raise InputError(
                    f"The table of transitions[{i}] must hold chances that sum to 1 along its last "
                    "axis, which is the variable's next value."
                )
            rows = (table / table.sum(axis=-1, keepdims=True)).reshape(-1, sizes[i])
            chances[moves.starts[i] : moves.starts[i + 1], : sizes[i]] = rows
        for i, (scope, table) in enumerate(zip(pays.scopes, paying, strict=True)):
            _check_shape(table, scope.shape, f"rewards[{i}]")

        self.observation_space = gym.spaces.MultiDiscrete(sizes)
        self.action_space = gym.spaces.Discrete(n_actions)
        self.structure = {"transitions": moves.describe(), "rewards": pays.describe()}
        # Summed in the order in which `step` sums, so that rounding stays within them.
        low, high = (np.cumsum([end(table) for table in paying])[-1] for end in (np.min, np.max))
        self.reward_bounds = float(low), float(high)
        self.world = FactoredWorld(
            n_actions=n_actions,
            moves=moves,
            pays=pays,
            chances=read_only(chances),
            rewards=read_only(np.concatenate([table.ravel() for table in paying])),
            start=0 if start is None else Keys(self.observation_space).key(start),
        )

    @functools.cached_property
    def model(self) -> Model | None:
        """The flat model, or None if it could have more than 2²⁴ outcomes."""
        world, sizes = self.world, self.world.moves.sizes.tolist()
        n_states, n_actions = math.prod(sizes), world.n_actions
        if n_states * n_states * n_actions > MOST_OUTCOMES:
            return None
        joint = np.ones((n_states * n_actions, 1))
        for size, rows in zip(sizes, world.moves.every_row().T, strict=True):
            joint = (joint[:, :, None] * world.chances[rows, None, :size]).reshape(rows.size, -1)
        rewards = np.cumsum(world.rewards[world.pays.every_row()], axis=1)[:, -1]
        pairs, after = np.nonzero(joint)
        columns = *np.divmod(pairs, n_actions), after, joint[pairs, after], rewards[pairs]
        return Model.from_outcomes(n_states, n_actions, *columns, start=world.start)

    def variables(self) -> list[int]:
        values: list[int] = self.observation(self.world.state).tolist()
        return values

    def picture(self) -> NDArray[np.uint8]:
        parents = [scope.parents for scope in self.world.moves.scopes]
        return pictures.network(self.variables(), parents, self.colours)


def _tables(factors: Any, what: str, least_axes: int) -> list[NDArray[np.float64]]:
    try:
        tables = [np.array(factor["table"], float) for factor in factors]
        if tables and all(t.ndim >= least_axes and t.size and np.isfinite(t).all() for t in tables):
            return tables
    except (LookupError, TypeError, ValueError):
        pass
    raise InputError(
        f"Give {what} as a list of factors, each a dict with parents and a table of finite "
        "numbers. A table has an axis for each parent, one for the action, and in transitions one "
        "for the next value."
    )


def _check_shape(table: NDArray[np.float64], shape: tuple[int, ...], name: str) -> None:
    if table.shape != shape:
        raise InputError(
            f"The table of {name} has the shape {table.shape}, but its parents and actions call "
            f"for {shape}."
        )


def _network(size: int, topology: str) -> tuple[list[Any], list[Any]]:
    """SysAdmin's factors."""
    up = np.ones((2, 2, 2))  # By the neighbour, the machine itself, and whether it is rebooted.
    up[:, :, 0] = [[0.02, 0.5], [0.05, 0.95]]
    table = np.stack([1 - up, up], axis=-1)
    transitions, rewards = [], []
    for machine in range(size):
        neighbour = (machine - 1) % size if topology == "ring" else 0
        alone = neighbour == machine
        transitions.append(
            {
                "parents": [machine] if alone else [neighbour, machine],
                "actions": [int(action == machine) for action in range(size + 1)],
                "table": table[1] if alone else table,
            }
        )
        pay = [[0.0], [1 / size]]
        rewards.append({"parents": [machine], "actions": [0] * (size + 1), "table": pay})
    return transitions, rewards


class FactoredMDP(FactoredEnv):
    """Your own factored MDP, from a small table for each variable and each part of the reward.

    A factor is a dict: `parents` lists the variables on which it depends; `actions`, if given,
    sorts the actions into classes that affect it alike; and `table[parents' values…, class]` is a
    reward, or the chances of the variable's next value. The observation is the variables, and the
    reward is the sum of its factors. With no arguments it is a ring of three computers.
    """

    transitions: Any = option(None, "One factor for each variable, in order.")
    rewards: Any = option(None, "The factors whose sum is the reward.")
    start: Any = option(None, "Each variable's first value; by default 0.")

    def setup(self) -> None:
        given = self.transitions is not None or self.rewards is not None
        factors = (self.transitions, self.rewards) if given else _network(3, "ring")
        self.describe(factors[0], factors[1], self.start)

    def text(self) -> str:
        return " ".join(map(str, self.variables())) + "\n"


class SysAdmin(FactoredEnv):
    """Keep a network of computers up, when failures spread and only one can be rebooted a step.

    After Guestrin, Koller and Parr (2001), with our own numbers. Each machine depends on one
    neighbour. One that is up stays up with chance 0.95, or 0.5 if its neighbour is down. One that
    is down recovers with chance 0.05, or 0.02. Action i reboots machine i, which is then up, and
    the last action waits. The reward is the share of machines that are up, and all start up.
    """

    colours = (pictures.RED, pictures.GREEN)
    size: int = option(8, "The number of machines.", ge=1, le=62)
    topology: Literal["ring", "star"] = option(
        "ring", "Whether a machine's neighbour is the one before it, or machine 0."
    )

    def setup(self) -> None:
        self.describe(*_network(self.size, self.topology), start=[1] * self.size)

    def text(self) -> str:
        machines = (f"{i}:{'up' if up else 'DOWN'}" for i, up in enumerate(self.variables()))
        return " ".join(machines) + "\n"
