"""What the summary says, and that it never passes a guess off as a measurement."""

import re
from dataclasses import replace

import numpy as np
import pytest

from fullrobin.common.dataset import Leak
from fullrobin.coordinator.engine.results import WorkerTally
from fullrobin.coordinator.roundrobin.findings.summary import LinearReference
from fullrobin.views.text.roundrobin import pruning_sentence, summary_text

from support.commands import fullrobin
from support.fakes import fake_run
from support.finished_runs import AWKWARD, KINDS, run_of, with_summary


def text_of(kind, **changes):
    return summary_text(with_summary(run_of(kind), **changes).summary)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_run_has_a_short_clean_summary(kind):
    text = text_of(kind)
    assert len(text.splitlines()) <= 18
    assert len(text) < 2200
    assert text.isascii()
    assert not re.search(r"\bNone\b(?! of)|\bnan\b|\binf\b|\bbest\b|\x1b|verdicts", text)


def share_of(kind):
    return re.search(r"(?m)^Subsets +(.*)", text_of(kind))[1]


def test_a_measured_share_opens_with_its_count():
    passing = int((run_of("complete").subsets.test_error <= 1).sum())
    assert share_of("complete").startswith(f"{passing / 255:.1%} of the subsets pass ({passing} of 255).")
    assert share_of("all pass").startswith("All 255 subsets pass")
    assert share_of("none pass").startswith("None of the 255 subsets pass")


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
    assert re.match(opening, share_of(kind))


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("complete", r"Reliable from \d groups on: at least 95%"),
        ("unaudited", r"Reliable from \d groups on, if the inferences are right"),
        ("sampled", r"Reliable from about \d+ groups on, judging by the subsets measured"),
        ("complement", "on the groups that it leaves out"),
        ("none pass", "Not reliable at any number of groups: even all 8 together fail"),
        ("interrupted", "Too few subsets are measured"),
        ("interrupted", "Unfinished .* provisional"),
        (
            "some failed",
            "56 trainings failed, and count as neither a pass nor a fail. The reason: made to fail",
        ),
    ],
)
def test_remarks(kind, words):
    assert re.search(words, text_of(kind))


def test_pruning_is_set_beside_what_a_pruned_run_really_did():
    pruned, complete = run_of("unaudited"), run_of("complete")
    # The pruned run also trains the full set, for the verdict.
    wrong = int((pruned.subsets.passed != complete.subsets.passed).sum())
    trained = pruned.summary.trainings - 1
    words = f"would have trained {trained} of the 255 subsets, and guessed wrong for {wrong} "
    assert words in pruning_sentence(complete.summary)
    assert "Of the 1 then checked" in pruning_sentence(pruned.summary)


@pytest.mark.parametrize(
    ("answer", "error", "shares", "lines"),
    [
        (
            "better",
            1.58,
            (0.05, 0.35),
            [
                "Better: a small neural network (mlp) predicts y better than any simple guess.",
                "21% less error than the last value (rmse 1.58 against 2; 95% interval 5% to 35%).",
                "It holds for the 5 test rows of test, and claims nothing about any other rows.",
            ],
        ),
        (
            "worse",
            2.5,
            (-0.4, -0.1),
            [
                "Worse: a small neural network (mlp) predicts y worse than a simple guess.",
                "25% more error than the last value (rmse 2.5 against 2; 95% interval 10% to 40%).",
                "It holds for the 5 test rows of test, and claims nothing about any other rows.",
            ],
        ),
        (
            "unclear",
            1.9,
            (-0.015, 0.12),
            [
                "Unclear: a small neural network (mlp) is not shown to predict y better than a simple guess.",
                "5% less error than the last value (rmse 1.9 against 2; 95% interval 2% more to 12% less).",
                "Tested on the 5 test rows of test: such a gap could be chance.",
            ],
        ),
    ],
)
def test_it_opens_with_the_answer_its_size_and_its_reach(answer, error, shares, lines):
    figures = {"error": error, "gain": 2 - error, "gain_share_interval": shares, "reason": None}
    verdict = replace(run_of("all pass").summary.verdict, answer=answer, baseline="the last value", **figures)
    assert text_of("all pass", verdict=verdict).splitlines()[:3] == lines


@pytest.mark.parametrize(
    ("answer", "gain", "words"),
    [
        ("better", 0.1, "A linear model does worse than mlp (rmse 1 against 0.9)"),
        ("unclear", 0.1, "This test cannot tell a linear model from mlp"),
        ("unclear", -0.1, "This test cannot tell a linear model from mlp"),
        ("worse", -0.1, "A linear model does better than mlp (rmse 1 against 1.1)"),
        ("better", 0.001, "(rmse 1 against 0.999): the difference, under 1%, is too small to matter"),
    ],
)
def test_the_linear_model_is_set_beside_the_runs_own(answer, gain, words):
    linear = LinearReference(error=1.0, gain=gain, gain_interval=(gain - 0.2, gain + 0.2), answer=answer)
    assert words in text_of("complete", linear_reference=linear)


def test_the_fit_does_not_repeat_the_verdicts_own_figure():
    verdict = replace(run_of("complete").summary.verdict, metric="brier", brier=0.2, r2=None)
    assert not re.search("(?m)^Fit", text_of("complete", verdict=verdict))
    assert re.search(
        "(?m)^Fit +The model ranks", text_of("complete", verdict=replace(verdict, ranks_only=True))
    )


def test_columns_rows_and_workers_are_named():
    text = text_of(
        "complete",
        leaks=[Leak("copy", "casual"), Leak("copy", "registered")],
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


def test_a_pruned_run_calls_a_group_harmful_only_if_it_stands_out():
    def run(harm):
        return fake_run(6, lambda members: 1 + members @ np.array(harm), search="hansel", audit=5).summary

    assert "g2 hurts: it adds about 0.2" in summary_text(run([-0.01, 0.01, 0.2, -0.02, 0, 0]))
    ordinary = summary_text(run([-0.01, 0.01, 0.02, -0.02, 0, 0]))
    assert "hurts:" not in ordinary and "No group hurts by more than ordinary differences" in ordinary
    assert "g3 helps most: it lowers the rmse by 0.02, and g2 hurts most, raising it by 0.02." in ordinary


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
    assert re.search(r"^Harm +Cork hurts", text, re.MULTILINE)
    assert "report.html" in text.splitlines()[-1]
    assert '<li class="harmful">Cork hurts' in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_the_command_claims_no_skill_on_a_random_walk(tmp_path):
    days = np.datetime64("2001-01-01") + np.arange(5 * 365)
    y = 500 + np.random.default_rng(1).normal(size=len(days)).cumsum()
    text = run_on(
        tmp_path, {"day": days, "y": y}, "--group", "day", "--period", "year", "--lags", 3, "--changes"
    )
    assert re.match(r"(?s)(Unclear|Worse): .* y .* later periods \(200. to 2005,", text)
    assert "R squared" not in text and "R²" not in (tmp_path / "out" / "report.html").read_text("utf-8")
