"""MDPs in which dithering needs time exponential in their size."""

import numpy as np

from exploregym.envs.drawing import Image
from exploregym.envs.mdps import diagrams, sea
from exploregym.envs.mdps.base import ModelEnv
from exploregym.envs.mdps.classic import MOST_STATES, listed
from exploregym.kernel import Ints
from exploregym.model import Model, check_size
from exploregym.options import option


class Shuffled(ModelEnv):
    """An MDP in which the action that makes progress differs from state to state."""

    shuffle: bool = option(True, "Draw each state's action for progress, so that none is favoured.")
    instance_seed: int = option(0, "Seeds the shuffle.", ge=0)

    def draw_actions(self, n_states: int, n_actions: int, unshuffled: int) -> Ints:
        if not self.shuffle:
            return np.full(n_states, unshuffled)
        return np.random.default_rng(self.instance_seed).integers(n_actions, size=n_states)


class DeepChain(Shuffled):
    """A chain whose near end pays 0.001 and whose far end pays 1.

    From Osband et al. (2016). The agent starts in state 1 and moves left or right; it is paid for
    pushing against an end. An episode has `size` + 8 steps, so the best return is 10. Unshuffled,
    action 1 is right.
    """

    size: int = option(10, "The number of states.", ge=3, le=MOST_STATES)

    def build(self) -> Model:
        self.episode_limit = self.size + 8
        states, last = np.arange(self.size), self.size - 1
        right = self.draw_actions(self.size, 2, unshuffled=1)
        return listed(
            self.size,
            2,
            (states, 1 - right, np.maximum(states - 1, 0), 1, 0.001 * (states == 0)),
            (states, right, np.minimum(states + 1, last), 1, states == last),
            start=1,
        )


class CombinationLock(Shuffled):
    """In each state one action advances, and any other returns to the start.

    In the last state the right action stays and pays 1. An episode has 10·`size` steps. Unshuffled,
    the right action is 0.
    """

    size: int = option(10, "The number of states.", ge=2, le=MOST_STATES)
    n_actions: int = option(3, "The number of actions.", ge=2)

    def build(self) -> Model:
        check_size(self.size * self.n_actions)
        self.episode_limit = 10 * self.size
        states, actions, last = np.arange(self.size), np.arange(self.n_actions), self.size - 1
        right = actions[:, None] == self.draw_actions(self.size, self.n_actions, unshuffled=0)
        after, reward = right * np.minimum(states + 1, last), right & (states == last)
        return listed(self.size, self.n_actions, (states, actions[:, None], after, 1, reward))

    def layout(self) -> diagrams.Layout:
        return diagrams.row(self.model, self.world.state, returns=True)


class DeepSea(Shuffled):
    """Sink one row a step, left or right: only `size` moves to the right reach the treasure.

    This is bsuite's Deep Sea (Osband et al. 2020). Moving right costs 0.01/`size`, and from the
    last column it also pays 1. The observation is row·`size` + column, and `size`² once the episode
    has ended. `instance_seed` gives the same action mapping as bsuite's `mapping_seed`. Unshuffled,
    action 1 is right.
    """

    size: int = option(10, "The number of rows, and of columns.", ge=2, le=2000)
    stochastic: bool = option(
        False,
        "Moving right fails with probability 1/size, and the two ends of the last row add unit "
        "Gaussian noise to the reward.",
    )

    def draw_actions(self, n_states: int, n_actions: int, unshuffled: int) -> Ints:
        if not self.shuffle:
            return np.full(n_states, unshuffled)
        return np.random.RandomState(self.instance_seed % 2**32).binomial(1, 0.5, n_states)

    def build(self) -> Model:
        size, last, end = self.size, self.size - 1, self.size * self.size
        self.episode_limit = size
        states = np.arange(end + 1)[:, None]
        row, column = np.divmod(states, size)
        right = self.draw_actions(end + 1, 2, unshuffled=1)[:, None]
        # Three outcomes a state: left, right, and a move to the right that fails.
        tries_right, move = np.array([False, True, True]), np.array([-1, 1, 0])
        fails = self.stochastic / size
        below = (row + 1) * size + np.clip(column + move, 0, last)
        treasure = tries_right & (column == last)
        return Model.from_outcomes(
            end + 1,
            2,
            states,
            np.where(tries_right, right, 1 - right),
            np.minimum(below, end),
            [1, 1 - fails, fails],
            treasure - 0.01 / size * (tries_right & (states < end)),
            terminal=row >= last,
            success=treasure,
            noise=self.stochastic & (row == last) & (column % last == 0),
        )

    def text(self) -> str:
        size, (row, column) = self.size, divmod(self.world.state, self.size)
        rows = [["."] * (y + 1) + ["~"] * (size - 1 - y) for y in range(size)]
        rows.append(["_"] * (size - 1) + ["@" if self.world.success else "$"])
        if row < size:
            rows[row][column] = "@"
        return "".join(" ".join(cells) + "\n" for cells in rows)

    def picture(self) -> Image:
        return sea.picture(self.size, self.world.state, self.world.success)
