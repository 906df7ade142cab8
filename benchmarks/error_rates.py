"""How often the verdict is wrong, on seeded tables with nothing to find and with something.

python benchmarks/error_rates.py [TABLES [LEARNER [PART ...]]]

PART is nothing, something, borderline, many, committees, judge, metrics, one_input or leaks.
LEARNER may be mlp,linear.
"""

import sys
from dataclasses import replace
from functools import partial

import lab  # noqa: F401  It lends the tests' support.
import numpy as np

import fullrobin

from support.leaky import HONEST, LEAKY, leaks_of
from support.populations import committee_verdict
from support.scores import pinball
from support.worlds import (
    Table,
    drugs,
    error_on_new_groups,
    grouped,
    judged,
    rare_events,
    series,
    verdict_of,
    walks_side_by_side,
)

MOST_FALSE = 0.03
MOST_TRACKING = {"slopes": 0.10}
LEAST_COVERED = 0.90
ONE_SITE, ANY_ORDER = {"test": ["site 5"]}, {"test": "complement"}
NO_SIGNAL = [
    *(
        (world, partial(grouped, world, groups=groups), {})
        for world in ("plain", "sites", "rare", "serial")
        for groups in (2, 3, 5, 10, 30)
    ),
    *(("slopes", partial(grouped, "slopes", groups=groups), {}) for groups in (5, 10, 30)),
    *(
        (world, partial(grouped, world), {})
        for world in ("unequal", "heavy", "classes", "counts", "wandering")
    ),
    *(
        (world, partial(grouped, world, groups=groups, rows=rows), {})
        for world in ("plain", "sites", "centred")
        for groups, rows in ((14, 2), (14, 5), (6, 8))
    ),
    *(("smooth", partial(grouped, "smooth", groups=6, rows=rows), ONE_SITE) for rows in (60, 200, 1000)),
    *(
        ("walks", partial(walks_side_by_side, years=years, steps=steps), ANY_ORDER)
        for years, steps in ((10, 100), (20, 12))
    ),
    ("noise", partial(series, "noise"), {}),
    *(
        (world, partial(series, world, horizon=horizon), {})
        for world in ("walk", "drift")
        for horizon in (1, 30, 60)
    ),
    *(("walk", partial(series, "walk", horizon=horizon), ANY_ORDER) for horizon in (1, 30)),
]
SIGNAL = [
    ("plain", 0.5, 0.95),
    ("sites", 1.5, 0.70),
    ("slopes", 1.0, 0.45),
    ("unequal", 1.5, None),
    ("heavy", 1.0, None),
]


def _row(name, found):
    shares = np.mean(found, axis=0)
    print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
    return shares


def nothing(tables, learner):
    print("| No signal | Better | Reliable | Tracks | Mixed |")
    kept = True
    for world, table_of, options in NO_SIGNAL:
        found = []
        for table in map(table_of, range(tables)):
            verdict, reliable = verdict_of(table, learner, **options), False
            if verdict.answer == "better":  # Nothing else can be called reliable, as the tests check.
                result = fullrobin.round_robin(
                    table.X, table.y, table.groups, learner=learner, **table.options, **options
                )
                reliable = result.summary["reliable_from"] is not None
            second = verdict.within_groups.answer
            found.append((verdict.answer == "better", reliable, second == "tracks", second == "mixed"))
        better, _, tracks, _ = _row(f"{world} {table_of.keywords | options}", found)
        kept &= better <= MOST_FALSE and tracks <= MOST_TRACKING.get(world, MOST_FALSE)
    return kept


def something(tables, learner):
    print("| Signal | Better | Worse | Tracks | Mixed | The error's interval holds |")

    def answers(verdict):
        second = verdict.within_groups.answer
        return verdict.answer == "better", verdict.answer == "worse", second == "tracks", second == "mixed"

    kept = True
    for world, signal, least in SIGNAL:
        found = []
        for seed in range(tables):
            table = grouped(world, seed, signal)
            # In other units, so that the mean is the baseline and not a copy of the strongest input.
            verdict = verdict_of(replace(table, X=100 * table.X), learner, "rmse")
            low, high = verdict.error_interval
            found.append(
                (*answers(verdict), low <= error_on_new_groups(world, seed, signal, learner) <= high)
            )
        better, *_, covered = _row(f"{world} {signal}", found)
        kept &= least is None or (better >= least and covered >= LEAST_COVERED)
    for name, table_of in {
        "sites 1.5, against a copy": partial(grouped, "sites", signal=1.5),
        "slopes 1, against a copy": partial(grouped, "slopes", signal=1.0),
        "sites 1.5, 4 groups": partial(grouped, "sites", signal=1.5, groups=4),
        "sites 1.5, 14 groups of 4 rows": partial(grouped, "sites", signal=1.5, groups=14, rows=4),
        "classes 1.5": partial(grouped, "classes", signal=1.5),
        "reverting": partial(series, "reverting"),
    }.items():
        _row(name, [answers(verdict_of(table_of(seed), learner)) for seed in range(tables)])
    return kept


def many(tables, learner):
    """400 groups of about five rows, which are dealt into folds."""
    print("| Dealt into folds | Better | Tracks | The error's interval holds |")
    kept = True
    for world, signal in (*((world, 0) for world in ("plain", "sites", "unequal", "rare")), ("sites", 0.3)):
        found, options = [], {"metric": "brier" if world == "rare" else "rmse"}
        for seed in range(tables):
            table, new = (grouped(world, seed, signal, groups, 5) for groups in (400, 4000))
            verdict = verdict_of(table, learner, **options)
            truth = verdict_of(table, learner, **options, test_data=(new.X, new.y)).error
            low, high = verdict.error_interval
            found.append(
                (verdict.answer == "better", verdict.within_groups.answer == "tracks", low <= truth <= high)
            )
        better, tracks, covered = _row(f"{world} {signal}", found)
        kept &= covered >= LEAST_COVERED and (bool(signal) or max(better, tracks) <= 2 * MOST_FALSE)
    return kept


def borderline(tables, learner):
    """The true gain is near zero, and so a wrong answer is likeliest."""
    print("| Borderline | Falsely better | Falsely worse | The gain's interval holds |")
    worst = 0
    for world, signal in (("sites", 0.3), ("slopes", 0.45)):
        new = grouped(world, tables, signal, 250, 12)
        for groups in (4, 10):
            found = []
            for table in (grouped(world, seed, signal, groups, 200) for seed in range(tables)):
                verdict, gain = (
                    verdict_of(table, learner, "rmse", test_data=each) for each in (None, (new.X, new.y))
                )
                low, high = verdict.gain_interval
                answer, gain = verdict.answer, gain.gain
                found.append(
                    (answer == "better" and gain <= 0, answer == "worse" and gain > 0, low <= gain <= high)
                )
            worst = max(worst, _row(f"{world} {signal}, {groups} groups", found)[0])
    return worst <= MOST_FALSE


def committees(tables, learner):
    """On unrelated walks, and with the target following one of them."""
    print("| A committee resamples | Better, if unrelated | Better, if related |")
    worst = 0
    for by in ("rows", "years"):
        found = []
        for table in (walks_side_by_side(seed, 10, 20) for seed in range(tables)):
            x, year = np.column_stack([table.X[name] for name in "abcd"]), table.X["year"]
            both = (
                Table(x, table.X["y"] + slope * x[:, 0], year if by == "years" else None) for slope in (0, 3)
            )
            found.append([committee_verdict(each, learner, "mse").answer == "better" for each in both])
        worst = max(worst, _row(by, found)[0])
    return worst <= MOST_FALSE


def judge(tables, learner):
    """A run's predictions, handed to `fullrobin.judge`."""
    print("| Judged | Better | Tracks |")

    def answers(table, **options):
        verdict = judged(table, learner, **options)
        return verdict.answer == "better", verdict.within_groups.answer == "tracks"

    false = [
        _row(f"{world} {of.keywords | options}", [answers(of(seed), **options) for seed in range(tables)])[0]
        for world, of, options in NO_SIGNAL
    ]
    for world, signal, _ in SIGNAL:
        some = (grouped(world, seed, signal) for seed in range(tables))
        _row(f"{world} with signal {signal}", [answers(table) for table in some])
    _row("reverting", [answers(series("reverting", seed)) for seed in range(tables)])
    return max(false) <= MOST_FALSE


def average_precision(y, risk):
    """scikit-learn's figure, without the checks that would take most of the time."""
    level = np.unique(-risk, return_inverse=True)[1]
    events = np.bincount(level, y)
    return events @ (events.cumsum() / np.bincount(level).cumsum()) / max(events.sum(), 1)


def metrics(tables, learner):
    """Other questions than the default one, with nothing to find and with something."""

    def weighted(table, seed):
        weights = np.random.default_rng(seed).lognormal(0, 1, len(table.y))
        return replace(table, options=table.options | {"weights": weights})

    precision = fullrobin.Metric(average_precision, probabilities=True, higher_is_better=True)
    cases = {
        "auc, 4 groups": ("auc", lambda seed, signal: grouped("classes", seed, 1.5 * signal, 4)),
        "auc, 10 groups": ("auc", lambda seed, signal: grouped("classes", seed, 1.5 * signal)),
        "auc, 14 groups of 5": ("auc", lambda seed, signal: grouped("classes", seed, 1.5 * signal, 14, 5)),
        "auc, rare, one input": ("auc", partial(rare_events, groups=6, rows=60, odds=0.02)),
        "auc, one input": ("auc", partial(rare_events, groups=6, rows=60, odds=1)),
        "average precision": (precision, partial(rare_events, groups=20, rows=30, odds=0.5)),
        "poisson": ("poisson", lambda seed, signal: grouped("counts", seed, 1.5 * signal)),
        "mase": ("mase", lambda seed, signal: series("reverting" if signal else "drift", seed)),
        "own, plain": (pinball, lambda seed, signal: grouped("plain", seed, 3 * signal, 6)),
        "own, sites": (pinball, lambda seed, signal: grouped("sites", seed, 6 * signal)),
        "weights, plain": ("rmse", lambda seed, signal: weighted(grouped("plain", seed, 0.5 * signal), seed)),
        "weights, sites": ("rmse", lambda seed, signal: weighted(grouped("sites", seed, 1.5 * signal), seed)),
        "weights, auc": ("auc", lambda seed, signal: weighted(grouped("classes", seed, 1.5 * signal), seed)),
    }
    print("| Question | Falsely better | Falsely tracks | Better, with signal |")
    worst = 0
    for name, (metric, table_of) in cases.items():
        found = []
        for seed in range(tables):
            none, some = (verdict_of(table_of(seed, signal), learner, metric) for signal in (0, 1))
            found.append(
                (none.answer == "better", none.within_groups.answer == "tracks", some.answer == "better")
            )
        worst = max(worst, *_row(name, found)[:2])
    return worst <= MOST_FALSE


def one_input(tables, learner):
    print("| The other input's signal | One input is said to do as well |")
    for signal in (0, 0.25, 0.5):
        _row(
            signal,
            [[verdict_of(drugs(seed, signal), learner).one_input is not None] for seed in range(tables)],
        )
    return True


def leaks(tables, _learner):
    print("| Table | Flagged |")
    for name, (kind, table_of) in LEAKY.items():
        _row(name, [[kind in [leak.kind for leak in leaks_of(table_of(seed))]] for seed in range(tables)])
    alarms = [
        _row(f"honest: {name}", [[bool(leaks_of(of(seed)))] for seed in range(tables)])
        for name, of in HONEST.items()
    ]
    return np.max(alarms) <= MOST_FALSE


PARTS = {
    part.__name__: part
    for part in (nothing, something, borderline, many, committees, judge, metrics, one_input, leaks)
}


def main(tables=400, learners="mlp,linear", *parts):
    kept = True
    for learner in learners.split(","):
        for name in parts or PARTS:
            print(f"\n{learner}, {tables} tables each\n")
            kept &= PARTS[name](int(tables), learner)
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
