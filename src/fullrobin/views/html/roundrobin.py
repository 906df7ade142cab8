"""A round robin's report.html, and how its result shows itself in a notebook."""

from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter

import numpy as np

from fullrobin.common.arrays import evenly
from fullrobin.coordinator.roundrobin.findings.caveats import measured_selectively
from fullrobin.coordinator.roundrobin.findings.curves import Sweep, distribution
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.coordinator.roundrobin.search.lattice import chains_by_length
from fullrobin.views.html.page import render
from fullrobin.views.states import State, states_of
from fullrobin.views.text import roundrobin as text
from fullrobin.views.text.summary import table_changes
from fullrobin.views.wording import distinct_numbers, number, percent, shortened, signed_alike

MOST_CHAINS = 924
"""All the chains of twelve groups."""
MOST_LETTERS_IN_A_SET = 240


@dataclass(frozen=True)
class Chains:
    """Longest first. The lists run through the chains, each from its smallest subset to its largest."""

    total: int
    lengths: list[int]
    vectors: list[int]
    states: list[str]
    errors: list[float]


def report_html(summary: Summary, subsets: Subsets) -> str:
    errors = distribution(summary, subsets)
    estimated = summary.passed_share_basis in ("sampled", "audited")
    # What the charts draw: a bounded amount, however many subsets there are.
    data = {
        "groups": [shortened(name) for name in summary.groups],
        "metric": summary.metric,
        "tolerance": summary.tolerance,
        "baseline": summary.baseline_error,
        "measured": summary.statuses["measured"],
        "exact": summary.trainings == summary.subsets,
        "sizes": summary.by_size,
        "dots": [vars(each) | {"errors": _rounded(each.errors)} for each in errors.by_size],
        "slider": _slider(errors.sweep) if errors.sweep else None,
        "estimates": [row for row in summary.by_tolerance if estimated and row.passed_share_interval],
        "chains": None if subsets.sampled else _chains(subsets),
    }
    return render(
        "roundrobin.html",
        **_answer(summary),
        data=data,
        thinned=errors.thinned,
        selective=measured_selectively(summary),
        group_table=_group_table(summary),
        pruning=text.pruning_sentence(summary),
        distinct_numbers=distinct_numbers,
        names_that_fit=_names_that_fit,
    )


def notebook_html(summary: Summary, subsets: Subsets) -> str:
    return render("notebook.html", **_answer(summary), listed=len(subsets))


def _answer(summary: Summary) -> dict[str, object]:
    return {
        "summary": summary,
        "headline": text.headline(summary),
        "findings": text.findings(summary),
        "table_changes": table_changes(summary.left_out_columns, summary.dropped_rows),
    }


def _rounded(errors: list[float]) -> list[float]:
    return [float(f"{error:.9g}") for error in errors]


def _slider(sweep: Sweep) -> dict[str, object]:
    stops = [
        {"tolerance": stop.tolerance, "label": number(stop.rounded, stop.digits), "passing": stop.passing}
        for stop in sweep.stops
    ]
    return vars(sweep) | {"stops": stops}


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
    errors = _rounded(subsets.test_error[vectors - 1].tolist())
    return Chains(total, list(map(len, shown)), vectors.tolist(), [names[state] for state in states], errors)


def _group_table(summary: Summary) -> dict[str, object] | None:
    """The measures that are known, each with a way to write it, and the groups ranked by the first."""
    values = summary.group_values
    measures = ("banzhaf", "hurts_share", "shapley", "leave_one_out")
    known = [name for name in measures if any(getattr(value, name) is not None for value in values)]
    if not known:
        return None
    lead = attrgetter(known[0])
    ranked = sorted((value for value in values if lead(value) is not None), key=lead, reverse=True)
    writers = {
        name: percent if name == "hurts_share" else signed_alike([getattr(value, name) for value in ranked])
        for name in known
    }
    return {"lead": known[0], "ranked": ranked, "writers": writers}


def _names_that_fit(names: list[str]) -> list[str]:
    shown = [shortened(name) for name in names]
    return shown[: sum(end <= MOST_LETTERS_IN_A_SET for end in accumulate(len(name) + 3 for name in shown))]
