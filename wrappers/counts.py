"""Bonuses from tables of visit counts."""

import functools
import math
from typing import Any, Literal

import numpy as np

from exploregym.errors import InputError
from exploregym.jit import bind
from exploregym.jit.primitives import grown, signed, unsigned
from exploregym.kernel import Floats, Ints, Kernel
from exploregym.numbering import Numbering
from exploregym.options import option
from exploregym.rng import scramble
from exploregym.wrappers.base import Bonus, Scores, Transitions
from exploregym.wrappers.encoders import FEW, Exact, SimHash, Whole
from exploregym.wrappers.parts import WIDEST, is_picture

_FORMS = "sqrt", "inverse", "indicator"


def pair(key: int, other: int) -> int:
    """One key for two, such as a state and an action."""
    return signed(unsigned(scramble(key) + unsigned(other)))


class Tally(Kernel):
    """How often each key was met, and the bonus for meeting it once more."""

    numbering: Numbering
    counts: Ints
    form: int  # A position in `_FORMS`.
    known: int

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        self.numbering = Numbering()
        self.counts = np.zeros(self.numbering.keys.size, np.int64)

    def count(self, key: int) -> int:
        number = self.numbering.find(key)
        return 0 if number < 0 else signed(self.counts[number])

    def add(self, key: int) -> int:
        """Count a visit, and return the number before it."""
        number = self.numbering.number(key)
        if number == self.counts.size:
            self.counts = grown(self.counts, self.numbering.keys.size, 0)
        self.counts[number] += 1
        return signed(self.counts[number]) - 1

    def novelty(self, before: int) -> float:
        if self.form == 0:
            return 1 / math.sqrt(before + 1)
        if self.form == 1:
            return 1 / (2 + before)
        return 1.0 if before < self.known else 0.0

    def look_up(self, keys: Whole) -> Scores:
        """The count of each key."""
        counts = np.empty(len(keys))
        self._look_up(keys, counts, False)
        return counts

    @functools.cached_property
    def _look_up(self) -> Any:
        return bind(_look_up, self, like=(np.zeros(0, np.int64), np.zeros(0), False))

    @functools.cached_property
    def add_all(self) -> Any:
        return bind(_add_all, self, like=(np.zeros(0, np.int64),))

    @functools.cached_property
    def _pair_all(self) -> Any:
        return bind(_pair_all, like=(np.zeros(0, np.int64),) * 2)

    def novelties(self, keys: Whole) -> Scores:
        scores = np.empty(len(keys))
        self._look_up(keys, scores, True)
        return scores

    def pairs(self, keys: Whole, others: Whole) -> Whole:
        paired = keys.copy()
        self._pair_all(paired, others)
        return paired


def _look_up(tally: Tally, keys: Ints, found: Floats, as_novelty: bool) -> None:
    for i in range(keys.size):
        count = tally.count(keys[i])
        found[i] = tally.novelty(count) if as_novelty else count


def _add_all(tally: Tally, keys: Ints) -> None:
    for i in range(keys.size):
        tally.add(keys[i])


def _pair_all(keys: Ints, others: Ints) -> None:
    for i in range(keys.size):
        keys[i] = pair(keys[i], others[i])


class Tallied(Bonus):
    """A bonus that must meet the same observation more than once."""

    def prepare(self) -> None:
        super().prepare()
        self.tally = Tally()
        self.action_coder = Exact().attach(self.action_space, self.action_space)
        reals = [part for part in self.parts if part.real and not is_picture(part.space)]
        unbounded = any(np.ptp(part.bounds(), axis=0).max() >= WIDEST for part in reals)
        if self.encoder is None and unbounded and sum(part.size for part in reals) > FEW:
            raise InputError(
                f"{type(self).__name__} would never meet an observation of "
                f"{self.observation_space} twice. Use hash or rnd, or give it an encoder."
            )

    def pair_keys(self, batch: Transitions) -> Whole:
        return self.tally.pairs(self.coder.keys(batch.obs), self.action_coder.keys(batch.action))


class Count(Tallied):
    """1/√n, for the nth visit to an observation (Strehl and Littman 2008).

    n includes the visit that is being paid for. Up to eight real numbers are counted by their cells
    in `grid`; all else is counted exactly, by a 64-bit hash, in 20 to 40 bytes an observation.
    """

    of: Literal["states", "pairs"] = option("states", "Count s′, or the pairs (s, a).")
    form: Literal["sqrt", "inverse", "indicator"] = option(
        "sqrt", "1/√n; BEB's 1/(1+n); or R-max's 1 until there have been m visits, and then 0."
    )
    m: int = option(1, "The visits that make a state known, for `form=indicator`.", ge=1)

    def setup(self) -> None:
        self.tally.form, self.tally.known = _FORMS.index(self.form), self.m

    def counted(self, batch: Transitions) -> Whole:
        return batch.once(self.next_keys if self.of == "states" else self.pair_keys)

    def score(self, batch: Transitions) -> Scores:
        return self.tally.novelties(self.counted(batch))

    def update(self, batch: Transitions) -> None:
        self.tally.add_all(self.counted(batch))


class Hash(Count):
    """1/√n, for the nth visit to an observation's SimHash code (Tang et al. 2017).

    Similar observations share a code, so it suits real numbers and noisy pictures. Inputs are
    centred and scaled for you. Another `encoder` gives other codes to count.
    """

    bits: int | None = option(None, "Of the SimHash code: fewer make coarser cells.", ge=1, le=4096)

    def prepare(self) -> None:
        if self.encoder is None:
            self.encoder = SimHash(seed=self.seed, bits=self.bits)
        elif self.bits is not None:
            raise InputError(
                "bits belongs to the default encoder. Give it to your encoder instead."
            )
        super().prepare()


class InformationGain(Tallied):
    """How far a transition moves a Dirichlet belief, exactly: KL(new ‖ old).

    The belief is over the next observation, for each state and action. With the prior mass a on the
    outcome seen and A in all, the gain is ln(A/a) + ψ(a+1) − ψ(A+1). It fades for a transition that
    is merely random, once its odds are known.
    """

    of: Literal["transitions", "states"] = option(
        "transitions", "`states` keeps one belief, over all observations."
    )
    prior: float = option(1.0, "The Dirichlet's total mass, spread evenly over outcomes.", gt=0)
    outcomes: int | None = option(None, "By default the size of the space, up to 1000.", ge=2)

    def setup(self) -> None:
        self.totals = Tally()
        self.share = self.prior / (self.outcomes or few_outcomes(self.coder.sizes))

    def contexts(self, batch: Transitions) -> tuple[Whole, Whole]:
        """The key of each transition's belief, and of its outcome within that belief."""
        after = batch.once(self.next_keys)
        belief = self.pair_keys(batch) if self.of == "transitions" else np.zeros_like(after)
        return belief, self.tally.pairs(belief, after)

    def score(self, batch: Transitions) -> Scores:
        from scipy.special import digamma

        belief, outcome = batch.once(self.contexts)
        own = self.tally.look_up(outcome) + self.share
        total = self.totals.look_up(belief) + self.prior
        return np.asarray(np.log(total / own) + digamma(own + 1) - digamma(total + 1))

    def update(self, batch: Transitions) -> None:
        belief, outcome = batch.once(self.contexts)
        self.totals.add_all(belief)
        self.tally.add_all(outcome)


def few_outcomes(sizes: list[int]) -> int:
    """The number of codes, up to 1000: a prior spread any thinner makes all else look familiar."""
    return min(math.prod(sizes[:64]), 1000)
