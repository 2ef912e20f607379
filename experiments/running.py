"""Playing a batch of one cell's runs, in whichever thread, process or machine it was sent to."""

import dataclasses
import math
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exploregym import stack
from exploregym.experiments import metrics
from exploregym.experiments.abreast import Abreast
from exploregym.experiments.cells import Cell, played
from exploregym.experiments.records import Batch, Entry, explain
from exploregym.experiments.sweeping import NO_SNAPSHOT, Sweep, advance, give_room, record
from exploregym.experiments.tasks import Env, Task
from exploregym.jit.lanes import LaneFailed, Unsupported
from exploregym.jit.primitives import Snapshot
from exploregym.kernel import clone
from exploregym.loop import FOREVER, Meter, Run, Session, fuses, paced

_kept = threading.local()


@dataclasses.dataclass
class Order:
    """Play the runs from `start` on, but begin no new one after `seconds`."""

    entry: Entry
    start: int
    seeds: NDArray[np.int64]
    seconds: float
    checkpoints: Path | None = None
    in_lanes: bool = False


def run_batch(cell: Cell, order: Order, halt: threading.Event | None = None) -> Batch:
    """The first runs of an order: at least one, unless `halt` is set."""
    started = time.perf_counter()
    shape = len(order.seeds), len(order.entry.marks), len(order.entry.columns)
    batch = Batch(order.start, np.empty(shape), {})
    halt = halt or threading.Event()
    deadline = started + order.seconds
    if order.in_lanes and (abreast := abreast_for(cell, order.entry)):
        pauses = _in_lanes(abreast, cell, order, batch, deadline)
    elif cell.path == "sweep":
        pauses = _sweep(cell, order, batch, deadline)
    else:
        pauses = _one_by_one(cell, order, batch, deadline, halt)
    done = 0
    for done in pauses:  # noqa: B007
        if halt.is_set():
            break
    batch.values = batch.values[:done]
    batch.values[[run - order.start for run in batch.errors]] = np.nan
    batch.seconds = time.perf_counter() - started
    return batch


def warm_up(cell: Cell, env: Env, meter: Meter) -> None:
    """Compile now, so that an agent that cannot be compiled is refused before any run."""
    _Pair(env, cell.build(env, 0), meter, cell.task, reuses=False).advance(0)


def abreast_for(cell: Cell, entry: Entry) -> Abreast | None:
    """This thread's lanes for a cell, compiled, or None if it cannot use any."""

    def make() -> Abreast | None:
        try:
            return Abreast(*_parts(cell), cell.task)
        except Unsupported:
            return None

    return _keep("lanes", (cell.task.token, entry.key), make)  # type: ignore[no-any-return]


def _parts(cell: Cell) -> tuple[Env, Any, Meter]:
    env = cell.task.build()
    return env, cell.build(env, 0), meter_for(cell.task, env)


def meter_for(task: Task, env: Env) -> Meter:
    """A new meter. Making one may mean solving the MDP, so that is done once if it can be."""

    def make() -> Meter:
        return metrics.chained(metrics.measures(env, task.metrics))

    ours = isinstance(task.source, str) and hasattr(env.unwrapped, "world")
    same_each_time = ours and not task.fresh_instances and not task.wrappers
    return clone(_keep("meter", task.token, make)) if same_each_time else make()


def _keep(slot: str, key: Any, make: Callable[[], Any]) -> Any:
    """What this thread last made for `slot`, if it was for the same `key`."""
    if getattr(_kept, slot, (None,))[0] != key:
        setattr(_kept, slot, (key, make()))
    return getattr(_kept, slot)[1]


class _Pair:
    """A world and an agent that fuse."""

    def __init__(self, env: Env, agent: Any, meter: Meter, task: Task, reuses: bool) -> None:
        run = Run(meter=meter, limit=stack.episode_limit(env) or 0)
        self.kernels = stack.exact_world(env), agent, run
        if reuses:
            give_room(*self.kernels)
        snapshot = Snapshot(*self.kernels) if reuses else NO_SNAPSHOT
        begins = {"snapshot": snapshot, "restores": reuses, "reseeds": reuses}
        self.sweep = Sweep(**begins, by_episodes=task.unit == "episode")
        self.aim(np.zeros((0, 3), np.int64), np.zeros(0, np.int64), np.zeros((0, 0, 0)))

    def aim(self, seeds: Any, marks: Any, values: Any) -> None:
        sweep = self.sweep
        self.runs = np.require(seeds, np.int64, ["C", "W"]), marks, values
        sweep.position, sweep.stop, sweep.begun = 0, len(seeds), False

    def advance(self, steps: int) -> None:
        advance(*self.kernels, self.sweep, *self.runs, steps)


def _sweep(cell: Cell, order: Order, batch: Batch, deadline: float) -> Iterator[int]:
    """Yields the number of runs done, about twenty times a second."""

    def make() -> _Pair:
        return _Pair(*_parts(cell), cell.task, reuses=True)

    pair: _Pair = _keep("pair", (cell.task.token, order.entry.key), make)
    pair.aim(order.seeds, order.entry.marks, batch.values)
    sweep = pair.sweep
    for stride in paced():
        try:
            pair.advance(stride)
        except Exception as error:
            batch.errors[order.start + sweep.position] = explain(error)
            sweep.position, sweep.begun = sweep.position + 1, False
        if time.perf_counter() > deadline:
            sweep.stop = sweep.position + sweep.begun
        yield sweep.position
        if sweep.position >= sweep.stop:
            return


def _in_lanes(
    abreast: Abreast, cell: Cell, order: Order, batch: Batch, deadline: float
) -> Iterator[int]:
    marks = order.entry.marks
    for first in range(0, len(order.seeds), abreast.width):
        group = slice(first, first + abreast.width)
        seeds, values = order.seeds[group], batch.values[group]
        try:
            for _ in abreast.play(seeds, marks, values):
                yield first
        except LaneFailed:  # Only a run by itself can say what went wrong.
            part = dataclasses.replace(order, start=order.start + first, seeds=seeds)
            for done in _sweep(cell, part, Batch(part.start, values, batch.errors), math.inf):
                yield first + done
        yield first + len(seeds)
        if time.perf_counter() > deadline:
            return


def _one_by_one(
    cell: Cell, order: Order, batch: Batch, deadline: float, halt: threading.Event
) -> Iterator[int]:
    marks = order.entry.marks
    for position, seeds in enumerate(order.seeds):
        number, curve = order.start + position, batch.values[position]
        try:
            if cell.path == "deep":
                from exploregym.experiments.deep import run_deep

                name = f"{order.entry.key}-{number}-{order.entry.points}"
                checkpoint = order.checkpoints and order.checkpoints / name
                if not run_deep(cell, seeds.tolist(), marks, curve, checkpoint, halt):
                    return
            else:
                for _ in _one_run(cell, seeds, marks, curve):
                    yield position
        except (Exception, SystemExit) as error:
            batch.errors[number] = explain(error)
        yield position + 1
        if time.perf_counter() > deadline:
            return


def _one_run(cell: Cell, seeds: Any, marks: Any, curve: Any) -> Iterator[None]:
    env_seed, agent_seed, instance_seed = seeds.tolist()
    with cell.task.build(instance_seed) as made:
        agent = cell.build(made, agent_seed)
        env = played(made, agent)
        meter = meter_for(cell.task, made)
        if cell.path == "fused" and fuses(env, agent):
            pair = _Pair(env, agent, meter, cell.task, reuses=False)
            pair.aim(seeds[None], marks, curve[None])
            strides = paced()
            while pair.sweep.position == 0:
                pair.advance(next(strides))
                yield
            return
        session = Session(env, agent, env_seed, meter)
        by_episodes = cell.task.unit == "episode"
        for mark, row in zip(marks.tolist(), curve, strict=True):
            yield from session.chunks(*((FOREVER, mark) if by_episodes else (mark, FOREVER)))
            record(session.world, session.agent, session.run, by_episodes, row)
