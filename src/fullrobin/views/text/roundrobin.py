"""A round robin in sentences: its dry run, and the findings that the terminal and the pages share."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fullrobin.common.config import GUESSING_SEARCHES
from fullrobin.coordinator.evaluation.intervals import TIE
from fullrobin.coordinator.roundrobin.findings import caveats
from fullrobin.coordinator.roundrobin.findings.summary import Summary, UnusualGroup
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.views.sharing import without_folders
from fullrobin.views.text.groups import group_name, groups_named, part
from fullrobin.views.text.scale import Scale
from fullrobin.views.text.summary import (
    DRY_RUN_NAMES,
    Remark,
    dry_run_opening,
    likely_time,
    print_remarks,
    remarks_text,
    table_changes,
    table_record,
    work,
)
from fullrobin.views.text.verdict import (
    TEST_NAMES,
    TOO_SMALL_TO_MATTER,
    Opening,
    Subject,
    against,
    evidence,
    hardly_differ,
    model_words,
    opening,
    test_words,
    warnings,
    wins,
)
from fullrobin.views.wording import (
    change,
    count,
    counted,
    listed,
    named,
    number,
    percent,
    percent_range,
    shortened,
)

GROUPS_EXPLAINED = 2
ROWS_NAMED = 8


def summary_text(summary: Summary) -> str:
    return remarks_text(headline(summary), _remarks(summary))


def print_summary(summary: Summary, folder: Path | None) -> None:
    files = (
        [Remark("Report", f"{folder / 'report.html'}, beside subsets.csv and summary.json")] if folder else []
    )
    print_remarks(headline(summary), [*_remarks(summary), *files])


def _remarks(summary: Summary) -> list[Remark]:
    trained = counted(summary.trainings, "subset")
    return [
        *findings(summary),
        *table_changes(summary),
        work(trained, summary.seconds, summary.workers, summary.coordinator_trained),
    ]


def opening_of(summary: Summary) -> Opening:
    verdict, tested = summary.verdict, [each.group for each in summary.by_group]
    test = test_words(summary, verdict, len(summary.groups), tested, summary.test_groups) if verdict else ""
    return opening(verdict, Subject(summary, its_name(summary), test))


def its_name(summary: Summary) -> str:
    return shortened(without_folders(summary.model), 100) if summary.model else model_words(summary.learner)


def headline(summary: Summary) -> str:
    return str(opening_of(summary))


def linear_sentence(summary: Summary) -> str | None:
    linear = summary.linear_reference
    if linear is None or linear.gain is None or summary.learner == "linear":
        return None
    error, model = against(summary, linear.error, linear.error - linear.gain), shortened(summary.learner)
    rival = "A linear model" + f" without {named(summary.unchecked_inputs, 3)}" * bool(
        summary.unchecked_inputs
    )
    if hardly_differ(linear.error, linear.error - linear.gain):
        return f"{rival} does as well ({error}): the difference, under 1%, is too small to matter."
    if linear.gain_interval is None:
        why = linear.reason or "too little data"
        return f"{rival} has {error}, and the test cannot decide between them ({why})."
    if linear.answer != "unclear":
        return f"{rival} does {'worse' if linear.answer == 'better' else 'better'} than {model} ({error})."
    return f"This test cannot tell {rival[0].lower()}{rival[1:]} from {model} ({error})."


def _linear(summary: Summary) -> Remark | None:
    linear, sentence = summary.linear_reference, linear_sentence(summary)
    if not (linear and sentence):
        return None
    is_needless = linear.answer != "better" or hardly_differ(linear.error, linear.error - (linear.gain or 0))
    return Remark("Linear model", sentence, is_needless)


def only_the_verdict(summary: Summary) -> bool:
    return summary.search == "quick" and summary.passed_share is None


def _share(summary: Summary) -> Remark:
    if only_the_verdict(summary):
        return Remark(
            "Subsets",
            "A quick search trains only what the verdict needs, and no other subsets.",
        )
    return Remark("Subsets", f"{share_sentence(summary)} {pass_rule(summary)}")


def share_sentence(summary: Summary) -> str:
    """The share that passes, worded so that only a measurement reads as one."""
    share, basis, interval = summary.passed_share, summary.passed_share_basis, summary.passed_share_interval
    subsets = count(summary.subsets)
    if share is None:
        return f"There is no answer{'' if summary.finished else ' yet'} for the {subsets} subsets."
    if basis == "measured" and not summary.failed:
        if share in (0, 1):
            return f"{'All' if share else 'None of the'} {subsets} subsets pass ({percent(share)})."
        return f"{percent(share)} of the subsets pass ({count(round(share * summary.subsets))} of {subsets})."
    if basis in ("sampled", "audited"):
        limits = f" (95% interval: {percent_range(interval)})" if interval else ""
        return f"An estimated {percent(share)} of the {subsets} subsets pass{limits}."
    guessed = next((status for status in ("inferred", "predicted") if summary.statuses.get(status)), None)
    if basis == "unaudited" and guessed:
        return f"By unchecked {_guess(summary)}, {percent(share)} of the {subsets} subsets pass."
    known = f"measured{f' or {guessed}' if guessed else ''}{'' if summary.finished else ' so far'}"
    limits = f" Of all {subsets}, it could be {percent_range(interval)}." if interval else ""
    return f"{percent(share)} of the subsets {known} pass.{limits}"


def pass_rule(summary: Summary) -> str:
    rule = f"A subset of the {counted(len(summary.groups), part(summary))} passes if the model trained on it"
    rows = {"complement": "the groups that it leaves out", "file": "the test file"}.get(
        summary.testing, groups_named(summary, summary.test_groups, TEST_NAMES)
    )
    if summary.tolerance_multiple is not None:
        times = number(summary.tolerance_multiple)
        return f"{rule} has at most {times} times the error of {summary.baseline} on {rows}."
    if not summary.tolerance_is_baseline:
        error = Scale(summary).error_words
        return f"{rule} keeps its {error} to at most {number(summary.tolerance)} on {rows}."
    # Beside the other periods' figures, it could give a small one's away.
    is_shown = summary.testing != "complement" and not (summary.verdict and summary.verdict.small_groups)
    figure = f" ({Scale(summary).error_name} {number(summary.tolerance)})" * is_shown
    return f"{rule} has a lower error than {summary.baseline}{figure} on {rows}."


def findings(summary: Summary, with_subsets: bool = True) -> list[Remark]:
    """What a reader should know besides the verdict, the weightiest first."""
    remarks = [
        *warnings(summary, summary.verdict),
        _unfinished(summary),
        wins(summary, summary.verdict, summary.by_group),
        *evidence(summary, summary.verdict, summary.by_series),
        _linear(summary),
    ]
    if with_subsets:
        searched = (_basis, _reliability, _more_groups, _values) * (summary.search != "quick")
        remarks += [write(summary) for write in (_share, *searched, _harm, _noise)]
    else:
        text = "Their tests have too few rows to show. summary.json has the figures."
        remarks.append(_share(summary) if summary.search == "quick" else Remark("Subsets", text))
        remarks.append(_noise(summary) if summary.unrepeatable else None)
    return [remark for remark in (*remarks, _failures(summary)) if remark]


def pruning_sentence(summary: Summary) -> str | None:
    if not (pruning := summary.pruning):
        return None
    trained = f"{count(pruning.trainings)} of the {count(summary.subsets)} subsets"
    if not pruning.inferred:
        return f"Pruning alone would have trained {trained}, and inferred nothing."
    if pruning.checked == pruning.inferred:
        wrong = count(pruning.wrong) if pruning.wrong else "none"
        return f"Pruning alone would have trained {trained}, and guessed wrong for {wrong} of the rest."
    did = "trained" if summary.search == "hansel" else "would have trained"
    text = f"Pruning alone {did} {trained} and inferred {count(pruning.inferred)}."
    if not pruning.checked:
        return f"{text} No inference was checked."
    return f"{text} Of the {count(pruning.checked)} then checked, it got {count(pruning.wrong)} wrong."


def _guess(summary: Summary) -> str:
    return "prediction" if summary.statuses.get("predicted") else "inference"


def _unfinished(summary: Summary) -> Remark | None:
    if summary.finished:
        return None
    advice = "It cannot be resumed." if summary.withheld else "Run the same job again to finish it."
    return Remark("Unfinished", f"These findings are provisional. {advice}", warns=True)


def _basis(summary: Summary) -> Remark | None:
    statuses, basis = summary.statuses, summary.passed_share_basis
    if basis == "sampled":
        return Remark("Basis", f"A random sample of {counted(statuses['measured'], 'subset')} was trained.")
    if summary.trainings == summary.subsets:
        return None
    words = {
        "measured": "measured",
        "inferred": "inferred from smaller or larger ones",
        "predicted": "predicted from the measured ones",
        "pending": "unknown",
    }
    parts = [f"{count(statuses[status])} {word}" for status, word in words.items() if statuses[status]]
    notes = {
        "audited": " Random spot checks correct the share.",
        "unaudited": f" The share trusts every {_guess(summary)}: --audit would check them.",
    }
    return Remark("Basis", f"Subsets: {listed(parts)}.{notes.get(basis, '')}", warns=basis == "unaudited")


def _reliability(summary: Summary) -> Remark:
    text, warns = _enough_groups(summary)
    if sizes := caveats.unknown_sizes(summary):
        groups = (
            counted(sizes[0], part(summary))
            if len(sizes) == 1
            else f"{listed(list(map(str, sizes)))} {part(summary)}s"
        )
        why = "every training failed" if summary.failures else "no subset has a test"
        text += f" With {groups} it is unknown: {why}."
    return Remark("Enough data", text, warns)


def _enough_groups(summary: Summary) -> tuple[str, bool]:
    least, largest = summary.reliable_from, summary.by_size[-1]
    rows = summary.by_size[least - 1 :] if least else [largest]
    hedge = ""
    if any(row.inferred for row in rows):
        hedge = f", if the {_guess(summary)}s are right"
    elif summary.passed_share_basis == "sampled" or any(row.measured < row.subsets for row in rows):
        hedge = ", judging by the subsets measured"
    if least == len(summary.groups):
        return f"Reliable only from {least} {part(summary)}s on, which is all of them{hedge}.", False
    if least:
        enough, about = (
            counted(least, part(summary)),
            "about " if summary.passed_share_basis == "sampled" else "",
        )
        return (
            f"Reliable from {about}{enough} on{hedge}: at least 95% pass at each size.",
            False,
        )
    if summary.leaks:
        return "No number of groups is called reliable while a leak stands.", False
    if caveats.passes_prove_nothing(summary):
        return (
            "No number of groups is called reliable, as the model is not shown to beat the guess.",
            False,
        )
    if largest.passed_share is None or not caveats.never_reliable(summary):
        return "Too few subsets are measured to tell how many groups are enough.", False
    why = f"only {percent(largest.passed_share, 0)} pass with {largest.size}"
    if span := caveats.reliable_until_tests_shrink(summary):
        sizes = counted(span[0], "group") if span[0] == span[1] else "{} to {} groups".format(*span)
        hedge = "" if summary.trainings == summary.subsets else "An estimated "
        return f"{hedge}95% or more pass with {sizes}, but {why}, where a single group is the test.", False
    if largest.subsets == 1:
        why = f"even all {largest.size} together fail"
    elif summary.testing == "complement":
        why += ", where a single group is the test"
    known = "that could be trained" if caveats.unknown_sizes(summary) else ""
    return f"Not reliable at any number of groups {known}".rstrip() + f"{hedge}: {why}.", True


def _more_groups(summary: Summary) -> Remark | None:
    sentence = outlook_sentence(summary)
    return Remark("More groups", sentence) if sentence else None


def outlook_sentence(summary: Summary) -> str | None:
    outlook = summary.more_groups
    if outlook is None or outlook.fall is None or outlook.fall_interval is None:
        return None
    (least, most), twice = outlook.fall_interval, f"{2 * summary.dealt_groups or outlook.groups:,}"
    low, high = change(least), change(most)
    may = (
        f"rise by {low} or fall by {high}"
        if least < 0 < most
        else f"{'rise' if most <= 0 else 'fall'} by {low} to {high}"
    )
    text = {
        "yes": f"would help: with {twice}, the error on new groups should fall by about "
        f"{change(outlook.fall)} ({low} to {high}).",
        "little": f"would help little: with {twice}, the error should "
        + (f"fall by {high} at most." if most > 0 else "not fall."),
        "cannot tell": f"may or may not help: with {twice}, the error may {may}.",
    }
    short = f" It would still gain little or nothing on the {Scale(summary).guess}."
    return f"More groups like these {text[outlook.answer]}{short * caveats.more_groups_fall_short(summary)}"


def value_sentence(summary: Summary) -> str | None:
    """Names the group that helps most, and the one that hurts most."""
    measure = caveats.value_measure(summary)
    known = [(getattr(each, measure), each.group) for each in summary.group_values] if measure else []
    known = sorted(each for each in known if each[0] is not None)
    if len(known) < 2 or known[-1][0] <= 0 or known[0][0] == known[-1][0]:
        return None
    (least, worst), (most, best) = known[0], known[-1]
    if max(most, -least) < TOO_SMALL_TO_MATTER / 10 * summary.baseline_error:
        return f"No {part(summary)} moves the error by enough to matter."
    when = "When it joins all the others" if measure == "leave_one_out" else "When it joins a subset"
    about = "an estimated " if summary.passed_share_basis == "sampled" and measure != "leave_one_out" else ""
    text = f"{when}, {group_name(summary, best)} helps most: it lowers the {Scale(summary).error_name} by "
    text += f"{about}{number(most, 2)}{' on average' * (measure != 'leave_one_out')}"
    other = f"hurts most, raising it by {number(-least, 2)}" if least < -most / 50 else "helps least"
    return f"{text}, and {group_name(summary, worst)} {other}."


def _values(summary: Summary) -> Remark | None:
    return Remark("Groups", sentence) if (sentence := value_sentence(summary)) else None


def _harm(summary: Summary) -> Remark | None:
    if summary.harm_not_tested:
        text = f"Harmful groups were not tested for: {summary.harm_not_tested}."
        return Remark("Harm", text) if summary.finished else None
    sentences = (
        []
        if summary.harmful_groups
        else [f"No {part(summary)} hurts by more than ordinary differences between groups explain."]
    )
    telling = [each for each in summary.unusual_groups if each.harmful or each.causes]
    sentences += [unusual_sentence(each, summary) for each in telling[:GROUPS_EXPLAINED]]
    if others := summary.harmful_groups[GROUPS_EXPLAINED:]:
        sentences.append(f"Also harmful: {groups_named(summary, others, 3)}.")
    return Remark("Harm", " ".join(sentences), warns=bool(summary.harmful_groups))


def unusual_sentence(found: UnusualGroup, summary: Summary, rows_named: int = ROWS_NAMED) -> str:
    name = group_name(summary, found.group)
    name = name if name == shortened(found.group) else name[0].upper() + name[1:]
    text = f"{name} is unlike the others, though it is not shown to hurt."
    if found.harmful:
        rows = "on other groups" if summary.testing == "complement" else "on the test rows"
        adds = f"it adds about {number(found.harm, 2)} to the {Scale(summary).error_name} {rows}"
        text = f"{name} hurts: {adds}."
    if found.causes:
        target = shortened(summary.target)
        because = " and ".join(_cause(cause, found, target, rows_named) for cause in found.causes)
        return f"{text} {because[0].upper()}{because[1:]}."
    if found.error_ratio is not None and found.error_ratio > 1:
        return f"{text} The others predict it with {number(found.error_ratio, 2)} times the usual error."
    return text


def _cause(cause: str, found: UnusualGroup, target: str, rows_named: int) -> str:
    if cause == "outlying rows":
        rows = listed([str(row) for row in found.rows], rows_named)
        if found.outlying_rows > len(found.rows):
            return f"{count(found.outlying_rows)} of its rows lie far out, such as rows {rows}"
        return f"its row {rows} lies far out" if len(found.rows) == 1 else f"its rows {rows} lie far out"
    if cause == "shifted inputs":
        return (
            f"its {named(found.inputs, 3)} {'lies' if len(found.inputs) == 1 else 'lie'} far from the others'"
        )
    if found.factor is not None:
        return f"its {target} is about {number(found.factor, 2)} times what the others predict"
    if found.shift is not None:
        side = "above" if found.shift > 0 else "below"
        return f"its {target} is about {number(abs(found.shift), 2)} {side} what the others predict"
    return {
        "shifted target": "its classes come in other shares than the others predict",
        "reversed target": f"its {target} runs against what the others predict",
        "noisy target": f"its {target} scatters far more widely than in the others",
    }[cause]


def noise_sentence(summary: Summary) -> str | None:
    if not (noise := summary.seed_noise):
        return None
    again = f"In {counted(noise.retrained, 'further training')} of a few subsets, another random start"
    if noise.spread <= TIE * summary.baseline_error:
        return f"{again} gave the same errors. The other subsets were not tried, and may differ."
    subset = "subset" if summary.borders_measured else "measured subset"
    close = counted(noise.verdicts_within, subset) if noise.verdicts_within else f"no {subset}"
    moved = f"moved an error by about {number(noise.spread, 2)}"
    return f"{again} {moved}. That could turn {close} between pass and fail."


def _noise(summary: Summary) -> Remark | None:
    if summary.unrepeatable:
        return Remark("Luck", f"The learner does not repeat itself. {summary.unrepeatable}", warns=True)
    sentence = noise_sentence(summary)
    return Remark("Luck", sentence, warns=True) if sentence and caveats.seed_dependent(summary) else None


def _failures(summary: Summary) -> Remark | None:
    if not summary.failures:
        text = f"{counted(summary.failed, 'subset')} left out no group that {Scale(summary).name} can score, "
        return Remark("No test", f"{text}and count as neither a pass nor a fail.") if summary.failed else None
    failed = summary.failed or sum(each.subsets for each in summary.failures)
    text = f"{counted(failed, 'training')} failed, and count as neither a pass nor a fail."
    commonest = max(summary.failures, key=lambda failure: failure.subsets)
    which = "The reason" if len(summary.failures) == 1 else "The commonest reason"
    return Remark("Failures", f"{text} {which}: {shortened(commonest.reason, 300)}", warns=True)


def dry_run_facts(job: RoundRobin, seconds: float) -> dict[str, Any]:
    """For `--json`, under the names that summary.json uses."""
    record = job.record
    return {
        **asdict(replace(record.labels, dealt=(), fold_of=())),
        "folds": record.labels.folds,
        "leaks": record.labels.all_leaks,
        "group_rows": record.group_rows.tolist(),
        "train_rows": int(record.group_rows.sum()),
        "test_rows": record.test_rows,
        "scope": job.validation.scope,
        "metric": record.metric,
        "tolerance": record.pass_mark().tolerance,
        "baseline_error": record.baseline_error,
        "search": record.config.search,
        "subsets": record.subsets,
        "trainings": job.most_trainings,
        "estimated_seconds": seconds,
    }


def print_dry_run(job: RoundRobin, seconds: float, threads: int) -> None:
    record, labels, mark = job.record, job.record.labels, job.record.pass_mark()
    metric = Scale(record).error_name
    groups = [
        f"{shortened(name)} ({rows:,})" for name, rows in zip(labels.groups, record.group_rows, strict=True)
    ]
    parts = f"folds of {sum(map(len, labels.folds.values())):,} groups" if labels.folds else "groups"
    tested = {
        "groups": f"{counted(record.test_rows, 'row')} of {named(labels.test_groups, DRY_RUN_NAMES)}",
        "file": f"{counted(record.test_rows, 'row')} of the test file",
        "complement": "the groups that each subset leaves out",
    }
    remarks = [
        *dry_run_opening(labels.target, labels.classes, labels.inputs),
        Remark(
            "Training",
            f"{counted(int(record.group_rows.sum()), 'row')} in {record.groups} {parts}: "
            f"{listed(groups, DRY_RUN_NAMES)}",
        ),
        Remark("Testing", tested[record.testing]),
        Remark("Verdict", f"on {job.validation.scope}, from {counted(len(job.verdict_tasks), 'training')}"),
        Remark("Baseline", f"{record.baseline}, with {metric} {number(record.baseline_error)}"),
        Remark(
            "Passing",
            "below the baseline" if mark.is_baseline else f"{metric} of at most {number(mark.tolerance)}",
        ),
        *table_record(labels.decisions, labels.left_out, labels.dropped_rows, labels.all_leaks),
        likely_time(seconds, threads),
    ]
    at_most = "at most " if record.config.search in GUESSING_SEARCHES else ""
    print_remarks(
        f"Dry run: the {record.config.search} search would take {at_most}"
        f"{counted(job.most_trainings, 'training')} for {count(record.subsets)} subsets. "
        "Nothing was written.",
        remarks,
    )
