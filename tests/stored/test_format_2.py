"""What 0.2.0 stored must open whole in every later release, so these folders are never remade."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fullrobin import Comparison, Result

from support.commands import fullrobin
from support.sites import read_summary

STORED = Path(__file__).parent / "format-2"


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    return tmp_path


def again(copy, name, *more):
    """The command that made it."""
    return fullrobin(*shlex.split(read_summary(STORED / name)["command"])[1:], *more, cwd=copy)


def assert_holds(now, then, gone=("against_baseline", "skill")):
    if isinstance(then, dict):
        for key in then.keys() - set(gone):
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for each in zip(now, then, strict=True):
            assert_holds(*each)
    else:
        assert now == (pytest.approx(then, rel=1e-5) if isinstance(then, float) else then)


@pytest.mark.parametrize("name", ["complete", "hansel", "classes", "forecast", "small-linear"])
def test_a_sound_run_answers_as_it_did(name, copy):
    then, folder = STORED / "runs" / name, copy / "runs" / name
    result = Result.load(folder)
    result.save(folder)
    for file in ("subsets.csv", "run.sqlite"):
        assert (folder / file).read_bytes() == (then / file).read_bytes()
    assert_holds(result.summary, read_summary(then))
    assert result.summary["withheld"] is None
    assert Result.load(result.save(copy / "elsewhere")).summary == result.summary


def test_a_sound_comparison_answers_as_it_did(copy):
    result = Comparison.load(copy / "comparisons/sound")
    assert_holds(result.summary, read_summary(STORED / "comparisons/sound"))
    assert result.summary["withheld"] is None and repr(result).startswith("Better: ")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["runs/hansel-backprop", "runs/forecast", "comparisons/sound-backprop", "committees/backprop"]
)
def test_a_sound_job_resumes_and_trains_nothing_again(name, copy):
    done = again(copy, name)
    assert done.returncode == 0, done.stderr
    now = json.loads(fullrobin("report", copy / name, "--json").stdout)
    assert now["seconds"] == pytest.approx(read_summary(STORED / name)["seconds"]) and now["finished"]
    assert not now.get("tried_earlier")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["runs/hansel", "committees/numbers"])
def test_a_job_of_the_earlier_mlp_is_not_resumed_and_not_harmed(name, copy):
    refused = again(copy, name)
    assert refused.returncode == 2 and "the kernel's version was 2 and is now 3" in refused.stderr
    assert (copy / name / "run.sqlite").read_bytes() == (STORED / name / "run.sqlite").read_bytes()


@pytest.mark.slow
def test_a_comparison_trains_the_earlier_mlp_anew_and_keeps_its_folder(copy):
    assert again(copy, "comparisons/sound").returncode == 0
    assert read_summary(copy / "comparisons/sound")["tried_earlier"] == ["mlp hidden=2"]
    kept = "comparisons/sound/mlp-hidden=2/run.sqlite"
    assert (copy / kept).read_bytes() == (STORED / kept).read_bytes()


def test_the_earlier_mlps_misplaced_losses_are_withheld():
    old = Result.load(STORED / "misplaced/new-groups")
    assert old.summary["withheld"] and old.verdict.gain_interval is None
    assert old.verdict.error == pytest.approx(
        read_summary(STORED / "misplaced/new-groups")["verdict"]["error"]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "table", "options"),
    [
        ("numbers", "new.csv", ["--interval", "60%"]),
        ("classes", "new.csv", ["--probabilities"]),
        ("forecast", "prices.csv", ["--interval", "80%"]),
        ("own", "new.csv", ["--interval", "80%"]),
    ],
)
def test_a_committee_predicts_and_reports_as_it_did(name, table, options, copy):
    then, folder = STORED / "committees" / name, copy / "committees" / name
    done = fullrobin("predict", folder, STORED / table, *options)
    assert done.returncode == 0, done.stderr
    (copy / "now.csv").write_text(done.stdout)
    pd.testing.assert_frame_equal(
        pd.read_csv(copy / "now.csv"), pd.read_csv(then / "predictions.csv"), rtol=1e-9
    )
    assert_holds(
        json.loads(fullrobin("report", folder, "--json").stdout)["estimates"], read_summary(then)["estimates"]
    )


def redone(copy, name, page_says="losses are withheld"):
    """The stored run, and the same job as this release runs it."""
    refused = again(copy, name)
    assert (
        refused.returncode == 2
        and "small groups' losses" in refused.stderr
        and "another --out" in refused.stderr
    )
    assert (copy / name / "run.sqlite").read_bytes() == (STORED / name / "run.sqlite").read_bytes()
    assert again(copy, name, "--out", "redone").returncode == 0
    said = fullrobin("report", copy / name).stdout
    assert "Withheld" in said and "run its command again with another --out" in said
    assert page_says in (copy / name / "report.html").read_text(encoding="utf-8")
    kind = Comparison if name.startswith("comparisons") else Result
    return kind.load(copy / name), kind.load(copy / "redone")


def assert_right_or_withheld(old, new):
    for key, value in old.items():
        assert value is None or value == pytest.approx(new[key]), key


@pytest.mark.slow
def test_misplaced_losses_withhold_what_came_from_them_and_nothing_else(copy):
    old, new = redone(copy, "misplaced/new-groups-backprop")
    pd.testing.assert_frame_equal(old.to_pandas(), new.to_pandas())
    cells, right = old.errors_by_group().to_numpy(), new.errors_by_group().to_numpy()
    kept = ~np.isnan(cells)
    assert cells[kept] == pytest.approx(right[kept]) and 0.3 < kept.sum() / (~np.isnan(right)).sum() < 1
    assert (old.verdict.answer, old.verdict.gain_interval, old.verdict.error_interval) == (
        "unclear",
        None,
        None,
    )
    assert (old.verdict.error, old.verdict.gain) == pytest.approx((new.verdict.error, new.verdict.gain))
    assert new.verdict.answer == "better" and len(old.by_group) == 6
    for name in ("by_size", "group_values"):
        for pair in zip(old.summary[name], new.summary[name], strict=True):
            assert_right_or_withheld(*pair)
    assert (
        old.summary["linear_reference"]["gain_interval"] is None
        and old.summary["more_groups"]["fall"] is None
    )
    assert old.summary["monotonicity"]["share"] is None and old.summary["harm_not_tested"]
    assert Result.load(old.save(copy / "elsewhere")).summary == old.summary
    # What is said of the linear model rests on the two errors, which are right, and on no interval.
    assert old.summary["linear_reference"]["error"] == pytest.approx(new.summary["linear_reference"]["error"])
    assert "the difference, under 1%, is too small to matter" in repr(old)
    assert "cannot tell a linear model" not in repr(old)
    with pytest.raises(ValueError, match="would overwrite"):
        old.save(copy / "redone")


@pytest.mark.slow
def test_a_test_error_that_lost_its_losses_is_not_shown(copy):
    old, new = redone(copy, "misplaced/test-group", "shows no figures, since the test has only 3 rows")
    rows, right = old.to_pandas(), new.to_pandas()
    kept = rows.status == "measured"
    pd.testing.assert_frame_equal(rows[kept], right[kept])
    stored = pd.read_csv(STORED / "misplaced/test-group/subsets.csv")
    assert (~kept).tolist() == (~np.isclose(stored.test_error, right.test_error)).tolist()
    assert old.verdict.error == pytest.approx(new.verdict.error) and not old.summary["finished"]


@pytest.mark.slow
def test_a_comparison_keeps_its_errors_and_withholds_its_choices(copy):
    old, new = redone(copy, "comparisons/misplaced-backprop")
    assert (old.selection.answer, old.selection.error, old.selection.chosen) == ("unclear", None, [])
    assert [model.error for model in old.models] == pytest.approx([model.error for model in new.models])
    assert [model.gain_interval is None for model in old.models] == [False, True]
    assert old.best == new.best and old.pairs[0].gain_interval is None
    assert "tied" not in repr(old) and "clearly" not in repr(old)
    assert (
        read_summary(copy / "comparisons/misplaced-backprop/backprop-hidden=2")["verdict"]["gain_interval"]
        is None
    )


def test_a_comparison_without_a_networks_folder_opens_and_says_what_it_needs(copy):
    (copy / "comparisons/sound/mlp-hidden=2/run.sqlite").write_text("damaged")
    assert (
        "restore its folder mlp-hidden=2" in Comparison.load(copy / "comparisons/sound").summary["withheld"]
    )
