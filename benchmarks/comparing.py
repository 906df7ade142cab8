"""How often a comparison is wrong, on seeded tables with nothing to find and with something.

python benchmarks/comparing.py [TABLES [PART ...]]    The parts: selection, seeds, ties, inputs, coverage.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import lab  # noqa: F401  It lends the tests' support.
import numpy as np

from support.contests import TWENTY_FORECASTS, TWENTY_PENALTIES, TWO_SEEDS, Outcome, table_of, twenty_hunches
from support.worlds import SERIES

MOST_FALSE, MOST_TOLD_APART = 0.03, 0.07


def selection(seed, world, signal, models):
    """Whether the selection is better, and whether any one model would have been called so."""
    table = table_of(world, seed, signal)
    found = Outcome(*twenty_hunches(table, seed)) if models == "hunches" else Outcome(table, MODELS[models])
    return found.selection.answer == "better", "better" in found.answers


def seeds(seed, world, signal):
    contest = Outcome(table_of(world, seed, signal), TWO_SEEDS).contest
    return (contest.pairs()[0].answer != "unclear" or not contest.tied_with_best(),)


def ties(seed, world, signal, models):
    """Whether a model that is as good as any is called behind, and whether a poor one is."""
    table = table_of(world, seed, signal)
    if models == "19 equal models":
        found = Outcome(*twenty_hunches(table, seed))
        del found.trials[0]  # The one with all inputs.
        return len(found.contest.tied_with_best()) < 18, np.nan
    found = Outcome(table, ["linear alpha=1,10,1e9"])
    kept = [found.contest.best, *found.contest.tied_with_best()]
    return "linear alpha=1" not in kept, "linear alpha=1e9" not in kept


def inputs(seed, world, signal, learner):
    """Whether any input without an effect is said to matter, and whether the strong and the weak one are."""
    table = table_of(world, seed, signal)
    if world in SERIES:  # Three further series: one leads the target by a step, one does so weakly, one not.
        leads = np.random.default_rng([seed, 3]).normal(size=(3, len(table.X["v"])))
        target = table.X["v"] + signal * np.roll(leads[0] + leads[1] / 2, 1) / 1.5
        table = replace(table, X=table.X | {"v": target, "c1": leads[0], "c3": leads[1], "c4": leads[2]})
        table = replace(table, options=table.options | {"features": ["c1", "c3", "c4"], "lags": 1})
    values = Outcome(table, [f"{learner} drop=*"]).contest.input_values()
    matters = {value.inputs[0]: value.answer == "matters" for value in values}
    return (
        (matters["c4"], matters["c1"], matters["c3"]) if signal else (any(matters.values()), np.nan, np.nan)
    )


def coverage(seed, world, signal):
    """Whether the selection's interval holds the best model's true error on new groups."""
    table = table_of(world, seed, signal)
    found = Outcome(table, ["linear alpha=1,30,100,300,1000"], "rmse")
    best = found.contest.best
    new = table_of(world, seed, signal, groups=2000, rows=5)
    tested = Outcome(table, [best, "linear alpha=7"], "rmse", test_data=(new.X, new.y))
    truth = float(np.sqrt(tested.trials[0].scores.losses.mean()))
    low, high = found.selection.error_interval
    return (low <= truth <= high,)


MODELS = {"penalties": TWENTY_PENALTIES, "forecasts": TWENTY_FORECASTS}
SIGNALS = [("plain", 0.5), ("sites", 1.5), ("slopes", 1.0)]
PARTS = {
    selection: (
        ["Selection better", "Some model better"],
        [
            *((world, 0, "hunches") for world in ("plain", "sites", "slopes")),
            ("sites", 0, "penalties"),
            *((world, 0, "forecasts") for world in ("noise", "walk", "drift")),
            *((*each, "penalties") for each in SIGNALS),
            ("plain", 0.5, "hunches"),
            ("reverting", 0, "forecasts"),
        ],
    ),
    seeds: (["Told apart"], [("plain", 0), ("plain", 1.0), ("sites", 1.5), ("walk", 0), ("reverting", 0)]),
    ties: (
        ["A good model behind", "A poor one behind"],
        [
            *((world, 0, "19 equal models") for world in ("plain", "sites")),
            *((*each, "3 penalties") for each in [*SIGNALS, ("reverting", 0)]),
        ],
    ),
    inputs: (
        ["A useless input matters", "The strong one", "The weak one"],
        [
            *((world, 0, "linear") for world in ("plain", "sites", "noise")),
            *((*each, "linear") for each in [*SIGNALS, ("noise", 0.5)]),
            ("plain", 0.5, "mlp"),
        ],
    ),
    coverage: (["Covered"], SIGNALS),
}


def rates(work):
    part, case, tables = work
    return np.mean([part(seed, *case) for seed in range(tables)], axis=0)


def main(tables=60, *names):
    kept = True
    with ProcessPoolExecutor() as pool:
        for part, (head, cases) in PARTS.items():
            if names and part.__name__ not in names:
                continue
            print(f"\n| {part.__name__}, {tables} tables | {' | '.join(head)} |\n{'|---' * (len(head) + 1)}|")
            for case, found in zip(
                cases, pool.map(rates, [(part, c, int(tables)) for c in cases]), strict=True
            ):
                figures = ["" if np.isnan(rate) else f"{rate:.1%}" for rate in found]
                print(f"| {', '.join(map(str, case))} | {' | '.join(figures)} |", flush=True)
                if part is selection and not case[1] and case[0] != "reverting":
                    kept &= found[0] <= MOST_FALSE
                kept &= part is not seeds or found[0] <= MOST_TOLD_APART
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
