"""Cutting the runs that are missing into batches, and keeping the workers busy with them."""

import collections
import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exploregym.experiments.cells import Cell
from exploregym.experiments.records import Batch, Series
from exploregym.experiments.running import Order
from exploregym.experiments.workers import Cluster, WorkerLost, Workers

# A batch lasts about this long, which is also the most work that a kill can lose from short runs.
BATCH_SECONDS = 1.0
SHORTEST_BATCH_SECONDS = 0.03
MOST_BATCH_NUMBERS = 2_000_000


@dataclasses.dataclass(eq=False)
class Job:
    """A cell, the seeds of its runs, and the series that they fill."""

    cell: Cell
    seeds: NDArray[np.int64]
    series: Series
    width: int = 1  # Runs that are played side by side.
    seconds_a_run: float | None = None
    most: int = MOST_BATCH_NUMBERS  # Runs in a batch. It shrinks to find a run that crashes.

    def batch_size(self, left: int, share: int) -> int:
        """Runs to hand over, out of `left` that `share` workers might divide."""
        size = math.ceil(left / share)
        if self.seconds_a_run:
            size = max(size, math.ceil(SHORTEST_BATCH_SECONDS / self.seconds_a_run))
            size = min(size, math.ceil(BATCH_SECONDS / self.seconds_a_run))
        size += -size % self.width
        return max(1, min(size, left, self.most, MOST_BATCH_NUMBERS // self.series.values[0].size))


def complete(
    jobs: list[Job],
    workers: Workers | Cluster,
    deliver: Callable[[Job, Batch], None],
    tick: Callable[[], Any],
    checkpoints: Path | None,
) -> None:
    """Run all that the jobs' series lack, and `deliver` each batch as it ends."""
    queue = collections.deque((job, *gap) for job in jobs for gap in job.series.gaps())
    running: dict[Any, tuple[Job, int, int]] = {}

    def fill() -> None:
        while queue and len(running) < workers.size:
            job, start, stop = queue[0]
            # While other stretches wait there is no need to share this one, unless it may be slow.
            plenty = len(queue) > 2 * workers.size and job.cell.path == "sweep"
            share = 1 if plenty or workers.size == 1 else 2 * workers.size
            end = start + job.batch_size(stop - start, share)
            entry, seeds = job.series.entry, job.seeds[start:end]
            order = Order(entry, start, seeds, BATCH_SECONDS, checkpoints, job.width > 1)
            known = job.seconds_a_run is not None and len(queue) == 1
            backlog = (stop - start) * (job.seconds_a_run or 0) if known else math.inf
            if (future := workers.submit(job.cell, order, backlog)) is None:
                return
            running[future] = job, start, end
            queue.popleft()
            put_back(job, end, stop)

    def put_back(job: Job, start: int, stop: int) -> None:
        if queue and queue[0][:2] == (job, stop):
            stop = queue.popleft()[2]
        if start < stop:
            queue.appendleft((job, start, stop))

    fill()
    while running:
        ended = []
        for future in workers.wait(list(running), 0.1):
            job, start, stop = running.pop(future)
            batch = _collect(workers, future, job, start, stop)
            put_back(job, start if batch is None else batch.stop, stop)
            if batch is not None:
                job.seconds_a_run = batch.seconds / len(batch.values)
                ended.append((job, batch))
        fill()
        for job, batch in ended:
            deliver(job, batch)
        tick()


def _collect(workers: Any, future: Any, job: Job, start: int, stop: int) -> Batch | None:
    try:
        return workers.collect(future, job.cell)  # type: ignore[no-any-return]
    except WorkerLost:
        if stop - start > 1:
            job.most = (stop - start) // 2
            return None
        job.most = MOST_BATCH_NUMBERS
        error = "The process that played this run died: it crashed, or ran out of memory."
        return Batch(start, np.full((1, *job.series.values.shape[1:]), np.nan), {start: error})
