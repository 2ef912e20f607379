"""What `exploregym list` prints: every name with its summary, or one name with its options."""

import inspect
import shutil
import textwrap
from collections.abc import Callable
from typing import Any

from exploregym.envs import IDS
from exploregym.errors import unknown
from exploregym.experiments.metrics import known_metrics
from exploregym.experiments.tasks import entry_point, registered
from exploregym.registry import AGENTS, BONUSES, ENCODERS, canonical

# Each kind's names, and what a name leads to.
KINDS: dict[str, tuple[Any, Callable[[str], Any]]] = {
    "environments": (IDS, lambda name: entry_point(registered(name))),
    "agents": (AGENTS, AGENTS.__getitem__),
    "bonuses": (BONUSES, BONUSES.__getitem__),
    "encoders": (ENCODERS, ENCODERS.__getitem__),
    "metrics": (known_metrics(), lambda name: known_metrics()[name][0]),
}


def listing(wanted: str | None = None) -> str:
    """Everything, one kind, or one name."""
    if wanted is None:
        hint = "`exploregym list NAME` describes one of these, with its options."
        return "\n\n".join([*map(_kind, KINDS), hint])
    word = {"envs": "environments"}.get(canonical(wanted), canonical(wanted))
    if word in KINDS:
        return _kind(word)
    named = [(name, find) for names, find in KINDS.values() for name in names]
    if found := [_one(name, find(name)) for name, find in named if canonical(name) == word]:
        return "\n\n".join(found)
    raise unknown("name", wanted, [*KINDS, *(name for name, _ in named)])


def _kind(kind: str) -> str:
    names, find = KINDS[kind]
    return f"{kind.capitalize()}\n" + _columns({name: _summary(find(name)) for name in names})


def _summary(target: Any) -> str:
    return " ".join((inspect.getdoc(target) or "").partition("\n\n")[0].split())


def _one(name: str, target: Any) -> str:
    text = f"{name}\n\n{inspect.getdoc(target) or ''}"
    options = {
        f"{option}={textwrap.shorten(repr(declared.default), 28, placeholder='…')}": declared.doc
        for option, declared in getattr(target, "declared_options", {}).items()
    }
    return f"{text}\n\nOptions\n{_columns(options)}" if options else text


def _columns(rows: dict[str, str]) -> str:
    indent = max(map(len, rows), default=0) + 4
    width = max(shutil.get_terminal_size((120, 24)).columns, indent + 30)
    return "\n".join(
        textwrap.fill(
            text, width, initial_indent=f"  {name}".ljust(indent), subsequent_indent=" " * indent
        )
        or f"  {name}"
        for name, text in rows.items()
    )
