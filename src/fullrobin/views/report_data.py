"""The numbers that the report's charts draw: a bounded amount, however many subsets there are."""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import SizeRow, Summary, ToleranceRow
from fullrobin.coordinator.roundrobin.search.lattice import chains_by_length
from fullrobin.coordinator.roundrobin.search.status import Status
from fullrobin.views.slider_stops import Stops, slider_stops
from fullrobin.views.states import State, evenly, states_of
from fullrobin.views.wording import shortened

MOST_DOTS = 2_400
MOST_CHAINS = 924
"""All the chains of twelve groups."""


@dataclass(frozen=True)
class Dots:
    size: int
    errors: list[float]
    """The measured ones in rising order, or evenly spaced quantiles of them."""
    passing: int
    """How many of those pass, counted before they were rounded."""


@dataclass(frozen=True)
class Chains:
    """Longest first. The lists run through the chains, each from its smallest subset to its largest."""

    total: int
    lengths: list[int]
    vectors: list[int]
    states: list[int]
    errors: list[float]


@dataclass(frozen=True)
class ReportData:
    groups: list[str]
    metric: str
    tolerance: float
    baseline: float
    measured: int
    exact: bool
    """Whether every subset that can be measured was."""
    sizes: list[SizeRow]
    dots: list[Dots]
    slider: Stops | None
    estimates: list[ToleranceRow]
    chains: Chains | None
    states: dict[int, str]


def report_data(summary: Summary, subsets: Subsets) -> ReportData:
    measured = subsets.status == int(Status.MEASURED)
    errors, sizes = subsets.test_error[measured], subsets.sizes[measured]
    estimated = summary.passed_share_basis in ("sampled", "audited")
    return ReportData(
        groups=[shortened(name) for name in summary.groups],
        metric=summary.metric,
        tolerance=summary.tolerance,
        baseline=summary.baseline_error,
        measured=len(errors),
        exact=len(errors) + summary.failed == summary.subsets,
        sizes=summary.by_size,
        dots=[_dots(summary, row.size, errors[sizes == row.size]) for row in summary.by_size],
        slider=slider_stops(np.sort(errors), summary.tolerance, summary.baseline_error)
        if len(errors)
        else None,
        estimates=[row for row in summary.by_tolerance if estimated and row.passed_share_interval],
        chains=None if subsets.sampled else _chains(subsets),
        states={int(state): state.name for state in State},
    )


def _rounded(errors: Floats) -> list[float]:
    return [float(f"{error:.9g}") for error in errors.tolist()]


def _dots(summary: Summary, size: int, errors: Floats) -> Dots:
    most = MOST_DOTS if summary.trainings <= MOST_DOTS else MOST_DOTS // len(summary.groups)
    shown = np.sort(errors)[evenly(len(errors), most)]
    return Dots(size, _rounded(shown), int(np.count_nonzero(shown <= summary.tolerance)))


def _chains(subsets: Subsets) -> Chains:
    by_length = chains_by_length(len(subsets.group_rows))[::-1]
    total = sum(map(len, by_length))
    # Each length keeps its share of the chains, rounded up so that the few longest are not lost.
    kept = [chains[evenly(len(chains), -(-len(chains) * MOST_CHAINS // total))] for chains in by_length]
    # The empty set has no row, and nor has the full set where subsets are tested on their complements.
    shown = [chain[(chain > 0) & (chain <= len(subsets))] for chains in kept for chain in chains]
    vectors = np.concatenate(shown)
    states = states_of(subsets.status[vectors - 1], subsets.passed[vectors - 1])
    errors = _rounded(subsets.test_error[vectors - 1])
    return Chains(total, [len(chain) for chain in shown], vectors.tolist(), states.tolist(), errors)
