"""The one runner behind `compare` and studies: check everything, then play what is missing."""

import contextlib
import functools
import importlib.metadata
import io
import logging
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import exploregym
from exploregym import storage
from exploregym.errors import InputError
from exploregym.experiments import metrics, store
from exploregym.experiments.bandit.bounds import lower_bound
from exploregym.experiments.cells import Cell
from exploregym.experiments.fingerprints import key_of
from exploregym.experiments.records import POINTS, Batch, Entry, Place, Series
from exploregym.experiments.running import warm_up
from exploregym.experiments.scheduling import Job, complete
from exploregym.experiments.tasks import Env, Task
from exploregym.experiments.workers import Cluster, Workers
from exploregym.options import whole
from exploregym.rng import run_seeds

# Curves lose points until they all fit in this many numbers (100 MB).
CURVE_NUMBERS = 12_500_000
_LIBRARIES = ("gymnasium", "numba", "numpy", "stable-baselines3", "torch")


class FailedRunsWarning(UserWarning):
    """Some runs ended with an error, which the results record."""


class Plan:
    """Checked tasks and cells, and the entries that their runs will fill."""

    def __init__(self, tasks: list[Task], seed: Any, runs: int) -> None:
        """`runs` is the number of runs in all, which decides how finely curves are recorded."""
        if runs > store.MOST_RUNS:
            raise InputError(f"That is {runs:,} runs. Ask for {store.MOST_RUNS:,} at most.")
        self.seed, self.runs = whole(seed, "seed", 0, 2**63 - 1), runs
        self.tasks = {task.label: task for task in tasks}
        if len(self.tasks) < len(tasks):
            raise repeated("environment", [task.label for task in tasks])
        self.places: dict[str, Place] = {}
        self.columns: dict[str, list[str]] = {}
        self.probes: dict[str, tuple[Env, Any]] = {}
        asked = {name for task in tasks for name in task.metrics}
        for task in tasks:
            asked -= self._check(task)
        if asked:
            raise InputError(
                f"The metric {min(asked)!r} does not apply to {' or '.join(self.tasks)}. Leave it "
                "out; `exploregym list metrics` says what each one needs."
            )

    def _check(self, task: Task) -> set[str]:
        try:
            env = task.build(0)
        except InputError as error:
            if task.fresh_instances and "instance_seed" in str(error):
                raise InputError(
                    f"{task.label} takes no instance_seed, so it is the same problem every time. "
                    "Drop fresh_instances."
                ) from None
            raise
        task.check(env)
        found = metrics.measures(env, task.metrics)
        task.metrics = [name for name in task.metrics if name in found]
        columns = ["reward", "steps"] if task.unit == "episode" else ["reward"]
        columns += [column for _, names in found.values() for column in names]
        if self.runs * len(columns) > store.MOST_FIGURES:
            raise InputError(
                f"{self.runs:,} runs of {len(columns):,} figures each would not fit in memory. "
                "Ask for fewer seeds or metrics."
            )
        settings = task.settings() | {"seed": self.seed, "exploregym": exploregym.__version__}
        self.places[task.label] = Place(settings, _lower_bound(task, env))
        self.columns[task.label] = columns
        self.probes[task.label] = env, metrics.chained(found)
        return set(found)

    def entry(self, cell: Cell, seeds: int, tuning: bool = False) -> Entry:
        """Check a cell, and describe its runs."""
        task, columns = cell.task, self.columns[cell.task.label]
        with blaming(cell):
            settings = cell.settings()
            cell.check(self.probes[task.label][0])
        fits = (
            n for n in POINTS if self.runs * min(n, task.budget) * len(columns) <= CURVE_NUMBERS
        )
        return Entry(
            env=task.label,
            agent=cell.label,
            key=key_of([self.places[task.label].settings, settings, tuning]),
            settings=settings,
            seeds=seeds,
            unit=task.unit,
            budget=task.budget,
            points=next(fits, 1),
            columns=columns,
            tuning=tuning,
            setting=settings.get("grid", {}),
        )

    def draw(self) -> None:
        """Give each environment its picture, if it can draw one."""
        for label, place in self.places.items():
            place.picture = place.picture or picture(self.tasks[label])


class Runner:
    """Plays cells and stores their runs. It holds the folder and the workers while it is open."""

    def __init__(
        self,
        plan: Plan,
        jobs: Any,
        cluster: Any,
        progress: bool,
        out: storage.PathLike | None,
        overwrite: bool,
    ) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.jobs = (cores or 1) if jobs in (None, -1) else whole(jobs, "jobs", 1, 4096)
        self.plan, self.cluster, self.progress = plan, cluster, progress
        self.out, self.overwrite = out, overwrite
        self.store: store.Store | None = None
        self.exits = contextlib.ExitStack()

    def __enter__(self) -> "Runner":
        with contextlib.ExitStack() as exits:
            self.workers = Workers(self.jobs) if self.cluster is None else Cluster(self.cluster)
            exits.callback(self.workers.close)
            if self.progress:
                exits.enter_context(announcing_compiles())
            if self.out is not None:
                self.store = exits.enter_context(store.writing(self.out))
                self.plan.draw()
            self.exits = exits.pop_all()
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        if self.store and isinstance(error, OSError):
            error.add_note(
                f"The runs stored in {self.store.folder} are safe. Mend the fault, "
                "then run the same command to resume."
            )
        self.exits.close()

    def announce(self, entries: list[Entry], about: dict[str, Any]) -> None:
        """Record in the folder what it is going to hold."""
        if self.store:
            self.store.admit(store.Index(self.plan.places, entries, about), self.overwrite)

    def play(self, work: list[tuple[Cell, Entry]]) -> list[Series]:
        """The runs of each entry: those that are stored, and the rest played now."""
        from tqdm import tqdm

        jobs = self._jobs(work)
        total = sum(job.series.entry.seeds for job in jobs)
        done = sum(int(job.series.finished.sum()) for job in jobs)
        bar = tqdm(total=total, initial=done, unit="run", disable=not self.progress, **bar_style())

        def deliver(job: Job, batch: Batch) -> None:
            if self.store:
                self.store.write_batch(job.series.entry, batch)
            job.series.add(batch)
            bar.update(len(batch.values))

        shared = self.store and self.workers.shares_disk
        checkpoints = self.store.folder.resolve() / "checkpoints" if self.store and shared else None
        with bar:
            complete(jobs, self.workers, deliver, lambda: bar.update(0), checkpoints)
        return [job.series for job in jobs]

    def _jobs(self, work: list[tuple[Cell, Entry]]) -> list[Job]:
        seeds = {
            tuning: seeds_of(self.plan.seed, max(e.seeds for _, e in work), tuning)
            for tuning in {entry.tuning for _, entry in work}
        }
        jobs = [Job(cell, seeds[entry.tuning], Series(entry)) for cell, entry in work]
        compiled = set()
        for job in jobs:
            if self.store:
                self.store.fill(job.series)
            cell = job.cell
            pair = cell.task.label, cell.label
            if cell.path in ("sweep", "fused") and job.series.gaps() and pair not in compiled:
                compiled.add(pair)
                with blaming(cell):
                    warm_up(cell, *self.plan.probes[cell.task.label])
        return jobs


def seeds_of(root: int, runs: int, tuning: bool) -> Any:
    """Tuning draws its seeds from another root, so it never meets a run that is reported."""
    if tuning:
        root = int(np.random.SeedSequence(root, spawn_key=(1,)).generate_state(1, np.uint64)[0])
    return run_seeds(root, runs)


@contextlib.contextmanager
def blaming(cell: Cell) -> Iterator[None]:
    """Say which agent and environment a refusal is about."""
    try:
        yield
    except InputError as error:
        if str(error).startswith("Unknown agent"):
            raise
        raise type(error)(f"{cell.label} on {cell.task.label}: {error}") from None


@contextlib.contextmanager
def announcing_compiles() -> Iterator[None]:
    log, handler = logging.getLogger("exploregym.compile"), logging.StreamHandler(sys.stderr)
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def bar_style() -> dict[str, Any]:
    """A quick job shows no progress bar, and one that writes to a log updates it seldom."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return {"delay": 0.5, "miniters": 0, "mininterval": 0.2 if watched else 10, "smoothing": 0.05}


def repeated(what: str, labels: list[str]) -> InputError:
    label = next(label for label in labels if labels.count(label) > 1)
    return InputError(f"The {what} {label!r} is listed twice. Drop one, or give each a label.")


def warn_of_failures(series: list[Series]) -> None:
    if failed := [one for one in series if one.errors]:
        entry, (run, error) = failed[0].entry, min(failed[0].errors.items())
        warnings.warn(
            f"{sum(len(one.errors) for one in failed):,} of the runs failed, the first being run "
            f"{run} of {entry.agent} on {entry.env}. {error}",
            FailedRunsWarning,
            stacklevel=3,
        )


@functools.cache
def versions() -> dict[str, str]:
    found = {"exploregym": exploregym.__version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def picture(task: Task) -> bytes | None:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), task.build(render_mode="rgb_array") as env:
            env.reset(seed=0)
            image = Image.fromarray(np.asarray(env.render()))
    except Exception:  # It has no such render mode, or lacks a library to draw with.
        return None
    image.thumbnail((720, 720))
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()


def _lower_bound(task: Task, env: Env) -> float | None:
    try:
        return None if task.fresh_instances else float(lower_bound(env))
    except InputError:
        return None
