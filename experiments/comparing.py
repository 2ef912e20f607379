"""`compare`: several agents, many seeds, one call."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from exploregym import storage
from exploregym.errors import InputError
from exploregym.experiments import runner
from exploregym.experiments.cells import Cell
from exploregym.experiments.plans import Plan, repeated
from exploregym.experiments.results import Results
from exploregym.experiments.store import MOST_RUNS
from exploregym.experiments.tasks import listed, make_task, name_of
from exploregym.options import whole

DEFAULT_SEEDS = 20


def compare(
    env: Any,
    agents: Any,
    steps: float | None = None,
    seeds: int = DEFAULT_SEEDS,
    *,
    episodes: float | None = None,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    fresh_instances: bool = False,
    metrics: str | Iterable[str] = (),
    wrappers: Iterable[str | Callable[..., Any]] = (),
    jobs: int | None = None,
    cluster: Any = None,
    progress: bool = True,
    out: storage.PathLike | None = None,
    overwrite: bool = False,
) -> Results:
    """Run each agent `seeds` times on an environment. Run i has the same seeds for every agent.

    Args:
        env: A Gymnasium id, with options if need be (`"Chain-v0:size=8"`), an import path, or a
            function that makes the environment.
        agents: Spellings such as `"r-max:m=16"`, classes, or functions of `(env, seed)`: a list of
            them, or a dict from label to one of them.
        steps: The length of a run; 10,000 if neither this nor `episodes` is given.
        seeds: The number of runs of each agent.
        episodes: The length of a run in episodes, in place of `steps`.
        seed: The root from which every run's seeds follow.
        env_kwargs: The environment's options.
        fresh_instances: Draw a new problem for each run, the same for every agent.
        metrics: What to record beside reward and regret; `exploregym list metrics` names them.
        wrappers: Functions from environment to environment, or their import paths.
        jobs: The cores to use; all of them by default. It never changes a result.
        cluster: A Dask `Client` or a scheduler's address, to run there instead.
        progress: Show a progress bar, and say when something is being compiled.
        out: A folder in which runs are stored as they end. Runs already there are not repeated.
        overwrite: Replace results in `out` whose settings differ, instead of refusing.
    """
    seeds = whole(seeds, "seeds", 1, MOST_RUNS)
    task = make_task(env, steps, episodes, env_kwargs, wrappers, fresh_instances, metrics)
    cells = [Cell(task, label, source) for label, source in labelled(agents).items()]
    plan = Plan([task], seed, seeds * len(cells))
    work = [(cell, plan.entry(cell, seeds)) for cell in cells]
    arguments = {f"{task.unit}s": task.budget, "seeds": seeds, "seed": plan.seed}
    extras = {"fresh_instances": fresh_instances, "metrics": task.metrics}
    extras |= {"wrappers": listed(wrappers), "env_kwargs": env_kwargs}
    command = _command(env, cells, arguments | {k: v for k, v in extras.items() if v})
    about = {
        "title": "A comparison of agents",
        "commands": [command],
        "versions": runner.versions(),
    }
    with runner.Runner(plan, jobs, cluster, progress, out, overwrite) as running:
        running.announce([entry for _, entry in work], about)
        series = running.play(work)
    runner.warn_of_failures(series)
    return Results(series, plan.places, about, plan.tasks, out)


def labelled(agents: Any) -> dict[str, Any]:
    """The agents by label. A spelling is its own label, and a class or function has its name."""
    if isinstance(agents, Mapping):
        pairs = [(str(label), source) for label, source in agents.items()]
    else:
        pairs = [
            (source if isinstance(source, str) else name_of(source, f"agent {number}"), source)
            for number, source in enumerate(listed(agents), 1)
        ]
    if not pairs:
        raise InputError("Name at least one agent; `exploregym list agents` shows them.")
    if len(dict(pairs)) < len(pairs):
        raise repeated("agent", [label for label, _ in pairs])
    return dict(pairs)


def _command(env: Any, cells: list[Cell], arguments: dict[str, Any]) -> str:
    """The shell command that repeats a comparison or, failing that, the call."""
    typed = [env, *(cell.source for cell in cells), *arguments.get("wrappers", ())]
    unlabelled = all(cell.label == cell.source for cell in cells)
    if unlabelled and all(isinstance(x, str) for x in typed) and "env_kwargs" not in arguments:
        words = ["exploregym", "compare", env, *(cell.source for cell in cells)]
        for name, value in arguments.items():
            flag = {"metrics": "--metric", "wrappers": "--wrapper"}.get(name, f"--{name}")
            for item in listed(value):
                words += [flag.replace("_", "-")] if item is True else [flag, str(item)]
        return shlex.join(words)
    agents = {cell.label: cell.source for cell in cells}
    keywords = ", ".join(f"{name}={as_source(value)}" for name, value in arguments.items())
    return f"exploregym.compare({as_source(env)}, {as_source(agents)}, {keywords})"


def as_source(value: Any) -> str:
    """A value as one would type it, with `...` for what cannot be typed."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {as_source(item)}" for key, item in value.items()) + "}"
    if hasattr(value, "tolist") and value.size <= 1000:
        return repr(value.tolist())
    if isinstance(value, list | tuple) and len(value) <= 1000:
        return "[" + ", ".join(map(as_source, value)) + "]"
    plain = value is None or isinstance(value, str | int | float)
    return repr(value) if plain else name_of(value, "...")
