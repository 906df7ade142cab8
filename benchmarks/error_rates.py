"""How often the verdict is wrong, on seeded tables with nothing to find and with something.

python benchmarks/error_rates.py [TABLES [LEARNER ...]]
"""

import sys

import lab  # noqa: F401  It lends the tests' support.
import numpy as np

import fullrobin

from support.worlds import error_on_new_groups, grouped, series, verdict_of

MOST_FALSE = 0.03
LEAST_COVERED = 0.90
NO_SIGNAL = [
    *(
        (world, {"groups": groups})
        for world in ("plain", "sites", "slopes", "rare")
        for groups in (5, 10, 30)
    ),
    *((world, {"groups": 10}) for world in ("unequal", "heavy", "classes")),
    ("noise", {"horizon": 1}),
    *((world, {"horizon": horizon}) for world in ("walk", "drift") for horizon in (1, 30, 60)),
]
SIGNAL = [
    ("plain", 0.5, 0.95),
    ("sites", 1.5, 0.70),
    ("slopes", 1.0, 0.45),
    ("unequal", 1.5, None),
    ("heavy", 1.0, None),
]


def without_signal(world, shape, tables, learner):
    """The shares that are called better, called reliable, and said to rank well."""
    found = []
    for seed in range(tables):
        table = (grouped if "groups" in shape else series)(world, seed, **shape)
        verdict, reliable = verdict_of(table, learner), False
        if verdict.answer == "better":  # Nothing else can be called reliable, as the tests check.
            result = fullrobin.round_robin(table.X, table.y, table.groups, learner=learner, **table.options)
            reliable = result.summary["reliable_from"] is not None
        found.append((verdict.answer == "better", reliable, verdict.ranks_only))
    return np.mean(found, axis=0)


def with_signal(world, signal, tables, learner):
    """The shares that are called better and worse, and whose interval covers the true error."""
    found = []
    for seed in range(tables):
        verdict = verdict_of(grouped(world, seed, signal), learner, "rmse")
        low, high = verdict.error_interval
        covered = low <= error_on_new_groups(world, seed, signal, learner) <= high
        found.append((verdict.answer == "better", verdict.answer == "worse", covered))
    return np.mean(found, axis=0)


def main(tables=400, *learners):
    tables, kept = int(tables), True
    for learner in learners or ("mlp", "linear"):
        print(
            f"\n{learner}, {tables} tables each\n",
            "\n| No signal | Better | Reliable | Ranks well |\n|---|---|---|---|",
        )
        for world, shape in NO_SIGNAL:
            better, reliable, ranks = without_signal(world, shape, tables, learner)
            name, value = next(iter(shape.items()))
            print(f"| {world}, {name} {value} | {better:.1%} | {reliable:.1%} | {ranks:.1%} |", flush=True)
            kept &= max(better, reliable) <= MOST_FALSE
        print("\n| Signal | Better | Worse | Covered |\n|---|---|---|---|")
        for world, signal, least in SIGNAL:
            better, worse, covered = with_signal(world, signal, tables, learner)
            print(f"| {world}, {signal} | {better:.1%} | {worse:.1%} | {covered:.1%} |", flush=True)
            kept &= least is None or (better >= least and covered >= LEAST_COVERED)
        for name, table_of in {
            "classes, 1.5": lambda seed: grouped("classes", seed, 1.5),
            "reverting series": lambda seed: series("reverting", seed),
        }.items():
            answers = np.array([verdict_of(table_of(seed), learner).answer for seed in range(tables)])
            print(
                f"| {name} | {np.mean(answers == 'better'):.1%} | {np.mean(answers == 'worse'):.1%} | |",
                flush=True,
            )
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
