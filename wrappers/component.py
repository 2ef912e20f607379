"""What bonuses and encoders share: options, a seed, and state that can be stored or cleared."""

import contextlib
import copy
import sys
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import Space

from exploregym import storage
from exploregym.errors import InputError
from exploregym.kernel import Kernel
from exploregym.options import Configurable
from exploregym.problem import make_env
from exploregym.registry import BONUSES, ENCODERS, Registry
from exploregym.rng import BONUS_STREAM, as_seed
from exploregym.spaces import describe_space, rebuild_space, same_space
from exploregym.wrappers.parts import parts_of

Names = tuple[str, ...]
_GIVEN = {"options", "seed", "observation_space", "action_space", "parts", "learning", "paying"}
_SPACES = "observation_space", "action_space"


class Stateful:
    """Its state is its attributes, but for those named in `constants`: `setup` remakes them."""

    constants: ClassVar[Names] = ()

    def learned(self) -> dict[str, Any]:
        skipped = {name for cls in type(self).__mro__ for name in vars(cls).get("constants", ())}
        return {name: value for name, value in vars(self).items() if name not in skipped}

    def state_dict(self) -> dict[str, Any]:
        """All that was learned, as numbers, arrays and collections of them."""
        return {name: _state(value) for name, value in self.learned().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in self.learned().keys() - state.keys():
            delattr(self, name)
        for name, value in state.items():
            setattr(self, name, _restored(getattr(self, name, None), value))


class Component(Configurable, Stateful):
    """A bonus or an encoder. Without `env` it takes its spaces from the first one that it wraps."""

    registry: ClassVar[Registry]
    constants: ClassVar[Names] = (*_GIVEN, "_fresh")
    learning = True
    observation_space: Space[Any]
    action_space: Space[Any]

    def __init__(self, env: Any = None, seed: int | None = 0, **options: Any) -> None:
        self.configure(options)
        self.seed = as_seed(seed)
        if env is not None:
            env = make_env(env) if isinstance(env, str) else env
            self.attach(*(getattr(env, f"single_{name}", getattr(env, name)) for name in _SPACES))

    @property
    def attached(self) -> bool:
        return "_fresh" in vars(self)

    def attach(self, observation_space: Space[Any], action_space: Space[Any]) -> Self:
        """Build its state for these spaces, or check that it was built for them."""
        name = type(self).__name__
        if "options" not in vars(self):
            raise InputError(f"{name}.__init__ must call super().__init__(), or be named setup.")
        if not self.attached:
            self.observation_space, self.action_space = observation_space, action_space
            self.parts = parts_of(observation_space)
            self.rng = np.random.default_rng([self.seed, BONUS_STREAM])
            self.prepare()
            self.setup()
            self._fresh = self.state_dict()
        for kind, offered in zip(_SPACES, (observation_space, action_space), strict=True):
            if not same_space(own := getattr(self, kind), offered):
                raise InputError(
                    f"This {name} was made for the {kind} {own}, but the environment has "
                    f"{offered}. Wrap an environment like the first, or make a new {name}."
                )
        return self

    def prepare(self) -> None:
        """Build what a whole family shares. It runs just before `setup`."""

    def setup(self) -> None:
        """Build its own state, or raise `InputError` if it cannot handle the spaces."""

    def _family(self) -> Iterator["Component"]:
        """Itself, and the bonuses and encoders that it holds."""
        yield self
        for value in self.learned().values():
            for held in value if isinstance(value, list) else [value]:
                if isinstance(held, Component):
                    yield from held._family()

    def frozen(self) -> contextlib.AbstractContextManager[None]:
        """Within this block it is used as usual, but learns nothing."""
        return self.switched_off("learning")

    @contextlib.contextmanager
    def switched_off(self, *flags: str) -> Iterator[None]:
        before = [(m, flag, getattr(m, flag, True)) for m in self._family() for flag in flags]
        for member, flag, _ in before:
            member.switch(flag, False)
        try:
            yield
        finally:
            for member, flag, value in before:
                member.switch(flag, value)

    def switch(self, flag: str, value: bool) -> None:
        setattr(self, flag, value)

    def clear(self) -> None:
        """Forget all that was learned."""
        if self.attached:
            self.load_state_dict(copy.deepcopy(self._fresh))

    def learned(self) -> dict[str, Any]:
        return {name: v for name, v in super().learned().items() if name not in self.options}

    def recipe(self) -> dict[str, Any]:
        """Its class, seed and options, for a stored file."""
        options = {name: _written(value) for name, value in self.options.items()}
        name = self.registry.saved_name(type(self))
        return {"kind": self.registry.kind, "class": name, "seed": self.seed, "options": options}

    def describe(self) -> dict[str, Any]:
        """The whole of it, for a stored file."""
        if not self.attached:
            raise InputError("There is nothing to save yet. Wrap an environment with it first.")
        spaces = [describe_space(getattr(self, name)) for name in _SPACES]
        return {"recipe": self.recipe(), "spaces": spaces, "state": self.state_dict()}

    @staticmethod
    def rebuild(description: dict[str, Any], **options: Any) -> Any:
        """What `describe` described, with any of its `options` changed."""
        component = from_recipe(description["recipe"], **options)
        component.attach(*map(rebuild_space, description["spaces"]))
        component.load_state_dict(description["state"])
        return component

    def save(self, path: storage.PathLike) -> None:
        """Write it whole to the one file `path`: counts, networks, optimisers and normalisers."""
        storage.write_tree(path, self.registry.kind, self.describe())

    @classmethod
    def load(cls, path: storage.PathLike, **options: Any) -> Any:
        """What `save` wrote, whatever its class. `options`, such as `device`, replace its own."""
        return cls.rebuild(storage.read_tree(path, cls.registry.kind), **options)

    def __repr__(self) -> str:
        usual = type(self).check_options({})
        changed = (f"{k}={v!r}" for k, v in self.options.items() if repr(v) != repr(usual[k]))
        return f"{type(self).__name__}({', '.join(changed)})"


def from_recipe(recipe: dict[str, Any], **changes: Any) -> Any:
    """A new bonus or encoder, as `Component.recipe` describes it."""
    registry = BONUSES if recipe["kind"] == BONUSES.kind else ENCODERS
    options = {name: _read(value) for name, value in recipe["options"].items()}
    cls = registry.saved_class(recipe["class"], Component)
    return cls(seed=recipe["seed"], **options | changes)


def _written(option: Any) -> Any:
    if isinstance(option, list):
        return [_written(item) for item in option]
    if isinstance(option, type):
        return {"class": BONUSES.saved_name(option)}
    return {"recipe": option.recipe()} if isinstance(option, Component) else option


def _read(option: Any) -> Any:
    if isinstance(option, list):
        return [_read(item) for item in option]
    if isinstance(option, dict) and option.keys() == {"class"}:
        return BONUSES.saved_class(option["class"], Stateful)
    is_recipe = isinstance(option, dict) and "recipe" in option
    return from_recipe(option["recipe"]) if is_recipe else option


def _is_torch(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module | torch.optim.Optimizer)


def _leaves(tree: Any, kind: type, convert: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _leaves(value, kind, convert) for key, value in tree.items()}
    return convert(tree) if isinstance(tree, kind) else copy.deepcopy(tree)


def _state(value: Any) -> Any:
    if isinstance(value, Kernel):
        return storage.kernel_state(value)
    if _is_torch(value):
        tensor = sys.modules["torch"].Tensor
        return _leaves(value.state_dict(), tensor, lambda x: x.cpu().numpy().copy())
    if isinstance(value, list):
        return [_state(item) for item in value]
    return value.state_dict() if hasattr(value, "state_dict") else copy.deepcopy(value)


def _restored(made: Any, state: Any) -> Any:
    """`made` with this state. Kernels and networks take it in place, since others hold them."""
    if isinstance(made, Kernel):
        storage.load_kernel_state(made, state)
    elif _is_torch(made):
        made.load_state_dict(_leaves(state, np.ndarray, sys.modules["torch"].tensor))
    elif hasattr(made, "load_state_dict"):
        made.load_state_dict(state)
    elif isinstance(made, list) and made and isinstance(made[0], Stateful):
        return [_restored(*pair) for pair in zip(made, state, strict=True)]
    elif isinstance(made, dict):  # It may be a Counter or a defaultdict.
        made.clear()
        dict.update(made, state)
    else:
        return state
    return made
