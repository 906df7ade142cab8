"""What a page says is true of the run's own outputs, and the commands that it gives do what it says."""

import csv
import io
import json
import re
import shlex
import shutil

import numpy as np
import pandas
import pytest

from support.browser import browser, open_report  # noqa: F401
from support.commands import fullrobin
from support.finished_runs import RUGGED, named_run
from support.pages import (  # noqa: F401
    SEARCHES,
    SITES,
    TESTS,
    assert_whole,
    cells,
    command,
    figures,
    run,
    saved,
    study,
    subsets_of,
    written,
)

# ruff: noqa: F811

slow = pytest.mark.slow


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("test", ["complement", pytest.param("groups", marks=slow)])
def test_the_sliders_command_gives_what_the_slider_shows(
    test, run, command, tmp_path, monkeypatch, open_report
):
    folder = shutil.copytree(run(*TESTS[test], "--metric", "rmse"), tmp_path / "run")
    page, shown = open_report(folder / "report.html"), {}
    for stop in np.linspace(0, int(page.get_attribute("#slider", "max")), 5).round():
        page.fill("#slider", f"{stop:.0f}")
        shown[page.text_content("#asking")] = figures(page.text_content("#passing"))[0]
    assert len(set(shown.values())) > 2
    monkeypatch.chdir(folder)
    for line, passing in shown.items():
        command(*shlex.split(line)[1:])
        assert subsets_of(folder).passed.sum() == passing
    asked = summary_of(folder)
    command("report", ".", "--tolerance", "baseline")
    command(*shlex.split(asked["command"])[1:])
    assert summary_of(folder)["passed_share"] == asked["passed_share"]
    assert shlex.split(asked["run_command"])[1] == "run"


@pytest.mark.parametrize("test", ["complement", "groups"])
def test_a_tolerance_may_be_a_multiple_of_the_guesss_error(test, run):
    rows = subsets_of(run(*TESTS[test], "--metric", "rmse", "--tolerance", "0.8x"))
    assert 0 < rows.passed.mean() < 1
    assert (rows.passed == (rows.test_error <= 0.8 * rows.baseline_error)).all()


def test_the_groups_that_help_and_hurt_most_are_named_by_their_column(run, study, open_report):
    table = pandas.read_csv(study / "trial.csv")
    table.assign(store=table.year - 1999).to_csv(study / "stores.csv", index=False)
    folder = run("--group=store", "--drop=year,site", "--test=9,10", "--metric=rmse", table="stores.csv")
    errors = subsets_of(folder).set_index("vector").test_error
    errors["0" * 8] = summary_of(folder)["baseline_error"]
    holds = np.array([list(vector) for vector in errors.index]) == "1"
    falls = [errors[~has].mean() - errors[has].mean() for has in holds.T]
    assert re.search(
        rf"store {np.argmax(falls) + 1} helps most: it lowers the rmse by {max(falls):.2g} on average, "
        rf"and store {np.argmin(falls) + 1} (hurts most|helps least)",
        open_report(folder / "report.html").text_content("header"),
    )


@slow
@pytest.mark.parametrize("search", ["guided", "hansel", "sample"])
def test_the_learning_curve_has_a_gap_where_it_has_no_value(search, run, open_report):
    page = open_report(run(*TESTS["complement"], *SEARCHES[search], "--metric", "rmse") / "report.html")
    outlook = json.loads(page.text_content("#data"))["outlook"] or {"points": []}
    known = "".join("x" if point["error"] is not None else " " for point in outlook["points"])
    lines = page.locator("#outlook-chart [aria-label=line] path:not([stroke-dasharray])").all()
    assert sum(line.get_attribute("d").count("L") for line in lines[:1]) == len(re.findall("x(?=x)", known))


@slow
@pytest.mark.parametrize(
    ("search", "words"),
    [
        ("complete", "We also trained it on each of the 254 subsets of the groups."),
        ("sample", "We also trained it on {} of the 254 subsets of the groups, drawn at random."),
        ("hansel", "We also trained it on {} of the 254 subsets of the groups, chosen along Hansel chains"),
        ("guided", "We also trained it on {} of the 254 subsets of the groups, chosen by a surrogate model"),
    ],
)
def test_the_paragraph_says_which_subsets_were_trained(search, words, run, open_report):
    folder = run(*TESTS["complement"], *SEARCHES[search], "--metric", "rmse")
    measured = (subsets_of(folder).status == "measured").sum()
    assert words.format(measured) in open_report(folder / "report.html").text_content("#paragraph")


@pytest.mark.parametrize("job", ["run", pytest.param("committee", marks=slow)])
def test_the_paragraph_says_how_a_forecast_was_made(job, command, tmp_path, open_report):
    days = np.datetime64("2001-01-01") + np.arange(4 * 365)
    price = 500 + np.random.default_rng(1).normal(size=len(days)).cumsum()
    pandas.DataFrame({"day": days, "price": price}).to_csv(tmp_path / "prices.csv", index=False)
    options = "--target price --group day --period year --every week --lags 3 --changes --learner linear"
    command(job, tmp_path / "prices.csv", *options.split(), "--out", tmp_path / "out")
    words = open_report(tmp_path / "out/report.html").text_content("#paragraph")
    for part in ("last row of each week", "latest 3 known values of price", "as changes", "forwards in time"):
        assert part in words
    verdict = summary_of(tmp_path / "out")["verdict"]
    assert ("did best" in words) == (
        min(each["error"] for each in verdict["rivals"]) == verdict["baseline_error"]
    )


@slow
@pytest.mark.parametrize("target", ["y", "high"])
def test_a_committees_page_gives_all_that_it_takes_to_predict(
    target, command, study, tmp_path, monkeypatch, open_report
):
    table = pandas.read_csv(study / "trial.csv").assign(high=lambda rows: np.where(rows.y > 50, "yes", "no"))
    table[["site", "a", "b", target]].to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.chdir(tmp_path)
    command("committee", "t.csv", "--target", target, "--group=site", "--learner=linear", "--out=sent")
    page = open_report(tmp_path / "sent/report.html")
    assert "with the columns a and b." in page.text_content("#predict")
    (tmp_path / "model").mkdir()
    shutil.copy(tmp_path / "sent/run.sqlite", "model")
    table[["a", "b"]].head(7).to_csv("new.csv", index=False)
    printed = fullrobin(*shlex.split(page.text_content("#predict pre"))[1:], cwd=tmp_path).stdout
    assert pandas.read_csv(io.StringIO(printed)).dropna().shape[0] == 7
    verdict = summary_of(tmp_path / "sent")["verdict"]
    gain, low, high = figures(" ".join(cells(page, "#gain")[0][1:]))
    assert [gain, low, high] == pytest.approx([verdict["gain"], *verdict["gain_interval"]], rel=0.05)


@slow
def test_an_input_gets_one_answer_with_its_size(command, tmp_path, open_report):
    """It lowers the error in every store, but one of them is far noisier than the rest."""
    store = np.repeat(np.arange(1, 5), 80)
    loyalty, price, noise = np.random.default_rng(0).normal(size=(3, 320))
    y = loyalty + price + noise * np.where(store == 4, 2, 0.5)
    pandas.DataFrame({"store": store, "loyalty": loyalty, "price": price, "y": y}).to_csv(
        tmp_path / "t.csv", index=False
    )
    options = ["--target=y", "--group=store", "--metric=rmse", "--model=linear drop=loyalty"]
    command("compare", tmp_path / "t.csv", *options, "--out", tmp_path / "out")
    page = open_report(tmp_path / "out/report.html")
    low, high = sorted(model["error"] for model in summary_of(tmp_path / "out")["models"])
    said = f"Without loyalty, the error of linear is {high / low - 1:.0%} higher"
    assert said in page.text_content(
        "header"
    ) and "higher in all 4 groups, which are too few" in page.text_content("header")
    assert cells(page, "#inputs")[0][-1] == "helps in all 4"
    assert "behind in all 4" in page.text_content("#models tbody")
    everything = " ".join(
        page.locator("header dd, #models tbody, #inputs tbody, #pairs tbody").all_text_contents()
    )
    assert not re.search("tied|cannot be shown to need|cannot tell it", everything)


@slow
def test_a_table_is_copied_or_saved_and_holds_no_formula(tmp_path, open_report):
    page = open_report(written(named_run(["=1+1", "x, y"], RUGGED), tmp_path))
    page.click("#groups summary:text('Show the figures')")
    with saved(page, "#groups [data-table=csv]", tmp_path).open(encoding="utf-8-sig", newline="") as file:
        head, *rows = csv.reader(file)
    assert head[:2] == ["Group", "Average fall"] and [row[0] for row in rows[:2]] == ["'=1+1", "x, y"]
    values = [each["banzhaf"] for each in summary_of(tmp_path)["group_values"]]
    assert [float(row[1]) for row in rows] == pytest.approx(values, abs=0.001)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#groups [data-table=copy]")
    page.wait_for_selector("text=Copied")
    assert [line.split("\t") for line in page.evaluate("navigator.clipboard.readText()").split("\n")] == [
        head,
        *rows,
    ]


@slow
def test_long_names_stay_distinct_on_a_phone(run, study, open_report):
    table = pandas.read_csv(study / "trial.csv")
    table.assign(site="The teaching hospital of " + table.site + " and its district").to_csv(
        study / "long.csv", index=False
    )
    page = open_report(run("--group=site", "--drop=year", table="long.csv") / "report.html", 390)
    for chart, rows in (("gain", 11), ("values", 10), ("transfer", 10)):
        labels = page.locator(f"#{chart}-chart [aria-label='y-axis tick label'] text").all_text_contents()
        assert len(set(labels)) == rows
    assert_whole(page, 390)
