"""Methods and results for a paper, with a run's own numbers."""

from collections.abc import Sequence

from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.engine.about import Ranking
from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.coordinator.judge.summary import JudgementSummary
from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.views.sharing import without_folders
from fullrobin.views.text import verdict as words
from fullrobin.views.text.judgement import tested_words
from fullrobin.views.text.roundrobin import linear_sentence, only_the_verdict, pass_rule, share_sentence
from fullrobin.views.text.scale import Scale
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
        "The inputs were imputed by their means, one-hot encoded and standardised, on the training rows."
        if summary.inputs_are == "prepared"
        else None,
        f"We took {named(summary.known)} as known in advance." if summary.known else None,
        _testing(summary, verdict),
        _scoring(summary),
        f"Intervals are from a delete-one jackknife over {_units(summary, verdict)}."
        if verdict.gain_interval
        else None,
        _result("The model", summary, verdict),
        *_details(summary, verdict),
        linear_sentence(summary),
    ]
    if summary.passed_share is not None and not only_the_verdict(summary):
        sentences += ["We also trained it on subsets of the groups.", pass_rule(summary)]
        sentences.append(share_sentence(summary))
    if summary.harmful_groups:
        sentences.append(f"Training on {named(summary.harmful_groups)} raised the error on other groups.")
    return _finished(sentences, summary, summary.finished)


def comparison_paragraph(summary: ComparisonSummary) -> str | None:
    selection = summary.selection
    if selection is None or selection.error is None or summary.best is None:
        return None
    rows, unit = counted(summary.rows, "row"), "fold" if summary.folds else "group"
    testing = {
        "new groups": f"Each of the {len(summary.groups)} {unit}s ({rows}) was predicted by the model that "
        f"did best in leave-one-{unit}-out cross-validation over the others (nested cross-validation).",
        "later periods": f"Each period of the later half ({rows}) was predicted by the model that did best "
        "in cross-validation over the earlier ones (nested cross-validation).",
        "these test rows": "The model that did best in cross-validation over the training groups was tested "
        f"on the {rows} of {named(summary.test_groups, 12) or 'a separate file'}.",
    }
    sentences = [
        f"We compared {len(summary.models)} models for predicting {words.task(summary)}: "
        f"{named([model.name for model in summary.models], 12)}.",
        testing[summary.scope],
        _scoring(summary),
        _result("The chosen model", summary, selection),
        *_details(summary, selection),
        _with_hindsight(summary),
    ]
    return _finished(sentences, summary, summary.finished)


def judgement_paragraph(summary: JudgementSummary) -> str | None:
    verdict, names = summary.verdict, [model.name for model in summary.models]
    if verdict.error is None:
        return None
    whose = f" by {len(names)} models ({named(names, 12)})" if summary.selection else ""
    sentences = [
        f"We judged held-out predictions of {words.task(summary)}{whose}, on {tested_words(summary)}.",
        "Each part of the rows was given the model that did best on the rest." if summary.selection else None,
        _scoring(summary),
        f"Intervals are from a delete-one jackknife over {_units(summary, verdict)}, without refitting."
        if verdict.gain_interval
        else None,
        _result("The chosen model" if summary.selection else "The model", summary, verdict),
        *_details(summary, verdict),
        _with_hindsight(summary) if summary.selection else None,
    ]
    return _finished(sentences, summary, True)


def _testing(summary: Summary, verdict: Verdict) -> str:
    groups, rows = words.groups_words(summary, len(summary.groups)), counted(verdict.rows, "row")
    if verdict.scope == "new groups":
        kind = f"grouped {len(summary.folds)}-fold" if summary.folds else "leave-one-group-out"
        return f"Its error was estimated by {kind} cross-validation over {groups} ({rows})."
    if verdict.scope == "later periods":
        periods = f"{words.periods_words([each.group for each in summary.by_group])}; {rows}"
        part = "block of later periods" if summary.folds else "later period"
        return f"It was tested forwards in time: each {part} ({periods}) from all earlier ones."
    source = named(summary.test_groups, 12) or "a separate file"
    return (
        f"It was trained on {groups} ({counted(summary.train_rows, 'row')}) and tested on {source} ({rows})."
    )


def _scoring(summary: Summary | Ranking) -> str:
    opening = f"The error is {Scale(summary).meaning}, and the baseline is"
    if summary.baseline_column:
        return (
            f"{opening} {shortened(summary.baseline_column)}. The model also had to beat the simple guesses."
        )
    return f"{opening} {summary.baseline}, which did best of the simple guesses on the tested rows."


def _details(summary: Summary | Ranking, verdict: Verdict) -> list[str | None]:
    remarks = [
        words.second_answer(summary, verdict),
        words.series_wins(summary, verdict, summary.by_series),
        words.across_groups(summary, verdict),
        words.new_group(summary, verdict),
    ]
    fit = words.measures(summary, verdict)
    return [f"It had {listed(fit)}." if fit else None, *(remark.text for remark in remarks if remark)]


def _with_hindsight(summary: Ranking) -> str:
    ties = summary.tied_with_best
    return f"With hindsight, {shortened(str(summary.best))} had the lowest error" + (
        f", but it could not be told from {named(ties)}." if ties else "."
    )


def _units(summary: Summary | Ranking, verdict: Verdict) -> str:
    unit, units = str(verdict.unit), verdict.units or 0
    if unit == "stretch":
        return f"{units} stretches of time"
    return (
        f"{units} folds of groups"
        if unit == "group" and units < len(summary.by_group)
        else counted(units, unit)
    )


def _result(who: str, summary: Summary | Ranking, verdict: Verdict) -> str:
    why = f" ({verdict.reason})" if verdict.reason else ""
    sentence = f"{words.claim(verdict, who, '', 'the baseline')}{why}: its {words.figures(summary, verdict)}."
    scale = Scale(summary)
    if interval := scale.interval(verdict.error_interval):
        sentence += f" The {scale.name if summary.score else 'error'}'s own 95% interval is {span(interval)}."
    return sentence


def _finished(sentences: Sequence[str | None], summary: Summary | Ranking, is_finished: bool) -> str:
    leaks = listed([shortened(str(leak), 200) for leak in summary.leaks])
    last = [
        f"These errors are too low, as {leaks}." if leaks else None,
        f"We judged that {named(summary.vouched)} did not leak the target." if summary.vouched else None,
        None if is_finished else "The run was not finished.",
        f"The analysis used fullrobin {summary.version}.",
    ]
    return " ".join(filter(None, [*sentences, *last]))
