"""Methods and results for a paper, with a run's own numbers."""

from collections.abc import Sequence

from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.views.sharing import without_folders
from fullrobin.views.text import verdict as words
from fullrobin.views.text.roundrobin import linear_sentence, only_the_verdict, pass_rule, share_sentence
from fullrobin.views.wording import counted, listed, named, shortened, span


def run_paragraph(summary: Summary) -> str | None:
    verdict = summary.verdict
    if verdict is None or verdict.error is None:
        return None
    settings = ", ".join(
        f"{name}={shortened(without_folders(str(value)))}" for name, value in summary.params.items()
    )
    model = words.model_words(summary.learner) + (f" with {settings}" if settings else "")
    if summary.repeats > 1:
        model += f", averaged over {summary.repeats} fits"
    sentences = [
        f"We predicted {words.task(summary)} from {counted(len(summary.inputs), 'input')}, using {model}.",
        _testing(summary, verdict),
        _scoring(summary.metric, summary.baseline),
        f"Intervals are from a delete-one jackknife over {_units(summary, verdict)}."
        if verdict.gain_interval
        else None,
        _result("The model", verdict),
        f"It had {listed(fit)}." if (fit := words.measures(summary, verdict)) else None,
        second.text if (second := words.second_answer(summary, verdict)) else None,
        linear_sentence(summary),
    ]
    if summary.passed_share is not None and not only_the_verdict(summary):
        sentences += ["We also trained it on subsets of the groups.", pass_rule(summary)]
        sentences.append(share_sentence(summary))
    if summary.harmful_groups:
        sentences.append(f"Training on {named(summary.harmful_groups)} raised the error on other groups.")
    return _finished(sentences, summary)


def comparison_paragraph(summary: ComparisonSummary) -> str | None:
    selection = summary.selection
    if selection is None or selection.error is None or summary.best is None:
        return None
    rows = counted(summary.rows, "row")
    testing = {
        "new groups": f"Each of the {len(summary.groups)} groups ({rows}) was predicted by the model that "
        "did best in leave-one-group-out cross-validation over the others (nested cross-validation).",
        "later periods": f"Each period of the later half ({rows}) was predicted by the model that did best "
        "in cross-validation over the earlier ones (nested cross-validation).",
        "these test rows": "The model that did best in cross-validation over the training groups was tested "
        f"on the {rows} of {named(summary.test_groups, 12) or 'a separate file'}.",
    }
    ties = summary.tied_with_best
    sentences = [
        f"We compared {len(summary.models)} models for predicting {words.task(summary)}: "
        f"{named([model.name for model in summary.models], 12)}.",
        testing[summary.scope],
        _scoring(summary.metric, summary.baseline),
        _result("The chosen model", selection),
        f"With hindsight, {shortened(summary.best)} had the lowest error"
        + (f", but it could not be told from {named(ties)}." if ties else "."),
    ]
    return _finished(sentences, summary)


def _testing(summary: Summary, verdict: Verdict) -> str:
    groups, rows = words.groups_words(summary, len(summary.groups)), counted(verdict.rows, "row")
    if verdict.scope == "new groups":
        return f"Its error was estimated by leave-one-group-out cross-validation over {groups} ({rows})."
    if verdict.scope == "later periods":
        periods = f"{words.periods_words([each.group for each in summary.by_group])}; {rows}"
        return f"It was tested forwards in time: each later period ({periods}) from all earlier ones."
    source = named(summary.test_groups, 12) or "a separate file"
    return (
        f"It was trained on {groups} ({counted(summary.train_rows, 'row')}) and tested on {source} ({rows})."
    )


def _scoring(metric: str, baseline: str) -> str:
    return (
        f"The error is {words.error_meaning(metric)}, and the baseline is {baseline}, "
        "which did best of the simple guesses on the tested rows."
    )


def _units(summary: Summary, verdict: Verdict) -> str:
    unit, units = str(verdict.unit), verdict.units or 0
    if unit == "stretch":
        return f"{units} stretches of time"
    return (
        f"{units} folds of groups"
        if unit == "group" and units < len(summary.by_group)
        else counted(units, unit)
    )


def _result(who: str, verdict: Verdict) -> str:
    why = f" ({verdict.reason})" if verdict.reason else ""
    sentence = f"{words.claim(verdict, who, '', 'the baseline')}{why}: its {words.figures(verdict)}."
    if verdict.error_interval:
        sentence += f" The error's own 95% interval is {span(verdict.error_interval)}."
    return sentence


def _finished(sentences: Sequence[str | None], summary: Summary | ComparisonSummary) -> str:
    leaks = listed([shortened(str(leak), 200) for leak in summary.leaks])
    last = [
        f"These errors are too low, as {leaks}." if leaks else None,
        f"We judged that {named(summary.vouched)} did not leak the target." if summary.vouched else None,
        None if summary.finished else "The run was not finished.",
        f"The analysis used fullrobin {summary.version}.",
    ]
    return " ".join(filter(None, [*sentences, *last]))
