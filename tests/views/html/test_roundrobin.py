"""report.html in a real browser, against subsets.csv."""

import csv
import json
import re

import numpy as np
import pytest

from fullrobin.coordinator.roundrobin.search.lattice import hansel_chains
from fullrobin.views.html.roundrobin import notebook_html, report_html
from fullrobin.views.outputs import write_outputs
from fullrobin.views.text.roundrobin import headline

from support.browser import browser, open_report  # noqa: F401
from support.fakes import fake_run
from support.finished_runs import AWKWARD, KINDS, run_of

# ruff: noqa: F811

DRAWN_LIKE_OTHERS = ("unaudited", "asked again", "none pass", "all pass", "interrupted sample")
READ_EVERY_STOP = """() => {
  const slider = document.getElementById("slider"), readings = [];
  for (let place = 0; place <= slider.max; place++) {
    slider.value = place;
    slider.dispatchEvent(new Event("input"));
    readings.push(["tolerance", "passing", "failing"].map((id) => document.getElementById(id).textContent));
  }
  return readings;
}"""


def written(kind, folder):
    write_outputs(run_of(kind), folder)
    with (folder / "subsets.csv").open(encoding="utf-8", newline="") as file:
        return folder / "report.html", list(csv.DictReader(file))


def figure(text):
    return float(text.replace(",", ""))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in DRAWN_LIKE_OTHERS])
def test_it_opens_cleanly_on_a_phone_and_its_slider_matches_the_csv(kind, tmp_path, open_report):
    path, rows = written(kind, tmp_path)
    page, summary = open_report(path, width=380), run_of(kind).summary
    assert page.text_content("h1") == headline(summary)
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert not re.search(r"\bNone\b(?! of)|NaN|\bnan\b|undefined|null|Infinity", page.inner_html("main"))
    measured = [row for row in rows if row["status"] == "measured"]
    assert page.locator("#errors svg, #shares svg, #curve svg").count() == (3 if measured else 0)
    if not measured:
        return
    assert figure(page.text_content("#passing")) == sum(row["passed"] == "1" for row in measured)
    unmeasured = [figure(text) for text in page.locator("#unmeasured").all_text_contents()]
    assert sum(unmeasured) == pytest.approx(
        summary.subsets - len(measured), rel=0.05 * (summary.subsets > 1e15)
    )
    errors = np.array([float(row["test_error"]) for row in measured])
    readings = page.evaluate(READ_EVERY_STOP)
    assert len(readings) > 50
    for tolerance, passing, failing in (map(figure, reading) for reading in readings):
        assert (passing, failing) == ((errors <= tolerance).sum(), (errors > tolerance).sum())


def test_the_slider_moves_by_keyboard(tmp_path, open_report):
    page = open_report(written("complete", tmp_path)[0])
    marker = page.locator("#curve circle").first
    before = float(marker.get_attribute("cx"))
    page.press("#slider", "Home")
    page.wait_for_selector(f"#curve circle:not([cx='{before}'])")
    assert page.text_content("#passing") == "0"
    assert float(marker.get_attribute("cx")) < before


def test_the_map_names_subsets_by_keyboard_and_pointer(tmp_path, open_report):
    path, rows = written("hansel", tmp_path)
    page = open_report(path)
    words = {
        ("measured", "1"): "Passes: test rmse",
        ("measured", "0"): "Fails: test rmse",
        ("inferred", "1"): "Inferred to pass, not measured",
        ("inferred", "0"): "Inferred to fail, not measured",
    }

    def pointed_vector():
        names = page.text_content("#pointed span").split(", ")
        row = next(row for row in rows if row["groups"].split(" | ") == names)
        verdict = page.text_content("#pointed b")
        assert verdict.startswith(words[row["status"], row["passed"]])
        assert not row["test_error"] or figure(verdict.split()[-1]) == pytest.approx(
            float(row["test_error"]), 1e-4
        )
        return int(row["vector"], 2)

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
    assert len(looks) == 4
    assert looks.count("none") == 2


def test_awkward_names_stay_text(tmp_path, open_report):
    page = open_report(written("awkward", tmp_path)[0])
    for _ in range(8):
        page.press("#chains", "ArrowUp")
    for place in ("#groups", "#pointed", "#trainers", "#reproduce", "header"):
        text = page.text_content(place)
        assert all(name in text for name in AWKWARD if name.isprintable())
        assert r"\x1b[2J\x07" in text
    assert page.locator("main script, img").count() == 0
    assert page.title().startswith(AWKWARD[0])


def test_the_page_forbids_the_network_and_other_scripts(tmp_path, browser):
    page = browser.new_page(offline=True)
    page.goto(written("two groups", tmp_path)[0].as_uri())
    assert "default-src 'none'" in page.get_attribute("meta[http-equiv]", "content")
    add_script = (
        "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))"
    )
    page.evaluate(add_script)
    assert page.evaluate("window.ran") is None
    page.close()


def test_twenty_groups_make_a_small_page(tmp_path, open_report):
    weights = np.random.default_rng(0).normal(size=20) / 20
    findings = fake_run(20, lambda members: 0.6 + (4 + members @ weights) / members.sum(axis=1))
    path = tmp_path / "report.html"
    path.write_text(report_html(findings.summary, findings.subsets), encoding="utf-8")
    assert path.stat().st_size < 1_000_000
    page = open_report(path)
    assert figure(page.text_content("#passing")) == (findings.subsets.test_error <= 1).sum()
    assert "of the 184,756 chains" in page.text_content("#map")


@pytest.mark.parametrize(("kind", "subsets"), [("complete", 255), ("complement", 254)])
def test_a_small_map_holds_every_subset_once(kind, subsets):
    html = report_html(run_of(kind).summary, run_of(kind).subsets)
    data = json.loads(re.search('id="data">(.*?)</script>', html)[1])
    assert sorted(data["chains"]["vectors"]) == list(range(1, subsets + 1))


def test_results_share_a_notebook_without_clashing(tmp_path, open_report):
    cells = [notebook_html(run_of(kind).summary, run_of(kind).subsets) for kind in KINDS]
    path = tmp_path / "notebook.html"
    path.write_text(f"<!doctype html><meta charset=utf-8>{''.join(cells)}", encoding="utf-8")
    page = open_report(path)
    assert page.locator("script, style, img, [id]").count() == 0
    assert page.locator("body > div > div:first-child").all_text_contents() == [
        headline(run_of(kind).summary) for kind in KINDS
    ]
    assert AWKWARD[0] in page.text_content("body")
