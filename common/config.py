"""What a user can ask for: each setting, its default and its choices. It imports no numpy, for `--help`.

Fields are named as the command line's options are. None means a default that depends on the data.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fullrobin.common.errors import InputError, one_of, whole_number
from fullrobin.common.learners.registry import Learner
from fullrobin.common.limits import (
    MAX_BUDGET,
    MAX_FOLDS,
    MAX_LATTICE_GROUPS,
    MAX_MEMBERS,
    MAX_OLC_MEMBERS,
    MAX_THREADS,
    MAX_TIMEOUT,
)

if TYPE_CHECKING:
    from concurrent.futures import Executor

DEFAULT_METRIC, DEFAULT_COMMITTEE_METRIC, DEFAULT_CLASS_METRIC = "nrmse", "mse", "error"
# In each list of choices, the first is the default.
SEARCHES = ("complete", "hansel", "guided", "sample", "quick")
METHODS = ("bootstrap", "cv", "group-cv")
REGRESSION_FUSERS = ("mean", "trimmed", "median", "olc")
FUSERS = (*REGRESSION_FUSERS, "vote")

MOST_COMPLETE_BY_DEFAULT = 20
MOST_COMPLETE_IF_OWN, BUDGET_IF_OWN = 10, 1_000
"""A user's own learner is a hundred times as slow as a built-in one, or more."""
LEAST_DEFAULT_BUDGET = 32
DEFAULT_BUDGETS = {"guided": 20_000, "sample": 4_000}
GUESSING_SEARCHES = ("hansel", "guided")
DEFAULT_AUDIT = 100
DEFAULT_FOLDS = 5
_UNBOUNDED = 10**12


@dataclass(frozen=True)
class RoundRobinConfig:
    learner: Learner = field(default_factory=Learner)
    metric: Any = None
    """A name, or the user's function. A job keeps only its name."""
    tolerance: float | str | None = None
    """Once settled, a number, or None for the baseline's error."""
    search: str | None = None
    audit: int | None = None
    budget: int | None = None

    def for_own_learner(self, groups: int) -> "RoundRobinConfig":
        if self.search is not None or groups <= MOST_COMPLETE_IF_OWN:
            return self
        return replace(self, search="sample", budget=BUDGET_IF_OWN if self.budget is None else self.budget)

    def settled(self, groups: int, subsets: int, classes: int) -> "RoundRobinConfig":
        """With the defaults filled in. Raises InputError if it does not suit such data."""
        search = self.search or ("complete" if groups <= MOST_COMPLETE_BY_DEFAULT else "sample")
        one_of("search", search, SEARCHES)
        if search not in ("sample", "quick") and groups > MAX_LATTICE_GROUPS:
            raise InputError(
                f"{groups} groups have {subsets:,} subsets, and --search {search} takes at most "
                f"{MAX_LATTICE_GROUPS} groups. Use --search sample or quick, or make fewer groups with "
                "--blocks, --train or a longer --period."
            )
        audit = whole_number("The audit", DEFAULT_AUDIT if self.audit is None else self.audit, 0, _UNBOUNDED)
        return replace(
            self,
            metric=self.metric or (DEFAULT_CLASS_METRIC if classes else DEFAULT_METRIC),
            tolerance=parse_tolerance(self.tolerance),
            search=search,
            audit=audit if search in GUESSING_SEARCHES else 0,
            budget=self._budget(search, subsets),
        )

    def _budget(self, search: str, subsets: int) -> int:
        if search not in DEFAULT_BUDGETS:
            if self.budget is not None:
                raise InputError(f"--budget is for --search guided or sample. The search here is {search}.")
            return 0
        default = min(max(subsets // 4, LEAST_DEFAULT_BUDGET), DEFAULT_BUDGETS[search])
        # More than there are subsets just means all of them.
        most = _UNBOUNDED if subsets <= MAX_BUDGET else MAX_BUDGET
        return min(
            whole_number("The budget", default if self.budget is None else self.budget, 2, most), subsets
        )


def parse_tolerance(tolerance: float | str | None) -> float | str | None:
    """None stands for the baseline's error, and text such as "0.9x" for a multiple of it."""
    text = "baseline" if tolerance is None else str(tolerance).strip().lower()
    if text == "baseline":
        return None
    try:
        # As text, so that 3.5% is the very same number as 0.035.
        value = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text.removesuffix("x"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(
            f"The tolerance {text!r} is not a number from 0 up, such as 0.03, 3% or 0.9x, nor 'baseline'."
        )
    return f"{value!r}x" if text.endswith("x") else value


@dataclass(frozen=True)
class CommitteeConfig:
    learner: Learner = field(default_factory=Learner)
    method: str = METHODS[0]
    """Whose resampled models become the members. Every estimate is made whichever it is."""
    members: int = 200
    """The least number of bootstrap resamples."""
    folds: int | None = None
    """For group cross-validation. Default: `DEFAULT_FOLDS`, or as many as there are groups."""
    fuser: str = FUSERS[0]
    loss: Any = None
    """A metric, as in `RoundRobinConfig`."""

    def settled(self, groups: int, classes: int) -> "CommitteeConfig":
        """With the defaults filled in. Raises InputError if it does not suit such data."""
        task = "classification" if classes else "regression"
        loss = self.loss or (DEFAULT_CLASS_METRIC if classes else DEFAULT_COMMITTEE_METRIC)
        folds = min(DEFAULT_FOLDS, groups) if self.folds is None else self.folds
        one_of("method", self.method, METHODS)
        one_of(f"{task} fuser", self.fuser, FUSERS if classes else REGRESSION_FUSERS)
        if self.fuser == "olc" and self.method == "bootstrap":
            members = whole_number("Members", self.members, 1, MAX_OLC_MEMBERS, " with the fuser olc")
        else:
            members = whole_number("Members", self.members, 1, MAX_MEMBERS)
        why = f", as there are {groups} rows or groups to leave out" if groups < MAX_FOLDS else ""
        folds = whole_number("Folds", folds, 2, min(groups, MAX_FOLDS), why)
        return replace(self, members=members, folds=folds, loss=loss)


@dataclass(frozen=True)
class BackendConfig:
    """Where to train, and for how long. Only a training that runs out of time changes a result."""

    threads: int | None = None
    workers: str | None = None
    """As typed: `HOST[:PORT],...` or `@FILE`."""
    key: Path | None = None
    dask: str | None = None
    executor: "Executor | None" = None
    timeout: float | None = None
    """The seconds after which one training fails."""

    def __post_init__(self) -> None:
        if self.timeout is not None:
            if not isinstance(self.timeout, Real) or not 0 < self.timeout <= MAX_TIMEOUT:
                raise InputError(
                    f"The timeout must be a number of seconds above 0, such as 60, not {self.timeout!r}."
                )
            object.__setattr__(self, "timeout", float(self.timeout))

    @staticmethod
    def of(given: Mapping[str, Any]) -> "BackendConfig":
        """From the Python API's arguments, by name."""
        threads, workers, key, dask, executor, timeout = (given[each.name] for each in fields(BackendConfig))
        if threads is not None:
            threads = whole_number("Threads", threads, 1, MAX_THREADS)
        if not isinstance(workers, Iterable | None):
            raise InputError(
                f"Workers are the addresses of worker servers, not {workers!r}. Did you mean threads?"
            )
        if executor is not None and not hasattr(executor, "submit"):
            raise InputError(f"The executor must be a concurrent.futures.Executor, not {executor!r}.")
        listed = workers if workers is None or isinstance(workers, str) else ",".join(workers)
        return BackendConfig(threads, listed, None if key is None else Path(key), dask, executor, timeout)
