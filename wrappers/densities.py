"""Sequential density models, and the bonuses that come from them (Bellemare et al. 2016)."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import Space

from exploregym.errors import InputError, unknown
from exploregym.options import option
from exploregym.wrappers.base import Bonus, Scores, Transitions
from exploregym.wrappers.component import Names, Stateful
from exploregym.wrappers.counts import Tally, few_outcomes
from exploregym.wrappers.cts import LEVELS, ContextTrees
from exploregym.wrappers.encoders import Exact, Symbols, Whole, hash_weights
from exploregym.wrappers.features import SIDE
from exploregym.wrappers.parts import is_picture, parts_of, shrinker

_Symbols = Symbols  # Pickles of version 0.1 name it so.


class Density(Stateful):
    """A model of the observations met. Write `log_probs` and `update`; its attributes are saved."""

    constants: ClassVar[Names] = ("space",)

    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self.setup()

    def setup(self) -> None:
        """Build its state for `self.space`."""

    def read(self, obs: Any) -> Any:
        """A batch of observations in the form that the other methods take: by default, as it is."""
        return obs

    def log_probs(self, obs: Any) -> tuple[Scores, Scores]:
        """ln ρ and ln ρ′: the log-probability of each now, and if it alone were learned next."""
        raise NotImplementedError

    def update(self, obs: Any) -> None:
        raise NotImplementedError

    def pseudo_counts(self, obs: Any) -> Scores:
        """N̂ = ρ(1 − ρ′)/(ρ′ − ρ). It is infinite where learning would not raise ρ."""
        now, then = self.log_probs(obs)
        with np.errstate(all="ignore"):
            counts = -np.expm1(then) / np.expm1(np.subtract(then, now))
        return np.where(np.less_equal(then, now), np.inf, counts)


class Dirichlet(Density):
    """ρ = (n + 1/K)/(total + 1), over whole observations; K is their number, up to 1000."""

    prior = 1.0

    def setup(self) -> None:
        self.coder = Exact().attach(self.space, self.space)
        self.tally, self.total = Tally(), 0
        self.share = self.prior / few_outcomes(self.coder.sizes)

    def read(self, obs: Any) -> Whole:
        return self.coder.keys(obs)

    def log_probs(self, obs: Any) -> tuple[Scores, Scores]:
        own, total = self.tally.look_up(obs) + self.share, self.total + self.prior
        with np.errstate(divide="ignore"):
            return np.log(own / max(total, 1)), np.log((own + 1) / (total + 1))

    def update(self, obs: Any) -> None:
        self.tally.add_all(obs)
        self.total += len(obs)


class Empirical(Dirichlet):
    """ρ = n/total, for which the pseudo-count is n."""

    prior = 0.0

    def pseudo_counts(self, obs: Any) -> Scores:
        counts = super().pseudo_counts(obs)
        return np.where(np.isinf(counts), self.total, counts)  # It is 0/0 while n = total.


class Factored(Density):
    """A product of Dirichlet models: one for each number, given the `context` numbers before it.

    Real numbers are first cut into the cells of `grid`.
    """

    constants: ClassVar[Names] = ("shares", "weights")
    context = 2

    def setup(self) -> None:
        self.coder = Symbols().attach(self.space, self.space)
        self.shares = 1 / np.array(self.coder.sizes)
        self.weights = hash_weights((self.context + 2) * self.shares.size).reshape(
            -1, self.shares.size
        )
        self.contexts, self.symbols = Tally(), Tally()

    def read(self, obs: Any) -> tuple[Whole, Whole]:
        """The key of each number's context, and of its value in that context."""
        codes = self.coder.codes(obs)
        contexts = np.tile(self.weights[-1], (len(codes), 1))
        for back in range(1, self.context + 1):
            contexts[:, back:] += codes[:, :-back] * self.weights[back, back:]
        return contexts.ravel(), (contexts + codes * self.weights[0]).ravel()

    def log_probs(self, obs: Any) -> tuple[Scores, Scores]:
        total = self.contexts.look_up(obs[0]).reshape(-1, self.shares.size) + 1
        own = self.symbols.look_up(obs[1]).reshape(total.shape) + self.shares
        return np.log(own / total).sum(axis=1), np.log((own + 1) / (total + 1)).sum(axis=1)

    def update(self, obs: Any) -> None:
        self.contexts.add_all(obs[0])
        self.symbols.add_all(obs[1])


class CTS(Density):
    """Context-tree switching on the observation's first picture, at 42×42 in eight greys."""

    constants: ClassVar[Names] = ("part", "shrink")

    def setup(self) -> None:
        pictures = [part for part in parts_of(self.space) if is_picture(part.space)]
        if not pictures:
            raise InputError(
                f"CTS needs a picture of 36×36 or more, not {self.space}. Use factored."
            )
        self.part, self.shrink = pictures[0], shrinker(pictures[0].space, SIDE)
        self.trees = ContextTrees(SIDE * SIDE)

    def read(self, obs: Any) -> Any:
        levels = (self.shrink(self.part.rows(obs)) * LEVELS).astype(np.int64)
        return levels.clip(0, LEVELS - 1).reshape(-1, SIDE, SIDE)

    def log_probs(self, obs: Any) -> tuple[Scores, Scores]:
        self.trees.see_all(obs, logs := np.empty((2, len(obs))), False)
        return logs[0], logs[1]

    def update(self, obs: Any) -> None:
        self.trees.see_all(obs, np.empty((2, len(obs))), True)


_MODELS = {"cts": CTS, "factored": Factored, "dirichlet": Dirichlet, "empirical": Empirical}


class _Modelled(Bonus):
    model: Any = option(
        None,
        "`cts`, the default for pictures; `factored`, the default otherwise; `dirichlet`; "
        "`empirical`; or your subclass of `Density`.",
    )

    def setup(self) -> None:
        space = self.observation_space if self.encoder is None else self.coder.space
        pictured = any(is_picture(part.space) for part in parts_of(space))
        model = self.model or ("cts" if pictured else "factored")
        if isinstance(model, str) and model.lower() in _MODELS:
            model = _MODELS[model.lower()]
        if not (isinstance(model, type) and issubclass(model, Density)):
            raise unknown("density model", str(model), _MODELS)
        self.density = model(space)

    def read(self, batch: Transitions) -> Any:
        obs = batch.next_obs
        return self.density.read(obs if self.encoder is None else self.coder.codes(obs))

    def update(self, batch: Transitions) -> None:
        self.density.update(batch.once(self.read))


class PseudoCount(_Modelled):
    """1/√(N̂ + 0.01), with N̂ = ρ(1 − ρ′)/(ρ′ − ρ) from a density model (Bellemare et al. 2016).

    ρ is the chance that the model gives the next observation, and ρ′ the chance once it has learned
    that observation. This is not the episodic count of neighbours in `ngu`.
    """

    def score(self, batch: Transitions) -> Scores:
        return np.asarray(1 / np.sqrt(self.density.pseudo_counts(batch.once(self.read)) + 0.01))


class PredictionGain(_Modelled):
    """max(0, ln ρ′ − ln ρ), from the models of `pseudo-count` (Bellemare et al. 2016).

    It falls as 1/n, and is huge at first, so its moving means are short: long ones would lag.
    """

    window: int = option(256, Bonus.declared_options["window"].doc, ge=1)

    def setup(self) -> None:
        super().setup()
        if isinstance(self.density, Empirical):
            raise InputError("The empirical gain of a new observation is infinite. Use dirichlet.")

    def score(self, batch: Transitions) -> Scores:
        now, then = self.density.log_probs(batch.once(self.read))
        return np.asarray(np.maximum(np.subtract(then, now), 0))
