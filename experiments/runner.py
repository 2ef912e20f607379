"""The one runner behind `compare` and studies: it plays the runs of a plan that are missing."""

import contextlib
import functools
import importlib.metadata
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
from exploregym.experiments import store
from exploregym.experiments.abreast import worthwhile
from exploregym.experiments.cells import Cell
from exploregym.experiments.plans import Plan, blaming
from exploregym.experiments.records import Batch, Entry, Series
from exploregym.experiments.running import abreast_for, warm_up
from exploregym.experiments.scheduling import Job, complete
from exploregym.experiments.workers import Cluster, Workers
from exploregym.options import whole
from exploregym.rng import run_seeds

_LIBRARIES = ("gymnasium", "numba", "numpy", "stable-baselines3", "torch")


class FailedRunsWarning(UserWarning):
    """Some runs ended with an error, which the results record."""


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
            env, meter = self.plan.probes[cell.task.label]
            missing = int((~job.series.finished).sum())
            if cell.path == "sweep" and worthwhile(cell.task, env, missing, self.workers.size):
                job.width = getattr(abreast_for(cell, job.series.entry), "width", 1)
            if (
                cell.path in ("sweep", "fused")
                and missing
                and job.width == 1
                and pair not in compiled
            ):
                compiled.add(pair)
                with blaming(cell):
                    warm_up(cell, env, meter)
        return jobs


def seeds_of(root: int, runs: int, tuning: bool) -> Any:
    """Tuning draws its seeds from another root, so it never meets a run that is reported."""
    if tuning:
        root = int(np.random.SeedSequence(root, spawn_key=(1,)).generate_state(1, np.uint64)[0])
    return run_seeds(root, runs)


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
