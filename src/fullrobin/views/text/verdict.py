"""The verdict in sentences, for the terminal, the live view and the pages."""

from fullrobin.coordinator.inference import Interval
from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.coordinator.roundrobin.verdict import Judgement, Verdict
from fullrobin.views.text.summary import Remark
from fullrobin.views.wording import counted, distinct_numbers, named, number, shortened


def verdict_sentence(summary: Summary) -> str:
    verdict = summary.verdict
    if verdict is None:
        if summary.version == "0.1.0":
            return "No verdict: this run is from fullrobin 0.1. Run it again, into a new folder, to get one."
        return "No verdict yet: its trainings are not all done."
    target = f"at predicting {shortened(summary.target)}"
    claim = short_verdict(verdict, shortened(summary.learner), summary.baseline, target)
    return claim + evidence(verdict, summary.metric)


def short_verdict(verdict: Verdict, model: str, baseline: str, task: str = "") -> str:
    """With no full stop."""
    does = {"better": "does better than", "worse": "does worse than", "unclear": "cannot be shown to beat"}
    claim = f"on {verdict.scope}, {model} {does[verdict.answer]} {baseline} {task}"
    return f"{verdict.answer.capitalize()}: {claim}".rstrip()


def evidence(judgement: Judgement, metric: str) -> str:
    """The figures, to follow a claim and end its sentence."""
    why = f" The reason: {judgement.reason}." if judgement.reason else ""
    if judgement.error is None or judgement.gain is None:
        return f".{why}"
    errors = "{} {} against {}".format(
        metric, *distinct_numbers(judgement.error, judgement.baseline_error, 3)
    )
    if judgement.gain_interval is None:
        return f" ({errors}).{why}"
    return f" ({errors}; gain {number(judgement.gain, 2)}, {between(judgement.gain_interval)}).{why}"


def between(interval: Interval, digits: int = 2) -> str:
    return f"95% interval {number(interval[0], digits)} to {number(interval[1], digits)}"


def verdict_remarks(summary: Summary) -> list[Remark]:
    """How it was tested, and what else its models show."""
    if summary.verdict is None:
        return []
    remarks = [
        Remark("Test", _test(summary, summary.verdict)),
        _measures(summary, summary.verdict),
        _linear(summary),
    ]
    return [remark for remark in remarks if remark]


def _test(summary: Summary, verdict: Verdict) -> str:
    rows, tested = counted(verdict.rows, "row"), [each.group for each in summary.by_group]
    won = (
        f" The model had the lower error in {verdict.groups_won} of {len(tested)}." if len(tested) > 1 else ""
    )
    if verdict.scope == "new groups":
        return f"Each of the {len(summary.groups)} groups was predicted from all the others: {rows}.{won}"
    if verdict.scope == "later periods":
        periods = f", {shortened(tested[0])} to {shortened(tested[-1])}," if len(tested) > 1 else ""
        return f"Each period of the later half{periods} was predicted from all earlier ones: {rows}.{won}"
    source = named(summary.test_groups) if summary.test_groups else "the test file"
    return f"The {rows} of {source}. The verdict claims nothing about any other rows."


def _measures(summary: Summary, verdict: Verdict) -> Remark | None:
    figures = [
        f"{name} {number(value, 2)}" + (f" ({between(interval)})" if interval else "")
        for name, value, interval in (
            ("R squared", verdict.r2, verdict.r2_interval),
            ("AUC", verdict.auc, verdict.auc_interval)
            if verdict.auc_within_groups is None
            else ("AUC within groups", verdict.auc_within_groups, verdict.auc_within_groups_interval),
            ("Brier score", verdict.brier, verdict.brier_interval),
        )
        if value is not None
    ]
    text = f"{', '.join(figures)}."
    if verdict.ranks_only:
        text += " The model ranks the rows better than chance would, "
        text += f"yet it is not shown to outguess {summary.baseline}."
        if summary.metric.endswith("error"):
            text += " To judge its risks, use --metric brier."
    return Remark("Fit", text) if figures else None


def _linear(summary: Summary) -> Remark | None:
    linear = summary.linear_reference
    if linear is None or summary.learner == "linear":
        return None
    error, model = f"{summary.metric} {number(linear.error, 3)}", shortened(summary.learner)
    if linear.answer == "better":
        return Remark("Linear model", f"{model} does better than a linear model, which has {error}.")
    if linear.answer == "worse":
        return Remark("Linear model", f"A linear model does better than {model}: {error}.", warns=True)
    lower = "at least as well" if linear.gain <= 0 else "about as well"
    text = f"A linear model does {lower} ({error}), so far as this test can tell."
    return Remark("Linear model", text, warns=True)
