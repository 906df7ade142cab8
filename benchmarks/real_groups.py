"""How often a verdict holds up on real groups. It reads the tables in $FULLROBIN_DATA.

python benchmarks/real_groups.py [DRAWS [PART ...]]

It draws 4, 6 and 10 groups of a population, so many times each, and checks their verdict on all the others.
PART is populations, aside, committees, judge, metrics, new_group or corpus.
"""

import sys

import lab  # noqa: F401  It lends the tests' support.
import numpy as np
from jobs import data_folder

from support.corpus import corpus
from support.populations import committee_verdict, draws, halved, kept_aside, new_groups_held, rates
from support.worlds import judged, verdict_of

MOST_FALSE, LEAST_FOUND, LEAST_COVERED = 0.025, 0.48, 0.90
LEAST_EFFECTS = 15
LEAST_HELD = 0.85
LEARNERS = ("mlp", "linear")


def _checked(tables, count, **options):
    print("| Learner | Draws | Falsely better | Real gains found | Error, gain and share covered | | |")
    found = {}
    for learner in LEARNERS:
        by_table = {name: list(draws(table, learner, count, **options)) for name, table in tables.items()}
        every = [draw for some in by_table.values() for draw in some]
        by_size = {f"{size} groups": [draw for draw in every if draw.groups == size] for size in (4, 6, 10)}
        for name, some in {"all": every, **by_size, **by_table}.items():
            print(
                f"| {learner}, {name} | {len(some)} | {' | '.join(f'{rate:.1%}' for rate in rates(some))} |",
                flush=True,
            )
        found[learner] = rates(every)
    return np.array(list(found.values())).T


def populations(count):
    false, found, covered, *_ = _checked(corpus(data_folder(), "population"), count)
    return false.max() <= MOST_FALSE and found.min() >= LEAST_FOUND and covered.min() >= LEAST_COVERED


def aside(count):
    return _checked(kept_aside(data_folder()), count)[0].max() <= MOST_FALSE


def committees(count):
    return (
        _checked(corpus(data_folder(), "population"), count, judge=committee_verdict)[0].max() <= MOST_FALSE
    )


def judge(count):
    """A run's predictions, handed to `fullrobin.judge`."""
    both = corpus(data_folder(), "population"), kept_aside(data_folder())
    return max([_checked(tables, count, judge=judged)[0].max() for tables in both]) <= MOST_FALSE


def own_rmse(y, prediction):
    return np.mean((y - prediction) ** 2) ** 0.5


def _by_metric():
    """The metrics, each with the populations that it suits."""
    tables = corpus(data_folder(), "population")
    counts = {name: tables[name] for name in ("grouseticks", "Fatalities", "EmplUK", "ChickWeight")}
    return {
        "poisson": counts,
        "auc": {name: halved(table) for name, table in tables.items()},
        own_rmse: tables,
    }


def metrics(count):
    worst = 0
    for metric, tables in _by_metric().items():
        print(f"\n{getattr(metric, '__name__', metric)}")
        worst = max(worst, _checked(tables, count, metric=metric)[0].max())
    return worst <= MOST_FALSE


def new_group(count):
    """How many of the other groups lie in the range for one new group."""
    counts, classes, numbers = _by_metric().values()
    cases = {"poisson": counts} | dict.fromkeys(("rmse", "nrmse", "mae"), numbers)
    cases |= dict.fromkeys(("auc", "error", "balanced-error", "brier", "log-loss"), classes)
    least = 1
    for metric, tables in cases.items():
        held = new_groups_held(
            draw for table in tables.values() for draw in draws(table, "mlp", count, metric=metric)
        )
        print(f"{metric}: {', '.join(f'{name} {share:.1%}' for name, share in held.items())}", flush=True)
        least = min(least, *held.values())
    return least >= LEAST_HELD


def corpus_tables(_count):
    """The textbook effects, and the seasonal series with their own lags and with three."""
    kept = True
    for learner in LEARNERS:
        effects = [verdict_of(table, learner) for table in corpus(data_folder(), "effect").values()]
        better = sum(each.answer == "better" for each in effects)
        either = sum(each.answer == "better" or each.within_groups.answer == "tracks" for each in effects)
        print(f"{learner}: of {len(effects)} effects, {better} are better, and {either} are better or track")
        tables = corpus(data_folder(), "seasonal").values()
        series = [verdict_of(table, learner, **options) for table in tables for options in ({}, {"lags": 3})]
        praised = [each for each in series if each.answer == "better"]
        beaten = sum(any(rival.error <= each.error for rival in each.rivals) for each in praised)
        print(f"{learner}: of {len(series)} forecasts, {len(praised)} are better, {beaten} of them wrongly")
        kept &= either >= LEAST_EFFECTS and not beaten
    return kept


PARTS = {part.__name__: part for part in (populations, aside, committees, judge, metrics, new_group)}
PARTS["corpus"] = corpus_tables


def main(count=100, *parts):
    kept = True
    for name in parts or PARTS:
        print(f"\n{name}\n")
        kept &= PARTS[name](int(count))
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
