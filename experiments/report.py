"""Results as one HTML page that needs no other file, and as figures and tables for a paper."""

import base64
import functools
import importlib.resources
import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from exploregym import storage
from exploregym.errors import InputError
from exploregym.experiments import summaries, tables
from exploregym.experiments.summaries import Group
from exploregym.experiments.tables import slug

if TYPE_CHECKING:
    from exploregym.experiments.results import Results

MOST_PAIRED = 15  # Agents, above which the page lists only the differences from the best.
MOST_DRAWN = 30  # Environments with figures on the page.
_CAPTIONS = {
    "curves": "Mean over the runs, with a 95% band.",
    "rates": "Reward as it comes in, with a 95% band.",
    "spread": "Each dot is a run; the box holds the middle half.",
    "pulls": "Where the pulls went.",
    "sensitivity": "On the tuning seeds, with any other settings at their best.",
}


def write_report(results: "Results", path: storage.PathLike) -> Path:
    groups = results._groups(None)
    sections = [_section(results, group, n < MOST_DRAWN) for n, group in enumerate(groups)]
    page = _template().render(
        about=results.about,
        troubles=_troubles(results),
        scores=summaries.scores(groups) if len(groups) > 1 else None,
        sections=sections,
    )
    with storage.atomic_write(path) as file:
        file.write(page.encode(errors="replace"))
    return Path(path).expanduser()


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b'<meta name="generator" content="exploregym">' in file.read(500)


def notebook_view(results: "Results") -> str:
    groups = results._groups(None)
    rankings = [(group.env, summaries.heading(group), summaries.ranking(group)) for group in groups]
    macros: Any = _template().make_module({"about": {}, "sections": []})
    return str(macros.notebook(rankings, _troubles(results)))


def export_folder(folder: storage.PathLike, overwrite: bool) -> Path:
    """The folder for an export, unless that could replace files unasked."""
    target = Path(folder).expanduser()
    if target.is_file():
        raise InputError(f"{target} is a file. Give the name of a folder.")
    if not overwrite and target.is_dir() and any(target.iterdir()):
        raise InputError(
            f"{target} is not empty. Choose another folder, or add --overwrite (overwrite=True)."
        )
    return target


def export(results: "Results", folder: storage.PathLike, overwrite: bool) -> list[Path]:
    from exploregym.experiments import plots

    target, written = export_folder(folder, overwrite), []
    groups, trials = results._groups(None), results._groups(None, results._trials)
    named = {
        "summary": summaries.summary(groups),
        "differences": summaries.differences(groups),
        "scores": summaries.scores(groups),
        "tuning": summaries.tuning(trials, results._series),
    }
    for name, rows in named.items():
        for format in ("csv", "markdown", "latex") if rows else ():
            written.append(target / f"{name}{tables.SUFFIXES[format]}")
            with storage.atomic_write(written[-1]) as file:
                file.write(tables.write(rows, format).encode(_encoding(format)))
    written.append(target / "runs.csv")
    with storage.atomic_write(written[-1]) as file:
        text = io.TextIOWrapper(file, _encoding("csv"), newline="")
        tables.write_csv(text, list(results.runs.columns), results.runs.itertuples(index=False))
        text.detach()
    for number, group in enumerate(groups, 1):
        for name, _, figure in _figures(results, group):
            for suffix in plots.FORMATS:
                written.append(target / f"{number}-{slug(group.env)}-{name}.{suffix}")
                plots.save(figure, written[-1])
    return written


def _encoding(format: str) -> str:
    """Without a byte-order mark, Excel misreads accents."""
    return "utf-8-sig" if format == "csv" else "utf-8"


def _section(results: "Results", group: Group, drawn: bool) -> dict[str, Any]:
    place, trials = results._places[group.env], results._groups(None, results._trials, group.env)
    pairs = summaries.differences([group])
    if len(group.series) > MOST_PAIRED:
        pairs = [row for row in pairs if row["agent"] == pairs[0]["agent"]]
    figures = []
    for _, caption, figure in _figures(results, group) if drawn else ():
        figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
        figures.append((caption, _inline("image/svg+xml", file.getvalue())))
    return {
        "env": group.env,
        "heading": summaries.heading(group),
        "options": summaries.spelt(place.settings.get("env_kwargs", {})),
        "picture": place.picture and _inline("image/png", place.picture),
        # A narrow screen shows only the first columns without scrolling.
        "ranking": [
            {name: row[name] for name in ("agent", group.metric, "verdict")} | row
            for row in summaries.ranking(group)
        ],
        "figures": figures,
        "pairs": _without(pairs, "env", "metric"),
        "tuning": _without(summaries.tuning(trials, results._series), "env", "metric"),
    }


def _figures(results: "Results", group: Group) -> Iterator[tuple[str, str, Any]]:
    """The name, caption and figure of each plot that says something about one environment."""
    from exploregym.experiments.plots import draw, knobs

    agents, columns = results._agents, group.series[0].entry.columns
    wanted = [("curves", group.metric), ("rates", "reward"), ("spread", group.metric)]
    wanted += [("pulls", group.metric)] if "pulls_0" in columns else []
    others = (c for c in summaries.headline(columns) if c not in ("reward", group.metric))
    for kind, metric in [*wanted, *(("curves", column) for column in others)]:
        name = kind if kind == "pulls" else f"{slug(metric)}-{kind}"
        yield name, _CAPTIONS[kind], draw(kind, [group._replace(metric=metric)], agents)
    for trials in results._groups(None, results._trials, group.env):
        for number, knob in enumerate(knobs(trials), 1):
            name = f"sensitivity-{number}-{slug(' '.join(knob))}"
            yield name, _CAPTIONS["sensitivity"], draw("sensitivity", [trials], agents, knob=knob)


def _troubles(results: "Results") -> list[str]:
    return summaries.troubles([*results._series, *results._trials])


def _without(rows: list[dict[str, Any]], *names: str) -> list[dict[str, Any]]:
    return [{name: value for name, value in row.items() if name not in names} for row in rows]


def _inline(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    source = importlib.resources.files(__package__).joinpath("report.html").read_text("utf-8")
    return environment.from_string(source, {"readable": tables.readable})
