"""The small MDPs on which exploration papers report, each as its paper defines it."""

from typing import Any, ClassVar

import numpy as np

from exploregym.envs.mdps import diagrams
from exploregym.envs.mdps.base import ModelEnv
from exploregym.model import Model
from exploregym.options import option

LEFT, RIGHT = 0, 1
MOST_STATES = 5_000_000


def listed(n_states: int, n_actions: int, *groups: tuple[Any, ...], **rest: Any) -> Model:
    """A model from groups of outcomes: (states, action, next states, probability, reward)."""
    columns = zip(*(np.broadcast_arrays(*group) for group in groups), strict=True)
    joined = [np.concatenate([part.ravel() for part in column]) for column in columns]
    return Model.from_outcomes(n_states, n_actions, *joined, **rest)


class RiverSwim(ModelEnv):
    """Swim against the current for a reward of 1, or drift to the bank for 0.005.

    This is the RiverSwim of Osband, Russo and Van Roy (2013), in episodes of 20 steps from state 0.
    Action 0 swims left and always works. Action 1 moves right with probability 0.35, stays with 0.6
    and slips back with 0.05. From the first state it moves with 0.6; in the last it pays 1 and
    slips back with 0.4. A longer river gets 10/3 steps a state.
    """

    action_names = "left", "right"
    size: int = option(6, "The number of states.", ge=2, le=MOST_STATES)

    def build(self) -> Model:
        self.episode_limit = max(20, 10 * self.size // 3)
        last = self.size - 1
        river, middle = np.arange(1, self.size), np.arange(1, last)
        return listed(
            self.size,
            2,
            (0, LEFT, 0, 1, 0.005),
            (river, LEFT, river - 1, 1, 0),
            (0, RIGHT, [0, 1], [0.4, 0.6], 0),
            (middle, RIGHT, middle - 1, 0.05, 0),
            (middle, RIGHT, middle, 0.6, 0),
            (middle, RIGHT, middle + 1, 0.35, 0),
            (last, RIGHT, [last - 1, last], [0.4, 0.6], 1),
        )


class RiverSwimStrehl(ModelEnv):
    """RiverSwim with rewards of 5 and 10,000, in one long run.

    This is the RiverSwim of Strehl and Littman (2008), in episodes of 5000 steps from state 1 or 2.
    Action 0 swims left and always works. Action 1 moves right with probability 0.3, stays with 0.6
    and slips back with 0.1. In the last state it stays and pays with 0.3, and otherwise slips back.
    """

    action_names = "left", "right"
    size: int = option(6, "The number of states.", ge=3, le=MOST_STATES)

    def build(self) -> Model:
        self.episode_limit = max(5000, 10 * self.size)
        last = self.size - 1
        river, middle = np.arange(1, self.size), np.arange(1, last)
        return listed(
            self.size,
            2,
            (0, LEFT, 0, 1, 5),
            (river, LEFT, river - 1, 1, 0),
            (0, RIGHT, [0, 1], [0.7, 0.3], 0),
            (middle, RIGHT, middle - 1, 0.1, 0),
            (middle, RIGHT, middle, 0.6, 0),
            (middle, RIGHT, middle + 1, 0.3, 0),
            (last, RIGHT, [last - 1, last], [0.7, 0.3], [0, 10_000]),
            start=np.isin(np.arange(self.size), [1, 2]) / 2,
        )


class SixArms(ModelEnv):
    """Six rooms round a hub: the harder a room is to enter, the more it pays.

    From Strehl and Littman (2008). In the hub, state 0, action i enters room i + 1 with probability
    1, 0.15, 0.1, 0.05, 0.03 or 0.01. There the same action stays and pays 50, 133, 300, 800, 1660
    or 6000, and the others return to the hub. In room 1 every action but 4 stays and pays.
    """

    def build(self) -> Model:
        arms = np.arange(6)
        enters = np.array([1, 0.15, 0.1, 0.05, 0.03, 0.01])
        pays = np.array([[50], [133], [300], [800], [1660], [6000]])
        rooms, stays = arms[:, None] + 1, np.eye(6, dtype=bool)
        stays[0] = arms != 4
        return listed(
            7,
            6,
            (0, arms, arms + 1, enters, 0),
            (0, arms, 0, 1 - enters, 0),
            (rooms, arms, rooms * stays, 1, pays * stays),
        )

    def layout(self) -> diagrams.Layout:
        return diagrams.ring(range(1, 7), hub=0)


class Chain(ModelEnv):
    """Walk to the end of a chain for 10 a step, or return to its start for 2.

    From Strens (2000). Action 0 moves forward and action 1 returns. A slip gives the other action's
    move and reward.
    """

    action_names = "forward", "return"
    size: int = option(5, "The number of states.", ge=2, le=MOST_STATES)
    slip: float = option(0.2, "The chance of the other action's effect.", ge=0, le=1)

    def build(self) -> Model:
        self.episode_limit = max(1000, 10 * self.size)
        states, last = np.arange(self.size)[:, None], self.size - 1
        forward = np.array([1 - self.slip, self.slip])
        return listed(
            self.size,
            2,
            (states, [0, 1], np.minimum(states + 1, last), forward, 10 * (states == last)),
            (states, [0, 1], 0, forward[::-1], 2),
        )

    def layout(self) -> diagrams.Layout:
        return diagrams.row(self.model, self.world.state, returns=True)


class DoubleLoop(ModelEnv):
    """Two loops of five steps: any actions finish the one that pays 1, and few the one that pays 2.

    From Dearden, Friedman and Russell (1998). In state 0, action 0 enters the easy loop (states 1
    to 4) and action 1 the other (5 to 8), from which action 0 falls back to the start.
    """

    def build(self) -> Model:
        easy, hard = np.array([[1], [2], [3]]), np.array([5, 6, 7])
        return listed(
            9,
            2,
            (0, [0, 1], [1, 5], 1, 0),
            (easy, [0, 1], easy + 1, 1, 0),
            (4, [0, 1], 0, 1, 1),
            (hard, 0, 0, 1, 0),
            (hard, 1, hard + 1, 1, 0),
            (8, [0, 1], 0, 1, 2),
        )

    def layout(self) -> diagrams.Layout:
        turns = 135 * np.exp(0.4j * np.pi * np.arange(1, 5))
        places = [320, *(455 - turns), *(185 + turns)]
        return diagrams.Layout(640, 380, {s: place + 176j for s, place in enumerate(places)})


class KulkarniChain(ModelEnv):
    """The exit pays 1 after a visit to the far end of the chain, and 0.01 otherwise.

    From Kulkarni et al. (2016). The agent starts at position 1 and the episode ends at 0. Action 0
    moves left; action 1 moves right or left with equal chance. The agent sees its position alone.
    The model's state is the position, plus `size` once the far end has been visited. Every
    position is one of its `goals`.
    """

    action_names = "left", "right"
    size: int = option(6, "The number of positions.", ge=3, le=MOST_STATES)

    def build(self) -> Model:
        size, far = self.size, self.size - 1
        self.episode_limit = max(2000, 10 * size * size)
        self.goals = range(size)
        visited, position = np.divmod(np.arange(2 * size)[:, None], size)
        action, move, chance = [LEFT, RIGHT, RIGHT], np.array([-1, -1, 1]), [1, 0.5, 0.5]
        after = np.where(position == 0, 0, np.minimum(position + move, far))
        exits = (after == 0) & (position > 0)
        return Model.from_outcomes(
            2 * size,
            2,
            position + size * visited,
            action,
            after + size * (visited | (after == far)),
            chance,
            exits * np.where(visited, 1, 0.01),
            terminal=after == 0,
            success=exits & (visited == 1),
            start=1,
            keys=position.ravel(),
        )

    def layout(self) -> diagrams.Layout:
        """The states from before the visit to the far end stand above those from after it."""
        shown = diagrams.nearby(self.world.state % self.size, self.size, 8)
        places = {s: complex(70 + 116 * i, 76) for i, s in enumerate(shown)}
        places |= {s + self.size: place + 150j for s, place in places.items()}
        places.pop(self.size - 1, None)
        return diagrams.Layout(50 + 116 * len(shown), 320, places)


class Trap(ModelEnv):
    """Each ledge pays more than the last, and one step past the highest is a pit with no way out.

    Action 0 rests on ledge s and pays (s + 1)/`size`. Action 1 climbs and pays nothing. The pit,
    state `size`, pays nothing for ever: it does not end the episode, and only a seeded reset
    returns to ledge 0. An agent that tries everything falls in, so none can promise low regret.
    """

    action_names = "rest", "climb"
    keeps_state: ClassVar[bool] = True
    size: int = option(5, "The number of ledges.", ge=1, le=MOST_STATES)

    def build(self) -> Model:
        ledges, pit = np.arange(self.size), self.size
        return listed(
            self.size + 1,
            2,
            (ledges, 0, ledges, 1, (ledges + 1) / self.size),
            (ledges, 1, ledges + 1, 1, 0),
            (pit, [0, 1], pit, 1, 0),
        )
