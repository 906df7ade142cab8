"""Comparisons on seeded worlds, without the rest of a run, for measuring how often they are wrong."""

from dataclasses import replace
from functools import cache, cached_property, partial
from threading import Event

import numpy as np

from fullrobin.common.config import RoundRobinConfig
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.compare.findings import Trial, input_values, select
from fullrobin.coordinator.compare.models import Defaults, expand, grids_of, most_lags
from fullrobin.coordinator.compare.plan import Plan
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.evaluation.contest import Contest
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.tables import variants_from_arrays

from support.worlds import grouped, series

TWENTY_PENALTIES = ["linear alpha=" + ",".join(f"{alpha:.3g}" for alpha in np.geomspace(0.1, 1e5, 20))]
TWENTY_FORECASTS = ["linear lags=1,2,3,4,5 alpha=1,100,1000,10000"]
TWO_SEEDS = ["mlp seed=0,1"]


class Outcome:
    """The `selection` and the `contest` that any search would give."""

    def __init__(self, table, models, metric=None, **options):
        grids, options = grids_of(models), table.options | options
        lags = options.pop("lags", None)
        variants = variants_from_arrays(
            table.X, table.y, table.groups, lags=most_lags(grids, lags), **options
        )
        # The models' runs number their trainings alike, so one serves them all.
        config = RoundRobinConfig(metric=metric, search="quick")
        self.plan, self.trials = Plan(RoundRobin(variants.whole, config)), []
        run = RoundRobin(variants.whole, config, shared=self.plan.shared)
        narrowed = cache(
            partial(variants.narrowed, learner=Learner()) if lags else partial(_without, variants)
        )
        for model in expand(grids, Defaults(lags), variants.columns):
            data, results = narrowed(model.lags, model.drop).dataset, Results(run.schema)
            workload = replace(run.workload, dataset=data, learner=model.learner, baseline=None)
            results.add("here", Evaluator(workload).evaluate(self.plan.opening_tasks(run), Event()))
            self.trials.append(Trial.of(model, run, results, self.plan, searched=False))

    @cached_property
    def selection(self):
        return select(self.plan, self.trials)[0]

    @property
    def answers(self):
        """Each model's own."""
        return [self.plan.validation.judge(trial.predictions).answer for trial in self.trials]

    @cached_property
    def contest(self):
        models = {trial.model.name: trial.predictions for trial in self.trials}
        return Contest(models, self.plan.validation.metric)

    @property
    def input_values(self):
        return input_values(self.contest, self.trials)


def _without(variants, lags, columns):
    """Drops columns of numbers without reading the table again, which would take most of the time."""
    data, kept = variants.whole.dataset, [name not in columns for name in variants.columns(Learner())]
    return replace(variants.whole, dataset=replace(data, x=np.ascontiguousarray(data.x[:, kept])))


def table_of(world, seed, signal=0.0, **shape):
    if world in ("noise", "walk", "drift", "reverting"):
        return series(world, seed, steps=100, **shape)
    return grouped(world, seed, signal, **shape)


def twenty_hunches(table, seed):
    """The table with 15 more inputs of noise, a model on each of its 19 inputs alone, and one on them all.

    Such models are lucky independently of each other, which is the hardest case for a selection.
    """
    x = np.hstack([table.X, np.random.default_rng([seed, 20]).normal(size=(len(table.y), 15))])
    names = [f"x{number}" for number in range(19)]
    models = {name: ("linear", {"drop": [[other for other in names if other != name]]}) for name in names}
    return replace(table, X=dict(zip(names, x.T, strict=True))), models
