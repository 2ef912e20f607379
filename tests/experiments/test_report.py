import csv
import html
import io
import json
import os
import re
import shutil
import subprocess

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import exploregym as eg
from exploregym.experiments import plots, tables

AWKWARD = ["<script>document.title='x'</script>", "$a_b^$ 5% & #|", "=SUM(A1:A9)", "_../é\\ü"]
ENV = "../<b>$x$</b>"


@pytest.fixture
def results():
    agents = [{"agent": "ucb1", "label": label} for label in AWKWARD[1:]]
    agents += [{"agent": "epsilon-greedy", "label": AWKWARD[0], "grid": {"epsilon": [0.1, 0.9]}}]
    env = {"env": "Bandit-Bernoulli-v0:n_arms=3", "label": ENV}
    study = {"title": AWKWARD[0], "steps": 20, "seeds": 3, "tuning_seeds": 2, "metrics": "pulls"}
    yield eg.run_study(study | {"environments": env, "agents": agents}, progress=False)
    pyplot.close("all")


def test_curves_show_the_means_and_the_bound(compare):
    results = compare(["ucb1", "thompson"])
    *lines, bound = results.plot(lower_bound=True).axes[0].lines
    for line, (_, curves) in zip(lines, results.curves.groupby("agent"), strict=True):
        assert line.get_ydata() == pytest.approx(curves.groupby("step").regret.mean().values)
    divergence = 0.2 * np.log(0.2 / 0.8) + 0.8 * np.log(0.8 / 0.2)
    assert bound.get_ydata()[-1] == pytest.approx(0.6 / divergence * np.log(30))
    pyplot.close("all")


def test_pulls_and_rates_show_the_runs(results):
    heights = [bar.get_height() for bar in results.plot("pulls").axes[0].patches]
    first = results.runs[results.runs.agent == AWKWARD[1]]
    assert heights[:3] == [first[f"pulls_{arm}"].mean() for arm in range(3)]
    rates = results.plot("reward", kind="rates").axes[0].lines[0].get_ydata()
    assert rates.sum() == pytest.approx(first.reward.mean())


def test_an_agent_keeps_its_colour_and_no_two_share_a_style():
    names = [f"agent {i}" for i in range(28)]
    assert plots.styles_of(names) == plots.styles_of(names[::-1])
    assert len({tuple(style.values()) for style in plots.styles_of(names).values()}) == 28


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "curve"}, "Did you mean 'curves'"),
        ({"kind": "pulls"}, 'metrics="pulls"'),
        ({"kind": "sensitivity"}, "a study with a grid"),
        ({"metric": "reward", "lower_bound": True}, "curves of regret"),
        ({"path": "figure.docx"}, "End it in"),
    ],
)
def test_a_plot_that_cannot_be_drawn_is_refused(compare, here, options, message):
    with pytest.raises(eg.InputError, match=message):
        compare().plot(**options)


def test_labels_stay_text_in_plots(results, tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        results.plot(path=tmp_path / "plot.svg")
    texts = re.findall(r"<text[^>]*>([^<]*)</text>", (tmp_path / "plot.svg").read_text())
    assert {*AWKWARD, ENV} <= set(map(html.unescape, texts))


def test_labels_stay_text_in_tables(results):
    labels = [row["agent"] for row in csv.DictReader(io.StringIO(results.table("csv")))]
    assert labels == [AWKWARD[1], "'=SUM(A1:A9)", AWKWARD[3], AWKWARD[0]]
    latex, markdown = results.table("latex"), results.table("markdown")
    assert r"\$a\_b\textasciicircum{}\$ 5\% \& \#\textbar{}" in latex
    assert r"\_../é\textbackslash{}ü" in latex
    assert r"\$a\_b^\$ 5% &amp; #\|" in markdown
    assert "<script>" not in latex + markdown + results._repr_html_()
    assert "&lt;script&gt;" in results._repr_html_()


def test_a_figure_is_rounded_to_what_its_interval_justifies():
    rows = [{"x": 1234.567, "x_low": 1233.333, "x_high": 1235.801}, {"x": -0.5}, {"x": 1e-17}]
    assert tables.readable(rows)[1] == [["1,234.6 ± 1.2"], ["-0.5"], ["0"]]
    assert tables.write(rows, "csv").splitlines()[2] == "-0.5,,"


def test_export_replaces_nothing_unasked(results, tmp_path, monkeypatch):
    monkeypatch.setattr("exploregym.experiments.report._figures", lambda *_: ())
    (table := tmp_path / "summary.tex").write_text("edited")
    with pytest.raises(eg.InputError, match="overwrite=True"):
        results.export(tmp_path)
    assert table.read_text() == "edited"
    results.export(tmp_path, overwrite=True)
    assert table.read_text("utf-8") == results.table("tex") == results.table("latex")


def test_export_writes_every_format_inside_its_folder(results, tmp_path):
    written = results.export(tmp_path / "paper")
    assert set(written) == {path for path in tmp_path.rglob("*") if path.is_file()}
    assert all(re.fullmatch(r"[a-z0-9-]+\.[a-z]+", path.name) for path in written)
    starts = {
        ".pdf": b"%PDF",
        ".png": b"\x89PNG",
        ".svg": b"<?xml",
        ".tex": rb"\begin",
        ".md": b"|",
    }
    assert {path.suffix for path in written} == {*starts, ".csv"}
    assert all(path.read_bytes().startswith(starts.get(path.suffix, b"")) for path in written)
    with (tmp_path / "paper" / "runs.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["regret"]) for row in rows] == results.runs.regret.tolist()


# A page of the test's own, which shows the report at two widths and writes down what it finds.
PROBE = """<iframe src="report.html" width="360"></iframe>
<iframe src="report.html" width="1200"></iframe>
<script>onload = () => {
  document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, root = page.documentElement;
    return {
      overflow: root.scrollWidth - root.clientWidth, scripts: page.scripts.length,
      title: page.title,
      images: [...page.images].map(img => img.naturalWidth > 0 && img.src.startsWith("data:")),
      cells: [...page.querySelectorAll("td")].map(cell => cell.textContent),
    };
  }));
};</script>"""


def test_the_page_works_in_a_browser_wide_and_narrow(results, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("chromium is not on PATH")
    results.report(tmp_path / "report.html")
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    line = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/user"]
    line.append((tmp_path / "probe.html").as_uri())
    dom = subprocess.run(line, capture_output=True, text=True, timeout=180, check=True).stdout
    narrow, wide = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    for page in (narrow, wide):
        assert (page["overflow"], page["scripts"], page["title"]) == (0, 0, AWKWARD[0])
        assert page["images"] == [True] * 6  # The environment, and five kinds of plot.
        assert set(AWKWARD) <= set(page["cells"])


def test_a_logarithmic_axis_starts_at_the_first_step(compare):
    results = compare("ucb1", steps=1000, seeds=1)
    steps, regrets = results.plot(log_x=True).axes[0].lines[0].get_data()
    assert steps[:5].tolist() == [1, 2, 5, 10, 20]
    assert regrets[1] == pytest.approx(0.6)  # Each arm has had one pull.
    even = list(range(10, 1001, 10))
    assert results.plot().axes[0].lines[0].get_xdata().tolist() == even
    assert results.curves.step.tolist() == even
