"""Reading a study, from TOML or a dict, into tasks and agents. docs/studies.md has the keys."""

import contextlib
import dataclasses
import itertools
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from exploregym.errors import InputError, unknown
from exploregym.experiments.comparing import DEFAULT_SEEDS
from exploregym.experiments.store import MOST_RUNS
from exploregym.experiments.tasks import Task, listed, make_task, name_of
from exploregym.options import whole
from exploregym.registry import AGENTS, BONUSES, ENCODERS, canonical
from exploregym.spelling import spell

MOST_COMBINATIONS = 20_000  # Of an environment, an agent and a setting.
LARGEST_FILE = 10_000_000
_INHERITED = (
    "steps",
    "episodes",
    "seeds",
    "tuning_seeds",
    "metrics",
    "wrappers",
    "fresh_instances",
)
_STUDY_KEYS = (
    *("title", "environments", "agents", "seed", "objective", "tune_per_environment", "out"),
    *_INHERITED,
)
_ENV_KEYS = ("env", "label", "options", "grid", *_INHERITED)
_AGENT_KEYS = ("agent", "label", "options", "grid", "environments")


@dataclasses.dataclass
class Arena:
    """A task, with the number of runs that are played on it."""

    task: Task
    family: str  # Its label before a grid told its members apart.
    seeds: int
    tuning_seeds: int


@dataclasses.dataclass
class Contender:
    """An agent, the settings that its grid spans, and where it plays: everywhere if not said."""

    label: str
    source: Any
    options: dict[str, Any]
    grid: dict[str, list[Any]]
    environments: list[str]

    def plays(self, arena: Arena) -> bool:
        return not self.environments or bool(
            {arena.family, arena.task.label} & {*self.environments}
        )


@dataclasses.dataclass
class Study:
    title: str
    arenas: list[Arena]
    contenders: list[Contender]
    seed: int
    objective: str | None
    tune_per_environment: bool
    out: str | None
    text: str | None


def read_study(source: Any, more_agents: Any = (), **overrides: Any) -> Study:
    """The study in a file or a dict. `overrides` replace keys that it has at any level."""
    if isinstance(source, Mapping):
        return _Reader("the study", None).study(source, "Study", more_agents, overrides)
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the path of a study, such as study.toml.")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is over {LARGEST_FILE:,} bytes, which is too large for a study.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        tree = tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, lists in square "
            "brackets, true and false are lower case, and a no-break space is no blank."
        ) from None
    return _Reader(str(path), text).study(tree, path.stem, more_agents, overrides)


def settings_of(grid: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


class _Reader:
    """It knows the file's name and text, so that a refusal can say where the fault is."""

    def __init__(self, name: str, text: str | None) -> None:
        self.name, self.text = name, text

    def study(self, tree: Any, title: str, more_agents: Any, overrides: dict[str, Any]) -> Study:
        top = self.table(tree, _STUDY_KEYS, "top level")
        envs = self.items(top.get("environments"), "env", _ENV_KEYS, "environments")
        agents = self.items(top.get("agents"), "agent", _AGENT_KEYS, "agents")
        agents += self.items(more_agents, "agent", _AGENT_KEYS, "added agents")
        for found, key in ((envs, "environments"), (agents, "agents")):
            if not found:
                raise InputError(f'{self.name} has no {key}. List them, as {key} = ["…", "…"].')
        contenders: list[Contender] = []
        for place, table in agents:
            with self.at(place):
                contenders.append(_contender(table, len(contenders) + 1))
        self.check_size(envs, contenders)
        arenas = []
        for place, table in envs:
            with self.at(place):
                arenas += _arenas(top, table, overrides)
        known = {name: name for arena in arenas for name in (arena.family, arena.task.label)}
        for (place, _), contender in zip(agents, contenders, strict=True):
            with self.at(place):
                contender.environments = [_among(name, known) for name in contender.environments]
        with self.at("top level"):
            return Study(
                title=_text(top, "title") or title,
                arenas=arenas,
                contenders=contenders,
                seed=whole(top.get("seed", 0), "seed", 0, 2**63 - 1),
                objective=_key(objective) if (objective := _text(top, "objective")) else None,
                tune_per_environment=_flag(top, "tune_per_environment", True),
                out=_text(top, "out"),
                text=self.text,
            )

    def check_size(self, envs: list[tuple[str, Any]], contenders: list[Contender]) -> None:
        n_envs = 0
        for place, table in envs:
            with self.at(place):
                n_envs += math.prod(map(len, _grid(table).values()))
        n_settings = sum(math.prod(map(len, one.grid.values())) for one in contenders)
        if n_envs * n_settings > MOST_COMBINATIONS:
            raise InputError(
                f"{self.name} spans {n_envs * n_settings:,} combinations of environment, agent and "
                f"setting, and the limit is {MOST_COMBINATIONS:,}. Shorten the grids."
            )

    def items(self, value: Any, main: str, keys: Any, what: str) -> list[tuple[str, Any]]:
        """A list's tables with their places. A bare item is its `main` key, and a table with no
        such key holds the items by label."""
        if isinstance(value, Mapping) and main not in map(_key, value):
            value = [
                {"label": label, **(item if isinstance(item, Mapping) else {main: item})}
                for label, item in value.items()
            ]
        found = []
        for number, item in enumerate(listed(value), 1):
            place = f"item {number} of {what}"
            table = self.table(item if isinstance(item, Mapping) else {main: item}, keys, place)
            if main not in table:
                raise InputError(f'{self.name}, {place}: add the key {main} = "…".')
            found.append((place, table))
        return found

    def table(self, given: Mapping[str, Any], keys: Any, place: str) -> dict[str, Any]:
        table = {}
        for written, value in given.items():
            with self.at(place, written):
                if _key(written) not in keys:
                    hint = ""
                    if _key(written) in _STUDY_KEYS:
                        hint = " A key for the whole study goes above the first [[table]]."
                    elif "options" in keys:
                        hint = " Its own options go in options = {…} or grid = {…}."
                    raise InputError(f"{unknown('key', str(written), keys)}{hint}")
                if _key(written) in table:
                    raise InputError(f"The key {_key(written)!r} is given twice. Keep one.")
            table[_key(written)] = value
        return table

    @contextlib.contextmanager
    def at(self, place: str, key: str | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            text = re.sub(r"(?m)^\s*?#.*", lambda m: "\n" * m[0].count("\n"), self.text or "")
            uses = re.finditer(rf"(?<![\w-]){re.escape(str(key))}[\"']?\s*[=\].]", text)
            lines = [text.count("\n", 0, use.start()) + 1 for use in itertools.islice(uses, 2)]
            line = f", line {lines[0]}" if key and len(lines) == 1 else ""
            raise InputError(f"{self.name}{line}, {place}: {error}") from error.__cause__


def _arenas(top: dict[str, Any], own: dict[str, Any], overrides: dict[str, Any]) -> list[Arena]:
    table = {key: top[key] for key in _INHERITED if key in top}
    for layer in (own, overrides):
        if {"steps", "episodes"} & layer.keys():
            table = {k: v for k, v in table.items() if k not in ("steps", "episodes")}
        table |= layer
    seeds = whole(table.get("seeds", DEFAULT_SEEDS), "seeds", 1, MOST_RUNS)
    tuning_seeds = whole(table.get("tuning_seeds", DEFAULT_SEEDS), "tuning_seeds", 0, MOST_RUNS)
    arenas = []
    for setting in settings_of(_grid(table)):
        task = make_task(
            table["env"],
            table.get("steps"),
            table.get("episodes"),
            _options(table, "options"),
            table.get("wrappers"),
            _flag(table, "fresh_instances", False),
            table.get("metrics"),
            _text(table, "label"),
            setting,
        )
        family, task.label = task.label, spell(task.label, setting)
        arenas.append(Arena(task, family, seeds, tuning_seeds))
    return arenas


def _contender(table: dict[str, Any], number: int) -> Contender:
    source, options, grid = table["agent"], _options(table, "options"), _grid(table)
    if isinstance(source, str):
        label = source = re.sub(r"(?<![^+])\s*([\w-]+)\s*(?=[:+]|$)", _tidy, source.strip())
    else:
        label = name_of(source, f"agent {number}")
    if both := options.keys() & grid.keys():
        raise InputError(f"{both.pop()!r} is in both options and grid. Keep it in one.")
    label = _text(table, "label") or spell(label, options)
    return Contender(
        label, source, options, grid, list(map(str, listed(table.get("environments"))))
    )


def _tidy(match: re.Match[str]) -> str:
    known = any(match[1] in registry for registry in (AGENTS, BONUSES, ENCODERS))
    return canonical(match[1]) if known else match[0]


def _options(table: dict[str, Any], key: str) -> dict[str, Any]:
    given = table.get(key, {})
    if not isinstance(given, Mapping):
        raise InputError(f"{key} is a table, as in {key} = {{name = …}}; got {given!r}.")
    options: dict[str, Any] = {}
    for name, value in given.items():
        # TOML reads `count.scale = 1` as a table within the table.
        if isinstance(value, Mapping) and (name in BONUSES or name in ENCODERS or key == "grid"):
            options |= {f"{canonical(name)}.{k.replace('-', '_')}": v for k, v in value.items()}
        else:
            owner, dot, option = name.rpartition(".")
            options[canonical(owner) + dot + option.replace("-", "_")] = value
    return options


def _grid(table: dict[str, Any]) -> dict[str, list[Any]]:
    grid = {
        name: [v.item() if hasattr(v, "item") and not v.shape else v for v in listed(values)]
        for name, values in _options(table, "grid").items()
    }
    for name, values in grid.items():
        if not values or len(set(map(repr, values))) < len(values):
            raise InputError(f"Give the grid's {name!r} at least one value, and each value once.")
    return grid


def _among(name: str, known: dict[str, str]) -> str:
    for label in (name, *(label for label in known if label.lower() == name.lower())):
        if label in known:
            return label
    raise unknown("environment of this study", name, known)


def _key(written: Any) -> str:
    return str(written).strip().lower().replace("-", "_")


def _text(table: dict[str, Any], key: str) -> str | None:
    if isinstance(value := table.get(key), list | Mapping):
        raise InputError(f'{key} is text, as in {key} = "…"; got {value!r}.')
    return None if value is None else str(value)


def _flag(table: dict[str, Any], key: str, default: bool) -> bool:
    word = str(table.get(key, default)).lower()
    if word not in ("true", "false"):
        raise InputError(f"{key} is true or false, not {table[key]!r}.")
    return word == "true"
