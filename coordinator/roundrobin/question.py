"""What a user asks of a round robin, with its defaults and its limits."""

import math
from dataclasses import dataclass, field

from fullrobin.common.errors import InputError, did_you_mean, whole_number
from fullrobin.common.job import Learner
from fullrobin.common.limits import MAX_LATTICE_GROUPS

SEARCHES = ("complete", "hansel", "guided", "sample")
MOST_COMPLETE_BY_DEFAULT = 20
DEFAULT_AUDIT = 100
LEAST_DEFAULT_BUDGET = 32
DEFAULT_BUDGETS = {"guided": 20_000, "sample": 4_000}
MAX_BUDGET = 100_000
UNBOUNDED = 10**12


@dataclass(frozen=True)
class Question:
    """None means the default."""

    learner: Learner = field(default_factory=Learner)
    metric: str | None = None
    tolerance: float | str | None = None
    search: str | None = None
    audit: int | None = None
    budget: int | None = None
    seed: int = 0
    repeats: int = 1


@dataclass(frozen=True)
class Strategy:
    search: str
    audit: int | None
    budget: int | None
    """Both None for a search that has no such thing."""


def subset_count(groups: int, complement: bool) -> int:
    return (1 << groups) - 1 - complement


def parse_tolerance(tolerance: float | str | None, baseline_error: float) -> float:
    text = "baseline" if tolerance is None else str(tolerance).strip().lower()
    if text == "baseline":
        return baseline_error
    try:
        # As text, so that 3.5% is the very same number as 0.035.
        value = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(
            f"The tolerance {text!r} is not a number from 0 up, such as 0.03 or 3%, nor 'baseline'."
        )
    return value


def choose_strategy(question: Question, groups: int, complement: bool) -> Strategy:
    search = question.search or ("complete" if groups <= MOST_COMPLETE_BY_DEFAULT else "sample")
    subsets = subset_count(groups, complement)
    if search not in SEARCHES:
        raise InputError(
            f"There is no search {search!r}.{did_you_mean(search, SEARCHES)} "
            f"Choose from {', '.join(SEARCHES)}."
        )
    if search != "sample" and groups > MAX_LATTICE_GROUPS:
        raise InputError(
            f"{groups} groups have {subsets:,} subsets, and --search {search} takes at most "
            f"{MAX_LATTICE_GROUPS} groups. Use --search sample, or make fewer groups with "
            "--blocks, --train or a longer --period."
        )
    guesses = search in ("hansel", "guided")
    if guesses and complement:
        raise InputError(
            f"--test complement gives each subset its own test rows, so --search {search} cannot "
            "guess from one to another. Use complete or sample."
        )
    audit = DEFAULT_AUDIT if question.audit is None else question.audit
    audit = whole_number("The audit", audit, 0, UNBOUNDED)
    return Strategy(search, audit if guesses else None, _budget(search, question.budget, subsets))


def _budget(search: str, asked: int | None, subsets: int) -> int | None:
    if search not in DEFAULT_BUDGETS:
        if asked is not None:
            raise InputError(f"--budget is for --search guided or sample. The search here is {search}.")
        return None
    if asked is None:
        asked = min(max(subsets // 4, LEAST_DEFAULT_BUDGET), DEFAULT_BUDGETS[search])
    # More than there are subsets just means all of them.
    most = UNBOUNDED if subsets <= MAX_BUDGET else MAX_BUDGET
    return min(whole_number("The budget", asked, 2, most), subsets)
