"""Making reports with the command, and reading them in a browser. Import the fixtures with the rest."""

import re
import sys

import numpy as np
import pandas
import pytest
from click.testing import CliRunner

import fullrobin.cli
from fullrobin.views.outputs import write_outputs

SITES = ["Ayr", "Bath", "Cork", "Derby", "Ely", "Fife", "Goole", "Hull", "Iona", "Jarrow"]
TESTS = {
    "complement": ["--group", "site", "--drop", "year", "--train", ",".join(SITES[:8])],
    "groups": ["--group", "site", "--drop", "year", "--test", "Iona,Jarrow"],
    "file": ["--group", "site", "--drop", "year", "--train", ",".join(SITES[:8]), "--test-file", "later.csv"],
    "periods": ["--group", "year", "--drop", "site"],
}
SEARCHES = {
    "complete": [],
    "hansel": ["--search", "hansel", "--audit", "60"],
    "guided": ["--search", "guided", "--budget", "50", "--audit", "60"],
    "sample": ["--search", "sample", "--budget", "120"],
    "quick": ["--search", "quick"],
}
READ_MARKS = """(marks, [scale, name]) =>
  marks.map((mark) => mark.closest("svg").scale(scale).invert(+mark.getAttribute(name)))"""
READ_CELLS = """(rows) => rows.map((row) =>
  [...row.cells].map((cell) => [...cell.childNodes].map((part) => part.textContent).join(" ")))"""
OVERLAPS = """() => [...document.querySelectorAll("[aria-label$='axis tick label']")].flatMap((axis) =>
  d3.pairs([...axis.children]).filter((pair) => {
    const [a, b] = pair.map((label) => label.getBoundingClientRect());
    const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
    return across > 2 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  }).map(([a]) => a.textContent))"""
CUT_OFF = """() => [...document.querySelectorAll("td, .chart text")].filter((each) => {
  const box = each.getBoundingClientRect();
  return box.width && (box.left < 0 || box.right > innerWidth);
}).map((each) => each.textContent)"""


def written(findings, folder):
    write_outputs(findings, folder)
    return folder / "report.html"


def subsets_of(folder):
    return pandas.read_csv(folder / "subsets.csv", dtype={"vector": str})


def figures(text):
    plain = text.replace(",", "").replace("\N{MINUS SIGN}", "-")
    return [float(each) for each in re.findall(r"-?\d[\d.]*(?:e[-+]?\d+)?", plain)]


def drawn(page, selector, scale, name):
    """The values that marks stand at."""
    return np.array(page.eval_on_selector_all(selector, READ_MARKS, [scale, name]))


def cells(page, section):
    """Of the first table. A figure's range follows it, after a space."""
    return page.locator(f"{section} table").first.locator("tbody tr").evaluate_all(READ_CELLS)


def saved(page, selector, folder):
    with page.expect_download() as download:
        page.click(selector)
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def assert_whole(page, width):
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    page.evaluate("new Promise((done) => setTimeout(() => requestAnimationFrame(done)))")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(CUT_OFF) == [] and page.evaluate(OVERLAPS) == []
    assert page.locator(".chart").count() == page.locator(".chart:has(svg)").count()
    faults = r".{0,80}(?:\bNone\b(?! of| here)|NaN|\bnan\b|undefined|null|Infinity|verdicts).{0,40}"
    assert not (found := re.search(faults, page.inner_html("main"))), found[0]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder with a table, of ten sites and as many years."""
    folder, random = tmp_path_factory.mktemp("private"), np.random.default_rng(3)
    site, x = np.repeat(np.arange(10), 24), random.normal(size=(240, 2))
    y = 50 + x @ [0.8, -0.5] + 0.6 * random.normal(size=10)[site] + random.normal(size=240)
    table = pandas.DataFrame(
        {"site": np.array(SITES)[site], "year": 2000 + site, "a": x[:, 0], "b": x[:, 1], "y": y}
    )
    table.to_csv(folder / "trial.csv", index=False)
    table[site >= 8].to_csv(folder / "later.csv", index=False)
    return folder


@pytest.fixture
def command(study, monkeypatch):
    """Runs fullrobin in this process, in the table's folder."""
    monkeypatch.chdir(study)

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["fullrobin", *map(str, words)])
        done = CliRunner().invoke(fullrobin.cli.cli, sys.argv[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output

    return call


@pytest.fixture
def run(study, command):
    """Gives the output folder. A run that an earlier test made is not made again."""

    def call(*options, table="trial.csv", target="y"):
        folder = study / re.sub(r"\W", "", "".join([table, target, *options]))
        if not folder.exists():
            command(
                "run", study / table, "--target", target, "--learner", "linear", *options, "--out", folder
            )
        return folder

    return call
