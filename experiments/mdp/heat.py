"""Heat maps: where an agent has been, what it believes, and what it would do."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colors, pyplot, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from exploregym import tables
from exploregym.envs.mdps.custom import TabularMDP
from exploregym.errors import InputError, unknown
from exploregym.experiments.mdp import valuing
from exploregym.experiments.mdp.actions import action_names
from exploregym.experiments.tasks import listed
from exploregym.kernel import Floats, Ints
from exploregym.model import Model, require_model
from exploregym.planning import Solution
from exploregym.policies import ANY
from exploregym.problem import as_env
from exploregym.spaces import Keys

_KINDS = ("visits", "values", "policy")
_MARKS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "jump left": "⇐", "jump right": "⇒"}
_MARKS |= {"pick up": "P", "drop off": "D"}
_MOST_MARKED = 2500


@dataclasses.dataclass
class _Board:
    """Where each state lies in a picture. Several may share a cell."""

    shape: tuple[int, int]
    cells: Ints  # By state: row·width + column, or −1.
    marks: Sequence[str]  # By action.
    backdrop: NDArray[np.uint8] | None = None


def heat_map(env: Any, source: Any, show: str | Sequence[str] | None = None) -> Figure:
    """Draw "visits", "values" and "policy" over the environment's map; by default, all there are.

    `source` is an agent, a `Solution`, an array with a number for each state, or a dict from
    observations (as tuples, if `MultiDiscrete`) to counts. Where several states share a tile, the
    visits are summed, and the value and action are those of the state in which the policy spends
    the most time. Save the figure with its `savefig`.
    """
    env = TabularMDP(transitions=env) if isinstance(env, Model) else as_env(env)
    model = require_model(env)
    kinds = listed(show)
    for kind in kinds:
        if kind not in _KINDS:
            raise unknown("heat map", str(kind), _KINDS)
    layers = _layers(env, model, source, kinds[0] if kinds else "values")
    if missing := [kind for kind in kinds if kind not in layers]:
        raise InputError(
            f"A {type(source).__name__} has no {missing[0]} to draw. Show: {', '.join(layers)}."
        )
    kinds = kinds or list(layers)
    board = _board(env.unwrapped, model)
    height, width = board.shape
    across = width < 2.5 * height
    size = (4.8, 4.2 * height / width + 0.6) if across else (8, 7 * height / width + 0.9)
    rows, columns = (1, len(kinds)) if across else (len(kinds), 1)
    inches = size[0] * columns, min(size[1], 9) * rows
    figure = pyplot.figure(figsize=inches, dpi=110, layout="constrained")
    typical = _typical_states(model, board, layers)
    for kind, axes in zip(kinds, figure.subplots(rows, columns, squeeze=False).flat, strict=True):
        _draw(axes, board, kind, layers[kind], typical)
    return figure


def _layers(env: Any, model: Model, source: Any, kind: str) -> dict[str, Floats]:
    """Each thing that can be drawn, by state. NaN marks a state of which nothing is known."""
    if isinstance(source, Solution):
        if source.values.size != model.n_states:
            raise InputError("This solution is for another environment.")
        return {"values": source.values, "policy": source.policy.astype(float)}
    if isinstance(source, Mapping):
        keys = Keys(env.unwrapped.observation_space)
        counts = {keys.key(obs): count for obs, count in source.items()}
        distinct, first = np.unique(model.keys, return_index=True)
        visits = np.zeros(model.n_states)
        visits[first] = [counts.get(key, 0) for key in distinct.tolist()]
        return {"visits": visits}
    if isinstance(source, np.ndarray | list | tuple):
        if (numbers := tables.numbers(source, "A heat map")).shape != (model.n_states,):
            raise InputError(f"Give one number for each of the {model.n_states} states.")
        if kind == "policy":
            tables.indices(numbers, model.n_actions, "action")
        return {kind: numbers}
    surveyor, policy = valuing.surveyor(env, source, model), valuing.table_for(model, source)
    surveyor.fill(policy, 0)
    layers = {"policy": np.where(policy.actions == ANY, np.nan, policy.actions)}
    try:
        visits = np.array([source.visits(obs).sum() for obs in surveyor.observations], float)
    except (AttributeError, NotImplementedError):  # It keeps no counts.
        return layers
    values = np.full(model.n_states, np.nan)
    values[visits > 0] = [
        source.values(surveyor.observations[s]).max() for s in visits.nonzero()[0]
    ]
    layers["policy"][visits == 0] = np.nan
    _, shared, copies = np.unique(model.keys, return_inverse=True, return_counts=True)
    return {"visits": visits / copies[shared], "values": values, **layers}


def _board(base: Any, model: Model) -> _Board:
    states, name = np.arange(model.n_states), type(base).__name__
    marks = [_MARKS.get(action, "") for action in action_names(base, model.n_actions)]
    if not all(marks):
        marks = [str(action) for action in range(model.n_actions)]
    if hasattr(base, "painter"):
        grid = base.grid
        shape, backdrop = (
            grid.layout.tiles.shape,
            base.painter.draw(model.start.argmax(), player=False),
        )
        return _Board(shape, grid.row * shape[1] + grid.column, marks, backdrop)
    if name == "DeepSea":
        return _Board((base.size, base.size), np.where(states < base.size**2, states, -1), marks)
    if name == "TaxiEnv":
        return _Board((5, 5), states // 20, marks)
    if name in ("FrozenLakeEnv", "CliffWalkingEnv"):
        return _Board(base.desc.shape if name == "FrozenLakeEnv" else base.shape, states, marks)
    cells = np.unique(model.keys, return_inverse=True)[1]
    size = int(cells.max()) + 1
    width = size if size <= 30 else 10 * math.ceil(math.sqrt(size) / 10)
    return _Board((math.ceil(size / width), width), cells, marks)


def _typical_states(model: Model, board: _Board, layers: dict[str, Floats]) -> Ints:
    """For each cell that has states, the one on the policy's path, or else the most visited."""
    known = np.isfinite(layers.get("policy", layers.get("values", model.start)))
    time = np.zeros(model.n_states)
    if "policy" in layers and np.bincount(board.cells + 1).max() > 1:
        from exploregym.chains import Chain

        onward = Chain(model, np.nan_to_num(layers["policy"]).astype(np.int64)).moves.T.tocsr()
        now = model.start
        for _ in range(300):
            time, now = time + now, 0.99 * (onward @ now)
    order = np.lexsort((-layers.get("visits", time), -time, ~known))
    order = order[board.cells[order] >= 0]
    return order[np.unique(board.cells[order], return_index=True)[1]]


def _draw(axes: Axes, board: _Board, kind: str, by_state: Floats, typical: Ints) -> None:
    (height, width), placed = board.shape, board.cells >= 0
    field = np.full(height * width, np.nan)
    style: dict[str, Any] = {"cmap": "viridis", "interpolation": "nearest"}
    if kind == "visits":
        totals = np.bincount(board.cells[placed], by_state[placed], field.size)
        field[totals > 0] = totals[totals > 0]
        least = min(np.nanmin(field, initial=1), 1)
        style |= {"cmap": "plasma", "norm": colors.LogNorm(least, np.nanmax(field, initial=10))}
    else:
        field[board.cells[typical]] = by_state[typical]
    if kind == "policy":
        count = len(board.marks)
        style |= {"cmap": "Set3" if count <= 12 else "turbo", "vmin": -0.5}
        style["vmax"] = max(count, 12) - 0.5
    extent = -0.5, width - 0.5, height - 0.5, -0.5
    if board.backdrop is not None:
        axes.imshow(board.backdrop, extent=extent, alpha=0.55)
        style["alpha"] = 0.85
    image = axes.imshow(field.reshape(board.shape), extent=extent, **style)
    axes.set(title=kind.capitalize(), facecolor="#eeece6")
    for axis, length in ((axes.xaxis, width), (axes.yaxis, height)):
        numbered = board.backdrop is None and length > 1
        axis.set_major_locator(
            ticker.MaxNLocator(integer=True) if numbered else ticker.NullLocator()
        )
    if kind != "policy":
        flat = width >= 2.5 * height
        bar = axes.inset_axes((1.02, 0, 0.015 if flat else 0.04, 1))
        axes.figure.colorbar(image, cax=bar)
    elif field.size <= _MOST_MARKED:
        size = min(16, (400 if width >= 2.5 * height else 240) / max(width, height))
        for cell in np.flatnonzero(np.isfinite(field)).tolist():
            mark = board.marks[int(field[cell])]
            axes.text(cell % width, cell // width, mark, ha="center", va="center", size=size)
