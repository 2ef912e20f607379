"""Options, declared once as class attributes. Validation, saving, listing and docs read them."""

import dataclasses
import functools
import inspect
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, get_origin

import numpy as np

from exploregym.errors import InputError, unknown


@dataclasses.dataclass(frozen=True, eq=False)
class Option:
    """One setting: its default, a line of help, its limits and its annotation."""

    default: Any
    doc: str = ""
    limits: Mapping[str, float] = dataclasses.field(default_factory=dict)
    hint: Any = Any

    @functools.cached_property
    def _adapter(self) -> Any:
        from pydantic import ConfigDict, Field, TypeAdapter

        limits: Any = self.limits
        config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
        limited: Any = Annotated[self.hint, Field(**limits)]
        return TypeAdapter(limited, config=config)

    def check(self, value: Any, name: str) -> Any:
        """Return `value` as the annotated type, or refuse it."""
        from pydantic import ValidationError

        try:
            return self._adapter.validate_python(
                value.item() if isinstance(value, np.generic) else value
            )
        except ValidationError as error:
            first = error.errors()[0]
            problem = first["msg"][0].lower() + first["msg"][1:]
            raise InputError(f"Bad {name}: {problem}, got {first['input']!r}.") from None


def option(default: Any, doc: str, **limits: float) -> Any:
    """Give an option a line of help, and limits named `ge`, `gt`, `le` or `lt`."""
    return Option(default, doc, limits)


def whole(value: Any, name: str, least: int, most: int) -> int:
    """`value` as an integer within limits: 1e5 and "100_000" are both 100000."""
    try:
        number = value if isinstance(value, int | np.integer) else float(value)
        if not isinstance(value, bool) and number == int(number) and least <= number <= most:
            return int(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


class Configurable:
    """A class whose annotated attributes that have a default are its options.

    `epsilon: float = option(0.1, "Chance of a random action.", ge=0, le=1)` declares one, and so
    does a bare `c: float = 2.0`. A subclass changes a default with `epsilon = 0.0`. Annotate an
    option `Any` to check it by hand, as arrays need.
    """

    declared_options: ClassVar[dict[str, Option]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        options: dict[str, Option] = {}
        for base in reversed(cls.__bases__):
            options |= getattr(base, "declared_options", {})
        hints = inspect.get_annotations(cls, eval_str=True)
        for name, value in list(vars(cls).items()):
            if name in hints and ClassVar not in (hints[name], get_origin(hints[name])):
                declared = value if isinstance(value, Option) else Option(value)
                options[name] = dataclasses.replace(declared, hint=hints[name])
                setattr(cls, name, declared.default)
            elif name in options:
                options[name] = dataclasses.replace(options[name], default=value)
        cls.declared_options = options
        super().__init_subclass__(**kwargs)

    @classmethod
    def check_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every option's value: the `given` ones validated, the others at their defaults."""
        values = {name: declared.default for name, declared in cls.declared_options.items()}
        for name, value in given.items():
            if name not in values:
                raise unknown(f"{cls.__name__} option", name, values)
            if value is not values[name]:
                label = f"{cls.__name__} option {name!r}"
                values[name] = cls.declared_options[name].check(value, label)
        return values

    def configure(self, given: Mapping[str, Any]) -> None:
        """Set each option as an attribute, and keep them all in `options`."""
        self.options = self.check_options(given)
        for name, value in self.options.items():
            setattr(self, name, value)
