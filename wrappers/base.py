"""The base of every bonus, and sums and products of bonuses."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from exploregym.errors import InputError, unknown
from exploregym.options import option
from exploregym.registry import BONUSES, ENCODERS, Registry
from exploregym.spelling import parse_learner
from exploregym.wrappers.component import Component
from exploregym.wrappers.encoders import FEW, Encoder, Exact, Whole
from exploregym.wrappers.shaping import Coverage, Payer, Shaper, Visits

T = TypeVar("T")
Scores = NDArray[np.float64]
_BARE = {"scale": 1.0, "normalize": False, "center": False, "first_visit": False, "fade": 0}


@dataclasses.dataclass(slots=True)
class Transitions:
    """A batch of transitions. Each field has a row for each; a `Dict` has that for each entry.

    `next_obs` is the true last observation where an episode ends, and `reward` is the environment's
    own. `copy` says which copy of a vector environment made the transition.
    """

    obs: Any
    action: Any
    reward: Any
    next_obs: Any
    terminated: Any
    truncated: Any
    copy: Any
    _memo: dict[Any, Any] = dataclasses.field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.reward)

    def once(self, function: Callable[["Transitions"], T]) -> T:
        """`function(self)`, worked out only once, so that `score` and `update` can share it."""
        if (value := self._memo.get(function)) is None:
            value = self._memo[function] = function(self)
        return value


class Episodic:
    """The part of a bonus that is forgotten when an episode ends. It multiplies the score."""

    def begin(self, copies: Whole, obs: Any) -> None:
        """These copies start new episodes, at these observations."""

    def factor(self, batch: Transitions) -> Scores:
        """A number for each transition, which is then remembered."""
        return np.ones(len(batch))


class Bonus(Component):
    """A reward for novelty: write `score` and `update`, and build any state in `setup`.

    Annotated class attributes with defaults are its options. `setup` may read
    `self.observation_space` and `self.action_space`, and draw from `self.rng`. The attributes that
    it sets are saved, torch modules and optimisers among them.
    """

    registry: ClassVar[Registry] = BONUSES
    visit_power: ClassVar[float] = (
        0.0  # The score is divided by the episode's visits to this power.
    )
    paying = True

    scale: float = option(0.1, "The size of a usual bonus at the start, in units of reward.", ge=0)
    normalize: bool = option(True, "Divide the score by its moving mean size.")
    center: bool = option(True, "Subtract the moving mean, so that staying alive earns nothing.")
    first_visit: bool | None = option(
        None,
        "Pay only at an observation's first visit in an episode. By default it does, unless the "
        "observations are labels, such as `Discrete`, whose novelty is enough; or a few real "
        "numbers under continuous actions, where most steps stay within one cell.",
    )
    fade: int = option(1024, "Divide by √(1 + transitions/fade), as counts do; 0 is never.", ge=0)
    raw: bool = option(False, "The paper's bare formula: scale 1, and none of the four above.")
    extrinsic: float = option(1.0, "The weight of the environment's reward; 0 drops it.", ge=0)
    window: int = option(4096, "Transitions that the moving means remember.", ge=1)
    encoder: Any = option(None, "An encoder or its name: equal codes count as one observation.")

    def score(self, batch: Transitions) -> Scores:
        """The novelty of each transition. It must learn nothing: a replay buffer calls it too."""
        raise NotImplementedError(f"{type(self).__name__} must define score(self, batch).")

    def update(self, batch: Transitions) -> None:
        """Learn from transitions that were just scored."""

    def episodic(self, copies: int) -> Episodic:
        """A new memory of the current episodes of this many copies of the environment."""
        return Episodic()

    @classmethod
    def check_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check_options(given)
        if values["raw"]:
            values |= {name: value for name, value in _BARE.items() if name not in given}
        return values

    def prepare(self) -> None:
        if self.first_visit is None:
            amounts = [part for part in self.parts if not part.categorical]
            smooth = isinstance(self.action_space, Box) and all(part.real for part in amounts)
            self.first_visit = sum(part.size for part in amounts) > (FEW if smooth else 0)
        self.coder = encoder_from(self.encoder or Exact(), self.seed)
        self.coder.attach(self.observation_space, self.action_space)
        self.shaper = Shaper()
        self._coverage = Coverage()
        self.apply_options()

    def apply_options(self) -> None:
        shaper = self.shaper
        shaper.scale, shaper.normalize, shaper.center = self.scale, self.normalize, self.center
        shaper.window, shaper.fade = self.window, self.fade
        shaper.learning, shaper.paying = self.learning, self.paying

    def switch(self, flag: str, value: bool) -> None:
        super().switch(flag, value)
        if self.attached:
            self.apply_options()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.apply_options()

    def payer(self, copies: int) -> Payer:
        """The kernel that shapes this bonus for this many copies of the environment."""
        gate = {"first_visit": self.first_visit, "visit_power": self.visit_power}
        return Payer(shaper=self.shaper, coverage=self._coverage, visits=Visits(copies), **gate)

    def next_keys(self, batch: Transitions) -> Whole:
        return self.coder.keys(batch.next_obs)

    @property
    def terms(self) -> list["Bonus"]:
        """The bonuses that are shaped one by one and then added."""
        return [self]

    @property
    def coverage(self) -> int:
        """About how many distinct observations it has met."""
        return self.terms[0]._coverage.estimate()

    def muted(self) -> contextlib.AbstractContextManager[None]:
        """Within this block it pays nothing and learns nothing, as an evaluation needs."""
        return self.switched_off("learning", "paying")

    def __add__(self, other: "Bonus") -> "Sum":
        return Sum(bonuses=[*self.terms, *other.terms])

    def __mul__(self, other: "Bonus") -> "Product":
        return Product(bonuses=[self, other], **{name: self.options[name] for name in _SHAPING})


_SHAPING = tuple(Bonus.declared_options)


class _Combined(Bonus):
    bonuses: Any = option((), "The bonuses.")

    def setup(self) -> None:
        if not self.bonuses:
            raise InputError(f"A {type(self).__name__} needs bonuses=[…].")
        self.held = [b.attach(self.observation_space, self.action_space) for b in self.bonuses]


class Sum(_Combined):
    """`a + b`: each bonus is shaped by its own options, and the payments are added."""

    @property
    def terms(self) -> list[Bonus]:
        return [term for bonus in self.bonuses for term in bonus.terms]

    @classmethod
    def check_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values, usual = super().check_options(given), super().check_options({})
        if changed := [name for name in _SHAPING if values[name] != usual[name]]:
            raise InputError(f"Give {changed[0]} to the bonuses in a sum, and not to the sum.")
        return values


class Product(_Combined):
    """`a * b`: the bare scores are multiplied, and the product is shaped by the options of `a`."""

    def setup(self) -> None:
        if any(len(bonus.terms) > 1 for bonus in self.bonuses):
            raise InputError("A product cannot hold a sum. Write a * c + b * c.")
        super().setup()

    def score(self, batch: Transitions) -> Scores:
        return np.asarray(math.prod(np.asarray(bonus.score(batch)) for bonus in self.bonuses))

    def update(self, batch: Transitions) -> None:
        for bonus in self.bonuses:
            bonus.update(batch)
            if bonus.coder is not self.coder:
                bonus.coder.update(batch.next_obs)

    def episodic(self, copies: int) -> Episodic:
        return _Both([bonus.episodic(copies) for bonus in self.bonuses])

    def payer(self, copies: int) -> Payer:
        payers = [bonus.payer(1) for bonus in self.bonuses]
        payer = super().payer(copies)
        payer.visit_power = sum(factor.visit_power for factor in payers)
        return payer


class _Both(Episodic):
    def __init__(self, memories: list[Episodic]) -> None:
        self.memories = memories

    def begin(self, copies: Whole, obs: Any) -> None:
        for memory in self.memories:
            memory.begin(copies, obs)

    def factor(self, batch: Transitions) -> Scores:
        return np.asarray(math.prod(memory.factor(batch) for memory in self.memories))


def encoder_from(given: Any, seed: int | None = 0, **options: Any) -> Encoder:
    """An encoder from its spelling or class, or the very one given."""
    if isinstance(given, str):
        (name, written), *others = parse_learner(given)
        if others:
            raise InputError(f"Give one encoder, not {given!r}.")
        if name not in ENCODERS:  # No import paths: this option is also read from stored files.
            raise unknown("encoder", name, ENCODERS)
        given, options = ENCODERS[name], written | options
    if isinstance(given, type) and issubclass(given, Encoder):
        return given(seed=seed, **options)
    if not isinstance(given, Encoder) or options:
        raise InputError(f"Give an encoder's name and options, or an Encoder alone; got {given!r}.")
    return given
