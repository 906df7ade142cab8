"""report.html in real browsers, against the run's other files. A quick core, and the rest marked slow."""

import csv
import itertools
import json
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest

import fullrobin
from fullrobin.coordinator.roundrobin.findings.summary import SeedNoise
from fullrobin.coordinator.roundrobin.search.lattice import hansel_chains
from fullrobin.views.html.roundrobin import notebook_html, report_html
from fullrobin.views.text.roundrobin import opening_of

from support.browser import browser, firefox, open_report  # noqa: F401
from support.fakes import BASELINE, fake_run
from support.finished_runs import AWKWARD, KINDS, RUGGED, named_run, run_of, with_summary
from support.pages import (  # noqa: F401
    SEARCHES,
    SITES,
    TESTS,
    assert_whole,
    cells,
    command,
    drawn,
    figures,
    run,
    saved,
    study,
    subsets_of,
    written,
)

# ruff: noqa: F811

slow = pytest.mark.slow
FORMAT_1 = Path(__file__).parents[2] / "stored" / "format-1"
READ_EVERY_STOP = """() => {
  const slider = document.getElementById("slider"), ids = ["tolerance", "passing", "passing-meaning"];
  return d3.range(+slider.max + 1).map((value) => {
    Object.assign(slider, {value}).dispatchEvent(new Event("input"));
    return ids.map((id) => document.getElementById(id).textContent);
  });
}"""


def each_of(cases, quick):
    return [pytest.param(*case, marks=[] if case in quick else [slow]) for case in cases]


@pytest.mark.parametrize(
    ("kind", "width"), each_of([(kind, 390) for kind in KINDS], [("awkward", 390), ("not begun", 390)])
)
def test_every_kind_of_run_is_whole_on_a_phone(kind, width, tmp_path, open_report):
    page = open_report(written(run_of(kind), tmp_path), width)
    assert page.locator(".verdict > *").all_text_contents() == str(opening_of(run_of(kind).summary)).split(
        "\n"
    )
    assert_whole(page, width)


@pytest.mark.parametrize("width", [390, pytest.param(1000, marks=slow)])
def test_the_first_screen_has_three_short_lines_and_the_forest_plot(width, run, open_report):
    page = open_report(run(*TESTS["complement"]) / "report.html", width, unfolded=False)
    answer, size, reach = page.locator(".verdict > *").all_text_contents()
    assert answer == "Better: a linear model predicts y better than any simple guess."
    assert re.fullmatch(r"\d+% less error than the training mean \(.*; 95% interval \d+% to \d+%\)\.", size)
    assert reach == "It holds only for new groups like these (8 groups by site, each left out in turn)."
    assert page.locator("#gain-chart [aria-label=dot] circle").first.bounding_box()["y"] < 600
    assert not re.search("(?i)seed|prun|verdict|tolerance|baseline", page.text_content("header"))
    assert page.locator("#sizes .chart").first.is_visible() and not page.locator("#chains").is_visible()
    assert_whole(page, width)
    assert page.locator(".stacked td[data-label=Gain]").count() == 9 * (width == 390)


@pytest.mark.parametrize(
    ("test", "search"),
    each_of(itertools.product(TESTS, SEARCHES), [("complement", "complete"), ("groups", "guided")]),
)
def test_each_figure_is_right_or_has_its_range(test, search, run, study, open_report):
    folder = run(*TESTS[test], *SEARCHES[search], "--metric", "rmse")
    page = open_report(folder / "report.html")
    check_the_gains(page, folder, pandas.read_csv(study / "trial.csv"), test)
    if search == "quick":
        assert not page.locator("#sizes, #tolerances, #sets, #map").count()
        return
    rows, truth = subsets_of(folder), subsets_of(run(*TESTS[test], "--metric", "rmse"))
    for each in (rows, truth):
        each["drawn"] = each.test_error / (each.baseline_error if test == "complement" else 1)
    check_the_dots(page, rows[rows.status == "measured"])
    covered = check_the_sizes(page, truth) + check_the_slider(page, truth)
    assert not covered if search == "complete" else np.mean(covered) >= 0.9
    assert (check_the_borders(page, rows) == 0) == (search == "sample" or rows.passed.nunique() == 1)
    for said, share in zip(
        page.locator("#agreement td span").all_text_contents(),
        pandas.crosstab(truth.train_error >= truth.baseline_error, truth.passed == 0, normalize=True)
        .reindex(index=[False, True], columns=[False, True], fill_value=0)
        .to_numpy()
        .ravel(),
        strict=False,
    ):
        assert " to " in said if search != "complete" else said.startswith(str(round(share * len(truth))))


def check_the_gains(page, folder, table, test):
    held_out = pandas.read_csv(folder / "predictions.csv", dtype={"group": str})
    column = table.year.astype(str) if test == "periods" else table.site
    first_eight = column.isin(SITES[:8])
    means = {
        group: table.y[column < group if test == "periods" else first_eight & (column != group)].mean()
        for group in held_out.group.unique()
    }
    squares = (
        pandas.DataFrame(
            {
                "own": held_out.prediction - held_out.target,
                "guess": held_out.group.map(means) - held_out.target,
            }
        )
        ** 2
    )
    errors = np.vstack([squares.mean(), squares.groupby(held_out.group).mean()]) ** 0.5
    gains = errors[:, 1] - errors[:, 0]
    assert drawn(page, "#gain-chart [aria-label=dot] circle", "x", "cx") == pytest.approx(gains)
    shown = [[figures(cell)[0] for cell in row[2:4]] for row in cells(page, "#gain")]
    assert np.array(shown) == pytest.approx(errors, rel=0.005)
    for place in (".verdict", "#paragraph"):
        words = page.text_content(place)
        said = re.search(r"rmse(?:\) is)? (\S+) against (\S+?)[,;)][\s.]", words)
        assert list(map(float, said.groups())) == pytest.approx(errors[0], rel=0.005)
        assert f"{gains[0] / errors[0, 1]:.0%} less" in words


def check_the_borders(page, rows):
    """Each set is what its caption says, by the run's own subsets. Returns how many there are."""
    sets = rows.groups.str.split(" | ", regex=False).map(set)
    for side, passes in ((":first-child", 1), (":last-child", 0)):
        for item in page.locator(f"#sets .pair > {side} li").all():
            names = set(item.locator(".chip").all_text_contents())
            names = set().union(*sets) - names if item.text_content().lstrip().startswith("All") else names
            (row,) = rows[sets == names].itertuples()
            assert item.locator("small").all_text_contents() == [f"{row.status}, not measured"] * (
                row.status != "measured"
            )
            beyond = rows.passed[sets < names if passes else sets > names]
            assert row.passed == passes and not (beyond == passes).any()
    return page.locator("#sets li").count()


def check_the_dots(page, measured):
    (line,) = drawn(page, "#errors .tolerance line", "y", "y1")
    passes = drawn(page, "#errors .marked circle[fill='var(--blue)']", "y", "cy")
    fails = drawn(page, "#errors .marked circle[fill='var(--orange)']", "y", "cy")
    assert page.locator("#errors .marked > *").count() == len(measured)
    assert sorted(passes) == pytest.approx(sorted(measured.drawn[measured.passed == 1]))
    assert (passes < line).all() and (fails >= line).all()


def check_the_sizes(page, truth):
    """Each figure is exact, missing or has a range. Returns whether each range covers the truth."""
    covered = []
    for row, (_, some) in zip(cells(page, "#sizes"), truth.groupby("size"), strict=True):
        for cell, true, slack in (
            (row[3], 100 * some.passed.mean(), 0.051),
            (row[4], some.drawn.median(), 1e-4),
        ):
            match figures(cell):
                case [figure]:
                    assert figure == pytest.approx(true, abs=slack)
                case [_, low, high]:
                    covered.append(low - slack <= true <= high + slack)
    return covered


def check_the_slider(page, truth):
    if not page.locator("#slider").count():
        assert "cannot tell" in page.text_content("#tolerances")
        return []
    share = re.search(r"[\d.]+%", page.text_content("header dt:text-is('Subsets') + dd"))[0]
    assert share in page.text_content(".readings")
    covered, readings = [], page.evaluate(READ_EVERY_STOP)
    assert len(readings) > 25
    for tolerance, passing, meaning in readings:
        passes = truth.drawn <= figures(tolerance)[0]
        if "estimated" in meaning:
            low, high = figures(meaning)[-2:]
            covered.append(low - 0.1 <= 100 * passes.mean() <= high + 0.1)
        else:
            assert figures(passing) == [passes.sum()]
    return covered


@slow
def test_the_matrix_and_the_learning_curve_agree_with_the_subsets(run, open_report):
    folder = run(*TESTS["complement"], "--metric", "rmse")
    page, rows = open_report(folder / "report.html"), subsets_of(folder)
    matrix = np.array(page.locator("#transfer-chart [aria-label=text] text").all_text_contents(), float)
    alone = rows[rows["size"] == 1].test_error.to_numpy()[::-1]
    assert (matrix.reshape(8, 7) ** 2).mean(axis=1) ** 0.5 == pytest.approx(alone, rel=0.005)
    *curve, ahead = drawn(page, "#outlook-chart [aria-label=dot] circle", "y", "cy")
    assert curve == pytest.approx(((rows.test_error**2).groupby(rows["size"]).mean() ** 0.5).tolist())
    assert ahead == pytest.approx(json.loads((folder / "summary.json").read_text())["more_groups"]["error"])


@slow
def test_calibration_agrees_with_the_predictions(run, study, open_report):
    table = pandas.read_csv(study / "trial.csv")
    table.assign(y=np.where(table.y > 50, "yes", "no")).to_csv(study / "classes.csv", index=False)
    folder = run(*TESTS["complement"], "--search", "quick", table="classes.csv")
    page, held_out = open_report(folder / "report.html"), pandas.read_csv(folder / "predictions.csv")
    held_out = held_out.sort_values("p(yes)").assign(event=lambda rows: rows.target == "yes")
    bands = (
        held_out[["p(yes)", "event"]]
        .groupby(np.searchsorted(192 * np.arange(1, 10) // 10, np.arange(192), "right"))
        .mean()
    )
    for scale, column in zip("xy", bands, strict=True):
        assert drawn(page, "#calibration-chart circle", scale, f"c{scale}") == pytest.approx(
            bands[column].tolist()
        )
    assert "Share of rows with y = yes" in page.text_content("#calibration")


@slow
def test_a_harmful_group_is_named_with_its_rows(run, study, open_report):
    table = pandas.read_csv(study / "trial.csv")
    table.loc[[50, 60], "y"] += 90
    table.to_csv(study / "typos.csv", index=False)
    page = open_report(run(*TESTS["complement"], table="typos.csv") / "report.html")
    assert re.match(
        r"Cork hurts: .* rows (52 and 62|62 and 52) lie far out", page.text_content("#unusual .harmful")
    )


@slow
def test_the_bars_say_what_they_draw_and_are_grey_where_most_subsets_disagree(tmp_path, open_report):
    def errors(members):
        """The first group rescues single groups, and slightly harms all larger subsets."""
        sizes = members.sum(axis=1)
        return np.where(sizes, 1 + 0.01 * members[:, 0] + 5 * (sizes == 1) - 0.1 * members[:, 1], BASELINE)

    page = open_report(written(fake_run(6, errors), tmp_path))
    others = np.array(list(itertools.product((0, 1), repeat=5)))
    falls = errors(np.insert(others, 0, 0, axis=1)) - errors(np.insert(others, 0, 1, axis=1))
    _, average, rises, *_ = cells(page, "#groups")[0]
    assert figures(average + " " + rises) == pytest.approx(
        [falls.mean(), 100 * (falls < 0).mean()], rel=0.002
    )
    names = page.locator("#values-chart [aria-label='y-axis tick label'] text").all_text_contents()
    fills = [bar.get_attribute("fill") for bar in page.locator("#values-chart [aria-label=bar] rect").all()]
    assert falls.mean() > 0 and (fills[names.index("g0")], fills[names.index("g1")]) == (
        "var(--grey)",
        "var(--blue)",
    )
    assert "Average fall in error when the group joins" in page.text_content("#values-chart")


@pytest.mark.parametrize(
    ("search", "tolerance"),
    each_of(itertools.product(["complete", "guided"], ["1.2", "baseline"]), [("complete", "1.2")]),
)
def test_its_command_reproduces_it_and_it_holds_no_path_or_target(
    search, tolerance, run, command, study, tmp_path, monkeypatch, open_report
):
    options = [
        *TESTS["file"][:-1],
        str(study / "later.csv"),
        *SEARCHES[search],
        "--metric=rmse",
        "--tolerance=2",
    ]
    folder = tmp_path / "sent"
    command("run", study / "trial.csv", "--target=y", "--learner=linear", *options, "--out", folder)
    command("report", folder, "--tolerance", tolerance)
    page = open_report(folder / "report.html")
    assert_private(page, study, tmp_path)
    monkeypatch.chdir(
        shutil.copytree(study, tmp_path / "received", ignore=shutil.ignore_patterns("trialcsv*"))
    )
    for line in page.locator("#reproduce pre").all_text_contents():
        command(*shlex.split(line)[1:])
    (again,) = [*Path().glob("fullrobin-runs/*/subsets.csv"), *Path().glob("results/subsets.csv")]
    assert again.read_bytes() == (folder / "subsets.csv").read_bytes()


def assert_private(page, study, out):
    text = page.inner_html("main") + page.text_content("#data")
    assert study.name not in text and out.name not in text and "trial.csv" in text
    numbers = np.array(re.findall(r"\d+\.\d+", text), float)
    assert np.abs(numbers[:, None] - pandas.read_csv(study / "trial.csv").y.to_numpy()).min() > 1e-5


@slow
@pytest.mark.parametrize("job", [["committee", "--learner=linear"], ["compare", "--model=linear drop=a"]])
def test_the_other_pages_are_private_and_whole_too(job, command, study, tmp_path, open_report):
    command(*job, study / "trial.csv", "--target=y", "--group=site", "--drop=year", "--out", tmp_path)
    page = open_report(tmp_path / "report.html", 390)
    assert_private(page, study, tmp_path)
    assert_whole(page, 390)
    assert not re.search("Quote|of mlp|of linear|group_cv", page.text_content("main"))


@slow
def test_a_bar_that_luck_explains_is_grey(tmp_path, open_report):
    harm = np.array([-0.2, 0.01, 0.2, -0.02, 0, 0])
    findings = fake_run(6, lambda members: 1 + members @ harm, search="hansel", audit=5)
    page = open_report(written(with_summary(findings, seed_noise=SeedNoise(20, 0.01, 0)), tmp_path))
    fills = [bar.get_attribute("fill") for bar in page.locator("#values-chart [aria-label=bar] rect").all()]
    assert fills == ["var(--blue)", *["var(--grey)"] * 4, "var(--orange)"]


@slow
def test_a_sample_has_one_account_of_itself(run, open_report):
    page = open_report(run(*TESTS["groups"], *SEARCHES["sample"], "--metric", "rmse") / "report.html")
    words = page.text_content("main")
    assert "random sample" in words and not re.search("fair sample|not all at random|enough:", words)


@slow
def test_scattered_groups_are_named(run, open_report):
    page = open_report(
        run("--group=year", "--drop=site", "--train=2000,2002,2005,2008", "--test=2001,2004,2006,2009")
        / "report.html"
    )
    assert "test rows of 2001, 2004, 2006 and 2009" in page.text_content(".verdict")
    assert "in the groups 2000, 2002, 2005 and 2008." in page.text_content("#reproduce")


@slow
@pytest.mark.parametrize("width", [390, 1000])
@pytest.mark.parametrize("scale", [3e3, 1e9, 1e-6])
def test_axes_are_legible_at_any_scale(scale, width, run, study, open_report):
    table = pandas.read_csv(study / "trial.csv")
    table.assign(y=table.y * scale).to_csv(study / f"times{scale:g}.csv", index=False)
    assert_whole(
        open_report(
            run(*TESTS["groups"], "--metric=mse", table=f"times{scale:g}.csv") / "report.html", width
        ),
        width,
    )


@slow
@pytest.mark.parametrize("kind", ["complete", "guided", "hansel", "sample"])
def test_a_store_of_format_1_gives_a_sound_page(kind, command, tmp_path, open_report):
    folder = shutil.copytree(FORMAT_1 / kind, tmp_path / kind)
    command("report", folder)
    page, rows = open_report(folder / "report.html", 390), subsets_of(folder)
    assert (
        page.text_content("h1").startswith("No verdict")
        and not page.locator("#gain, #transfer, #paper").count()
    )
    assert page.locator("#errors .marked > *").count() == (rows.status == "measured").sum()
    assert_whole(page, 390)


def test_choosing_a_group_marks_its_subsets_and_gives_their_errors(run, tmp_path, open_report):
    folder = run(*TESTS["complement"], "--metric", "rmse")
    page, rows = open_report(folder / "report.html"), subsets_of(folder)
    page.select_option("#chosen", label="Cork")
    its = rows[rows.groups.str.contains("Cork")].reset_index(drop=True)
    assert page.locator("#errors .marked > *").count() == len(its) == 127
    assert drawn(page, "#shares .marked line", "y", "y1") == pytest.approx(
        its.groupby("size").passed.mean().tolist()
    )
    ticks = drawn(page, "#curve .marked line", "x", "x1")
    assert (
        sorted(ticks) == pytest.approx(sorted(its.test_error / its.baseline_error)[: len(ticks)])
        and len(ticks) > 110
    )
    assert (
        "".join(path.get_attribute("d") for path in page.locator("#chains .marked").all()).count("M") == 127
    )
    assert [
        page.locator(f"#{name}-chart .marked rect").count() for name in ("gain", "values", "transfer")
    ] == [1] * 3
    assert "Without Cork" in page.text_content("#sizes")
    got = pandas.read_csv(saved(page, "#download", tmp_path), dtype={"vector": str})
    pandas.testing.assert_frame_equal(got, its[got.columns], check_exact=True)
    page.select_option("#chosen", "")
    assert page.locator("#errors .marked > *").count() == 254 and "Without" not in page.text_content("#sizes")


@pytest.mark.parametrize(
    "which", [slice(1), pytest.param(slice(1, None), marks=slow)], ids=["first", "others"]
)
def test_a_figure_saves_with_its_colours_and_legend(which, run, tmp_path, open_report):
    from matplotlib.image import imread

    page = open_report(run(*TESTS["complement"], "--metric", "rmse") / "report.html")
    page.emulate_media(color_scheme="dark")
    charts = page.locator(".chart").evaluate_all("charts => charts.map(chart => chart.id)")
    assert len(charts) == 8
    for chart in charts[which]:
        figure = f"figure:has(#{chart})"
        svg = saved(page, f"{figure} [data-save=svg]", tmp_path).read_text(encoding="utf-8")
        words = list(ElementTree.fromstring(svg).itertext())
        assert set(page.locator(f"{figure} li").all_text_contents()) < set(words)
        assert " ".join(page.text_content(f"{figure} .note").split()) in " ".join(" ".join(words).split())
        assert "#1668b0" in svg and not re.search(r"var\(|currentColor", svg)
        pixels = imread(saved(page, f"{figure} [data-save=png]", tmp_path))
        assert pixels.shape[1] > 2500 and (pixels[0, 0] == 1).all()
        assert (np.abs(pixels[..., :3] * 255 - [0x16, 0x68, 0xB0]).max(axis=2) < 2).sum() > 100
        page.wait_for_timeout(200)  # Chromium drops downloads beyond ten a second.
    assert len(list(tmp_path.glob("y-*.svg"))) == len(charts[which])


@slow
def test_printing_folds_nothing_away(run, open_report):
    page = open_report(run(*TESTS["complement"], "--metric", "rmse") / "report.html", unfolded=False)
    count = "[...document.querySelectorAll('td, li')].filter((each) => !each.checkVisibility()).length"
    assert page.evaluate(count) > 50
    page.evaluate(f"addEventListener('beforeprint', () => (window.hidden = {count}))")
    assert page.pdf().startswith(b"%PDF") and page.evaluate("window.hidden") == 0
    assert not page.locator("details[open]").count()
    page.emulate_media(media="print")
    assert page.evaluate(count) == 0 and not page.locator("button:visible, select:visible").count()


@slow
def test_the_paragraph_is_copied(run, open_report):
    page = open_report(run(*TESTS["complement"], "--metric", "rmse") / "report.html")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("[data-copy]")
    page.wait_for_selector("text=Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == page.text_content("#paragraph")
    assert "leave-one-group-out cross-validation over 8 groups by site (192 rows)" in copied


@slow
def test_the_slider_moves_by_keyboard(tmp_path, open_report):
    page = open_report(written(run_of("complete"), tmp_path))
    marker = page.locator("#curve circle").first
    before = float(marker.get_attribute("cx"))
    page.press("#slider", "Home")
    page.wait_for_selector(f"#curve circle:not([cx='{before}'])")
    assert (page.text_content("#passing"), page.text_content("#failing")) == ("0", "255")
    assert float(marker.get_attribute("cx")) < before


@slow
def test_the_map_names_subsets_by_keyboard_and_pointer(tmp_path, open_report):
    page, rows = open_report(written(run_of("hansel"), tmp_path)), subsets_of(tmp_path)
    words = {
        ("measured", 1): "Passes: error (rmse)",
        ("measured", 0): "Fails: error (rmse)",
        ("inferred", 1): "Inferred to pass, not measured",
        ("inferred", 0): "Inferred to fail, not measured",
    }

    def pointed_vector():
        (row,) = rows[
            rows.groups == " | ".join(page.locator("#pointed .chip").all_text_contents())
        ].itertuples()
        said = page.text_content("#pointed b")
        assert said.startswith(words[row.status, row.passed])
        assert figures(said) == pytest.approx([row.test_error, BASELINE] * (row.status == "measured"), 1e-4)
        return int(row.vector, 2)

    climbed = []
    for _ in range(8):
        page.press("#chains", "ArrowUp")
        climbed.append(pointed_vector())
    assert [0, *climbed] == hansel_chains(8)[-1]
    box = page.locator("#chains svg").bounding_box()
    page.hover("#chains svg", position={"x": box["width"] / 2, "y": 18 + 4.5 * (box["height"] - 26) / 8})
    assert pointed_vector().bit_count() == 4
    looks = page.eval_on_selector_all(
        "#chains path", "paths => paths.map(path => getComputedStyle(path).fill)"
    )
    assert (len(looks), looks.count("none")) == (4, 2)


def test_names_with_bars_and_commas_stay_distinct(tmp_path, open_report):
    names = ["aa", "bb", "aa | bb", "aa \\| bb", "aa |", "| bb", "a, b", "a|b"]
    page = open_report(written(named_run(names, RUGGED), tmp_path))
    with (tmp_path / "subsets.csv").open(encoding="utf-8", newline="") as file:
        lists = {row["vector"]: row["groups"] for row in csv.DictReader(file)}
    assert len(set(lists.values())) == 255 and lists["11000011"] == "aa | bb | a, b | a|b"
    assert lists["00100000"] == "aa \\| bb"
    for _ in range(8):
        page.press("#chains", "ArrowUp")
    assert page.locator("#pointed .chip").all_text_contents() == names
    assert '"a, b" and a|b' in page.text_content("#reproduce")
    got = pandas.read_csv(saved(page, "#download", tmp_path), dtype=str)
    assert dict(zip(got.vector, got.groups, strict=True)) == lists


@slow
def test_awkward_names_stay_text(tmp_path, open_report):
    page = open_report(written(run_of("awkward"), tmp_path))
    for _ in range(8):
        page.press("#chains", "ArrowUp")
    for place in ("#groups", "#pointed", "#trainers", "#reproduce", "#chosen", "header"):
        text = page.text_content(place)
        assert all(name in text for name in AWKWARD if name.isprintable())
        assert r"\x1b[2J\x07" in text
    assert page.locator("main script, img").count() == 0
    assert AWKWARD[0] in page.title()
    svg = ElementTree.parse(saved(page, "#groups [data-save=svg]", tmp_path))
    assert AWKWARD[0] in svg.getroot().itertext()
    assert not re.search("(?m)^[01]+,=", saved(page, "#download", tmp_path).read_text(encoding="utf-8"))


@slow
def test_the_page_forbids_the_network_and_other_scripts(tmp_path, browser):
    page = browser.new_page(offline=True)
    page.goto(written(run_of("two groups"), tmp_path).as_uri())
    assert "default-src 'none'" in page.get_attribute("meta[http-equiv]", "content")
    page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))"
    )
    assert page.evaluate("window.ran") is None
    page.close()


@slow
def test_twenty_groups_make_a_small_page(tmp_path, open_report):
    weights = np.random.default_rng(0).normal(size=20) / 20
    findings = fake_run(20, lambda members: 0.6 + (4 + members @ weights) / members.sum(axis=1))
    path = tmp_path / "report.html"
    path.write_text(report_html(findings), encoding="utf-8")
    assert path.stat().st_size < 1_000_000
    page = open_report(path)
    assert figures(page.text_content("#passing")) == [(findings.subsets.test_error <= 1).sum()]
    assert "of the 184,756 chains" in page.text_content("#map")
    assert "of the 1,048,575 measured subsets" in page.text_content("#sizes")


@slow
def test_the_most_groups_make_a_bounded_page():
    table = np.random.default_rng(0).normal(size=(256 * 12, 2))
    groups = np.repeat([f"{'long_name_' * 7}{number}" for number in range(256)], 12)
    result = fullrobin.round_robin(table[:, :1], table.sum(axis=1), groups, learner="linear", budget=6000)
    assert len(report_html(result._findings).encode()) < 2_000_000


@pytest.mark.parametrize(("kind", "subsets"), [("complete", 255), ("complement", 254)])
def test_a_small_map_holds_every_subset_once(kind, subsets):
    data = json.loads(re.search('id="data">(.*?)</script>', report_html(run_of(kind)))[1])
    assert sorted(data["chains"]["vectors"]) == list(range(1, subsets + 1))


@slow
def test_results_share_a_notebook_without_clashing(tmp_path, open_report):
    outputs = [notebook_html(run_of(kind).summary, run_of(kind).subsets) for kind in KINDS]
    path = tmp_path / "notebook.html"
    path.write_text(f"<!doctype html><meta charset=utf-8>{''.join(outputs)}", encoding="utf-8")
    page = open_report(path)
    assert page.locator("script, style, img, [id]").count() == 0
    assert page.locator("body > div > div:first-child").all_text_contents() == [
        opening_of(run_of(kind).summary).answer for kind in KINDS
    ]
    assert AWKWARD[0] in page.text_content("body")


@slow
def test_the_pages_load_without_errors_in_firefox(run, command, study, tmp_path):
    folders = [
        run(*TESTS["complement"], "--metric", "rmse"),
        run(*TESTS["groups"], *SEARCHES["guided"], "--metric", "rmse"),
    ]
    for job in (["committee", "--learner=linear"], ["compare", "--model=linear drop=a"]):
        folders.append(tmp_path / job[0])
        command(*job, study / "trial.csv", "--target=y", "--group=site", "--drop=year", "--out", folders[-1])
    (broken := tmp_path / "broken.html").write_text("<!doctype html><script>null.x</script>")
    script = """
      const chosen = document.getElementById("chosen");
      if (chosen) Object.assign(chosen, {value: 1}).dispatchEvent(new Event("change"));
      return [".chart", ".chart:has(svg)"].map((each) => document.querySelectorAll(each).length);
    """
    with firefox(tmp_path / "profile") as ask:
        for folder in folders:
            charts, filled = ask(folder / "report.html", script)
            assert charts == filled >= 2
        ask(broken, "")
    errors = [line for line in (tmp_path / "profile" / "log").read_text().splitlines() if "file://" in line]
    assert errors and all("broken.html" in line for line in errors)
