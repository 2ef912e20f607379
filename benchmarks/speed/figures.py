"""Measurements, and their Markdown tables."""

import dataclasses
import math


@dataclasses.dataclass
class Figure:
    """Ours beside the rivals'. With no `unit` it is a rate, and with one, less is better."""

    work: str
    size: str
    ours: float | None  # None if we refuse the problem.
    rivals: dict[str, float] = dataclasses.field(default_factory=dict)
    target: float | None = None  # For the ratio to the best rival.
    unit: str = ""

    def ratios(self):
        """How many times better we are than each rival, from the best rival down."""
        power = -1 if self.unit else 1
        rivals = self.rivals if self.ours else {}
        return sorted(((self.ours / theirs) ** power, name) for name, theirs in rivals.items())

    def margin(self):
        """Below 1 the target is missed. It is infinite where there is nothing to judge."""
        return self.ratios()[0][0] / self.target if self.target and self.ratios() else math.inf

    def cell(self):
        if self.ours is None:
            return "refused"
        value = f"{rounded(self.ours)} {self.unit}" if self.unit else abbreviated(self.ours)
        beside = ", ".join(f"{rounded(ratio)}× {name}" for ratio, name in self.ratios())
        text = f"{value} ({beside})" if beside else value
        return f"**{text}**" if self.margin() < 1 else text


@dataclasses.dataclass
class Remark(Figure):
    """A cell that is no measurement of time."""

    text: str = ""

    def cell(self):
        return self.text


def rounded(number):
    return f"{float(f'{number:.3g}' if number >= 100 else f'{number:.2g}'):,g}"


def abbreviated(rate):
    scale, suffix = (1e6, "M") if rate >= 1e6 else (1e3, "k") if rate >= 1e3 else (1, "")
    return rounded(rate / scale) + suffix


def markdown(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def table(figures):
    """A row for each work and a column for each size, with the worst margin first."""
    sizes, rows = list(dict.fromkeys(figure.size for figure in figures)), {}
    for figure in sorted(figures, key=Figure.margin):
        rows.setdefault(figure.work, {})[figure.size] = figure.cell()
    cells = [[work, *(row.get(size, "") for size in sizes)] for work, row in rows.items()]
    return markdown(["", *sizes], cells)


def overview(sections):
    """Each section's count of targets met and its worst figure, with the worst section first."""
    rows = []
    for name, figures in sections.items():
        if judged := sorted((f for f in figures if f.margin() < math.inf), key=Figure.margin):
            worst, met = judged[0], sum(figure.margin() >= 1 for figure in judged)
            cells = [f"{worst.work}, {worst.size}", worst.cell(), f"{rounded(worst.target)}×"]
            rows.append((worst.margin(), [f"`{name}`", f"{met} of {len(judged)}", *cells]))
    header = ["Section", "Targets met", "Worst case", "Its figure", "Its target"]
    return markdown(header, [row for _, row in sorted(rows)])
