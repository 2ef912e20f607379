"""A bonus at work on the copies of one environment. The three adapters are thin faces of this."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exploregym.errors import InputError
from exploregym.wrappers.base import Bonus, Episodic, Scores, Transitions
from exploregym.wrappers.encoders import Whole
from exploregym.wrappers.monitors import LastInfo as LastInfo  # Pickles of 0.1 look for it here.

Combine = Callable[[Scores, Scores], Any]


class Stream:
    """It holds what lasts an episode, so that one bonus can serve any number of environments."""

    def __init__(self, bonus: Bonus, copies: int, combine: Combine | None = None) -> None:
        self.bonus, self.combine = bonus, combine
        self.terms = [(term, term.payer(copies), term.episodic(copies)) for term in bonus.terms]
        self.weight = min(term.extrinsic for term in bonus.terms)
        self.everyone, self.ones = np.arange(copies), np.ones(copies)
        # The last step, and each term's episodic factors in it, for a replay buffer to keep.
        self.last: tuple[Transitions, list[Scores]] | None = None

    def begin(self, copies: Whole, obs: Any) -> None:
        """These copies start new episodes, at these observations."""
        for term, payer, memory in self.terms:
            payer.begin_all(copies, term.coder.keys(obs))
            memory.begin(copies, obs)

    def pay(self, batch: Transitions) -> tuple[Scores, Scores]:
        """The reward for the learner, and the bonus in it."""
        intrinsic, factors = np.zeros(len(batch.reward)), []
        if not self.bonus.paying:
            self.last = batch, [intrinsic] * len(self.terms)
            return batch.reward, intrinsic
        for term, payer, memory in self.terms:
            scores, keys = _checked(term.score(batch), term, batch), batch.once(term.next_keys)
            if type(memory) is Episodic and scores.size == self.ones.size:
                factor = self.ones.copy()
            else:
                factor = _checked(memory.factor(batch), term, batch).copy()
            payer.pay_all(batch.copy, keys, scores, factor, intrinsic)  # It writes in `factor`.
            factors.append(factor)
            if term.learning:
                term.update(batch)
                term.coder.update(batch.next_obs)
        self.last = batch, factors
        return self.combined(intrinsic, batch.reward), intrinsic

    def pay_again(self, batch: Transitions, factors: Scores) -> Scores:
        """The reward for old transitions: today's scores, with the episodic factors of then."""
        intrinsic = np.zeros(len(batch))
        for (term, _, _), factor in zip(self.terms, factors, strict=True):
            scores = _checked(term.score(batch), term, batch)
            term.shaper.reshape(scores, _checked(factor, term, batch), intrinsic)
        return self.combined(intrinsic, batch.reward)

    def combined(self, intrinsic: Scores, extrinsic: Scores) -> Scores:
        if self.weight != 1:
            extrinsic = self.weight * extrinsic
        if self.combine is None:
            return extrinsic + intrinsic
        reward = np.asarray(self.combine(intrinsic, extrinsic), np.float64)
        if reward.shape != intrinsic.shape or not np.isfinite(reward).all():
            raise InputError(
                f"combine must give a finite reward for each transition, not {reward}."
            )
        return reward


def _checked(numbers: Any, term: Bonus, batch: Transitions) -> Scores:
    """Compiled code trusts the type and the length of an array."""
    array = np.ascontiguousarray(numbers, np.float64)
    if array.shape != batch.reward.shape:
        raise InputError(
            f"{type(term).__name__} must give one number for each of the {len(batch)} transitions, "
            f"not an array of shape {array.shape}."
        )
    return array
