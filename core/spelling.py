"""The one spelling of a learner: `name[:key=value,…]`, then any `+name[:key=value,…]`."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any, NamedTuple

from exploregym.errors import InputError

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None}
_NUMBER = re.compile(r"[+-]?(\.\d+|\d+\.\d*)([eE][+-]?\d+)?")
_OPTIONS_BEGIN = re.compile(r":(?=\s*[\w-]+\s*=)")


class Part(NamedTuple):
    """An agent, bonus or encoder by name, with its options."""

    name: str
    options: dict[str, Any]


def parse_learner(text: str) -> list[Part]:
    """The parts of `q-learning:gamma=0.99+grid+count`, the agent first."""
    return [_part(piece, text) for piece in _split(text, re.compile(r"\+(?=\s*[^\W\d_])"))]


def parse_options(text: str) -> dict[str, Any]:
    """The options in `key=value,…`. A value is TOML or a bare word."""
    options: dict[str, Any] = {}
    for piece in filter(str.strip, _split(text, re.compile(","))):
        key, _, value = (word.strip() for word in piece.partition("="))
        key = key.replace("-", "_")
        if not key or not value:
            raise InputError(f"Cannot read the option {piece.strip()!r}. Write it as key=value.")
        if key in options:
            raise InputError(f"The option {key!r} is given twice in {text!r}. Keep one.")
        options[key] = _value(value)
    return options


def split_env(text: str) -> tuple[str, str]:
    """The name and the options in `package:Id-v0:key=value,…`."""
    name, *written = _OPTIONS_BEGIN.split(text, maxsplit=1)
    return name.strip(), "".join(written).strip()


def spell(name: str, options: Mapping[str, Any]) -> str:
    """`name:key=value,…`, which `parse_options` reads back."""

    def toml(value: Any) -> str:
        if isinstance(value, Mapping):
            return "{" + ",".join(f"{json.dumps(k)}={toml(v)}" for k, v in value.items()) + "}"
        if isinstance(value, list | tuple):
            return "[" + ",".join(map(toml, value)) + "]"
        if isinstance(value, str):
            return json.dumps(value, ensure_ascii=False)
        return str(value).lower()

    written = ",".join(f"{key}={toml(value)}" for key, value in options.items())
    return f"{name}:{written}" if written else name


def _part(piece: str, whole: str) -> Part:
    name, _, options = piece.partition(":")
    if not name.strip():
        raise InputError(f"A name is missing in {whole!r}. Write name[:key=value,…][+name…].")
    if "(" in name:
        raise InputError(f"Cannot read {piece.strip()!r}. Write options as name:key=value,…")
    if re.fullmatch(r"[A-Z]\w*", options):
        raise InputError(
            f"Cannot read {piece.strip()!r}. Write a class as "
            f"{name.strip().removesuffix('.py')}.{options}, and an option as key=value."
        )
    return Part(name.strip(), parse_options(options))


def _value(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _NUMBER.fullmatch(text):  # People write .5, which TOML does not allow.
        return float(text)
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if text[0] in "[{\"'":
            raise InputError(f"Cannot read the value {text}. Write it as in TOML.") from None
        return text


def _split(text: str, separator: re.Pattern[str]) -> list[str]:
    """Split at each `separator` that stands outside brackets and quotes."""
    pieces, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth == 0 and separator.match(text, token.start()):
            pieces.append(text[start : token.start()])
            start = token.end()
    if depth:
        raise InputError(f"The brackets in {text!r} do not match. Close each one that is opened.")
    return [*pieces, text[start:]]
