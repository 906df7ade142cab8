"""The sections that every page with a verdict shares, as a judgement's page shows them."""

import numpy as np
import pytest
from scipy import special

import fullrobin

from support.browser import browser, open_report  # noqa: F401

ODD = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def result():
    random = np.random.default_rng(0)
    odds, site = random.normal(size=600), np.repeat([ODD, *"BCDE"], 120)
    y = np.where(random.logistic(size=600) < 2 * odds, ODD, "well")
    models = {"sharp": special.expit(2 * odds), ODD: special.expit(odds + random.normal(size=600))}
    today, ward = special.expit(odds + random.normal(0, 2, 600)), np.arange(600) % 3
    return fullrobin.judge(y, models, site, event=ODD, baseline=today, series=ward, horizon=0, metric="auc")


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1000])
def test_the_page_draws_what_the_summary_holds(result, open_report, tmp_path, width):  # noqa: F811
    page, verdict = open_report(result.save(tmp_path) / "report.html", width), result.verdict
    assert page.evaluate("document.documentElement.scrollWidth") <= width and not page.locator("img").count()
    assert page.inner_text("main").count("cannot see how") == 1
    shown = page.locator("#models tbody td:nth-child(2)").all_inner_texts()
    assert list(map(float, shown)) == pytest.approx([1 - model.error for model in result.models], rel=1e-3)
    assert page.locator("#gain-chart [aria-label=dot] circle").count() == 6
    assert page.locator("#series-chart [aria-label=dot] circle").count() == 4
    taus = page.locator("#across tbody td:nth-child(4)").all_inner_texts()
    assert list(map(float, taus)) == pytest.approx(
        [each["tau"] for each in verdict.across_groups.values()], rel=0.05
    )
    dots = page.locator("#decision-chart [aria-label=dot] circle")
    heights = dots.evaluate_all("dots => dots.map(dot => +dot.getAttribute('cy'))")
    assert np.corrcoef(heights, [point.model for point in verdict.decision_curve])[0, 1] < -0.9999
    assert page.locator("#decision-chart [aria-label=line] path").count() == 3


def test_its_figures(result):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    (model, *_) = result.plot("decision").axes[0].lines
    assert model.get_ydata().tolist() == [point.model for point in result.verdict.decision_curve]
    assert result.plot("models").axes[0].get_xlabel().startswith("AUC")
    assert [label.get_text() for label in result.plot("series").axes[0].get_yticklabels()][1:] == list("012")
    pyplot.close("all")
