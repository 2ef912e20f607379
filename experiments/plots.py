"""Figures of results. An agent's label decides its colour, so it looks the same in every plot."""

import math
import re
import textwrap
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from exploregym import storage
from exploregym.errors import InputError, unknown
from exploregym.experiments.records import Entry, Series
from exploregym.experiments.statistics import estimate, margin
from exploregym.experiments.summaries import Group

# Okabe and Ito's colours, which colour-blind readers can tell apart, less the faint yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#333333")
DASHES = ("-", "--", ":", "-.")
FORMATS = ("pdf", "svg", "png")
MOST_PANELS = 60
MOST_DOTS = 300

Styles = dict[str, dict[str, Any]]


def styles_of(agents: list[str]) -> Styles:
    """Each agent's colour and dashes: those that its label hashes to, or the next that are free."""
    styles: Styles = {}
    for count, agent in enumerate(sorted(agents)):
        if count % len(COLOURS) == 0:
            free = set(COLOURS)
        first = zlib.crc32(agent.encode(errors="replace")) % len(COLOURS)
        colour = next(c for c in COLOURS[first:] + COLOURS[:first] if c in free)
        free.remove(colour)
        styles[agent] = {"color": colour, "linestyle": DASHES[count // len(COLOURS) % len(DASHES)]}
    return styles


def draw(
    kind: str,
    groups: list[Group],
    agents: list[str],
    bounds: dict[str, float | None] | None = None,
    log_x: bool = False,
    ax: Any = None,
    managed: bool = False,
    knob: tuple[str, str] | None = None,
) -> Figure:
    """A panel for each group. `pyplot.show` knows of the figure only if it is `managed`."""
    if kind not in KINDS:
        raise unknown("kind of plot", kind, KINDS)
    panels = _panels(kind, groups, knob)
    if bounds is not None:
        _check_bounds(kind, groups, bounds)
    styles = styles_of(agents)
    if ax is not None and len(panels) > 1:
        raise InputError("ax= takes one panel. Choose an environment with env=.")
    figure, axes = (ax.figure, [ax]) if ax is not None else _grid(len(panels), managed)
    legend: dict[str, Any] = {}
    for axis, (group, *rest) in zip(axes, panels, strict=False):
        if log_x and kind in ("curves", "rates"):
            axis.set_xscale("log")
        KINDS[kind](axis, group, styles, *rest)
        axis.set_title(_plain(group.env, 44), loc="left", fontsize=11)
        axis.spines[["top", "right"]].set_visible(False)
        axis.set_axisbelow(True)
        axis.grid(axis="x" if kind == "spread" else "y", color="#e4e4e4")
        if kind in ("curves", "rates", "pulls"):
            axis.yaxis.set_major_formatter(FuncFormatter(_short))
            legend |= {
                _name(one): Line2D([], [], **styles[one.entry.agent]) for one in group.series
            }
        if bounds and (constant := bounds[group.env]) is not None:
            entry = group.series[0].entry
            steps = np.geomspace(int(entry.marks[_first_point(axis, entry)]), entry.budget, 200)
            (line,) = axis.plot(
                steps, constant * np.log(steps), color="#777", dashes=(5, 2), lw=1.2
            )
            legend["Lai–Robbins bound (asymptotic)"] = line
    if legend:
        _add_legend(figure, ax, legend)
    return figure


def save(figure: Figure, path: storage.PathLike) -> None:
    check_suffix(path)
    with storage.atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=150)


def check_suffix(path: storage.PathLike) -> None:
    if Path(path).suffix[1:].lower() not in FORMATS:
        raise InputError(f"Cannot tell which format {path} is. End it in .png, .svg or .pdf.")


def knobs(group: Group) -> list[tuple[str, str]]:
    """Each agent and option that was tuned."""
    pairs = ((one.entry.agent, option) for one in group.series for option in one.entry.setting)
    return list(dict.fromkeys(pairs))


def _panels(kind: str, groups: list[Group], knob: tuple[str, str] | None) -> list[tuple[Any, ...]]:
    panels: list[tuple[Any, ...]] = [(group,) for group in groups]
    if kind == "pulls":
        panels = [(group,) for group in groups if "pulls_0" in group.series[0].entry.columns]
    elif kind == "sensitivity":
        panels = [(g, *each) for g in groups for each in ([knob] if knob else knobs(g))]
    if not panels:
        needs = {"pulls": 'a bandit run with metrics="pulls"', "sensitivity": "a study with a grid"}
        raise InputError(f"There is nothing to plot: this needs {needs.get(kind, 'some runs')}.")
    if len(panels) > MOST_PANELS:
        raise InputError(f"That is {len(panels)} panels. Choose an environment with env=.")
    return panels


def _check_bounds(kind: str, groups: list[Group], bounds: dict[str, float | None]) -> None:
    by_steps = all(g.metric == "regret" and g.series[0].entry.unit == "step" for g in groups)
    if kind != "curves" or not by_steps or all(bounds[group.env] is None for group in groups):
        raise InputError(
            "The lower bound is for curves of regret by step, on one fixed Bernoulli or Gaussian "
            "bandit. Leave it out here."
        )


def _grid(panels: int, managed: bool) -> tuple[Figure, list[Any]]:
    columns = min(panels, 2 if panels <= 4 else 3)
    rows = math.ceil(panels / columns)
    size = (5.6 if columns == 1 else 4.6) * columns, 3.4 * rows
    if managed:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=size, layout="constrained")
    else:
        figure = Figure(figsize=size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def _add_legend(figure: Figure, ax: Any, legend: dict[str, Any]) -> None:
    handles, labels = list(legend.values()), [_plain(label, 60) for label in legend]
    if ax is not None:
        ax.legend(handles, labels, frameon=False)
        return
    width, height = figure.get_size_inches()
    columns = max(1, min(len(labels), int(width / (0.7 + 0.075 * max(map(len, labels))))))
    figure.set_size_inches(width, height + 0.23 * math.ceil(len(labels) / columns))
    figure.legend(
        handles, labels, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
    )


def _curves(ax: Any, group: Group, styles: Styles, rates: bool = False) -> None:
    unit = group.series[0].entry.unit
    for one in group.sound():
        first = _first_point(ax, one.entry)
        marks, curves = one.entry.marks[first:], one.curves(group.metric)[one.finished, first:]
        if rates:
            curves = np.diff(curves, prepend=0) / np.diff(marks, prepend=0)
        mean, half, style = curves.mean(axis=0), margin(curves, 0.95), styles[one.entry.agent]
        marker = "o" if len(marks) <= 10 else None
        ax.plot(marks, mean, label=_plain(one.entry.agent, 60), marker=marker, ms=3, **style)
        ax.fill_between(marks, mean - half, mean + half, color=style["color"], alpha=0.18, lw=0)
    ax.set(xlabel=unit, ylabel=_plain(group.metric) + (f" per {unit}" if rates else ""))
    ax.xaxis.set_major_formatter(FuncFormatter(_short))
    ax.margins(x=0.01)


def _first_point(ax: Any, entry: Entry) -> int:
    return 0 if ax.get_xscale() == "log" else len(entry.early)


def _rates(ax: Any, group: Group, styles: Styles) -> None:
    _curves(ax, group, styles, rates=True)


def _spread(ax: Any, group: Group, styles: Styles) -> None:
    ranked = sorted(group.sound(), key=group.merit)
    for height, one in enumerate(ranked):
        totals, colour = one.totals(group.metric), styles[one.entry.agent]["color"]
        dots = totals[:MOST_DOTS]
        jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(dots))
        ax.scatter(dots, height + jitter, s=9, color=colour, alpha=0.45, lw=0)
        ax.boxplot(
            totals,
            positions=[height],
            widths=0.6,
            whis=(0, 100),
            orientation="horizontal",
            manage_ticks=False,
            medianprops={"color": "black", "lw": 2},
            **{f"{part}props": {"color": colour} for part in ("box", "whisker", "cap")},
        )
    ax.set_yticks(range(len(ranked)), [_plain(one.entry.agent, 26) for one in ranked], fontsize=9)
    ax.set(xlabel=f"{_plain(group.metric)} of each run")
    ax.xaxis.set_major_formatter(FuncFormatter(_short))


def _pulls(ax: Any, group: Group, styles: Styles) -> None:
    arms = [name for name in group.series[0].entry.columns if re.fullmatch(r"pulls_\d+", name)]
    sound = group.sound()
    for place, one in enumerate(sound):
        width = 0.8 / len(sound)
        centres = np.arange(len(arms)) - 0.4 + width * (place + 0.5)
        means = [one.totals(arm).mean() for arm in arms]
        ax.bar(centres, means, width, color=styles[one.entry.agent]["color"])
    ax.set(xlabel="arm", ylabel="mean pulls")
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    ax.set_xlim(-0.6, len(arms) - 0.4)


def _sensitivity(ax: Any, group: Group, styles: Styles, agent: str, option: str) -> None:
    """Each value of one option, with the other options at their best for that value."""
    by_value: dict[str, list[Series]] = {}
    for one in group.series:
        if one.entry.agent == agent:
            by_value.setdefault(str(one.entry.setting[option]), []).append(one)
    colour, sound = styles[agent]["color"], set(group.sound())
    found = np.full((len(by_value), 3), np.nan)
    for place, rivals in enumerate(by_value.values()):
        if rivals := [one for one in rivals if one in sound]:
            found[place] = estimate(max(rivals, key=group.merit).totals(group.metric))
            means = [group.sign * group.merit(one) for one in rivals]
            ax.scatter([place] * len(means), means, s=12, color=colour, alpha=0.35, lw=0)
    places = np.arange(len(by_value))
    ax.errorbar(places, found[:, 0], found[:, 2] - found[:, 0], marker="o", capsize=3, color=colour)
    every = math.ceil(len(places) / 8)
    ax.set_xticks(places[::every], [_plain(value, 10) for value in by_value][::every])
    ax.set(xlabel=f"{_plain(option)} of {_plain(agent, 36)}", ylabel=_plain(group.metric))
    ax.yaxis.set_major_formatter(FuncFormatter(_short))


KINDS: dict[str, Callable[..., None]] = {
    "curves": _curves,
    "rates": _rates,
    "spread": _spread,
    "pulls": _pulls,
    "sensitivity": _sensitivity,
}


def _name(one: Series) -> str:
    return one.entry.agent + (" (failed)" if one.errors else "")


def _plain(text: str, longest: int = 60) -> str:
    """Text that Matplotlib will not take for mathematics, in lines of a bounded length."""
    text = re.sub(r"[\x00-\x1f]", " ", text)
    return "\n".join(textwrap.wrap(text, longest, max_lines=3, placeholder="…")).replace("$", r"\$")


def _short(value: float, _: Any) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{round(value, 10):.6g}"
