"""What every tabular agent shares: numbered states, and tables that grow as states are met."""

import functools
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exploregym import stack
from exploregym.agents.compiled import KernelAgent
from exploregym.agents.rules import argmax
from exploregym.errors import InputError
from exploregym.jit import bind
from exploregym.kernel import Floats
from exploregym.numbering import Numbering
from exploregym.spaces import WHOLE, Keys

Setting: TypeAlias = Literal["discounted", "episodic", "continuing", "generative"]

MOST_BYTES = 10**9


class Table(NamedTuple):
    """What an agent has learned, with a row for each observation met and a column an action."""

    keys: NDArray[np.int64]  # A `Discrete` observation, or a `MultiDiscrete` one's flat index.
    values: NDArray[np.float64]
    visits: NDArray[np.int64]


def _values_at(agent: Any, seen: int, step: int) -> Any:
    return agent.values_at(seen, step)


class TabularAgent(KernelAgent):
    """An agent that keeps a row for each observation, numbered in the order first met.

    A subclass makes its tables with `rows` rows in `setup` and lengthens them in `grow`. `observe`
    gets a state's row from `number`; `select` gets it from `states.find`, which gives −1 for a
    state not met. The last row of each table is never used, so row −1 holds the initial values.
    """

    settings: ClassVar[tuple[Setting, ...]] = ()  # Those for which the method is designed.
    states: Numbering
    rows: int

    def grow(self) -> None:
        """Lengthen every table to `rows` rows."""
        raise NotImplementedError

    def estimates(self, state: int, step: int) -> Floats:
        """Each action's value with no bonus, in a state's row, `step` steps into an episode."""
        raise NotImplementedError

    def tries(self, state: int) -> NDArray[Any]:
        """How often each action was taken in a state's row."""
        raise NotImplementedError(f"For its visits, {type(self).__name__} must define tries(row).")

    def number(self, key: int) -> int:
        """The row of an observation's key. A new one gets the next row."""
        state = self.states.number(key)
        if state == self.rows - 1:
            self.rows = self.states.keys.size + 1
            self.grow()
        return state

    def values_at(self, seen: int, step: int) -> Floats:
        return self.estimates(self.states.find(seen), step)

    def exploit(self, seen: int, step: int) -> int:
        return argmax(self.values_at(seen, step), self.rng)

    # The rest is plain Python.

    def values(self, obs: Any, step: int = 0) -> NDArray[np.float64]:
        """Each action's learned value, with no bonus. `predict(deterministic=True)` takes the best.

        `step` counts the episode's steps so far, for agents that plan to a horizon.
        """
        return self._values(self.encode(obs), step)

    def visits(self, obs: Any) -> NDArray[np.int64]:
        """How often each action was taken at this observation."""
        return self.tries(self.states.find(self.encode(obs))).astype(np.int64)

    def table(self, step: int = 0) -> Table:
        """`values` and `visits` for every observation met."""
        keys = self.states.keys[: self.states.size].copy()
        shape = keys.size, self.n_actions
        values = np.reshape([self._values(key, step) for key in keys.tolist()], shape)
        visits = np.reshape([self.tries(state) for state in range(keys.size)], shape)
        return Table(keys, values, visits.astype(np.int64))

    def _values(self, key: int, step: int) -> NDArray[np.float64]:
        with self.undisturbed():
            return np.array(self._values_at(key, step))

    @functools.cached_property
    def _values_at(self) -> Any:
        return bind(_values_at, self, like=(0, 0))

    def prepare(self) -> None:
        super().prepare()
        if not Keys.exist(self.observation_space):
            raise InputError(
                f"{type(self).__name__} keeps a table, so it needs Discrete, MultiDiscrete or "
                f"tuple-of-Discrete observations, not {self.observation_space}. Add an encoder, as "
                "in q-learning+grid, or use a deep agent such as dqn."
            )
        self._keys = Keys(self.observation_space)
        self.states = Numbering(self._keys.size)
        self.rows = self.states.keys.size + 1
        # Observations that, like the actions, need no conversion: 0 … this − 1.
        plain = self.observation_space.shape == () and self._keys.starts == (0,)
        plain = plain and self._plain_actions > 0 and not stack.overridden(self, "encode")
        self._plain_keys = self._keys.sizes[0] if plain else 0

    def check_memory(self, n_bytes: float, what: str) -> None:
        """Refuse at once if the method's dense tables would not fit."""
        if n_bytes > MOST_BYTES:
            raise InputError(
                f"{type(self).__name__} needs {n_bytes / 1e9:,.1f} GB for {what}, and the limit is "
                f"{MOST_BYTES / 1e9:.0f} GB. Use r-max or mbie-eb, whose memory follows the "
                "transitions seen."
            )

    def encode(self, obs: Any) -> int:
        if type(obs) in WHOLE and 0 <= obs < self._plain_keys:
            return int(obs)
        return self._keys.key(obs)

    def act(self, obs: Any = None) -> Any:
        if type(obs) is int and 0 <= obs < self._plain_keys:
            return self._select(obs)
        return super().act(obs)

    def update(
        self,
        obs: Any,
        action: Any,
        reward: float,
        next_obs: Any = None,
        terminated: bool = False,
        truncated: bool = False,
        probability: float | None = None,
    ) -> None:
        keys = self._plain_keys
        if (
            type(obs) is type(next_obs) is type(action) is int
            and 0 <= obs < keys
            and 0 <= next_obs < keys
            and 0 <= action < self._plain_actions
        ):
            try:
                self._observe(obs, action, reward, next_obs, terminated, truncated)
                return
            except TypeError:  # The general way says what is wrong with the reward.
                pass
        super().update(obs, action, reward, next_obs, terminated, truncated, probability)
