"""A round robin's findings in sentences, shared by the terminal, the report and the notebook."""

from fullrobin.coordinator.findings.summary import Summary
from fullrobin.views.remarks import Remark
from fullrobin.views.wording import (
    count,
    counted,
    distinct_numbers,
    duration,
    listed,
    named,
    number,
    percent,
    percent_range,
    shortened,
)


def headline(summary: Summary) -> str:
    """The share that passes, worded so that only a measurement reads as one."""
    share, basis, subsets = summary.passed_share, summary.passed_share_basis, count(summary.subsets)
    interval = summary.passed_share_interval
    if share is None:
        return f"There is no answer yet for the {subsets} subsets."
    if basis == "measured":
        measured = summary.statuses.get("measured", 0)
        passing = round(share * measured)
        if passing in (0, measured):
            return f"{'All' if passing else 'None of the'} {count(measured)} subsets pass ({percent(share)})."
        return f"{percent(share)} of the subsets pass: {count(passing)} of {count(measured)}."
    if basis == "partial":
        limits = f", which leaves {percent_range(interval)} of all {subsets}" if interval else ""
        return f"Of the subsets with a verdict{'' if summary.finished else ' so far'}, {percent(share)} pass{limits}."
    if basis == "unaudited":
        return f"By unchecked {_guess(summary)}, {percent(share)} of the {subsets} subsets pass."
    limits = f" (95% interval: {percent_range(interval)})" if interval else ""
    return f"An estimated {percent(share)} of the {subsets} subsets pass{limits}."


def pass_rule(summary: Summary) -> str:
    whose = ", the baseline's" if summary.tolerance == summary.baseline_error else ""
    return (
        f"A subset of the {counted(len(summary.groups), 'group')} passes if the model trained on it has a "
        f"test {summary.metric} of at most {number(summary.tolerance)}{whose}."
    )


def findings(summary: Summary) -> list[Remark]:
    """What a reader should know besides the headline, the weightiest first."""
    writers = (_unfinished, _basis, _giveaways, _baseline, _reliability, _harm, _noise, _pruning, _failures)
    return [remark for write in writers if (remark := write(summary))]


def circumstances(summary: Summary) -> list[Remark]:
    """What was done to the table, and who did the work."""
    return [remark for write in (_left_out, _dropped, _work) if (remark := write(summary))]


def pruning_sentence(summary: Summary) -> str | None:
    if not (pruning := summary.pruning):
        return None
    trained = f"{count(pruning.trainings)} of the {count(summary.subsets)} subsets"
    if not pruning.inferred:
        return f"Pruning alone would have trained {trained}, and inferred nothing."
    if pruning.checked == pruning.inferred:
        wrong = counted(pruning.wrong, "verdict") if pruning.wrong else "no verdict"
        return f"Pruning alone would have trained {trained}, and got {wrong} wrong."
    opening = f"Pruning alone trained {trained} and inferred {count(pruning.inferred)}."
    if not pruning.checked:
        return f"{opening} No inference was checked."
    return f"{opening} Of the {count(pruning.checked)} then checked, it got {count(pruning.wrong)} wrong."


def _guess(summary: Summary) -> str:
    return "prediction" if summary.statuses.get("predicted") else "inference"


def _unfinished(summary: Summary) -> Remark | None:
    if summary.finished:
        return None
    return Remark("Unfinished", "These findings are provisional. Run the same job again to finish it.", True)


def _basis(summary: Summary) -> Remark | None:
    statuses, basis = summary.statuses, summary.passed_share_basis
    if basis == "measured":
        return None
    if summary.search == "sample":
        return Remark("Basis", f"A random sample of {counted(statuses.get('measured', 0), 'subset')}.")
    words = {"measured": "measured", "inferred": "inferred", "predicted": "predicted", "pending": "unknown"}
    parts = [f"{count(statuses[status])} {word}" for status, word in words.items() if statuses.get(status)]
    notes = {
        "audited": " Random spot checks correct the share.",
        "unaudited": f" The share trusts every {_guess(summary)}: --audit would check them.",
    }
    text = f"Verdicts: {listed(parts) or 'none'}.{notes.get(basis, '')}"
    return Remark("Basis", text, warns=basis == "unaudited")


def _giveaways(summary: Summary) -> Remark | None:
    if not summary.giveaways:
        return None
    verb, them = ("gives", "it") if len(summary.giveaways) == 1 else ("give", "them")
    text = f"{named(summary.giveaways, 10)} {verb} the target away, so the errors flatter the model."
    return Remark("Leak", f"{text} Leave {them} out with --drop.", warns=True)


def _baseline(summary: Summary) -> Remark:
    model, baseline = summary.full_model, summary.baseline
    if not model:
        why = "leave nothing to test on" if summary.testing == "complement" else "have no measured model"
        error = f"{summary.metric} {number(summary.baseline_error)}"
        return Remark("Baseline", f"Predicting {baseline} gives {error}. All groups together {why}.")
    errors = "{} {} against {}".format(
        summary.metric, *distinct_numbers(model.test_error, summary.baseline_error)
    )
    if model.against_baseline == "better":
        return Remark("Baseline", f"The model beats {baseline}: {errors}, trained on all groups.")
    chance = " A gap that small could be chance." if model.against_baseline == "within chance" else ""
    text = f"The model is no better than {baseline}: {errors}, trained on all groups.{chance}"
    return Remark("Baseline", text, warns=True)


def _reliability(summary: Summary) -> Remark | None:
    least = summary.reliable_from
    rows = [row for row in summary.by_size if row.size >= (least or 0)]
    if not any(row.passed_share is not None for row in rows):
        return None
    hedge = ""
    if summary.search == "sample":
        hedge = ", judging by the sample"
    elif any(row.inferred for row in rows):
        hedge = f", partly by {_guess(summary)}"
    elif any(row.measured < row.subsets for row in rows):
        hedge = ", judging by those measured"
    if least is None:
        text = f"Not reliable at any number of groups{hedge}: even the largest subsets do not pass 95% of the time."
        return Remark("Enough data", text, warns=True)
    text = f"Reliable from {counted(least, 'group')} on: at each such size, 95% or more of the subsets pass{hedge}."
    return Remark("Enough data", text)


def _harm(summary: Summary) -> Remark | None:
    shares = {value.group: value.hurts_share for value in summary.group_values}
    if not summary.harmful_groups:
        known = all(share is not None for share in shares.values())
        return Remark("Groups", "No group stands out as harmful.") if known else None
    worst, *others = summary.harmful_groups
    share = shares[worst]
    text = f"{shortened(worst)} hurts{' most' if others else ''}"
    if share is not None:
        which = "subsets" if summary.passed_share_basis == "measured" else "measured subsets"
        text += f": it raises the error of {percent(share, 0)} of the {which} that it joins"
    if others:
        text += f". {named(others, 3)} also hurt{'s' if len(others) == 1 else ''}"
    return Remark("Groups", f"{text}.", warns=True)


def _noise(summary: Summary) -> Remark | None:
    if not (noise := summary.seed_noise):
        return None
    close = counted(noise.verdicts_within, "verdict") if noise.verdicts_within else "no verdict"
    text = f"Other starting weights move an error by about {number(noise.spread, 2)}, which puts {close} in doubt."
    return Remark("Seed noise", text)


def _pruning(summary: Summary) -> Remark | None:
    sentence = pruning_sentence(summary)
    return Remark("Pruning", sentence) if sentence else None


def _failures(summary: Summary) -> Remark | None:
    if not summary.failed:
        return None
    text = f"{counted(summary.failed, 'training')} failed and gave no verdict."
    if summary.failures:
        commonest = max(summary.failures, key=lambda failure: failure.subsets)
        opening = "The reason" if commonest.subsets == summary.failed else "The commonest reason"
        text += f" {opening}: {shortened(commonest.reason, 300)}"
    return Remark("Failures", text, warns=True)


def _left_out(summary: Summary) -> Remark | None:
    columns = [f"{shortened(name)} ({reason})" for name, reason in summary.left_out_columns.items()]
    return Remark("Left out", f"{listed(columns, 10)}.") if columns else None


def _dropped(summary: Summary) -> Remark | None:
    rows = [f"{counted(rows, 'row')} ({reason})" for reason, rows in summary.dropped_rows.items() if rows]
    return Remark("Dropped", f"{listed(rows)}.") if rows else None


def _work(summary: Summary) -> Remark:
    text = f"{counted(summary.trainings, 'subset')} in {duration(summary.seconds)}"
    if workers := summary.workers:
        text += f": {count(sum(worker.trained for worker in workers))} on {counted(len(workers), 'worker')}"
        if summary.coordinator_trained:
            text += f" and {count(summary.coordinator_trained)} here"
        if silent := [worker.address for worker in workers if worker.flagged]:
            text += f". Work was reassigned from {named(silent, 3)}"
    return Remark("Trained", f"{text}.")
