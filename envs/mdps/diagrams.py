"""Models drawn as graphs, and written out as text."""

import cmath
import collections
import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from exploregym.envs.drawing import FAINT, GOLD, INK, PAPER, Canvas, Image
from exploregym.model import Model

RADIUS = 19
_ACTION_COLOURS = ("#e2683c", "#2f7fd1", "#2c9c72", "#9a5cc6", "#c9447f", "#8a7a2a")
_SHARED = "#7d8594"
_MOST_IN_A_ROW = 10
_MOST_IN_A_RING = 24
_MOST_COLOURED = 40


@dataclasses.dataclass
class Layout:
    """Where some states stand in a picture, as x + y·1j."""

    width: int
    height: int
    places: dict[int, complex]
    bend: float = 0.2  # How far an arrow bows, as a share of its length.
    sources: list[int] | None = None  # The states whose arrows are drawn, if not all.


@dataclasses.dataclass
class _Edge:
    source: int
    target: int
    chance: float
    reward: float
    actions: list[int]


def nearby(state: int, n_states: int, most: int) -> range:
    """At most `most` consecutive states round this one."""
    first = max(min(state - most // 2, n_states - most), 0)
    return range(first, min(first + most, n_states))


def row(model: Model, state: int, returns: bool = False) -> Layout:
    """A chain from left to right, or the part of it round `state`.

    With `returns` there is room beneath for arrows back to the start.
    """
    shown = nearby(state, model.n_states, _MOST_IN_A_ROW)
    step = 124 if len(shown) <= 7 else 88
    places = {s: complex(100 + i * step, 96) for i, s in enumerate(shown)}
    length, bend = (len(shown) - 1) * step, 0.55 if returns else 0.2
    return Layout(200 + length, 216 + returns * length // 4, places, bend)


def ring(states: Sequence[int], hub: int | None = None) -> Layout:
    centre, turn = 280 + 264j, 2 * math.pi / max(len(states), 1)
    radius = 130 if len(states) < 5 and hub is None else 180
    places = {s: centre + cmath.rect(radius, i * turn - math.pi / 2) for i, s in enumerate(states)}
    return Layout(560, 560, places | ({} if hub is None else {hub: centre}))


def anywhere(model: Model, state: int) -> Layout:
    """All the states in a ring or, if there are many, this one amid its likeliest successors."""
    if model.n_states <= _MOST_IN_A_RING:
        return ring(range(model.n_states))
    span = slice(*model.offsets[[state * model.n_actions, (state + 1) * model.n_actions]])
    likeliest = model.next_states[span][np.argsort(-model.probabilities[span], kind="stable")]
    others = [s for s in dict.fromkeys(likeliest.tolist()) if s != state][:12]
    return dataclasses.replace(ring(others, hub=state), sources=[state])


def diagram(model: Model, state: int, layout: Layout, action_names: Sequence[str]) -> Image:
    """An arrow for each outcome: its colour is the action, and its width the probability.

    In a crowded picture only the arrows that leave the agent's state are coloured.
    """
    canvas, places = Canvas(layout.width, layout.height), layout.places
    edges = _edges(model, layout.sources or list(places), places)
    crowded = len(edges) > _MOST_COLOURED
    curves = _route(edges, layout)
    bold = [(edge, points) for edge, points in curves if not crowded or edge.source == state]
    for _, points in curves if crowded else ():
        canvas.line(points, FAINT, 0.7)
    for edge, points in bold:
        canvas.arrow(points, _colour(edge), 1 + 1.6 * edge.chance)
    occupied = list(places.values())
    for edge, points in sorted(bold, key=lambda curve: -curve[0].chance)[:_MOST_COLOURED]:
        _label(canvas, edge, points, occupied)
    for shown, place in places.items():
        canvas.disc(place, RADIUS + 1.5, INK)
        canvas.disc(place, RADIUS, INK if shown == state else "#ffffff")
        size = 15 if shown < 1000 else 9
        canvas.text(place, str(shown), size, PAPER if shown == state else INK)
    _legend(canvas, layout, action_names, any(len(edge.actions) > 1 for edge in edges))
    return canvas.finish()


def _edges(model: Model, sources: list[int], places: dict[int, complex]) -> list[_Edge]:
    """The outcomes among the states shown. Those that several actions share are one edge."""
    actions = collections.defaultdict(list)
    for source in sources:
        for action in range(min(model.n_actions, 24)):
            chances = collections.Counter[tuple[int, float]]()
            outcomes = model.outcomes(source, action)
            if all(ends and target == source for _, target, _, ends in outcomes):
                continue
            for chance, target, reward, _ in outcomes:
                chances[target, reward] += chance  # type: ignore[assignment]
            for (target, reward), chance in chances.most_common(8):
                if target in places:
                    actions[source, target, chance, reward].append(action)
    return [_Edge(*outcome, shared) for outcome, shared in actions.items()]


def _route(edges: list[_Edge], layout: Layout) -> list[tuple[_Edge, list[complex]]]:
    """Each edge's curve. Loops come last, to go where the other arrows leave room."""
    curves, parallel = [], collections.Counter[tuple[complex, complex]]()
    taken: dict[int, list[complex]] = collections.defaultdict(list)
    for edge in sorted(edges, key=lambda edge: (edge.source == edge.target, edge.chance)):
        start, end = layout.places[edge.source], layout.places[edge.target]
        if start != end:
            points = _arc(start, end, parallel[start, end], layout)
            parallel[start, end] += 1
        elif len(taken[edge.source]) > 10 and edge.chance < 1 and not edge.reward:
            continue  # No room, and the other arrows imply it.
        else:
            points = _loop(start, taken[edge.source], layout)
        taken[edge.source].append(points[0] - start)
        taken[edge.target].append(points[-1] - end)
        curves.append((edge, points))
    return curves


def _arc(start: complex, end: complex, rank: int, layout: Layout) -> list[complex]:
    """A curve that bows to its left, the more so the more arrows it has to clear."""
    way = end - start
    bow = (layout.bend * abs(way) + 50 * rank) * way / abs(way) * -1j
    if len(layout.places) > 16 and layout.width == layout.height:  # A full ring: bow inwards.
        inwards = complex(layout.width, layout.height) - start - end
        bow = (bow + 60 * bow / abs(bow)) * math.copysign(1, (bow / inwards).real)
    t = np.linspace(0, 1, 16 + int(abs(way)))
    points = start + t * way + 2 * t * (1 - t) * bow
    clear = np.minimum(abs(points - start), abs(points - end)) > RADIUS + 2
    return list(points[clear]) if clear.sum() > 1 else list(points)


def _loop(centre: complex, taken: list[complex], layout: Layout) -> list[complex]:
    """A loop in the freest direction, and for choice up or outwards."""
    outwards = centre - complex(layout.width, layout.height) / 2
    liked = outwards / abs(outwards) if layout.width == layout.height and outwards else -1j

    def room(way: complex) -> float:
        nearest = min((abs(cmath.phase(way / other)) for other in taken), default=math.pi)
        return nearest + 0.15 * (way / liked).real

    way = max((cmath.rect(1, math.pi * i / 12) for i in range(24)), key=room)
    taken.append(way)
    t = np.linspace(0, 1, 60)
    points = centre + way * 62 * np.sin(np.pi * t) * np.exp(1.5j * (t - 0.5))
    return list(points[abs(points - centre) > RADIUS + 2])


def _colour(edge: _Edge) -> str:
    return _SHARED if edge.actions[1:] else _ACTION_COLOURS[edge.actions[0] % len(_ACTION_COLOURS)]


def _label(canvas: Canvas, edge: _Edge, points: list[complex], occupied: list[complex]) -> None:
    """Write the probability and reward as near the arrow's middle as there is room."""
    uncertain, pays = edge.chance < 1 - 1e-9, edge.reward != 0
    if not (uncertain or pays):
        return
    shares = 0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8
    spots = [points[int(share * len(points))] for share in shares]
    clearance = 32 if uncertain and pays else 18
    place = max(spots, key=lambda spot: min(clearance, *(abs(spot - x) for x in occupied)))
    occupied.append(place)
    if uncertain:
        canvas.text(place - 8j * pays, f"{edge.chance:.2g}", 11, _colour(edge), PAPER)
    if pays:
        canvas.text(place + 7j * uncertain, _signed(edge.reward), 11, INK, GOLD)


def _signed(reward: float) -> str:
    return f"{reward:+,.0f}" if abs(reward) >= 100 else f"{reward:+.2g}"


def _legend(canvas: Canvas, layout: Layout, names: Sequence[str], shared: bool) -> None:
    entries = [*zip(names, _ACTION_COLOURS, strict=False), *[("several", _SHARED)] * shared]
    widths = [canvas.text_width(name, 12) for name, _ in entries]
    place = complex((layout.width - sum(widths) - 36 * len(entries) + 12) / 2, layout.height - 16)
    for (name, colour), width in zip(entries, widths, strict=True):
        canvas.arrow([place, place + 10, place + 20], colour, 2)
        canvas.text(place + 24 + width / 2, name, 12)
        place += width + 36


def listing(model: Model, state: int, action_names: Sequence[str]) -> str:
    """The states round this one, with `$` on those that can pay, and what each action may do."""
    shown = nearby(state, model.n_states, 12)
    paying = model.expected_rewards[shown.start : shown.stop].max(axis=1) > 0
    cells = [f"[{s}]" if s == state else f"{s}" for s in shown]
    cells = [cell + "$" * pays for cell, pays in zip(cells, paying.tolist(), strict=True)]
    ends = ["..."] * (shown.start > 0), ["..."] * (shown.stop < model.n_states)
    lines = [" ".join(ends[0] + cells + ends[1])]
    for action, name in enumerate(action_names[:12]):
        outcomes = model.outcomes(state, action)
        parts = [
            f"{after}"
            + f" (p {chance:.3g})" * (len(outcomes) > 1)
            + f" pays {reward:g}" * (reward != 0)
            + " and ends" * stops
            for chance, after, reward, stops in outcomes[:4]
        ]
        lines.append(f"  {name} -> {', '.join(parts)}{', ...' * (len(outcomes) > 4)}")
    return "\n".join(lines) + "\n"
