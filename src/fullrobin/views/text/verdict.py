"""The verdict in sentences, for the terminal, the live view and the pages."""

from fullrobin.coordinator.inference import Interval
from fullrobin.coordinator.roundrobin.findings import caveats
from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.coordinator.roundrobin.verdict import Judgement, Verdict
from fullrobin.views.text.summary import Remark
from fullrobin.views.wording import counted, distinct_numbers, named, number, shortened, span

METRIC_MEANINGS = {
    "nrmse": "the root mean squared error divided by the target's mean size",
    "rmse": "the root mean squared error",
    "mae": "the mean absolute error",
    "mse": "the mean squared error",
    "paper": "the root of the summed squared errors divided by the sum of the targets",
    "error": "the share of rows given the wrong class",
    "balanced-error": "the share of rows given the wrong class, averaged over the classes",
    "log-loss": "the mean negative logarithm of the probability given to the true class",
    "brier": "the mean squared error of the probabilities",
}
MODELS = {
    "mlp": "a small neural network (mlp)",
    "backprop": "a small neural network (backprop)",
    "linear": "a linear model",
}
TEST_NAMES = 4


def verdict_sentence(summary: Summary) -> tuple[str, str]:
    """One sentence, in two parts: the claim, and then the test, the figures and the main limit."""
    verdict = summary.verdict
    if verdict is None:
        if is_from_first_release(summary):
            advice = f"Run it again, into a new folder, to get one on predicting {task(summary)}."
            return "No verdict: this run is from fullrobin 0.1.", advice
        return f"No verdict yet on predicting {task(summary)}:", "its trainings are not all done."
    does = "is not shown to predict" if verdict.answer == "unclear" else "predicts"
    how = f"{'worse' if verdict.answer == 'worse' else 'better'} than {guessing(summary.baseline)}"
    claim = f"{model_words(summary.learner)} {does} {task(summary)} {how},"
    errors = figures(verdict, summary.metric)
    return f"{verdict.answer.capitalize()}: {claim}", (
        f"on {_test(summary, verdict)}{f': its {errors}' if errors else ''}; {_limit(summary, verdict)}."
    )


def is_from_first_release(summary: Summary) -> bool:
    return summary.version == "0.1.0"


def task(summary: Summary) -> str:
    ahead = f" {summary.horizon} steps ahead" if summary.horizon and summary.horizon > 1 else ""
    return shortened(summary.target) + ahead + (f" in {shortened(summary.table)}" if summary.table else "")


def model_words(learner: str) -> str:
    return MODELS.get(learner, shortened(learner))


def guessing(baseline: str) -> str:
    return baseline if baseline.startswith("always") else f"simply guessing {baseline}"


def error_words(metric: str) -> str:
    return {"error": "error rate", "balanced-error": "balanced error rate"}.get(metric, f"error ({metric})")


def groups_words(summary: Summary) -> str:
    by = f" by {named(summary.grouped_by)}" if summary.grouped_by else ""
    return counted(len(summary.groups), "group") + by


def tested_periods(summary: Summary) -> str:
    tested = [shortened(each.group) for each in summary.by_group]
    return " to ".join(dict.fromkeys(tested[:1] + tested[-1:])) or "the later half"


def _test(summary: Summary, verdict: Verdict) -> str:
    if verdict.scope == "new groups":
        return f"new groups (each of the {groups_words(summary)}, left out in turn)"
    if verdict.scope == "later periods":
        return f"later periods ({tested_periods(summary)}, each predicted from all earlier ones)"
    source = named(summary.test_groups, TEST_NAMES) or "the test file"
    return f"the {counted(verdict.rows, 'test row')} of {source}"


def _limit(summary: Summary, verdict: Verdict) -> str:
    """The weightiest."""
    if summary.giveaways:
        verb = "gives" if len(summary.giveaways) == 1 else "give"
        return f"but {named(summary.giveaways, 3)} {verb} the target away, so do not trust this"
    chance = f"the test cannot decide ({verdict.reason})" if verdict.reason else "such a gap could be chance"
    if verdict.scope == "these test rows":
        return f"{f'{chance}, and ' * (verdict.answer == 'unclear')}this claims nothing about any other rows"
    if verdict.answer == "unclear":
        return chance
    if verdict.scope == "new groups":
        return "this holds only for groups like these"
    return "this holds only while the future is like those periods"


def short_verdict(verdict: Verdict, model: str, baseline: str) -> str:
    """For the live view. With no full stop."""
    does = {"better": "does better than", "worse": "does worse than", "unclear": "cannot be shown to beat"}
    return f"{verdict.answer.capitalize()}: on {verdict.scope}, {model} {does[verdict.answer]} {baseline}"


def figures(judgement: Judgement, metric: str) -> str:
    """To follow "its". Empty if it has no error."""
    if judgement.error is None or judgement.gain is None:
        return ""
    own, guess = distinct_numbers(judgement.error, judgement.baseline_error, 3)
    errors = f"{error_words(metric)} is {own} against {guess}"
    if judgement.gain_interval is None:
        return errors
    return f"{errors}, a gain of {number(judgement.gain, 2)} ({between(judgement.gain_interval)})"


def between(interval: Interval, digits: int = 2) -> str:
    return f"95% interval {span(interval, digits)}"


def verdict_remarks(summary: Summary) -> list[Remark | None]:
    """What else its models show."""
    if summary.verdict is None:
        return []
    return [_wins(summary, summary.verdict), _measures(summary, summary.verdict), _linear(summary)]


def _wins(summary: Summary, verdict: Verdict) -> Remark | None:
    if len(summary.by_group) < 2:
        return None
    tested = counted(len(summary.by_group), "period" if verdict.scope == "later periods" else "group")
    text = f"Its error was below the simple guess's in {verdict.groups_won} of the {tested} tested."
    return Remark("By group", text)


def measures(summary: Summary, verdict: Verdict) -> list[str]:
    return [
        f"{name} {number(value, 2)}" + (f" ({between(interval)})" if interval else "")
        for name, value, interval in (
            ("R squared", None if caveats.r2_flatters(summary) else verdict.r2, verdict.r2_interval),
            ("AUC", verdict.auc, verdict.auc_interval)
            if verdict.auc_within_groups is None
            else ("AUC within groups", verdict.auc_within_groups, verdict.auc_within_groups_interval),
            ("Brier score", verdict.brier, verdict.brier_interval),
        )
        if value is not None
    ]


def _measures(summary: Summary, verdict: Verdict) -> Remark | None:
    known = measures(summary, verdict)
    text = f"{', '.join(known)}."
    if verdict.ranks_only:
        text += " The model ranks the rows better than chance would, "
        text += f"yet it is not shown to outguess {summary.baseline}."
        if summary.metric.endswith("error"):
            text += " To judge its risks, use --metric brier."
    return Remark("Fit", text) if known else None


def linear_sentence(summary: Summary) -> str | None:
    linear = summary.linear_reference
    if linear is None or summary.learner == "linear":
        return None
    its, own = distinct_numbers(linear.error, linear.error - linear.gain, 3)
    error, model = f"{summary.metric} {its} against {own}", shortened(summary.learner)
    if linear.answer == "better":
        return f"A linear model does worse than {model} ({error})."
    if linear.answer == "worse":
        return f"A linear model does better than {model} ({error})."
    lower = "at least as well" if linear.gain <= 0 else "about as well"
    return f"A linear model does {lower} ({error}), so far as this test can tell."


def _linear(summary: Summary) -> Remark | None:
    linear, sentence = summary.linear_reference, linear_sentence(summary)
    return Remark("Linear model", sentence, linear.answer != "better") if linear and sentence else None


def error_axis(metric: str, relative: bool) -> str:
    return "Test error, as a multiple of the simple guess's" if relative else f"Test {error_words(metric)}"


def calibration_axes(summary: Summary) -> tuple[str, str]:
    if len(summary.classes) > 2:
        return "Probability given to the predicted class", "Share of rows in that class"
    event = f"{shortened(summary.target, 24)} = {shortened(summary.classes[1], 24) if summary.classes else 1}"
    return f"Predicted probability of {event}", f"Share of rows with {event}"
