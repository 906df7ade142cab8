"""What a page must not hold, since it is passed on."""

import json
import re

import numpy as np
import pandas
import pytest

from support.browser import browser, open_report  # noqa: F401
from support.commands import fullrobin
from support.pages import assert_whole, cells, command, figures, study  # noqa: F401

LINE = "support.learners:Line"


@pytest.mark.parametrize(
    "job",
    [
        ["run", "--learner", LINE, "--param", "raise_on=21"],
        ["compare", "--model", "linear", "--model", f"{LINE} raise_on=21"],
        ["committee", "--learner", LINE, "--param", "raise_on=89", "--method=group-cv", "--members=5"],
    ],
    ids=lambda job: job[0],
)
def test_a_learners_message_stays_out_of_the_page(job, tmp_path):
    site, (x, y) = np.arange(5).repeat([20, 21, 22, 23, 24]), np.random.default_rng(0).normal(size=(2, 110))
    rows = (f"s{each[0]},{each[1]},{each[2]}" for each in zip(site, x, y, strict=True))
    (tmp_path / "t.csv").write_text("\n".join(["site,x,y", *rows]))
    done = fullrobin(*job, "t.csv", "--target=y", "--group=site", "--threads=1", "--out=out", cwd=tmp_path)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "told to raise" in done.stdout and "told to raise" in (tmp_path / "out/summary.json").read_text()
    assert "told to raise" not in page and "see summary.json" in page


SECRET = 4321.0


def table_with_a_lone_row(folder, lone):
    """Six sites of 20 rows, and then one of a single row."""
    random, site = np.random.default_rng(0), np.repeat([*"ABCDEF", "lone"], [20] * 6 + [1])
    x, noise, other = random.normal(size=(3, len(site)))
    y = np.where(site == "lone", lone, x + noise)
    frame = pandas.DataFrame({"site": site, "x": x, "y": y})
    frame.to_csv(folder / "t.csv", index=False)
    frame.assign(first=x, second=x + other).drop(columns="x").to_csv(folder / "judged.csv", index=False)


def run_by_site(fullrobin_here, folder, *options):
    job = ["--target=y", "--group=site", "--learner=linear", *options]
    fullrobin_here("run", folder / "t.csv", *job, "--out", folder / "out")


def numbers_in(path):
    page = path.read_text(encoding="utf-8")
    held = re.search("(?s)<main>.*</main>", page)[0] + re.search('(?s)id="data">.*?</script>', page)[0]
    return np.array(
        [each.replace(",", "") for each in re.findall(r"\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\d+(?:\.\d+)?", held)],
        float,
    )


@pytest.mark.parametrize(
    "job",
    [
        "run t.csv --learner linear",
        "run t.csv --learner linear --test F,lone",
        "run t.csv --learner linear --search hansel",
        "compare t.csv --model linear --model mlp",
        "committee t.csv --learner linear",
        "judge judged.csv --prediction first",
        "judge judged.csv --prediction first --prediction second",
    ],
)
def test_no_figure_gives_a_lone_rows_target_away(job, command, tmp_path, monkeypatch):  # noqa: F811
    """Any error or bias on that row alone is near its target, and no other figure is."""
    table_with_a_lone_row(tmp_path, SECRET)
    monkeypatch.chdir(tmp_path)
    command(*job.split(), "--target=y", "--group=site", "--metric=mae", "--out=out")
    summary = (tmp_path / "out/summary.json").read_text(encoding="utf-8")
    assert (
        job.startswith("committee")
        or np.abs(np.array(re.findall(r"\d+\.\d+", summary), float) - SECRET).min() < 10
    )
    for page in (tmp_path / "out").rglob("report.html"):
        numbers = numbers_in(page)
        assert len(numbers) > 50 and np.abs(numbers - SECRET).min() > 10


def test_a_lone_row_is_pooled_with_the_next_smallest_group(command, tmp_path, open_report):  # noqa: F811
    """The total less the other groups would give it away."""
    table_with_a_lone_row(tmp_path, 3.0)
    run_by_site(command, tmp_path, "--metric=mae")
    shown = cells(open_report(tmp_path / "out/report.html"), "#gain")
    assert [row[1] for row in shown] == ["121", *["20"] * 5, "21"] and shown[-1][0] == "The 2 smallest"
    held_out = pandas.read_csv(tmp_path / "out/predictions.csv")
    pooled = held_out[~("site " + held_out.group).isin([row[0] for row in shown])]
    assert figures(shown[-1][2])[0] == pytest.approx(
        (pooled.prediction - pooled.target).abs().mean(), rel=0.005
    )


def test_a_test_of_under_five_rows_gets_no_figures(command, tmp_path):  # noqa: F811
    table_with_a_lone_row(tmp_path, SECRET)
    run_by_site(command, tmp_path, "--test=lone", "--metric=mae")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "This page shows no figures, since the test has only 1 row." in page and not re.search(
        r"4,?3[12]\d", re.sub("(?s)<script>.*?</script>", "", page)
    )


@pytest.mark.parametrize("testing", [[], ["--test=F,lone"]])
def test_no_error_is_tied_to_a_subset_beside_a_small_group(testing, command, tmp_path, open_report):  # noqa: F811
    """A model's error on all its test rows, less those on the large groups, would be the lone row's."""
    table_with_a_lone_row(tmp_path, 3.0)
    run_by_site(command, tmp_path, *testing)
    page = open_report(tmp_path / "out/report.html")
    data = json.loads(page.text_content("#data"))
    assert data["transfer"] is data["subsets"]["members"] is data["subsets"]["download"] is None
    assert set(data["chains"]["errors"] + data["chains"]["baselines"]) == {None}
    assert max(data["subsets"]["counts"]) == len(data["subsets"]["sizes"]) - 1
    assert page.locator("#errors .marked > *").count() == len(data["subsets"]["counts"]) > 20
    for _ in range(2):
        page.press("#chains", "ArrowUp")
    assert re.fullmatch("Passes|Fails", page.text_content("#pointed b"))
    assert_whole(page, 1000)


def test_a_short_last_period_hides_only_the_subsets(command, tmp_path, open_report):  # noqa: F811
    year = np.repeat(np.arange(2012, 2019), [30] * 6 + [2])
    x, noise = np.random.default_rng(0).normal(size=(2, len(year)))
    pandas.DataFrame({"year": year, "x": x, "y": 5 * x + noise}).to_csv(tmp_path / "t.csv", index=False)
    command(
        "run", tmp_path / "t.csv", "--target=y", "--group=year", "--learner=linear", "--out", tmp_path / "out"
    )
    page = open_report(tmp_path / "out/report.html")
    assert page.text_content("h1").startswith("Better") and "too few rows to show" in page.text_content(
        "header"
    )
    assert not page.locator("#sizes, #groups, #map").count() and "pass" not in page.text_content("#paragraph")
    assert_whole(page, 1000)


def test_a_lone_rows_class_is_not_named_in_the_findings(command, tmp_path, open_report):  # noqa: F811
    table_with_a_lone_row(tmp_path, SECRET)
    table = pandas.read_csv(tmp_path / "t.csv")
    table.assign(y=np.select([table.y == SECRET, table.y > 0], ["Huntington", "flu"], "cold")).to_csv(
        tmp_path / "t.csv", index=False
    )
    run_by_site(command, tmp_path)
    header = open_report(tmp_path / "out/report.html").text_content("header")
    assert "a class that the model was never trained on" in header and "Huntington" not in header


@pytest.mark.parametrize("job", ["run --learner=linear", "compare --model=linear --model=mlp"])
@pytest.mark.parametrize(
    ("column", "rows"),
    [("site", [30, 1, 1, 1]), ("year", [30] * 5 + [2]), ("year", [12] * 9 + [1])],
    ids=["one large site", "a short last year", "a short year among those held back"],
)
def test_no_group_gets_a_value_that_tells_of_few_rows(job, column, rows, command, tmp_path):  # noqa: F811
    x, noise = np.random.default_rng(0).normal(size=(2, sum(rows)))
    group = np.repeat(2010 + np.arange(len(rows)), rows)
    pandas.DataFrame({column: group, "x": x, "y": 5 * x + noise}).to_csv(tmp_path / "t.csv", index=False)
    command(*job.split(), tmp_path / "t.csv", "--target=y", "--group", column, "--out", tmp_path / "out")
    pages = [path.read_text(encoding="utf-8") for path in (tmp_path / "out").rglob("report.html")]
    assert pages and not re.search("helps most|Average fall|subsets that (pass|it wins)</", "".join(pages))
