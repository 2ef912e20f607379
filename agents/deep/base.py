"""What turns an algorithm of Stable-Baselines3 (SB3) into an agent like any other."""

import contextlib
import inspect
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from exploregym import storage
from exploregym.agents.deep.files import saved_facts
from exploregym.agents.deep.observing import Repacking, suited_policy
from exploregym.errors import InputError
from exploregym.migrations import FORMAT, upgraded
from exploregym.options import Configurable, Option, option
from exploregym.problem import make_env
from exploregym.registry import AGENTS, Registry
from exploregym.rng import as_seed
from exploregym.spelling import Part
from exploregym.wrappers.base import Bonus
from exploregym.wrappers.logger import BonusLogger
from exploregym.wrappers.making import bonus_from, with_bonus
from exploregym.wrappers.replay import recompute_in_replay, streams_of
from exploregym.wrappers.stream import Combine

_NOT_OPTIONS = {"self", "env", "seed", "_init_setup_model"}
_LIMITS: dict[str, dict[str, float]] = {
    **{name: {"ge": 0, "le": 1} for name in ("gamma", "gae_lambda", "tau")},
    **{name: {"ge": 1} for name in ("n_steps", "n_epochs", "batch_size", "buffer_size")},
}


class DeepAgent(Configurable, BaseAlgorithm):
    """Put it before an SB3 algorithm in a class's bases: `class PPO(DeepAgent, sb3.PPO)`.

    The class is then built as `cls(env, seed=seed, **options)`, where `env` is an id, a function
    that makes an environment, an environment, or a `VecEnv`. Its options are those that it
    declares, which become attributes, and all the keywords of the algorithm's constructor.
    `settings` changes the keywords' defaults; a value there may be a function of the `VecEnv`.
    """

    registry: ClassVar[Registry] = AGENTS
    deep: ClassVar[bool] = True
    settings: ClassVar[dict[str, Any]] = {}
    keywords: ClassVar[tuple[str, ...]] = ()
    usual_extras: ClassVar[tuple[Part, ...]] = ()  # For an algorithm that needs some bonus.

    n_envs: int = option(8, "Copies of the environment, if given an id or a function.", ge=1)
    recompute: bool = option(True, "Work a bonus out afresh when a replay buffer is sampled.")
    own_bonus: Bonus | None
    own_combine: Combine | None = None  # How its bonus was joined to the reward.
    saved_bonus: Any  # The bonus's description, while a file is written or read.
    saved_format = 1  # The version of that description. Files of version 1 do not state it.

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        later = cls.__mro__[cls.__mro__.index(DeepAgent) + 1 :]
        algorithm: Any = next(base for base in later if "__init__" in vars(base))
        parameters = inspect.signature(algorithm.__init__, eval_str=True).parameters
        named = (p for p in parameters.values() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
        cls.keywords = tuple(p.name for p in named if p.name not in _NOT_OPTIONS)
        for name in cls.keywords:
            default = cls.settings.get(name, parameters[name].default)
            hint: Any = parameters[name].annotation
            hint = Any if hint is inspect.Parameter.empty else hint
            doc = "As in Stable-Baselines3."
            if name in ("policy", "policy_kwargs") or inspect.isfunction(default):
                default, doc = None, "As in Stable-Baselines3; by default, suited to the task."
            limits = _LIMITS.get(name, {}) if hint in (int, float) else {}
            cls.declared_options[name] = Option(default, doc, limits, hint)

    def __init__(
        self, env: Any, seed: int | None = None, *, extras: Sequence[Part] = (), **options: Any
    ) -> None:
        """`extras` are the bonuses and encoders that follow the agent's name in a spelling."""
        self.own_bonus = self.saved_bonus = None
        if not options.pop("_init_setup_model", True):  # SB3's `load` fills in the rest.
            super().__init__(env=env, _init_setup_model=False, **options)  # type: ignore[call-arg]
            return
        values = self.check_options(options)
        keywords = {name: values.pop(name) for name in self.keywords}
        vars(self).update(values)
        seed = as_seed(seed)
        venv, self.repacking = _vectorised(env, self.n_envs)
        if options.get("n_envs", venv.num_envs) != venv.num_envs:
            raise InputError(
                f"n_envs={self.n_envs} needs an id or a function that makes the environment. "
                "Give one of those, or drop the option."
            )
        if not (extras or streams_of(venv) or venv.has_attr("adds_bonus")):
            extras = self.usual_extras
        if extras:
            self.own_bonus = bonus_from(extras, seed=seed)
            venv = with_bonus(venv, self.own_bonus)
        for name, value in self.settings.items():
            if inspect.isfunction(value) and keywords[name] is None:
                keywords[name] = value(venv)
        policy, policy_kwargs = suited_policy(venv.observation_space)
        if keywords["policy"] is None:
            keywords["policy"] = policy
        elif keywords["policy"] != policy:
            policy_kwargs = {}
        policy_kwargs |= self.policy_settings(policy)
        keywords["policy_kwargs"] = policy_kwargs | (keywords["policy_kwargs"] or {})
        if keywords.get("device") == "auto" and keywords["policy"] == "MlpPolicy":
            keywords["device"] = "cpu"  # A small network is slower on an accelerator.
        self.agent_class = f"{type(self).__module__}:{type(self).__qualname__}"
        try:
            super().__init__(env=venv, seed=seed, **keywords)
        except (AssertionError, ValueError, TypeError) as error:
            cause = str(error)
            if "as action spaces" in cause:
                kinds = " or ".join(re.findall(r"(\w+)'>", cause))  # SB3 lists their classes.
                cause = (
                    f"it needs {kinds} actions, not {venv.action_space}. Use ppo, which takes any."
                )
            raise InputError(f"{type(self).__name__} cannot be built for this: {cause}") from error
        self.refresh_replay()

    @property
    def bonus(self) -> Bonus | None:
        """The bonus on the whole of its environment, if there is one."""
        streams = streams_of(self.env)
        return streams[0].bonus if len(streams) == 1 else self.own_bonus

    def refresh_replay(self) -> None:
        if self.recompute and hasattr(self, "replay_buffer") and len(streams_of(self.env)) == 1:
            recompute_in_replay(self)

    def _init_callback(self, callback: Any, progress_bar: bool = False) -> BaseCallback:
        self.refresh_replay()  # The environment or the buffer may have been replaced.
        theirs = super()._init_callback(callback, progress_bar)
        if self.bonus is None:
            return theirs
        logger = BonusLogger()
        logger.init_callback(self)
        both = CallbackList([theirs, logger])
        both.model = self
        return both

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "own_bonus"]

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """SB3's `set_env`. The agent's bonus goes with it."""
        venv = _vectorised(env, self.n_envs)[0]
        if self.own_bonus is not None and not streams_of(venv):
            venv = with_bonus(venv, self.own_bonus, combine=self.own_combine)
        super().set_env(venv, force_reset)

    def policy_settings(self, policy: str) -> dict[str, Any]:
        """Default `policy_kwargs`, given the name of the policy that suits the observations."""
        return {}

    def set_random_seed(self, seed: int | None = None) -> None:
        """SB3 gives copy i the seed `seed + i`, which runs with nearby seeds would share."""
        if seed is not None:
            own, copies = np.random.SeedSequence([seed, self.num_timesteps]).generate_state(2)
            super().set_random_seed(int(own))
            if self.env is not None:
                self.env.seed(int(copies) >> 1)

    def predict(self, observation: Any, *args: Any, **kwargs: Any) -> Any:
        if self.repacking is not None:
            observation = self.repacking.for_policy(observation)
        return super().predict(observation, *args, **kwargs)

    def save(
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """SB3's `save`, with the bonus, and atomic. As there, a name with no suffix gets `.zip`."""
        opened: Any = contextlib.nullcontext(path)
        if not isinstance(path, io.BufferedIOBase):
            opened = storage.atomic_write(path if Path(path).suffix else f"{path}.zip")
        self.saved_bonus, self.saved_format = self.bonus and self.bonus.describe(), FORMAT
        if len(streams := streams_of(self.env)) == 1:
            self.own_combine = streams[0].combine
        try:
            with opened as file:
                super().save(file, exclude, include)
        finally:
            self.saved_bonus = None

    @classmethod
    def load(cls, path: Any, env: Any = None, *args: Any, **kwargs: Any) -> Self:
        """SB3's `load`, with the bonus. `env` may be anything that the constructor takes.

        If `env` has a bonus of its own, the agent uses that one; an unused one of the same kind
        first takes on the saved memory.
        """
        venv = None if env is None else _vectorised(env, saved_facts(path)["n_envs"])[0]
        with warnings.catch_warnings():  # SB3 takes the n-step buffer that it chose for the user's.
            warnings.filterwarnings("ignore", ".*is ignored because a custom `replay_buffer_class`")
            try:
                model = super().load(path, venv, *args, **kwargs)
            except ValueError as error:
                raise InputError(f"Cannot load {path}: {error}") from error
        if model.saved_bonus:
            storage.check_format(model.saved_format, path)
            model.saved_bonus = upgraded(model.saved_bonus, "bonus", model.saved_format)
        model.own_bonus = model.saved_bonus and Bonus.rebuild(model.saved_bonus)
        theirs = model.bonus
        unused = theirs is not None and not any(term.shaper.steps for term in theirs.terms)
        if theirs is not None and unused and _kind(theirs) == _kind(model.own_bonus):
            theirs.load_state_dict(model.saved_bonus["state"])
        model.saved_bonus = None
        if venv is not None:
            model.set_env(venv, force_reset=False)
            model.set_random_seed(model.seed)
        return model


def _kind(bonus: Bonus | None) -> str:
    """What must agree for two bonuses to share a memory: not options whose defaults have moved."""
    terms, free = bonus.terms if bonus else [], ("beta", "first_visit", "window")
    return repr([(type(t), [o for o in t.options.items() if o[0] not in free]) for t in terms])


def _vectorised(env: Any, copies: int) -> tuple[VecEnv, Repacking | None]:
    """A monitored `VecEnv` that SB3 can learn on, and what was done to its observations."""
    repacking = None
    if not isinstance(env, VecEnv):
        if isinstance(env, str):
            envs = [make_env(env) for _ in range(copies)]
        else:
            envs = [env() for _ in range(copies)] if callable(env) else [env]
        if not isinstance(envs[0], gym.Env):
            raise InputError(
                "This agent takes an id, a function that makes an environment, a Gymnasium Env or "
                f"an SB3 VecEnv, not a {type(envs[0]).__name__}."
            )
        if len({id(copy.unwrapped) for copy in envs}) < len(envs):
            raise InputError("The function must make a new environment each time it is called.")
        if Repacking.needed(envs[0].observation_space):
            repacking = Repacking(envs[0].observation_space)
            envs = [gym.wrappers.TransformObservation(e, repacking, repacking.space) for e in envs]
        envs = [copy if is_wrapped(copy, Monitor) else Monitor(copy) for copy in envs]
        env = DummyVecEnv([iter(envs).__next__] * len(envs))
    feedback, delay = (_declared(env, name) for name in ("feedback", "longest_delay"))
    if feedback == "late" or delay:
        raise InputError(
            "Feedback comes late in this environment, and SB3 would credit it to the wrong action. "
            "Use a bandit agent, such as thompson or linucb."
        )
    if np.any(getattr(env.action_space, "start", 0)):
        raise InputError(
            f"SB3 counts actions from 0, but this environment has {env.action_space}. "
            "Shift them with gymnasium.wrappers.TransformAction."
        )
    return env, repacking


def _declared(venv: VecEnv, name: str) -> Any:
    return venv.get_attr(name, 0)[0] if venv.has_attr(name) else None
