"""What the summary says, and that it never passes a guess off as a measurement."""

import re

import numpy as np
import pytest

from fullrobin.coordinator.engine.results import WorkerTally
from fullrobin.coordinator.roundrobin.findings.summary import FullModel
from fullrobin.views.text.roundrobin import summary_text

from support.commands import fullrobin
from support.fakes import fake_run
from support.finished_runs import AWKWARD, KINDS, run_of, with_summary


def text_of(kind, **changes):
    return summary_text(with_summary(run_of(kind), **changes).summary)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_run_has_a_short_clean_summary(kind):
    text = text_of(kind)
    assert len(text.splitlines()) <= 14
    assert len(text) < 2000
    assert text.isascii()
    assert not re.search(r"\bNone\b(?! of)|\bnan\b|\binf\b|\bbest\b|\x1b", text)


def test_a_measured_share_opens_with_its_count():
    passing = int((run_of("complete").subsets.test_error <= 1).sum())
    assert text_of("complete").startswith(f"{passing / 255:.1%} of the subsets pass ({passing} of 255).\n")
    assert text_of("all pass").startswith("All 255 subsets pass")
    assert text_of("none pass").startswith("None of the 255 subsets pass")


@pytest.mark.parametrize(
    ("kind", "opening"),
    [
        ("hansel", r"An estimated .* \(95% interval: \S+% to \S+%\)"),
        ("guided", r"An estimated .* \(95% interval: \S+% to \S+%\)"),
        ("sampled", r"An estimated .* \(95% interval: \S+% to \S+%\)"),
        ("unaudited", "By unchecked inference, "),
        ("asked again", r"\S+ of the subsets measured or inferred pass. Of all 255, it could be"),
        ("interrupted", r"\S+ of the subsets measured so far pass. Of all 255, it could be"),
        ("some failed", r"\S+ of the subsets measured pass. Of all 255, it could be"),
        ("not begun", "There is no answer yet"),
    ],
)
def test_any_other_share_opens_with_its_basis(kind, opening):
    assert re.match(opening, text_of(kind))


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("complete", r"Reliable from \d groups on: at least 95%"),
        ("unaudited", r"Reliable from \d groups on, if the inferences are right"),
        ("sampled", r"Reliable from about \d+ groups on, judging by the subsets measured"),
        ("complement", "Each is tested on the groups that it leaves out"),
        ("none pass", "Not reliable at any number of groups: even all 8 together fail"),
        ("interrupted", "Too few verdicts are known"),
        ("interrupted", "Unfinished .* provisional"),
        ("some failed", "56 trainings failed and gave no verdict. The reason: made to fail"),
        ("unaudited", "No inference was checked"),
        ("complement", r"the median model gives 0\.\d+\.\n"),
    ],
)
def test_remarks(kind, words):
    assert re.search(words, text_of(kind))


def test_pruning_is_set_beside_what_a_pruned_run_really_did():
    pruned, complete = run_of("unaudited"), run_of("complete")
    wrong = int((pruned.subsets.passed != complete.subsets.passed).sum())
    words = (
        f"would have trained {pruned.summary.trainings} of the 255 subsets, and got {wrong} verdicts wrong"
    )
    assert words in text_of("complete")


@pytest.mark.parametrize("verdict", ["better", "within chance", "no better"])
def test_only_a_real_win_beats_the_baseline(verdict):
    text = text_of("all pass", baseline="the last value", full_model=FullModel(1.0, 1.9, verdict))
    assert "rmse 1.9 against 2" in text
    assert ("beats the last value" in text) == (verdict == "better")
    assert ("no better than the last value" in text.splitlines()[0]) == (verdict != "better")
    assert ("could be chance" in text) == (verdict == "within chance")


def test_a_complement_run_also_says_when_the_baseline_wins():
    assert "no better than the training mean" in text_of("complement", baseline_error=0.1)


def test_columns_rows_and_workers_are_named():
    text = text_of(
        "complete",
        giveaways=["casual", "registered"],
        left_out_columns={"instant": "a row number"},
        dropped_rows={"no target": 1200},
        workers=[WorkerTally("a:1", 200, 0, 0), WorkerTally("b:1", 50, 0, 7), WorkerTally("c:1", 0, 0, 0)],
        coordinator_trained=5,
    )
    assert "casual and registered give the target away" in text
    assert "instant (a row number)" in text
    assert "1,200 rows (no target)" in text
    assert "250 on 2 workers and 5 here. Work was reassigned from b:1." in text


def test_awkward_names_stay_text():
    text = text_of("awkward")
    assert all(name in text for name in AWKWARD if name.isprintable())
    assert r"\x1b[2J\x07" in text


def test_a_pruned_run_names_a_group_only_if_it_stands_out():
    def run(harm):
        return fake_run(6, lambda members: 1 + members @ np.array(harm), search="hansel", audit=5).summary

    assert "g2 hurts the model on all groups" in summary_text(run([-0.01, 0.01, 0.2, -0.02, 0, 0]))
    assert "hurts" not in summary_text(run([-0.01, 0.01, 0.02, -0.02, 0, 0]))


def run_on(tmp_path, columns, *options):
    rows = [",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))]
    (tmp_path / "table.csv").write_text("\n".join(rows))
    done = fullrobin("run", "table.csv", "--target", "y", *options, "--out", "out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    return done.stdout


def test_the_command_names_a_corrupted_group(tmp_path):
    random = np.random.default_rng(0)
    site, x = np.repeat(["Ayr", "Bath", "Cork", "Derby", "Ely", "Fife"], 60), random.normal(size=360)
    y = 10 + np.where(site == "Cork", -2, 2) * x + random.normal(size=360)
    text = run_on(tmp_path, {"site": site, "x": x, "y": y}, "--group", "site", "--test", "Fife")
    assert re.search(r"^Groups +Cork hurts", text, re.MULTILINE)
    assert "report.html" in text.splitlines()[-1]
    table = (tmp_path / "out" / "report.html").read_text(encoding="utf-8").split('<section id="groups">')[1]
    assert re.findall("Ayr|Bath|Cork|Derby|Ely", table.split("</table>")[0])[-1] == "Cork"


def test_the_command_claims_no_skill_on_a_random_walk(tmp_path):
    days = np.datetime64("2001-01-01") + np.arange(5 * 365)
    y = 500 + np.random.default_rng(1).normal(size=len(days)).cumsum()
    text = run_on(
        tmp_path, {"day": days, "y": y}, "--group", "day", "--period", "year", "--lags", 3, "--changes"
    )
    assert "The model is no better than the last value" in text
