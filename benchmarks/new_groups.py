"""`mlp`'s error on each group in turn, trained on the rest, over `linear`'s. It is rmse, or log-loss."""

from dataclasses import replace

import numpy as np
from jobs import JOBS
from measuring import Bench, Row
from small_tables import as_dataset, countries, firms, panel

PANELS = {
    "Grunfeld's firms": ("grunfeld", "invest", "value capital", lambda table: table.firm),
    "US consumption": ("macrodata", "realcons", "realdpi tbilrate unemp pop", lambda table: table.year // 10),
    "US inflation": ("macrodata", "infl", "tbilrate unemp m1 realgdp", lambda table: table.year // 10),
    "Danish money": ("danish_data", "lrm", "lry lpy ibo ide", lambda table: np.arange(len(table)) // 12),
}
FRESH_SEEDS = range(100, 150)
"""No constant was tuned on these."""


def jobs():
    for name, job in JOBS.items():
        data = job.problem().dataset
        yield name, replace(data, splits=data.splits.holding_back(0))
        if name == "heart disease":
            yield "heart disease, any or none", as_dataset(data.x, data.y > 0, data.group, 2)
    for name, columns in PANELS.items():
        yield name, as_dataset(*panel(*columns))


def errors(dataset):
    """`mlp`'s and `linear`'s, over all rows."""
    subsets, power = 1 - np.eye(dataset.groups, dtype=np.uint16), 1 if dataset.classes else 2
    for learner in ("mlp", "linear"):
        found = Bench(dataset, subsets, learner, "log-loss" if dataset.classes else "rmse").test_errors()
        yield np.average(found**power, weights=dataset.splits.group_rows) ** (1 / power)


def rows():
    ratios = []
    for name, dataset in jobs():
        ours, linear = errors(dataset)
        ratios.append(ours / linear)
        yield Row(f"Error on new groups over linear's, {name}", f"{ours:.4g}", f"{linear:.4g}", ratios[-1])
    yield Row("The same, worst job", "", "", max(ratios), 1.05, 1.02, lower_is_better=True)
    for made_up in firms, countries:
        found = [np.divide(*errors(as_dataset(*made_up(seed)))) for seed in FRESH_SEEDS]
        spread = f"{np.mean(np.greater(found, 1.1)):.0%} over 1.1, the worst {max(found):.2f}"
        measure = f"The same, median of {len(found)} made-up panels of {made_up.__name__}"
        yield Row(measure, spread, "", np.median(found), 1.05, 1.02, lower_is_better=True)
