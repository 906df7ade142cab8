"""How often a comparison is wrong, on seeded tables with nothing to find and with something.

python benchmarks/comparing.py [TABLES [PART ...]]    The parts are luck, power, seeds and inputs.
"""

import sys
from dataclasses import replace

import lab  # noqa: F401  It lends the tests' support.
import numpy as np

from support.contests import TWENTY_FORECASTS, TWENTY_PENALTIES, TWO_SEEDS, Outcome, table_of, twenty_hunches
from support.worlds import SERIES


def luck(seed, world):
    """Twenty models and no signal."""
    table = table_of(world, seed)
    found = Outcome(table, TWENTY_FORECASTS) if world in SERIES else Outcome(*twenty_hunches(table, seed))
    rates = {
        "Selection better": found.selection.answer == "better",
        "Some model better": "better" in found.answers,
    }
    if world in SERIES:
        return rates
    del found.trials[0]  # The one with all inputs. The rest are equally good.
    return rates | {
        "One of 19 equals behind": len(found.contest.tied_with_best()) < 18,
        "One behind in every group": bool(found.contest.behind_in_every_group()),
    }


def power(seed, world, signal):
    """Twenty models and a signal. The truth is the best model's error on 2,000 new groups."""
    table = table_of(world, seed, signal)
    found = Outcome(table, TWENTY_FORECASTS if world in SERIES else TWENTY_PENALTIES, "rmse")
    rates = {"Selection better": found.selection.answer == "better"}
    if world in SERIES:
        return rates
    alpha = next(t.model.learner.params["alpha"] for t in found.trials if t.model.name == found.contest.best)
    new, centre, spread = table_of(world, seed, signal, groups=2000, rows=5), table.X.mean(0), table.X.std(0)
    x = (table.X - centre) / spread
    predicted = (new.X - centre) / spread @ np.linalg.solve(x.T @ x + alpha * np.eye(4), x.T @ table.y)
    low, high = found.selection.error_interval
    return rates | {"Covered": low <= np.mean((predicted + table.y.mean() - new.y) ** 2) ** 0.5 <= high}


def seeds(seed, world, signal):
    (pair,) = Outcome(table_of(world, seed, signal), TWO_SEEDS).contest.pairs().values()
    return {"Told apart": pair.answer != "unclear"}


def inputs(seed, world, signal):
    """Each input is dropped in turn. With a signal c1 is strong, c3 is half as strong, and c4 is useless."""
    table = table_of(world, seed, signal)
    if world in SERIES:  # The inputs are further series, which lead the target by a step.
        leads = np.random.default_rng([seed, 3]).normal(size=(3, len(table.X["v"])))
        target = table.X["v"] + signal * np.roll(leads[0] + leads[1] / 2, 1) / 1.5
        table = replace(table, X=table.X | {"v": target, "c1": leads[0], "c3": leads[1], "c4": leads[2]})
        table = replace(table, options=table.options | {"features": ["c1", "c3", "c4"], "lags": 1})
    found = Outcome(table, ["linear drop=*"])
    answers = {value.inputs[0]: value.answer for value in found.input_values}
    if not signal:
        return {"Useless matters": "matters" in answers.values()}
    kept = [found.contest.best, *found.contest.tied_with_best()]
    return {
        "Useless matters": answers["c4"] == "matters",
        "Useful harms": "harms" in (answers["c1"], answers["c3"]),
        "Strong matters": answers["c1"] == "matters",
        "Weak matters": answers["c3"] == "matters",
        "True best behind": "linear drop=c4" not in kept,
        "Poor one behind": "linear drop=c1" not in kept,
    }


SIGNALS = [("plain", 0.5), ("sites", 1.5), ("slopes", 1.0)]
CASES = {
    luck: [("plain",), ("sites",), ("noise",), ("walk",)],
    power: [*SIGNALS, ("reverting", 0)],
    seeds: [("plain", 1.0), ("sites", 1.5), ("walk", 0), ("reverting", 0)],
    inputs: [("plain", 0.2), *SIGNALS, ("noise", 0.5), ("plain", 0), ("sites", 0), ("noise", 0)],
}
LIMITS = {(luck, "Selection better"): 0.03, (seeds, "Told apart"): 0.07}


def main(tables=100, *names):
    kept = True
    for part, cases in CASES.items():
        for case in cases if not names or part.__name__ in names else ():
            found = [part(seed, *case) for seed in range(int(tables))]
            rates = {name: np.mean([each[name] for each in found]) for name in found[0]}
            figures = "; ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
            print(f"{part.__name__}, {', '.join(map(str, case))}: {figures}", flush=True)
            kept &= all(rate <= LIMITS.get((part, name), 1) for name, rate in rates.items())
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
