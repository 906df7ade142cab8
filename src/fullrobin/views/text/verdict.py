"""The only place that words a verdict: for every job, in the terminal, the live view and the pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from fullrobin.common.limits import LEAST_MEAN_WEIGHT, LEAST_ROWS_SHOWN
from fullrobin.common.metrics import metric_named
from fullrobin.coordinator.engine.about import About, Ranking
from fullrobin.coordinator.evaluation.intervals import Interval
from fullrobin.coordinator.evaluation.measures import MEASURES
from fullrobin.coordinator.evaluation.verdict import GroupResult, Verdict
from fullrobin.views.text.groups import groups_named, groups_words, periods_words
from fullrobin.views.text.scale import Scale
from fullrobin.views.text.summary import Remark, leak, withheld
from fullrobin.views.wording import change, counted, distinct_numbers, listed, named, number, shortened, span

if TYPE_CHECKING:
    from fullrobin.coordinator.committee.summary import CommitteeSummary
    from fullrobin.coordinator.roundrobin.findings.summary import Summary

AnySummary: TypeAlias = "Summary | CommitteeSummary | Ranking"

MODELS = {
    "mlp": "a small neural network (mlp)",
    "backprop": "a small neural network (backprop)",
    "linear": "a linear model",
}
TEST_NAMES = 3
TOO_SMALL_TO_MATTER = 0.01
"""A difference between two errors, as a share of one."""
_REACH = {
    "new groups": "It holds only for new groups like these{how}.",
    "new rows": "It holds only for new rows like these{how}.",
    "later periods": "It holds for later periods{how}, while the future is like them.",
    "these test rows": "It holds for {rows}, and claims nothing about any other rows.",
}


@dataclass(frozen=True)
class Subject:
    """What a verdict is about, in words."""

    about: AnySummary
    model: str
    how: str = ""
    """It was tested, to stand in brackets after the scope. For fixed test rows, which they are."""


class Opening(NamedTuple):
    """Three short lines. Without a verdict, the last is empty."""

    answer: str
    size: str
    reach: str = ""

    def __str__(self) -> str:
        return "\n".join(filter(None, self))


def opening(verdict: Verdict | None, subject: Subject) -> Opening:
    about = subject.about
    if verdict is None:
        if about.withheld:
            return Opening("No verdict.", about.withheld[0].upper() + about.withheld[1:])
        return Opening(
            f"No verdict yet on predicting {task(about)}.",
            "It needs trainings that are not done, or that failed.",
        )
    rival = "any simple guess" if verdict.answer == "better" else "a simple guess"
    if about.baseline_column:
        rival = shortened(verdict.baseline, 200) + " and any simple guess" * (verdict.answer != "worse")
    answer = f"{verdict.answer.capitalize()}: {claim(verdict, subject.model, f'{task(about)} ', rival)}."
    size = _size(about, verdict)
    if isinstance(about, Ranking) and len(about.models) > 1:
        size = f"{size[:-1]}, allowing for the choice."
    return Opening(answer, size, _reach(verdict, subject))


def _size(about: AnySummary, verdict: Verdict) -> str:
    guess, scale = shortened(verdict.baseline, 200), Scale(about)
    if verdict.error is None or verdict.gain is None:
        return f"It has no error to set against that of {guess}."
    if about.score or not verdict.baseline_error:  # An AUC's distance from 1 is no share that people know.
        own, its = _both(scale, verdict.error, verdict.baseline_error)
        interval = (
            f" (gain {number(verdict.gain, 2)}, {between(ends)})" if (ends := verdict.gain_interval) else ""
        )
        return f"Its {scale.words} is {own}, against {its} for {guess}{interval}."
    figures = against(about, verdict.error, verdict.baseline_error)
    if shares := verdict.gain_share_interval:
        one_way = " to ".join(map(change, sorted(map(abs, shares))))
        figures += (
            f"; 95% interval {one_way if shares[0] * shares[1] > 0 else ' to '.join(map(_less, shares))}"
        )
    elif verdict.gain_interval:
        figures += f"; gain {number(verdict.gain, 2)}, {between(verdict.gain_interval)}"
    size = (
        f"{_less(verdict.gain / verdict.baseline_error)} error than" if verdict.gain else "the same error as"
    )
    return f"{size[0].upper()}{size[1:]} {guess} ({figures})."


def _less(share: float) -> str:
    return f"{change(share)} {'more' if share < 0 else 'less'}"


def _both(scale: Scale, first: float, second: float) -> tuple[str, str]:
    """Two errors, with the digits that tell them apart, unless that takes very many."""
    first, second = scale.shown(first), scale.shown(second)
    return (
        distinct_numbers(first, second, 3)
        if abs(first - second) > 1e-5 * abs(first)
        else (number(first, 3),) * 2
    )


def _reach(verdict: Verdict, subject: Subject) -> str:
    """How far it holds, or the weightiest reason why it does not."""
    if leaks := subject.about.leaks:
        return f"There is a leak, as {shortened(str(leaks[0]), 200)}, so do not trust these figures."
    how = f" ({subject.how})" * bool(subject.how)
    if verdict.answer != "unclear":
        return _REACH[verdict.scope].format(how=how, rows=subject.how)
    rows = subject.how if verdict.scope == "these test rows" else verdict.scope + how
    return f"Tested on {rows}: {_doubt(verdict)}."


def against(about: AnySummary, first: float, second: float) -> str:
    """As in "mae 8.75 against 32"."""
    return "{} {} against {}".format(Scale(about).short_words, *_both(Scale(about), first, second))


def hardly_differ(first: float, second: float) -> bool:
    return abs(first - second) < TOO_SMALL_TO_MATTER * max(first, second)


def short_verdict(verdict: Verdict, model: str) -> str:
    """For the live view. With no full stop."""
    return f"{verdict.answer.capitalize()}: {claim(verdict, model, '', verdict.baseline)}"


def claim(verdict: Verdict, model: str, what: str, rival: str) -> str:
    does = "is not shown to predict" if verdict.answer == "unclear" else "predicts"
    return f"{model} {does} {what}{'worse' if verdict.answer == 'worse' else 'better'} than {rival}"


def task(about: About) -> str:
    ahead = f" {about.horizon} steps ahead" if about.horizon and about.horizon > 1 else ""
    return shortened(about.target) + ahead


def source(about: About) -> str:
    """To follow the task."""
    return f" in {shortened(about.table)}" if about.table else ""


def model_words(learner: str) -> str:
    return MODELS.get(learner, shortened(learner))


def baseline_meaning(summary: AnySummary) -> str:
    if summary.baseline_column:
        column = shortened(summary.baseline_column)
        return f"The baseline is the column {column}, and the simple guesses must be beaten too."
    return f"The simple guess is {shortened(summary.baseline, 100)}, and the others must be beaten too."


def test_words(about: About, verdict: Verdict, groups: int, tested: list[str], test_groups: list[str]) -> str:
    """Of a round robin's cross-validation."""
    if verdict.scope == "new groups":
        how = f"in one of {groups} folds" if about.folds else "in turn"
        return f"{groups_words(about, groups)}, each left out {how}"
    if verdict.scope == "later periods":
        how = "block by block" if about.folds else "each"
        return f"{periods_words(about, tested)}, {how} from all earlier ones"
    whose = groups_named(about, test_groups, TEST_NAMES) or "the test file"
    return f"the {counted(verdict.rows, 'test row')} of {whose}"


def _doubt(verdict: Verdict) -> str:
    """Why it is unclear. The second answer may stand beside the first, and never in its place."""
    found = _found(verdict) if verdict.within_groups.answer in ("tracks", "mixed") else None
    if verdict.reason:
        return f"the test cannot decide ({verdict.reason})" + (f", though {found}" if found else "")
    if found is None:
        return "such a gap could be chance"
    if verdict.within_groups.answer == "mixed":
        return found
    if verdict.scope == "new groups" and (verdict.gain or 0) > 0:
        return f"{found}, which are too few or too unlike to promise another"
    return f"{found}, but a lower error is not shown"


def _found(verdict: Verdict) -> str:
    second = verdict.within_groups
    where = f"these {second.groups:,} groups"
    if second.groups == 1:
        are_several = (verdict.groups_won or 0) + (verdict.groups_lost or 0) > 1
        where = "the one group that can tell" if are_several else "the tested rows"
    if second.answer == "mixed":
        return f"its predictions follow the target in some of {where} and run against it in others"
    follow = "follow" if second.answer == "tracks" else "are not shown to follow"
    return f"its predictions {follow} the target within {where}"


def warnings(about: AnySummary, verdict: Verdict | None) -> list[Remark | None]:
    """What changes how the verdict is to be read, and so comes first."""
    remarks = [withheld(about) if verdict else None, leak(about.leaks)]  # Or else the headline says it.
    if verdict and verdict.unseen_classes:
        # A rare class with its count could be traced to a small group.
        unseen = verdict.unseen_classes
        common = [name for name, rows in unseen.items() if rows >= LEAST_ROWS_SHOWN]
        text = "Some tested rows had a class that the model was never trained on"
        text += f": {named(common)}." if len(common) == len(unseen) else " (summary.json names it)."
        text += " Each class must be in several groups. Is the table sorted by class?"
        remarks.append(Remark("Classes", text, warns=True))
    if verdict and verdict.one_input and verdict.error is not None:
        both = against(about, verdict.one_input.error, verdict.error)
        text = f"The mean for each {shortened(verdict.one_input.input)} alone does as well "
        text += f"({both}), so the other inputs are not shown to add anything."
        remarks.append(Remark("One input", text, warns=True))
    return remarks


def wins(about: AnySummary, verdict: Verdict | None, by_group: Sequence[GroupResult]) -> Remark | None:
    if verdict is None or (scored := sum(each.error is not None for each in by_group)) < 2:
        return None
    tested, guess = (
        counted(scored, "period" if verdict.scope == "later periods" else "group"),
        Scale(about).guess,
    )
    text = f"Its error was below the {guess}'s in {verdict.groups_won or 0:,} of the {tested} tested."
    unscored = f" {Scale(about).name} cannot score the other {len(by_group) - scored:,}."
    return Remark("By group", text + unscored * (scored < len(by_group)))


def series_wins(about: AnySummary, verdict: Verdict, by_series: Sequence[GroupResult]) -> Remark | None:
    if not verdict.series or verdict.series < 2 or verdict.series_won is None:
        return None
    count = f"{verdict.series_won:,} of the {verdict.series:,} series"
    text = f"Its error was below the {Scale(about).guess}'s in {count}."
    lost = [each for each in by_series if each.gain is not None and each.gain < 0 and each.error]
    if lost := sorted(lost, key=lambda each: (each.baseline_error or 0) / (each.error or 1)):
        text += f" It was higher in {named([each.group for each in lost], 3)}."
    return Remark(
        "By series", text, warns=verdict.answer == "better" and 2 * verdict.series_won <= verdict.series
    )


def new_group(about: AnySummary, verdict: Verdict) -> Remark | None:
    scale = Scale(about)
    if about.leaks or (interval := scale.interval(verdict.new_group_interval)) is None:
        return None
    return Remark(
        "One new group", f"Nine in ten groups like these would have {scale.short_words} {span(interval, 2)}."
    )


def across_groups(about: AnySummary, verdict: Verdict) -> Remark | None:
    most = max((each.groups for each in verdict.across_groups.values()), default=0)
    figures = [
        f"{_in_a_sentence(MEASURES[name].title)} {number(each.estimate, 2)} ({between(each.interval)}; "
        f"tau {number(each.tau, 2)}, I2 {each.i2:.0%})"
        + f" in the {each.groups:,} groups that have one"
        * (each.groups < most)
        for name, each in verdict.across_groups.items()
    ]
    if about.leaks or not figures:
        return None
    return Remark("Across groups", f"For {event_words(about)}, pooled by random effects: {listed(figures)}.")


def evidence(
    about: AnySummary, verdict: Verdict | None, by_series: Sequence[GroupResult] = ()
) -> list[Remark | None]:
    if verdict is None:
        return []
    names = named(["the repeated rows" if name == "rows" else name for name in about.vouched])
    vouched = Remark("Vouched for", f"The user says that there is no leak in {names}.")
    return [
        second_answer(about, verdict),
        new_group(about, verdict),
        _rivals(Scale(about), verdict),
        series_wins(about, verdict, by_series),
        _fit(about, verdict),
        across_groups(about, verdict),
        _weights(about),
        vouched if about.vouched else None,
    ]


def _weights(about: About) -> Remark | None:
    if about.weights is None:
        return None
    text, mean = f"Each row counts as much as its {shortened(about.weights)}", about.mean_weight or 1.0
    if mean < LEAST_MEAN_WEIGHT:
        return Remark("Weights", f"{text}, divided by their mean of {number(mean, 3)}.")
    if mean > 1 / LEAST_MEAN_WEIGHT:
        advice = "Unless they count repeated rows, divide them by that, or the learner may overfit."
        return Remark("Weights", f"{text}, and their mean is {number(mean, 3)}. {advice}", warns=True)
    return Remark("Weights", f"{text}.")


def second_answer(about: About, verdict: Verdict) -> Remark | None:
    second = verdict.within_groups
    if second.answer is None or about.leaks:
        return None
    if verdict.metric in MEASURES and about.score and (verdict.answer, second.answer) == ("better", "tracks"):
        return None  # The verdict has said more, of the same figure.
    title, figure, interval = ("AUC", second.auc, second.auc_interval)
    title += " of its classes, as it gives no probabilities," * verdict.gives_classes_only
    if figure is None:
        title, figure, interval = "correlation", second.correlation, second.correlation_interval
    assert figure is not None and interval is not None
    text = f"{_found(verdict).capitalize()}: {title} {number(figure, 2)} ({between(interval)})."
    return Remark("Within groups", text + " That says nothing of other groups." * (second.answer == "tracks"))


def _rivals(scale: Scale, verdict: Verdict) -> Remark | None:
    others = [
        f"{shortened(each.name, 100)} ({number(scale.shown(each.error), 3)})" for each in verdict.rivals[1:]
    ]
    return Remark("Other guesses", f"It also has to beat {listed(others)}.") if others else None


def figures(about: AnySummary, verdict: Verdict) -> str:
    """To follow "its". Empty if it has no error."""
    if verdict.error is None or verdict.gain is None:
        return ""
    scale = Scale(about)
    own, guess = _both(scale, verdict.error, verdict.baseline_error)
    errors = f"{scale.words} is {own} against {guess}"
    if verdict.baseline_error and not about.score:
        errors += f", or {_less(verdict.gain / verdict.baseline_error)}"
    if verdict.gain_interval is None:
        return errors
    return f"{errors}, a gain of {number(verdict.gain, 2)} ({between(verdict.gain_interval)})"


def between(interval: Interval, digits: int = 2) -> str:
    return f"95% interval {span(interval, digits)}"


def shown_measures(about: About, verdict: Verdict) -> list[str]:
    """Those worth a column. In a forecast, merely repeating the last value has a high R squared."""
    hidden = {"calibration", *["r2"] * bool(about.horizon), *[verdict.metric] * bool(about.score)}
    return [name for name in MEASURES if getattr(verdict, name) is not None and name not in hidden]


def measures(about: About, verdict: Verdict) -> list[str]:
    """The second answer has the AUC within groups, which is the fairer one."""
    said = {
        "bias",
        verdict.metric,
        *verdict.across_groups,
        *["auc"] * (verdict.within_groups.auc is not None),
    }
    return [
        f"{_in_a_sentence(MEASURES[name].title)} {number(getattr(verdict, name), 2)}"
        + (f" ({between(interval)})" if interval else "")
        for name in shown_measures(about, verdict)
        for interval in [getattr(verdict, f"{name}_interval")]
        if name not in said
    ]


def _in_a_sentence(title: str) -> str:
    return title.lower() if title.startswith("Calibration") else title


def _fit(about: About, verdict: Verdict) -> Remark | None:
    known = ", ".join(measures(about, verdict))
    text = known and f"{known[0].upper()}{known[1:]}."
    if verdict.ranks_only:
        text += " The model ranks the rows better than chance would, "
        text += f"yet it is not shown to outguess {verdict.baseline}."
        if metric_named(verdict.metric).needs == "classes":
            text += " To judge its risks, use --metric brier."
    return Remark("Fit", text.lstrip()) if text else None


def error_axis(scale: Scale, relative: bool) -> str:
    return f"Test error, as a multiple of the {scale.guess}'s" if relative else f"Test {scale.error_words}"


def event_words(about: About) -> str:
    return f"{shortened(about.target, 24)} = {shortened(about.classes[1], 24) if about.classes else 1}"


def decision_axis(about: About) -> str:
    return f"Threshold: the risk of {event_words(about)} at which to act"


def calibration_axes(summary: About) -> tuple[str, str]:
    if len(summary.classes) > 2:
        return "Probability given to the predicted class", "Share of rows in that class"
    event = event_words(summary)
    return f"Predicted probability of {event}", f"Share of rows with {event}"
