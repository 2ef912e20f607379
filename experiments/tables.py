"""Rows of figures as text, Markdown, LaTeX or CSV, in which a label is only ever text."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from exploregym.errors import unknown

Row = dict[str, Any]
SUFFIXES = {"csv": ".csv", "markdown": ".md", "latex": ".tex", "text": ".txt"}
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}
# pdfLaTeX reads accented letters, but not Greek ones.
_GREEK = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi"
_LATEX |= {chr(ord("α") + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split())}
_GREEK = "pi rho varsigma sigma tau upsilon varphi chi psi omega"
_LATEX |= {chr(ord("π") + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split())}


def write(rows: list[Row], format: str) -> str:
    format = next((name for name, end in SUFFIXES.items() if end == f".{format}"), format)
    if format not in SUFFIXES:
        raise unknown("table format", format, SUFFIXES)
    if format == "csv":
        file = io.StringIO()
        names = _names(rows)
        write_csv(file, names, ([row.get(name) for name in names] for row in rows))
        return file.getvalue()
    header, body, numeric = readable(rows)
    escape: Any = {"markdown": _markdown, "latex": _latex, "text": str}[format]
    lines = [[escape(" ".join(cell.split())) for cell in line] for line in (header, *body)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    pads: list[Any] = [str.rjust if right else str.ljust for right in numeric]
    top, *rest = ([pad(*x) for pad, *x in zip(pads, line, widths, strict=True)] for line in lines)
    if format == "text":
        return "".join("  ".join(line).rstrip() + "\n" for line in (top, *rest))
    if format == "markdown":
        rule = ["-" * (w - 1) + ":-"[not right] for w, right in zip(widths, numeric, strict=True)]
        return "".join(f"| {' | '.join(line)} |\n" for line in (top, rule, *rest))
    first, *others = (" & ".join(line) + r" \\" for line in (top, *rest))
    begin = r"\begin{tabular}{" + "".join("lr"[right] for right in numeric) + "}"
    return "\n".join([begin, r"\hline", first, r"\hline", *others, r"\hline", "\\end{tabular}\n"])


def write_csv(file: Any, names: list[str], lines: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_inert, names))
    writer.writerows(map(_inert, line) for line in lines)


def readable(rows: list[Row]) -> tuple[list[str], list[list[str]], list[bool]]:
    """The header, the cells with each interval beside its figure, and which columns are numbers."""
    everything = _names(rows)
    ends = {f"{name}_{end}" for name in everything for end in ("low", "high")}
    names = [name for name in everything if name not in ends]
    body = [[_cell(row, name) for name in names] for row in rows]
    numeric = [not any(isinstance(row.get(name), str | bool) for row in rows) for name in names]
    return names, body, numeric


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)


def slug(label: str) -> str:
    """A label as part of a file's name, on any system."""
    letters = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", letters.lower())[:60].strip("-") or "unnamed"


def _names(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _cell(row: Row, name: str) -> str:
    value = row.get(name)
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, str | int):
        return value if isinstance(value, str) else f"{value:,}"
    if value is None or math.isnan(value):
        return "-"
    low, high = row.get(f"{name}_low", math.nan), row.get(f"{name}_high", math.nan)
    if not high > low or math.isclose(low, high, abs_tol=1e-12):
        value = round(value, 12) + 0.0
        return f"{value:,.0f}" if abs(value) >= 1000 or value.is_integer() else f"{value:.3g}"
    # Two digits of the interval are all that it can justify.
    digits = min(max(1 - math.floor(math.log10((high - low) / 2)), 0), 6)
    if math.isclose(high - value, value - low, rel_tol=1e-6):
        return f"{value:z,.{digits}f} ± {high - value:,.{digits}f}"
    return f"{value:z,.{digits}f} [{low:z,.{digits}f}, {high:z,.{digits}f}]"


def _inert(value: Any) -> Any:
    """A spreadsheet takes text that starts with an apostrophe for text, and not for a formula."""
    if isinstance(value, str):
        return f"'{value}" if re.match(r"\s*[=+\-@]|[\t\r]", value) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def _markdown(text: str) -> str:
    if re.fullmatch(r"[-\d.,\[\] ]*", text):
        return text
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", text)


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
