"""Studies: environments × agents × settings × seeds, tuned on some seeds and reported on others."""

import contextlib
import dataclasses
import math
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from exploregym import storage
from exploregym.errors import unknown
from exploregym.experiments import runner, summaries, tables
from exploregym.experiments.cells import Cell
from exploregym.experiments.comparing import as_source
from exploregym.experiments.plans import Plan, repeated
from exploregym.experiments.records import Entry, Series
from exploregym.experiments.results import Results
from exploregym.experiments.store import Store
from exploregym.experiments.study_file import Study, read_study, settings_of
from exploregym.experiments.tasks import listed
from exploregym.spelling import spell

Work = list[tuple[Cell, Entry]]


def run_study(
    study: storage.PathLike | Mapping[str, Any],
    *,
    agents: Any = (),
    seeds: int | None = None,
    out: storage.PathLike | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    cluster: Any = None,
    progress: bool = True,
) -> Results:
    """Run a study: a TOML file, or a dict with the same keys.

    Args:
        study: The file or the dict.
        agents: More agents to enter, written as the study's own are, or as a dict by label.
        seeds: The number of reported runs, in place of the study's.
        out: The folder for the results. By default it is the study's `out` or, failing that,
            `runs/NAME` for a file NAME.toml and none for a dict. Running again resumes.
        overwrite: Replace stored results whose settings differ, instead of refusing.
        jobs: The cores to use; all of them by default.
        cluster: A Dask `Client` or a scheduler's address, to run there instead.
        progress: Show a progress bar.
    """
    with _importing_beside(study):
        design = _Design(study, agents, seeds, out)
        about = design.about
        with runner.Runner(design.plan, jobs, cluster, progress, design.out, overwrite) as running:
            first = [*design.trials, *design.untuned]
            running.announce([entry for _, entry in first], about)
            series = running.play(first)
            if chosen := design.choose(series[: len(design.trials)]):
                entries = [entry for _, entry in (*first, *chosen)]
                running.announce(sorted(entries, key=design.position), about)
                series += running.play(chosen)
    series.sort(key=lambda one: design.position(one.entry))
    runner.warn_of_failures(series)
    return Results(series, design.plan.places, about, design.plan.tasks, design.out)


def size_of(study: Any, agents: Any = (), seeds: int | None = None, out: Any = None) -> str:
    """What running a study would involve. It checks everything and writes nothing."""
    with _importing_beside(study):
        design = _Design(study, agents, seeds, out)
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    stored, source = 0, Store(design.out) if design.out else None
    for _, entry in sorted([*design.trials, *design.untuned], key=lambda w: design.position(w[1])):
        blank = {"env": entry.env, "agent": entry.agent, "settings": 0, "tuning runs": 0}
        blank |= {"reported runs": design.seeds[entry.env]}
        row = rows.setdefault((entry.env, entry.agent), blank)
        row["settings"] += 1
        row["tuning runs"] += entry.seeds * entry.tuning
        row["each run"] = f"{entry.budget:,} {entry.unit}s"
        if source and source.parts[entry.key]:
            source.fill(series := Series(entry))
            stored += int(series.finished.sum())
    work = {"step": 0, "episode": 0}
    for (env, _), row in rows.items():
        task = design.plan.tasks[env]
        work[task.unit] += task.budget * (row["tuning runs"] + row["reported runs"])
    amount = " and ".join(f"{count:,} {unit}s" for unit, count in work.items() if count)
    lines = [tables.write(list(rows.values()), "text"), f"{design.plan.runs:,} runs, {amount}."]
    if stored:
        lines.append(f"At least {stored:,} of the runs are stored already in {design.out}.")
    return tables.printable("\n".join(lines))


class _Design:
    """A study's checked cells: `trials` to choose settings, and the `untuned` that need none."""

    def __init__(self, source: Any, agents: Any, seeds: int | None, out: Any) -> None:
        study = self.study = read_study(
            source, agents, **({} if seeds is None else {"seeds": seeds})
        )
        by_name = None if isinstance(source, Mapping) else Path("runs", Path(source).stem)
        self.out = out or study.out or by_name
        self.seeds = {arena.task.label: arena.seeds for arena in study.arenas}
        cells = list(_cells(study))
        pairs = list(dict.fromkeys((cell.task.label, cell.label) for cell, _, _ in cells))
        self.order = {pair: place for place, pair in enumerate(pairs)}
        runs = sum(n for _, n, tuning in cells if tuning) + sum(self.seeds[e] for e, _ in pairs)
        self.plan = Plan([arena.task for arena in study.arenas], study.seed, runs)
        recorded = {column for columns in self.plan.columns.values() for column in columns}
        if study.objective not in (None, *recorded):
            raise unknown("objective", str(study.objective), recorded)
        work = [(cell, self.plan.entry(cell, n, tuning)) for cell, n, tuning in cells]
        self.trials: Work = [(cell, entry) for cell, entry in work if entry.tuning]
        self.untuned: Work = [(cell, entry) for cell, entry in work if not entry.tuning]
        self.about = {
            "title": study.title,
            "commands": [_command(source, agents, seeds)],
            "study": study.text,
            "objective": study.objective,
            "versions": runner.versions(),
        }

    def position(self, entry: Entry) -> int:
        return self.order[entry.env, entry.agent]

    def choose(self, trials: list[Series]) -> Work:
        """Each tuned agent's best setting, to be run on the reported seeds."""
        merits: dict[Series, float] = {}
        for group in summaries.grouped(trials, self.study.objective):
            scores = summaries.normalised(group, None)
            merits |= {one: float(score.mean()) for one, score in scores.items()}

        def contest(entry: Entry) -> tuple[Any, ...]:
            return entry.agent, entry.env if self.study.tune_per_environment else None

        totals: dict[Any, dict[str, float]] = {}
        for one in trials:
            tally, setting = totals.setdefault(contest(one.entry), {}), repr(one.entry.setting)
            tally[setting] = tally.get(setting, 0.0) + merits.get(one, -math.inf)
        best = {name: max(tally, key=tally.__getitem__) for name, tally in totals.items()}
        return [
            (cell, self.plan.entry(cell, self.seeds[entry.env]))
            for cell, entry in self.trials
            if best[contest(entry)] == repr(entry.setting)
        ]


def _cells(study: Study) -> Iterator[tuple[Cell, int, bool]]:
    """Each cell, its number of runs, and whether they are for tuning."""
    for arena in study.arenas:
        contenders = [one for one in study.contenders if one.plays(arena)]
        if len({one.label for one in contenders}) < len(contenders):
            raise repeated("agent", [one.label for one in contenders])
        for one in contenders:
            base = Cell(arena.task, one.label, one.source, one.options)
            settings = settings_of(one.grid)
            for setting in settings:
                if len(settings) > 1 and not arena.tuning_seeds:
                    label, options = spell(one.label, setting), one.options | setting
                    yield Cell(arena.task, label, one.source, options), arena.seeds, False
                else:
                    tuning = len(settings) > 1
                    cell = dataclasses.replace(base, setting=setting)
                    yield cell, arena.tuning_seeds if tuning else arena.seeds, tuning


def _command(source: Any, agents: Any, seeds: int | None) -> str:
    added = listed(agents)
    if isinstance(source, Mapping) or not all(isinstance(agent, str) for agent in added):
        given = source if isinstance(source, Mapping) else Path(source).name
        extras = f", agents={as_source(agents)}" if added else ""
        return f"exploregym.run_study({as_source(given)}{extras}{f', {seeds=}' if seeds else ''})"
    words = ["exploregym", "run", Path(source).name]
    words += [word for agent in added for word in ("--agent", agent)]
    return shlex.join(words + (["--seeds", str(seeds)] if seeds else []))


@contextlib.contextmanager
def _importing_beside(source: Any) -> Iterator[None]:
    """A study file's import paths may name modules in its own folder."""
    folders = (
        [] if isinstance(source, Mapping) else [str(Path(source).expanduser().resolve().parent)]
    )
    folders = [folder for folder in folders if folder not in sys.path]
    sys.path += folders
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(folder)
