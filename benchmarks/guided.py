"""Wrong verdicts of `guided` against those of `hansel --audit 0`, given the same number of trainings.

    python benchmarks/guided.py

Each ten-group job is measured whole, and then asked at the tolerances where 11%, 67% and 82% pass.
"""

from threading import Event
from types import SimpleNamespace

import numpy as np
from jobs import JOBS

from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.outcomes import Schema
from fullrobin.common.workload import Workload
from fullrobin.coordinator.roundrobin.search.guided import Guide
from fullrobin.coordinator.roundrobin.search.hansel import HanselPass
from fullrobin.coordinator.roundrobin.search.searches import AuditedSearch
from fullrobin.coordinator.roundrobin.search.status import UNKNOWN, PassMark

SHARES = (0.11, 0.67, 0.82)
TRAINABLE = np.arange(1 << 10) > 0


def all_errors(dataset):
    outcomes = Evaluator(Workload(dataset, Learner(), "nrmse")).evaluate(np.flatnonzero(TRAINABLE), Event())
    errors = np.full(len(TRAINABLE), np.nan)
    errors[outcomes.tasks] = outcomes.arrays["test_error"]
    return errors


def wrong_verdicts(guesser, errors, tolerance):
    search = AuditedSearch(guesser, TRAINABLE, audit=0, seed=0)
    schema = Schema(len(errors), {"test_error": ()})
    while search.ask() is not None:
        search.tell(SimpleNamespace(schema=schema, of=lambda _name, tasks: errors[tasks]))
    return int(((search.guesses != UNKNOWN) & (search.guesses != (errors <= tolerance))).sum())


def main():
    print(f"{'Job':<14}{'Passing':>8}{'Trainings':>11}{'Hansel wrong':>14}{'Guided wrong':>14}")
    totals = np.zeros(2, int)
    for name, job in JOBS.items():
        dataset = job.problem().dataset
        if dataset.splits.training_groups != 10:
            continue
        errors = all_errors(dataset)
        for share in SHARES:
            tolerance = np.nanquantile(errors, share)
            mark = PassMark(tolerance, is_baseline=False)
            hansel = HanselPass(TRAINABLE, mark)
            by_hansel = wrong_verdicts(hansel, errors, tolerance)
            guide = Guide(TRAINABLE, dataset.splits.group_rows[:10], mark, hansel.trainings, seed=0)
            by_guided = wrong_verdicts(guide, errors, tolerance)
            totals += by_hansel, by_guided
            print(f"{name:<14}{share:>8.0%}{hansel.trainings:>11}{by_hansel:>14}{by_guided:>14}")
    print(f"{'All':<33}{totals[0]:>14}{totals[1]:>14}")
    print(f"Ratio: {totals[1] / totals[0]:.3f} (at most 0.2 is wanted)")


if __name__ == "__main__":
    main()
