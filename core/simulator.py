"""The one kernel that plays every finite MDP."""

import weakref
from typing import Any

import numpy as np

from exploregym.jit.primitives import signed, unsigned
from exploregym.kernel import Bools, Floats, Ints, SmallInts, read_only
from exploregym.model import Model
from exploregym.world import World

_BITS = 53  # A draw is a whole number below 2⁵³.
_TABLES: weakref.WeakKeyDictionary[Model, dict[str, Any]] = weakref.WeakKeyDictionary()


class Simulator(World):
    """Draws a model's outcomes. A planner may set `state` and then `step` from there.

    An outcome is drawn by inverting its pair's distribution function. The draw's top bits index a
    guide table (Chen and Asau 1974) that nearly always holds the answer, so a step takes the same
    time however many outcomes there are, and has no branch that is hard to predict.
    """

    n_states: int
    keeps_state: bool  # Only a seeded reset returns to the start.
    next_states: SmallInts
    rewards: Floats
    terminal: Bools
    successes: Bools
    noise: Floats  # Empty if there is none.
    keys: Ints  # Empty if each state is observed as its own number.
    ceilings: Ints  # A draw below an outcome's ceiling gives it, or an earlier one.
    guide: SmallInts  # Empty if the model is deterministic.
    guide_bits: int
    start_states: Ints
    start_ceilings: Floats

    def __init__(self, model: Model, keeps_state: bool = False) -> None:
        if model not in _TABLES:
            _TABLES[model] = _tables(model)
        super().__init__(keeps_state=keeps_state, **_TABLES[model])
        self.state = int(self.start_states[0])

    def restart(self) -> None:
        if self.keeps_state:
            self.state = self.draw_start()

    def reset(self) -> None:
        self.terminated = self.success = False
        if not self.keeps_state:
            self.state = self.draw_start()

    def observe(self) -> int:
        return self.key_of(self.state)

    def step(self, action: int) -> float:
        outcome = self.draw(self.state * self.n_actions + action)
        self.state = signed(self.next_states[outcome])
        self.terminated = self.terminal[outcome]
        self.success = self.terminated and self.successes[outcome]
        reward = float(self.rewards[outcome])
        if self.noise.size and self.noise[outcome] > 0:
            reward += float(self.noise[outcome]) * self.rng.normal()
        return reward

    def key_of(self, state: int) -> int:
        return signed(self.keys[state]) if self.keys.size else state

    def draw(self, pair: int) -> Any:
        """The number of one of the pair's outcomes. It is unsigned, which indexes faster."""
        if self.guide.size == 0:
            return unsigned(pair)
        drawn = signed(self.rng.bits() >> 11)
        cell = (pair << self.guide_bits) + (drawn >> (_BITS - self.guide_bits))
        outcome = unsigned(self.guide[unsigned(cell)])
        while drawn >= self.ceilings[outcome]:
            outcome += unsigned(1)
        return outcome

    def draw_start(self) -> int:
        low, high = 0, self.start_states.size - 1
        drawn = self.rng.random() if high else 0.0
        while low < high:
            middle = (low + high) >> 1
            if drawn < self.start_ceilings[middle]:
                high = middle
            else:
                low = middle + 1
        return signed(self.start_states[low])


def _tables(model: Model) -> dict[str, Any]:
    starts = np.flatnonzero(model.start)
    renamed = (model.keys != np.arange(model.n_states)).any()
    return {
        "n_states": model.n_states,
        "n_actions": model.n_actions,
        "next_states": model.next_states,
        "rewards": model.rewards,
        "terminal": model.terminal,
        "successes": model.success,
        "noise": model.noise if model.noise.any() else model.noise[:0],
        "keys": model.keys if renamed else model.keys[:0],
        "start_states": read_only(starts),
        "start_ceilings": read_only(np.cumsum(model.start[starts])),
        **({} if model.deterministic else _guide(model)),
    }


def _guide(model: Model) -> dict[str, Any]:
    pairs, first = model.pairs(), model.offsets[:-1]
    # The running sum may wrap round, but differences within one pair stay exact.
    widths = np.round(model.probabilities * 2.0**_BITS).astype(np.int64)
    running = np.cumsum(widths)
    ceilings = np.minimum(running - (running - widths)[first][pairs], 2**_BITS)
    ceilings[model.offsets[1:] - 1] = 2**_BITS
    # Two cells an outcome, and more while the table stays within the fastest cache.
    cells = max(2 * pairs.size // first.size, min(2048 // first.size, 128))
    bits = cells.bit_length() - 1
    cells_begun = (pairs << bits) - (-ceilings >> (_BITS - bits))
    guide = np.repeat(np.arange(pairs.size, dtype=np.int32), np.diff(cells_begun, prepend=0))
    return {"ceilings": read_only(ceilings), "guide": read_only(guide), "guide_bits": bits}
