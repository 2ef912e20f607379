"""Many runs of one fused pair in one compiled call, with no Python between them."""

from typing import Any

import numpy as np

from exploregym.jit import fused
from exploregym.jit.memory import CACHE_LINE
from exploregym.jit.primitives import Snapshot, restore
from exploregym.kernel import Floats, Floats3, Ints, Ints2, Kernel, family
from exploregym.loop import FOREVER, Run, play
from exploregym.rng import AGENT_STREAM, PREDICT_STREAM


class Sweep(Kernel):
    """How runs begin, and the place reached."""

    snapshot: Snapshot
    restores: bool  # Each run starts from the snapshot.
    reseeds: bool  # If not, the agent was built for its one run.
    by_episodes: bool
    stop: int
    position: int
    point: int
    begun: bool


NO_SNAPSHOT = Snapshot(Run())


def reseed(agent: Any, seed: int) -> None:
    agent.rng.seed(seed, PREDICT_STREAM)
    agent.predict_state = agent.rng.state
    agent.rng.seed(seed, AGENT_STREAM)


def give_room(*roots: Kernel) -> None:
    """Move small arrays to memory of their own. NumPy packs those of different threads side by
    side, and two cores that write to one cache line slow each other down."""
    kernels = [kernel for root in roots for kernel in family(root)]
    fields = [(k, name, array) for k in kernels for name, array in k._struct.arrays().items()]
    viewed = {id(array.base) for _, _, array in fields}
    moved = {}
    for kernel, name, array in fields:
        alone = array.flags.writeable and array.base is None and id(array) not in viewed
        if alone and 0 < array.nbytes < 64 * CACHE_LINE:
            if id(array) not in moved:
                room = np.zeros(array.nbytes + 2 * CACHE_LINE, np.uint8)[CACHE_LINE:-CACHE_LINE]
                moved[id(array)] = room.view(array.dtype).reshape(array.shape)
                moved[id(array)][...] = array
            setattr(kernel, name, moved[id(array)])


def record(world: Any, agent: Any, run: Run, by_episodes: bool, row: Floats) -> None:
    """Write one point of a curve: the reward, the steps if they vary, then the meter's columns."""
    row[0] = run.reward
    if by_episodes:
        row[1] = run.steps
    run.meter.read(world, agent, row, 2 if by_episodes else 1)


@fused
def advance(
    world: Any,
    agent: Any,
    run: Run,
    sweep: Sweep,
    seeds: Ints2,
    marks: Ints,
    values: Floats3,
    budget: int,
) -> bool:
    """Play on for `budget` steps, and say whether the runs before `sweep.stop` are done.

    `seeds` are as `rng.run_seeds` gives them, and `values` are by run, point and column.
    """
    while budget > 0 and sweep.position < sweep.stop:
        if not sweep.begun:
            if sweep.restores:
                restore(sweep.snapshot)
            if sweep.reseeds:
                reseed(agent, seeds[sweep.position, 1])
            world.seed(seeds[sweep.position, 0])
            world.reset()
            sweep.begun, sweep.point = True, 0
        mark, before = marks[sweep.point], run.steps
        steps = before + budget if sweep.by_episodes else min(before + budget, mark)
        play(world, agent, run, steps, mark if sweep.by_episodes else FOREVER)
        budget -= run.steps - before
        if mark == (run.episodes if sweep.by_episodes else run.steps):
            record(world, agent, run, sweep.by_episodes, values[sweep.position, sweep.point])
            sweep.point += 1
            if sweep.point == marks.size:
                sweep.position += 1
                sweep.begun = False
    return sweep.position >= sweep.stop
