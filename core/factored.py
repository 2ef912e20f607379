"""Factored MDPs: the state is several variables, and each one's next value depends on only a few.

A description is plain data. It lists one *factor* for each variable's transitions, and any number
whose rewards are summed. A factor is a dict with these keys:

- `parents`: the variables on which it depends.
- `actions`: for each action, the number of its class. Actions of one class affect the factor
  alike. Left out, every action is a class of its own.
- `table`: `table[parents' values…, class]` is a reward, or the chances of the next value.

Without its tables a description is a *structure*, which is all that a learner is told.
"""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exploregym.errors import InputError, unknown
from exploregym.kernel import Ints, Ints2, Kernel, read_only

MOST_CONTEXTS = 2**20
_KEYS = ("parents", "actions", "table")


class Scope(NamedTuple):
    """What one factor depends on. `shape` counts each parent's values, and then the classes."""

    parents: list[int]
    actions: list[int]
    shape: tuple[int, ...]


class Contexts(Kernel):
    """Gives a row number to each *context* of some factors: parents' values and an action class.

    A state is its key, as `spaces.Keys` counts it. One table with `rows` rows serves all factors.
    """

    count: int  # Of factors.
    rows: int
    sizes: Ints  # Each variable's number of values.
    places: Ints  # What one unit of each variable adds to a key.
    starts: Ints  # Factor f has the rows from starts[f] up to starts[f + 1].
    ends: Ints  # Factor f has the parents from ends[f] up to ends[f + 1].
    parents: Ints
    classes: Ints2  # By factor and action.
    n_classes: Ints

    def __init__(self, factors: Any, sizes: Sequence[int], n_actions: int, what: str) -> None:
        if not isinstance(factors, list | tuple) or not factors:
            raise InputError(f"Give {what} as a list of factors such as {{'parents': [0, 1]}}.")
        if math.prod(sizes) >= 2**63:
            raise InputError("A factored MDP may have at most 2⁶³ states. Use fewer variables.")
        self.scopes = [_scope(f, sizes, n_actions, f"{what}[{i}]") for i, f in enumerate(factors)]
        counts = [math.prod(scope.shape) for scope in self.scopes]
        if sum(counts) > MOST_CONTEXTS:
            raise InputError(
                f"The {what} have {sum(counts):,} contexts, and the limit is {MOST_CONTEXTS:,}. "
                "Give the factors fewer parents."
            )
        self.count, self.rows = len(counts), sum(counts)
        self.sizes = _constant(sizes)
        self.places = _constant([math.prod(sizes[i + 1 :]) for i in range(len(sizes))])
        self.starts = _constant(np.cumsum([0, *counts]))
        self.ends = _constant(np.cumsum([0, *(len(scope.parents) for scope in self.scopes)]))
        self.parents = _constant([parent for scope in self.scopes for parent in scope.parents])
        self.classes = _constant([scope.actions for scope in self.scopes])
        self.n_classes = _constant([scope.shape[-1] for scope in self.scopes])

    def value(self, variable: int, state: Any) -> Any:
        return state // self.places[variable] % self.sizes[variable]

    def row(self, factor: int, state: Any, action: Any) -> Any:
        """The factor's context. From Python, `state` and `action` may be arrays."""
        row = 0
        for parent in self.parents[self.ends[factor] : self.ends[factor + 1]]:
            row = row * self.sizes[parent] + self.value(parent, state)
        return self.starts[factor] + row * self.n_classes[factor] + self.classes[factor, action]

    def every_row(self) -> NDArray[np.int64]:
        """The context of each factor in each state under each action, as [state·action, factor]."""
        n_actions = self.classes.shape[1]
        states, actions = np.divmod(np.arange(math.prod(self.sizes) * n_actions), n_actions)
        return np.stack([self.row(f, states, actions) for f in range(self.count)], axis=1)

    def describe(self) -> list[dict[str, list[int]]]:
        return [{"parents": scope.parents, "actions": scope.actions} for scope in self.scopes]


def read_structure(
    structure: Any, sizes: Sequence[int], n_actions: int
) -> tuple[Contexts, Contexts]:
    """The contexts of the transitions and of the rewards."""
    if not isinstance(structure, Mapping) or not {"transitions", "rewards"} <= structure.keys():
        raise InputError(
            "A structure is a dict with two lists of factors: transitions and rewards."
        )
    moves = Contexts(structure["transitions"], sizes, n_actions, "transitions")
    if moves.count != len(sizes):
        raise InputError(
            f"There are {moves.count} transition factors for {len(sizes)} variables. Give one for "
            "each variable of the observation, in order."
        )
    return moves, Contexts(structure["rewards"], sizes, n_actions, "rewards")


def _scope(factor: Any, sizes: Sequence[int], n_actions: int, name: str) -> Scope:
    if not isinstance(factor, Mapping):
        raise InputError(f"{name} must be a dict such as {{'parents': [0, 1]}}, not {factor!r}.")
    for key in factor:
        if key not in _KEYS:
            raise unknown(f"key in {name}", str(key), _KEYS)
    try:
        parents = [operator.index(parent) for parent in factor["parents"]]
        actions = [operator.index(group) for group in factor.get("actions", range(n_actions))]
    except (KeyError, TypeError):
        raise InputError(
            f"{name} needs parents, and may have actions. Give each as a list of whole numbers."
        ) from None
    if len(set(parents)) < len(parents) or not all(0 <= p < len(sizes) for p in parents):
        raise InputError(
            f"{name} has the parents {parents}. Give distinct variables from 0 to {len(sizes) - 1}."
        )
    if len(actions) != n_actions or set(actions) != set(range(len(set(actions)))):
        raise InputError(
            f"{name} has the action classes {actions}. Give a class for each of the {n_actions} "
            "actions, numbered from 0 without gaps."
        )
    return Scope(parents, actions, (*(int(sizes[p]) for p in parents), max(actions) + 1))


def _constant(values: Any) -> NDArray[np.int64]:
    return read_only(np.array(values, np.int64))
