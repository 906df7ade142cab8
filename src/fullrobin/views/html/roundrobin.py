"""A round robin's report.html, and how its result shows itself in a notebook."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from fullrobin.common.arrays import evenly
from fullrobin.common.text import spreadsheet_text
from fullrobin.coordinator.roundrobin.findings import caveats
from fullrobin.coordinator.roundrobin.findings.conclude import Findings
from fullrobin.coordinator.roundrobin.findings.distribution import (
    Distribution,
    Sweep,
    Transfer,
    distribution,
    transfer,
)
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import Failure, SizeRow, Summary
from fullrobin.coordinator.roundrobin.search.lattice import chains_by_length
from fullrobin.views import forests
from fullrobin.views.csv_files import listable
from fullrobin.views.html.page import render
from fullrobin.views.html.verdict import gain_forests, risk_charts, verdict_page
from fullrobin.views.sharing import UNQUOTED, reproducing
from fullrobin.views.small_groups import may_show_subsets, without_small_groups
from fullrobin.views.states import State, states_of
from fullrobin.views.text import roundrobin as text
from fullrobin.views.text import verdict as verdict_text
from fullrobin.views.text.groups import group_name, groups_words, part
from fullrobin.views.text.paragraph import run_paragraph
from fullrobin.views.text.scale import Scale
from fullrobin.views.text.summary import decided, table_changes
from fullrobin.views.wording import distinct_numbers, number, percent, percent_range, signed_alike

MOST_CHAINS = 924
"""All the chains of twelve groups."""
MOST_LETTERS_IN_A_SET = 240
FAR = 1.5
"""A baseline that is so many times every error would flatten their chart."""


@dataclass(frozen=True)
class Chains:
    """Longest first. The lists run through the chains, each from its smallest subset to its largest."""

    total: int
    lengths: list[int]
    vectors: list[int]
    states: list[str]
    errors: list[float]
    baselines: list[float]


def report_html(findings: Findings) -> str:
    summary, subsets, errors = without_small_groups(findings), findings.subsets, distribution(findings)
    if failed := sum(each.subsets for each in summary.failures):
        summary = replace(summary, failures=[Failure(UNQUOTED, failed)])
    with_subsets = may_show_subsets(findings)
    has_subsets = with_subsets and bool(len(errors.listed)) and not text.only_the_verdict(summary)
    # What the charts draw: a bounded amount, however many subsets there are.
    data = {
        "groups": [group_name(summary, name) for name in summary.groups],
        "error": Scale(summary).error_words,
        "part": part(summary),
        "testedOn": "on the rest" if summary.testing == "complement" else "on the test rows",
        "guess": Scale(summary).guess,
        "forests": gain_forests(summary, summary.verdict, summary.groups)
        | {"values": forests.group_values(summary)},
        "risks": risk_charts(summary, summary.verdict),
        "transfer": None if subsets.has_small_groups else _transfer(findings),
        "subsets": _subsets(summary, subsets, errors) if has_subsets else None,
        "outlook": _outlook(summary, errors.by_size) if has_subsets else None,
        "chains": _chains(subsets) if has_subsets and not subsets.sampled else None,
    }
    tested = summary.train_rows if summary.testing == "complement" else summary.test_rows
    return verdict_page(
        "roundrobin.html",
        summary,
        summary.verdict,
        summary.verdict.rows if summary.verdict else tested,
        findings=text.findings(summary, with_subsets),
        table_changes=table_changes(summary),
        decided=decided,
        has_small_groups=subsets.has_small_groups,
        data=data,
        model_words=text.its_name(summary),
        linear=summary.linear_reference if text.linear_sentence(summary) else None,
        opening=text.opening_of(summary),
        caveats=caveats,
        text=text,
        paragraph=run_paragraph(summary),
        commands=reproducing(summary, findings.asked_again),
        value_writers=_value_writers(summary),
        distinct_numbers=distinct_numbers,
        groups_words=groups_words(summary, len(summary.groups)),
        names_that_fit=lambda names: _names_that_fit([group_name(summary, name) for name in names]),
    )


def notebook_html(summary: Summary, subsets: Subsets) -> str:
    remarks = text.findings(summary) + table_changes(summary)
    return render(
        "notebook.html",
        summary=summary,
        opening=text.opening_of(summary),
        remarks=remarks,
        listed=len(subsets),
    )


def _rounded(errors: list[float]) -> list[float]:
    return [float(f"{error:.7g}") for error in errors]


def _subsets(summary: Summary, subsets: Subsets, errors: Distribution) -> dict[str, object]:
    rows, are_nameless = errors.listed, subsets.has_small_groups
    download = {  # It matches subsets.csv.
        "names": [listable(spreadsheet_text(name)) for name in summary.groups],
        "errors": subsets.test_error[rows].tolist(),
        "baselines": subsets.baseline_error[rows].tolist(),
    }
    return {
        "axis": verdict_text.error_axis(Scale(summary), errors.relative),
        "relative": errors.relative,
        "tolerance": errors.tolerance,
        "baseline": errors.baseline,
        "farBaseline": (errors.baseline or 0) > FAR * max(errors.tolerance, float(errors.errors.max())),
        "total": summary.subsets,
        "sizes": [replace(row, pooled_error=None, pooled_error_interval=None) for row in errors.by_size],
        "passingWith": errors.passing_with,
        "slider": errors.sweep and _slider(errors.sweep, errors.relative),
        "members": None if are_nameless else [packed.tobytes().hex() for packed in subsets.packed[rows]],
        "counts": subsets.sizes[rows].tolist(),
        "passed": subsets.passed[rows].tolist(),
        "drawn": _rounded(errors.errors.tolist()),
        "download": None if are_nameless else download,
    }


def _transfer(findings: Findings) -> Transfer | None:
    found = transfer(findings)
    return found and replace(
        found,
        trained=[group_name(findings.summary, name) for name in found.trained],
        tested=[group_name(findings.summary, name) for name in found.tested],
        errors=list(map(_rounded, found.errors)),
        ratios=list(map(_rounded, found.ratios)),
    )


def _slider(sweep: Sweep, relative: bool) -> dict[str, object]:
    stops = [
        vars(stop)
        | {
            "label": number(stop.tolerance) if stop.strict else number(stop.rounded, stop.digits),
            "typed": "baseline"
            if stop.strict
            else number(stop.rounded, stop.digits).replace(",", "") + "x" * relative,
            "range": stop.interval and percent_range(stop.interval),
        }
        for stop in sweep.stops
    ]
    return vars(sweep) | {"stops": stops}


def _outlook(summary: Summary, by_size: list[SizeRow]) -> dict[str, object] | None:
    """Only where subsets are tested on new groups does the forecast carry on from their curve."""
    curve = [row for row in by_size if row.pooled_error is not None]
    if summary.testing != "complement" or len(curve) <= max(len(by_size) / 2, 1) or summary.verdict is None:
        return None
    points = [  # A size without an error breaks the line.
        {"size": row.size, "error": row.pooled_error, "interval": row.pooled_error_interval}
        for row in by_size
    ]
    more, ahead = summary.more_groups, None
    if more and more.error_interval:
        ahead = {"size": more.groups, "error": more.error, "interval": more.error_interval}
    return {"points": points, "ahead": ahead, "baseline": summary.verdict.baseline_error}


def _chains(subsets: Subsets) -> Chains:
    by_length = chains_by_length(len(subsets.group_rows))[::-1]
    total = sum(map(len, by_length))
    # Each length keeps its share of the chains, rounded up so that the few longest are not lost.
    kept = [chains[evenly(len(chains), -(-len(chains) * MOST_CHAINS // total))] for chains in by_length]
    # The empty set has no row, and nor has the full set where subsets are tested on their complements.
    shown = [chain[(chain > 0) & (chain <= len(subsets))] for chains in kept for chain in chains]
    vectors = np.concatenate(shown)
    states = states_of(subsets.status[vectors - 1], subsets.passed[vectors - 1]).tolist()
    names = {int(state): state.name for state in State}
    may_show = subsets.may_show(subsets.members(vectors - 1))
    errors, baselines = (
        _rounded(np.where(subsets.has_small_groups, np.nan, each[vectors - 1]).tolist())
        for each in (subsets.test_error, subsets.baseline_error)
    )
    shown_as = [
        names[state] if is_shown else "WITHHELD" for state, is_shown in zip(states, may_show, strict=True)
    ]
    return Chains(total, list(map(len, shown)), vectors.tolist(), shown_as, errors, baselines)


def _value_writers(summary: Summary) -> dict[str, object]:
    """For each measure of the groups' values that is known, a way to write it."""
    measures = ("banzhaf", "hurts_share", "shapley", "leave_one_out")
    columns = {name: [getattr(value, name) for value in summary.group_values] for name in measures}
    return {
        name: percent if name == "hurts_share" else signed_alike(column)
        for name, column in columns.items()
        if any(figure is not None for figure in column)
    }


def _names_that_fit(shown: list[str]) -> list[str]:
    return shown[: sum(end <= MOST_LETTERS_IN_A_SET for end in accumulate(len(name) + 3 for name in shown))]
