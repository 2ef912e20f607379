"""The plain data of results: what was asked of one agent on one task, and what came back."""

import dataclasses
import traceback
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exploregym.errors import InputError

# Each count divides the one before, so a finer curve holds every point of a coarser one.
POINTS = (100, 50, 10, 5, 1)


@dataclasses.dataclass(frozen=True)
class Entry:
    """One agent on one environment, over runs 0 … `seeds` − 1."""

    env: str
    agent: str
    key: str  # A digest of `settings` and the environment's, under which the runs are stored.
    settings: dict[str, Any]
    seeds: int
    unit: str  # What the budget counts: "step" or "episode".
    budget: int
    points: int
    columns: list[str]
    tuning: bool = False  # These runs served to choose a setting, and are not reported.
    setting: dict[str, Any] = dataclasses.field(default_factory=dict)  # Its place in a grid.
    regret_misleads: bool = False  # If so, it is not what agents are ranked by.

    @property
    def marks(self) -> NDArray[np.int64]:
        """The steps or episodes at which a run is recorded: `early`, then evenly spaced ones."""
        even = {-(-self.budget * i // self.points) for i in range(1, self.points + 1)}
        return np.array([*self.early, *sorted(even)], np.int64)

    @property
    def early(self) -> list[int]:
        """1, 2, 5, 10, … before the first even mark, for a logarithmic axis. Only the finest curves
        have them, and they are NaN in runs that were stored without them."""
        first = self.budget / self.points if self.points == POINTS[0] else 0
        rounded = (
            digit * 10**power for power in range(len(str(self.budget))) for digit in (1, 2, 5)
        )
        return [mark for mark in rounded if mark < first]


@dataclasses.dataclass
class Batch:
    """Consecutive runs of one entry, from run `start` on."""

    start: int
    values: NDArray[np.float64]  # By run, point and column.
    errors: dict[int, str]  # By run number.
    seconds: float = 0.0

    @property
    def stop(self) -> int:
        return self.start + len(self.values)


class Series:
    """An entry's runs, as far as they are done. A failed or missing run's values are NaN."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.values = np.full((entry.seeds, len(entry.marks), len(entry.columns)), np.nan)
        self.finished = np.zeros(entry.seeds, bool)
        self.errors: dict[int, str] = {}

    def add(self, batch: Batch) -> None:
        """Take in a batch. A success replaces a failure, and never the other way round."""
        runs = slice(batch.start, min(batch.stop, self.entry.seeds))
        values = batch.values[: max(runs.stop - runs.start, 0)]
        if batch.errors:
            good = ~np.isin(np.arange(runs.start, runs.stop), list(batch.errors))
            self.values[runs][good] = values[good]
            self.finished[runs] |= good
        else:
            self.values[runs], self.finished[runs] = values, True
        self.errors |= {run: text for run, text in batch.errors.items() if run < runs.stop}
        if self.errors:
            for run in runs.start + np.flatnonzero(self.finished[runs]):
                self.errors.pop(int(run), None)

    def gaps(self) -> list[tuple[int, int]]:
        """The stretches of runs that are still to do, the failed ones among them."""
        edges = np.flatnonzero(np.diff(self.finished, prepend=True, append=True)).tolist()
        return list(zip(edges[::2], edges[1::2], strict=True))

    @property
    def attempted(self) -> NDArray[np.bool_]:
        attempted = self.finished.copy()
        attempted[list(self.errors)] = True
        return attempted

    def curves(self, column: str) -> NDArray[np.float64]:
        """One column, by run and point: NaN throughout if it was not recorded."""
        if column not in self.entry.columns:
            return np.broadcast_to(np.nan, self.values.shape[:2])
        return self.values[:, :, self.entry.columns.index(column)]

    def totals(self, column: str) -> NDArray[np.float64]:
        """The last point of each run that was attempted, so a failure makes any mean NaN."""
        return self.curves(column)[self.attempted, -1]


@dataclasses.dataclass
class Place:
    """What is known of one environment."""

    settings: dict[str, Any]
    lower_bound: float | None = None  # Lai and Robbins's C, where regret is at least C·ln t.
    picture: bytes | None = None  # A PNG file.


def explain(error: BaseException) -> str:
    """One line for a failed run: the error, and where it was raised if that is of any use."""
    text = f"{type(error).__name__}: {error}"
    if type(error) is NotImplementedError and not error.args:
        text += "The class lacks a method that it must define. Check the spelling of its methods."
    frames = traceback.extract_tb(error.__traceback__)
    if frames and not isinstance(error, InputError):
        text += f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
    return text
