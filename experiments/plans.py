"""Checking the tasks and cells of a comparison or a study, before anything runs."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import exploregym
from exploregym.errors import InputError
from exploregym.experiments import metrics, store
from exploregym.experiments.bandit.bounds import lower_bound
from exploregym.experiments.cells import Cell
from exploregym.experiments.fingerprints import key_of
from exploregym.experiments.mdp.meters import fails_early
from exploregym.experiments.records import POINTS, Entry, Place
from exploregym.experiments.tasks import Env, Task
from exploregym.options import whole

# Curves lose points until they all fit in this many numbers (100 MB).
CURVE_NUMBERS = 12_500_000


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
        self.misleading: set[str] = set()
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
        if "regret" in found and task.unit == "step" and fails_early(env):
            self.misleading.add(task.label)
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
            regret_misleads=task.label in self.misleading,
        )

    def draw(self) -> None:
        """Give each environment its picture, if it can draw one."""
        for label, place in self.places.items():
            place.picture = place.picture or picture(self.tasks[label])


@contextlib.contextmanager
def blaming(cell: Cell) -> Iterator[None]:
    """Say which agent and environment a refusal is about."""
    try:
        yield
    except InputError as error:
        if str(error).startswith("Unknown agent"):
            raise
        raise type(error)(f"{cell.label} on {cell.task.label}: {error}") from None


def repeated(what: str, labels: list[str]) -> InputError:
    label = next(label for label in labels if labels.count(label) > 1)
    return InputError(f"The {what} {label!r} is listed twice. Drop one, or give each a label.")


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
