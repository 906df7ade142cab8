"""The committee study's findings, as text and as report.html."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from fullrobin.papers.committee_study import (
    COMMITTEES,
    FRESH_POINTS,
    MODELS,
    Comparison,
    Hypothesis,
    Mean,
    StudySummary,
)
from fullrobin.views.html.page import render
from fullrobin.views.text.summary import (
    GAP,
    Remark,
    print_remarks,
)
from fullrobin.views.wording import listed

NAMES = {
    "cv mean": "cv committee",
    "group-cv mean": "group-cv committee",
    "bootstrap mean": "bootstrap committee",
}


def name_of(measure: str) -> str:
    """As in "cv for cv committee"."""
    return " for ".join(NAMES.get(part, part) for part in measure.split(" for "))


def headline(summary: StudySummary) -> str:
    verdicts = (
        f"Hypothesis 1 is {summary.hypothesis_1.verdict}, and hypothesis 2 is {summary.hypothesis_2.verdict}"
    )
    return f"{verdicts}{'' if summary.finished else ', in the trials so far'}."


def findings(summary: StudySummary) -> list[Remark]:
    fusers = summary.fusers
    plan, more = _by_size(summary.resampling_plan), _by_size(summary.number_of_networks)
    return [
        Remark("Hypothesis 1", _verdict(summary.hypothesis_1, "a committee lets you predict", "Its error")),
        Remark(
            "Hypothesis 2",
            _verdict(summary.hypothesis_2, "it lets you estimate the error", "The estimate's miss"),
        ),
        Remark(
            "Resampling plan",
            f"Against the cv committee's error, that of as many bootstrap networks is {plan}.",
        ),
        Remark(
            "More networks",
            f"Against that of n bootstrap networks, the error of {summary.study.members} is {more}.",
        ),
        Remark(
            "Combination", f"Against the mean's, the optimal combination's error is {_tally(fusers['olc'])}."
        ),
        Remark("Trimmed mean", f"Its error is {_tally(fusers['trimmed'])}."),
        Remark("Median", f"Its error is {_tally(fusers['median'])}."),
    ]


def error_table(summary: StudySummary) -> tuple[list[str], list[list[str]]]:
    sizes = summary.by_size
    rows = [[name_of(model), *(f"{each.true_error[model].mean:.4f}" for each in sizes)] for model in MODELS]
    rows.append(["resubstitution says", *(f"{each.estimates['resubstitution'].mean:.4f}" for each in sizes)])
    return ["mean true mse", *(f"n = {each.size}" for each in sizes)], rows


def print_study(summary: StudySummary, folder: Path | None) -> None:
    head, rows = error_table(summary)
    table = [Remark(name, "".join(f"{cell:<9}" for cell in cells).rstrip()) for name, *cells in [head, *rows]]
    report = (
        [Remark("Report", f"{folder / 'report.html'}, with the figures and every interval")] if folder else []
    )
    print_remarks(headline(summary), [*table, GAP, *findings(summary), GAP, *report])


def _verdict(hypothesis: Hypothesis, claim: str, measure: str) -> str:
    return (
        f"That {claim} as well as with one network, and better than with train-and-test, is "
        f"{hypothesis.verdict}. {measure} is {_tally(hypothesis.against_one_network)} against one network, "
        f"and {_tally(hypothesis.against_train_and_test)} against train-and-test."
    )


def _tally(comparisons: Sequence[Comparison]) -> str:
    lower, higher = (sum(each.first_is == way for each in comparisons) for way in ("lower", "higher"))
    return f"clearly lower in {lower} and higher in {higher} of {len(comparisons)} comparisons"


def _by_size(comparisons: Sequence[Comparison]) -> str:
    runs = groupby(comparisons, lambda each: each.first_is)
    return ", ".join(f"{way} at n = {listed([str(each.size) for each in run])}" for way, run in runs)


def study_html(summary: StudySummary) -> str:
    sizes = summary.by_size
    data = {
        "errors": [_bar(each.size, name, each.true_error[name]) for each in sizes for name in MODELS],
        "estimates": [_bar(each.size, *item) for each in sizes for item in each.estimate_mse.items()],
    }
    return render(
        "study.html",
        summary=summary,
        headline=headline(summary),
        findings=findings(summary),
        error_table=error_table(summary),
        name_of=name_of,
        fresh_points=FRESH_POINTS,
        data=data,
    )


def _bar(size: int, name: str, mean: Mean) -> dict[str, object]:
    committee = name.endswith(tuple(COMMITTEES.values()))
    return {"size": size, "name": name_of(name), "committee": committee, **vars(mean)}
