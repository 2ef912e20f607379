"""What `compare` and studies return."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exploregym import storage
from exploregym.errors import InputError, unknown
from exploregym.experiments import store, summaries, tables
from exploregym.experiments.records import Batch, Place, Series

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Results:
    """The runs of a comparison or a study, with their statistics, plots and report.

    Where a method takes a `metric`, it is any column of `runs`. The default is the one by which
    agents are ranked: regret where that is known and fair, and reward elsewhere.
    """

    def __init__(
        self,
        series: list[Series],
        places: dict[str, Place],
        about: dict[str, Any],
        tasks: Mapping[str, Any] | None = None,
        folder: storage.PathLike | None = None,
    ) -> None:
        self._series = [one for one in series if not one.entry.tuning]
        self._trials = [one for one in series if one.entry.tuning]
        self._places, self._tasks = places, dict(tasks or {})
        self.about = about  # The title, the commands, the study's text, and library versions.
        self.folder = None if folder is None else Path(folder)

    @functools.cached_property
    def runs(self) -> "pd.DataFrame":
        """A row for each run: env, agent, seed (its number), its totals, and its error if any."""
        import pandas as pd

        frame = self._frame(last_only=True)
        errors = np.full(len(frame), None, object)
        first = 0
        for one in self._series:
            numbers = np.flatnonzero(one.attempted)
            errors[first + np.searchsorted(numbers, list(one.errors))] = list(one.errors.values())
            first += len(numbers)
        frame["error"] = pd.Series(errors, dtype=object)
        for name in ("env", "agent"):
            labels = frame[name].cat
            frame[name] = labels.categories.take(labels.codes.to_numpy())
        return frame

    @functools.cached_property
    def curves(self) -> "pd.DataFrame":
        """A row for each run and point: env, agent, seed, step or episode, and totals so far."""
        return self._frame(last_only=False)

    @property
    def failed(self) -> int:
        """The number of runs that ended with an error, tuning runs included."""
        return sum(len(one.errors) for one in (*self._series, *self._trials))

    def summary(
        self,
        metric: str | None = None,
        statistic: str = "mean",
        confidence: float = 0.95,
        bootstrap: bool = False,
    ) -> "pd.DataFrame":
        """A row for each environment and agent, with intervals, a rank and a verdict.

        `statistic` is "mean", "median" or "iqm". The mean has Student's interval unless `bootstrap`
        is set, and the others are always bootstrapped. An agent with a failed run has no figures.
        """
        groups = self._groups(metric)
        return _table(summaries.summary(groups, statistic, confidence, bootstrap))

    def differences(self, metric: str | None = None, confidence: float = 0.95) -> "pd.DataFrame":
        """A row for each pair of agents: their mean difference on the same seeds, its interval,
        the probability of improvement, and whether the two can be told apart."""
        return _table(summaries.differences(self._groups(metric), confidence))

    def scores(
        self, baseline: str | None = None, statistic: str = "mean", confidence: float = 0.95
    ) -> "pd.DataFrame":
        """A row for each agent, best first: its normalised score in all, and on each environment.

        0 is the mean of the `baseline` agent: by default `random` if that ran, or else the worst.
        1 is no regret or, where agents are ranked by another metric, the best agent's mean.
        """
        return _table(summaries.scores(self._groups(None), baseline, statistic, confidence))

    def tuning(self, confidence: float = 0.95) -> "pd.DataFrame":
        """A row for each setting that a study tried on its tuning seeds, and which were chosen."""
        return _table(summaries.tuning(self._groups(None, self._trials), self._series, confidence))

    def plot(
        self,
        metric: str | None = None,
        *,
        kind: str = "curves",
        env: str | None = None,
        lower_bound: bool = False,
        log_x: bool = False,
        path: storage.PathLike | None = None,
        ax: Any = None,
    ) -> "Figure":
        """A figure with a panel for each environment, or for `env` alone.

        `kind` is "curves" (means with 95% bands), "rates" (the same per step or episode), "spread"
        (of the runs' totals), "pulls" (of each arm) or "sensitivity" (to a study's settings).
        `lower_bound` adds Lai and Robbins's bound. `path` may end in .png, .svg or .pdf.
        """
        from exploregym.experiments import plots

        if metric is not None and metric in plots.KINDS:
            kind = metric
            metric = None
        groups = self._groups(metric, self._trials if kind == "sensitivity" else None, env)
        bounds = {label: place.lower_bound for label, place in self._places.items()}
        figure = plots.draw(
            kind, groups, self._agents, bounds if lower_bound else None, log_x, ax, path is None
        )
        if path is not None:
            plots.save(figure, path)
        return figure

    def table(self, format: str = "markdown", frame: "pd.DataFrame | None" = None) -> str:
        """The summary, or another of these tables, as "markdown", "latex", "csv" or "text"."""
        if frame is not None:
            return tables.write(frame.to_dict("records"), format)  # type: ignore[arg-type]
        return tables.write(summaries.summary(self._groups(None)), format)

    def report(self, path: storage.PathLike) -> Path:
        """Write one self-contained HTML page."""
        from exploregym.experiments.report import write_report

        self._draw_places()
        return write_report(self, path)

    def export(self, folder: storage.PathLike, overwrite: bool = False) -> list[Path]:
        """Write each figure as PDF, SVG and PNG, and each table as CSV, Markdown and LaTeX."""
        from exploregym.experiments.report import export

        return export(self, folder, overwrite)

    def save(self, folder: storage.PathLike, overwrite: bool = False) -> None:
        """Store the results, as `out=` would have. Others in the folder are kept."""
        self._draw_places()
        everything = [*self._trials, *self._series]
        with store.writing(folder) as target:
            index = store.Index(self._places, [one.entry for one in everything], self.about)
            target.admit(index, overwrite)
            for one in everything:
                stored = Series(one.entry)
                target.fill(stored)
                stored.finished |= ~one.attempted
                for start, stop in stored.gaps():
                    errors = {run: text for run, text in one.errors.items() if start <= run < stop}
                    target.write_batch(one.entry, Batch(start, one.values[start:stop], errors))

    def __repr__(self) -> str:
        return self._as_text("mean")

    def _as_text(self, statistic: str) -> str:
        return summaries.as_text(self._groups(None), self._trials, statistic)

    def _repr_html_(self) -> str:
        from exploregym.experiments.report import notebook_view

        return notebook_view(self)

    def __getstate__(self) -> dict[str, Any]:
        """Tasks may hold functions that cannot be pickled, and serve only to draw pictures."""
        self._draw_places()
        return vars(self) | {"_tasks": {}}

    @property
    def _agents(self) -> list[str]:
        return list(dict.fromkeys(one.entry.agent for one in (*self._series, *self._trials)))

    def _draw_places(self) -> None:
        from exploregym.experiments.plans import picture

        for label, task in self._tasks.items():
            self._places[label].picture = self._places[label].picture or picture(task)

    def _groups(
        self, metric: str | None, series: list[Series] | None = None, env: str | None = None
    ) -> list[summaries.Group]:
        """The series of each environment, and the metric by which they are judged there."""
        if env is not None and env not in self._places:
            raise unknown("environment", env, self._places)
        objective = metric or self.about.get("objective")
        groups = summaries.grouped(self._series if series is None else series, objective)
        groups = [group for group in groups if env in (None, group.env)]
        if metric is None or not groups:
            return groups
        if recorded := [group for group in groups if group.metric == metric]:
            return recorded
        if metric == "regret":
            raise InputError("Regret is not known here, for want of a model. Use reward.")
        columns = {name for group in groups for name in group.series[0].entry.columns}
        raise InputError(f"{unknown('metric', metric, columns)} Others need metrics= when run.")

    def _frame(self, last_only: bool) -> "pd.DataFrame":
        """One table of all series. It fills each column in place, since there may be millions."""
        import pandas as pd

        def shown(one: Series) -> slice:
            return slice(-1 if last_only else len(one.entry.early), None)

        entries = [one.entry for one in self._series]
        sizes = [one.attempted.sum() * len(one.entry.marks[shown(one)]) for one in self._series]
        data: dict[str, Any] = {}
        for name in ("env", "agent"):
            labels = pd.Categorical(own := [vars(e)[name] for e in entries], [*dict.fromkeys(own)])
            data[name] = labels.repeat(np.array(sizes, int))
        units = [] if last_only else list(dict.fromkeys(entry.unit for entry in entries))
        columns = dict.fromkeys(["reward", "regret", *(c for e in entries for c in e.columns)])
        data |= {name: np.zeros(sum(sizes), np.int64) for name in ("seed", *units)}
        data |= {name: np.empty(sum(sizes)) for name in columns}
        for one, size, end in zip(self._series, sizes, np.cumsum(sizes), strict=True):
            rows, runs = slice(end - size, end), np.flatnonzero(one.attempted)
            marks = one.entry.marks[shown(one)]
            data["seed"][rows] = np.repeat(runs, len(marks))
            if not last_only:
                data[one.entry.unit][rows] = np.tile(marks, len(runs))
            for name in columns:
                data[name][rows] = one.curves(name)[runs, shown(one)].ravel()
        return pd.DataFrame(data, copy=False)


def _table(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows)


def load_results(folder: storage.PathLike) -> Results:
    """The results in a folder, as far as they are done. Loading them runs no code."""
    source = store.Store(folder)
    index = source.read_index()
    series = [Series(entry) for entry in index.entries]
    for one in series:
        source.fill(one)
    return Results(series, index.places, index.about, folder=folder)
