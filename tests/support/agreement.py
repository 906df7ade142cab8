"""Holding all that a run reports equal to the plain reference."""

import numpy as np
from pytest import approx

import fullrobin

from support.reference import Study

CLOSE = {"rel": 1e-6, "abs": 1e-7}


def agreeing_run(table, learner, metric, **options):
    """The result, once every cell and figure of it has been checked."""
    result = fullrobin.round_robin(
        table.X, table.y, table.groups, learner=learner, metric=metric, **table.options, **options
    )
    study = Study(table, learner, metric)
    check_subsets(result, study)
    return result


def check_subsets(result, study):
    """Every cell of the cube, and every row of subsets.csv."""
    cube, subsets = result.errors_by_group(), result.to_pandas().set_index("vector")
    assert len(cube) and not result.summary["failed"]
    for vector, cells in cube.iterrows():
        trained = frozenset(group for group, bit in enumerate(vector) if bit == "1")
        tested = study.held_back or study.groups - trained
        predicted, own = study.predictions(trained, tested), study.own_rows(trained, tested)
        expected = [
            np.nan if group in trained else study.error(predicted, study.group == group)
            for group in range(len(study.groups))
        ]
        assert cells.tolist() == approx(expected, nan_ok=True, **CLOSE), vector
        found, rows = subsets.loc[vector], study.rows_of(tested)
        # With fixed test rows there is one baseline, which is fitted on all the training groups.
        guessed = study.baseline.predict(study.own_rows(study.groups - tested, tested))
        assert [found.rows, found.train_error, found.test_error, found.baseline_error] == approx(
            [
                own.sum(),
                study.error(predicted, own),
                study.error(predicted, rows),
                study.error(guessed, rows),
            ],
            **CLOSE,
        ), vector
