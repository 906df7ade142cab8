"""A comparison's page and live view show what its summary holds."""

from urllib.parse import unquote

import pytest

import fullrobin
from fullrobin.coordinator.backends.base import BackendStatus
from fullrobin.coordinator.compare.relay import Standings
from fullrobin.coordinator.engine.progress import Progress
from fullrobin.views.live.frame import frame

from support.browser import browser, open_report  # noqa: F401
from support.worlds import grouped

ODD = "<img src=x onerror=alert(1)> \x1b[31m#?"


@pytest.fixture(scope="module")
def result():
    table = grouped("plain", 0, 2.0, groups=6, rows=30)
    models = {"line": "linear drop=c1,c4", ODD: "linear alpha=40"}
    return fullrobin.compare(table.X, table.y, table.groups, models)


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1000])
def test_the_page(result, open_report, tmp_path, width):  # noqa: F811
    page = open_report(result.save(tmp_path) / "report.html", width)
    ranked = sorted(result.models, key=lambda model: model.error)
    assert page.inner_text("h1").startswith(f"Better: {result.best}, chosen from 4 models, predicts")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    errors = page.locator("#models tbody td:nth-child(2)").all_inner_texts()
    assert list(map(float, errors)) == pytest.approx([model.error for model in ranked], rel=1e-3)
    dots = page.locator("#models-chart [aria-label=dot] circle")
    first, *places = dots.evaluate_all("dots => dots.map(dot => +dot.getAttribute('cx'))")
    scale = (places[-1] - places[0]) / (ranked[-1].error - ranked[0].error)
    drawn = [ranked[0].error + (place - places[0]) / scale for place in (first, *places)]
    assert drawn == pytest.approx([result.selection.error, *(model.error for model in ranked)], rel=1e-3)
    assert (
        page.locator("#groups-chart [aria-label=cell] rect").count() == (4 + 1 + 1) * 6
    )  # And the guess, and the choice.
    assert page.locator("#inputs tbody td:last-child").all_inner_texts() == ["matters", "harms in all 6"]
    assert page.locator("#pairs tbody tr").count() == 6 and not page.locator("img").count()
    links = [unquote(link.get_attribute("href")) for link in page.locator("#models a").all()]
    assert len(links) == 4 and all((tmp_path / link).is_file() for link in links)
    page = open_report(tmp_path / links[0], width)
    assert f"The model {result.best} of a comparison" in " ".join(page.inner_text("header").split())
    assert page.locator("header a").evaluate("link => link.href") == (tmp_path / "report.html").as_uri()


@pytest.mark.parametrize(("height", "models"), [(24, 4), (9, 2)])
def test_the_live_view_has_the_answer_and_the_model_in_training(result, height, models):
    standings = Standings(lambda: result._compared.summary, lambda: 1)
    progress = Progress("sampling, model 2 of 4", 5, 10, 0, 1.0, 1.0, BackendStatus())
    lines = ["".join(text for text, _ in line) for line in frame(standings, progress, 100, height)]
    assert lines[0].startswith("Better") and len(lines) == 5 + models
    assert lines[5].split("  ")[1] == result.best and lines[-1].startswith("* line drop=c1")
    assert "\x1b" not in "".join(lines) + repr(result)


def test_a_path_in_a_models_name_stays_off_the_page(tmp_path):
    table = grouped("plain", 0, 2.0, groups=4, rows=20)
    models = {"w=/home/sender/a/w.pt": "linear drop=c1", "w=/home/sender/b/w.pt": "linear alpha=40"}
    result = fullrobin.compare(table.X, table.y, table.groups, models, search="quick")
    page = (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    assert "sender" not in page and "w=w.pt (3)" in page
