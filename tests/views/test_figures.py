"""The matplotlib figures draw the result's own numbers."""

import sys

import numpy as np
import pytest

import fullrobin
from fullrobin.common.errors import FullrobinError, InputError

from support.worlds import grouped

TABLE = grouped("plain", 0, 2.0, groups=5, rows=30)
NAMES = np.array(["$a_$", "b", "c", "d", "e"])[np.unique(TABLE.groups, return_inverse=True)[1]]


@pytest.fixture(scope="module")
def result():
    return fullrobin.round_robin(TABLE.X, np.where(TABLE.y > 0, "up", "down"), NAMES, learner="linear")


@pytest.fixture
def drawn(tmp_path):
    pyplot = pytest.importorskip("matplotlib.pyplot")

    def saved(figure):
        figure.savefig(tmp_path / "figure.svg")
        return figure.axes[0]

    yield saved
    pyplot.close("all")


def dots(axes):
    """From the top down."""
    points = np.concatenate([each.get_offsets() for each in axes.collections if hasattr(each, "get_sizes")])
    return points[points[:, 1].argsort()]


def test_the_forest_plot(result, drawn):
    axes = drawn(result.plot())
    assert dots(axes)[:, 0].tolist() == [each.gain for each in [result.verdict, *result.by_group]]
    assert [label.get_text() for label in axes.get_yticklabels()] == [
        "All tested rows",
        "$a_$",
        *(f"group {name}" for name in "bcde"),
    ]


@pytest.mark.slow
def test_the_other_figures(result, drawn):
    alone = result.errors_by_group().loc[["10000", "01000", "00100", "00010", "00001"]]
    shades = drawn(result.plot("matrix")).images[0].get_array().filled(np.nan)
    assert shades == pytest.approx((alone / alone.median()).to_numpy(), nan_ok=True)
    bins = sorted((each["observed"], each["predicted"]) for each in result.verdict.calibration_curve)
    assert sorted(map(tuple, dots(drawn(result.plot("calibration")))[:, ::-1].tolist())) == bins
    rows = result.to_pandas()
    multiples = sorted(rows.test_error / rows.baseline_error)
    assert dots(drawn(result.plot("sizes")))[:, 1].tolist() == pytest.approx(multiples, abs=1e-11)
    bars = sorted(bar.get_width() for bar in drawn(result.plot("values")).patches)
    assert bars == sorted(each["banzhaf"] for each in result.summary["group_values"])
    compared = fullrobin.compare(TABLE.X, TABLE.y, NAMES, {"line": "linear drop=c1,c4"})
    errors = [compared.selection.error, *sorted(model.error for model in compared.models)]
    assert dots(drawn(compared.plot()))[:, 0].tolist() == errors
    assert len(dots(drawn(compared.plot("inputs")))) == 2


def test_what_cannot_be_drawn_says_why(result, monkeypatch):
    with pytest.raises(InputError, match="Choose from gain"):
        result.plot("forest")
    with pytest.raises(InputError, match="no 'calibration' figure"):
        fullrobin.round_robin(TABLE.X, TABLE.y, NAMES, learner="linear").plot("calibration")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(FullrobinError, match=r"fullrobin\[plot\]"):
        result.plot()
