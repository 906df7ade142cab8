"""Methods and results for a paper, with a run's own numbers."""

from collections.abc import Sequence

from fullrobin.coordinator.committee.summary import CommitteeSummary
from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.engine.about import About, Ranking
from fullrobin.coordinator.evaluation.intervals import TIE
from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.coordinator.judge.summary import JudgementSummary
from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.views.sharing import without_folders
from fullrobin.views.text import verdict as words
from fullrobin.views.text.committee import members_sentence
from fullrobin.views.text.groups import groups_named, groups_words, part, periods_words
from fullrobin.views.text.judgement import tested_words
from fullrobin.views.text.roundrobin import linear_sentence, only_the_verdict, pass_rule, share_sentence
from fullrobin.views.text.scale import Scale
from fullrobin.views.wording import count, counted, listed, named, shortened, span


def run_paragraph(summary: Summary) -> str | None:
    verdict = summary.verdict
    if verdict is None or verdict.error is None:
        return None
    settings = _settings(summary.params)
    model = words.model_words(summary.learner) + (f" with {settings}" if settings else "")
    if summary.repeats > 1:
        model += f", averaged over {summary.repeats} fits"
    sentences = [
        f"We predicted {_task(summary)} from {_inputs(summary)}, using {model}.",
        _forecast(summary),
        "The inputs were imputed by their means, one-hot encoded and standardised, on the training rows."
        if summary.inputs_are == "prepared"
        else None,
        _testing(summary, verdict),
        _scoring(summary, verdict),
        _jackknife(summary, verdict),
        _result("The model", summary, verdict),
        *_details(summary, verdict),
        linear_sentence(summary),
    ]
    if summary.passed_share is not None and not only_the_verdict(summary):
        sentences += [_search(summary), pass_rule(summary)]
        sentences.append(share_sentence(summary))
    if summary.harmful_groups:
        sentences.append(
            f"Training on {groups_named(summary, summary.harmful_groups)} raised the error on other groups."
        )
    return _finished(sentences, summary, summary.finished, summary.seed)


def comparison_paragraph(summary: ComparisonSummary) -> str | None:
    selection = summary.selection
    if selection is None or selection.error is None or summary.best is None:
        return None
    rows, unit = counted(summary.rows, "row"), part(summary)
    testing = {
        "new groups": f"Each of the {len(summary.groups)} {unit}s ({rows}) was predicted by the model that "
        f"did best in leave-one-{unit}-out cross-validation over the others (nested cross-validation).",
        "later periods": f"Each period of the later half ({rows}) was predicted by the model that did best "
        "in cross-validation over the earlier ones (nested cross-validation).",
        "these test rows": "The model that did best in cross-validation over the training groups was tested "
        f"on the {rows} of {groups_named(summary, summary.test_groups, 12) or 'a separate file'}.",
    }
    sentences = [
        f"We compared {len(summary.models)} models for predicting {_task(summary)} from {_inputs(summary)}: "
        f"{named([model.name for model in summary.models], 12)}.",
        _forecast(summary),
        testing[summary.scope],
        _scoring(summary, selection),
        _jackknife(summary, selection),
        _result("The chosen model", summary, selection),
        *_details(summary, selection),
        _with_hindsight(summary),
    ]
    seed, *others = {model.seed for model in summary.models}  # Seeds that differ are in the models' names.
    return _finished(sentences, summary, summary.finished, None if others else seed)


def judgement_paragraph(summary: JudgementSummary) -> str | None:
    verdict, names = summary.verdict, [model.name for model in summary.models]
    if verdict.error is None:
        return None
    whose = f" by {len(names)} models ({named(names, 12)})" if summary.selection else ""
    sentences = [
        f"We judged held-out predictions of {_task(summary)}{whose}, on {tested_words(summary)}.",
        "Each part of the rows was given the model that did best on the rest." if summary.selection else None,
        _scoring(summary, verdict),
        _jackknife(summary, verdict, ", without refitting"),
        _result("The chosen model" if summary.selection else "The model", summary, verdict),
        *_details(summary, verdict),
        _with_hindsight(summary) if summary.selection else None,
    ]
    return _finished(sentences, summary, True)


def committee_paragraph(summary: CommitteeSummary) -> str | None:
    verdict = summary.verdict
    if verdict is None or verdict.error is None:
        return None
    rows, settings = counted(verdict.rows, "row"), _settings(summary.params)
    unseen = "it" if summary.resampled_unit == "row" else "its group"
    testing = f"Each of the {rows} was predicted by the members that were trained without {unseen}."
    if stages := summary.forward_stages:
        testing = f"It was tested forwards in time on the last {rows}, in {counted(stages, 'step')}, "
        testing += "each by a smaller committee that was trained on all earlier rows."
    sentences = [
        f"We predicted {_task(summary)} from {_inputs(summary)}.",
        f"The committee had {members_sentence(summary)}",
        f"Their settings were {settings}." if settings else None,
        _forecast(summary),
        f"We took the differences of {named(summary.differenced)} from the latest value."
        if summary.differenced
        else None,
        f"Rows with the same {shortened(summary.identifier)} were resampled together."
        if summary.identifier
        else None,
        testing,
        _scoring(summary, verdict),
        "Errors are in shares of the series' latest value."
        if summary.changes and summary.forward_stages
        else None,
        _jackknife(summary, verdict),
        _result("The committee", summary, verdict),
        *_details(summary, verdict),
    ]
    return _finished(sentences, summary, summary.finished, summary.seed)


def _task(about: About) -> str:
    return words.task(about) + words.source(about)


def _inputs(about: About) -> str:
    return counted(len(about.inputs), "input") + ("" if about.forecast else f" ({named(about.inputs, 12)})")


def _settings(params: dict[str, object]) -> str:
    return ", ".join(f"{name}={shortened(without_folders(str(value)))}" for name, value in params.items())


def _forecast(about: About) -> str | None:
    known = f"We took {named(about.known)} as known in advance." if about.known else None
    if (forecast := about.forecast) is None:
        return known
    lagged = dict.fromkeys(name.rpartition("[t-")[0] for name in about.inputs if "[t-" in name)
    sentences = [
        f"Each {shortened(forecast.series)} was a series of its own." if forecast.series else None,
        f"We kept the last row of each {forecast.every}." if forecast.every else None,
        f"The inputs were the latest {counted(forecast.lags, 'known value')} of {named(list(lagged), 12)}, "
        f"{counted(about.horizon or 1, 'step')} or more before the target.",
        "The target and its lags were learnt as changes relative to the latest value."
        if forecast.changes
        else None,
        known,
    ]
    return " ".join(filter(None, sentences))


def _search(summary: Summary) -> str:
    trained, subsets = (
        count(summary.trainings),
        f"the {count(summary.subsets)} subsets of the {part(summary)}s",
    )
    if summary.trainings == summary.subsets:
        return f"We also trained it on each of {subsets}."
    how = {
        "sample": "drawn at random",
        "hansel": "chosen along Hansel chains, and inferred the rest from smaller and larger ones",
        "guided": "chosen by a surrogate model, which predicted the rest",
    }
    checked = " Random spot checks corrected those guesses." * (summary.passed_share_basis == "audited")
    return f"We also trained it on {trained} of {subsets}, {how.get(summary.search, 'so far')}.{checked}"


def _jackknife(summary: words.AnySummary, verdict: Verdict, how: str = "") -> str | None:
    unit, units = str(verdict.unit), verdict.units or 0
    parts = f"{units} stretches of time" if unit == "stretch" else counted(units, unit)
    if unit == "group" and units < len(getattr(summary, "by_group", ())):
        parts = f"{units} folds of groups"
    return f"Intervals are from a delete-one jackknife over {parts}{how}." if verdict.gain_interval else None


def _testing(summary: Summary, verdict: Verdict) -> str:
    groups, rows = groups_words(summary, len(summary.groups)), counted(verdict.rows, "row")
    if verdict.scope == "new groups":
        kind = f"grouped {len(summary.folds)}-fold" if summary.folds else "leave-one-group-out"
        return f"Its error was estimated by {kind} cross-validation over {groups} ({rows})."
    if verdict.scope == "later periods":
        periods = f"{periods_words(summary, [each.group for each in summary.by_group])}; {rows}"
        each = "block of later periods" if summary.folds else "later period"
        return f"It was tested forwards in time: each {each} ({periods}) from all earlier ones."
    source = groups_named(summary, summary.test_groups, 12) or "a separate file"
    return (
        f"It was trained on {groups} ({counted(summary.train_rows, 'row')}) and tested on {source} ({rows})."
    )


def _scoring(summary: words.AnySummary, verdict: Verdict) -> str:
    opening = f"The error is {Scale(summary).meaning}, and the baseline is"
    if summary.baseline_column:
        return (
            f"{opening} {shortened(summary.baseline_column)}. The model also had to beat the simple guesses."
        )
    # A forecast's drift is a rival, but never the baseline.
    if any(each.error < verdict.baseline_error * (1 - TIE) for each in verdict.rivals):
        return f"{opening} {summary.baseline}. The model also had to beat the other simple guesses."
    return f"{opening} {summary.baseline}, which did best of the simple guesses on the tested rows."


def _details(summary: words.AnySummary, verdict: Verdict) -> list[str | None]:
    remarks = [
        words.second_answer(summary, verdict),
        words.series_wins(summary, verdict, getattr(summary, "by_series", ())),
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


def _result(who: str, summary: words.AnySummary, verdict: Verdict) -> str:
    why = f" ({verdict.reason})" if verdict.reason else ""
    sentence = f"{words.claim(verdict, who, '', 'the baseline')}{why}: its {words.figures(summary, verdict)}."
    scale = Scale(summary)
    if interval := scale.interval(verdict.error_interval):
        sentence += f" The {scale.name if summary.score else 'error'}'s own 95% interval is {span(interval)}."
    return sentence


def _finished(
    sentences: Sequence[str | None], summary: words.AnySummary, is_finished: bool, seed: int | None = None
) -> str:
    leaks = listed([shortened(str(leak), 200) for leak in summary.leaks])
    last = [
        f"These errors are too low, as {leaks}." if leaks else None,
        f"We judged that {named(summary.vouched)} did not leak the target." if summary.vouched else None,
        None if is_finished else "The run was not finished.",
        f"The analysis used fullrobin {summary.version}{'' if seed is None else f', with the seed {seed}'}.",
    ]
    return " ".join(filter(None, [*sentences, *last]))
