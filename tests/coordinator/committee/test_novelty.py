"""A row that is unlike the training rows is flagged, and gets no interval."""

from fractions import Fraction

import numpy as np
import pytest

from fullrobin.tables import new_inputs_from_arrays

from support.committees import committee_of, predictor_of

ORDINARY = {"height": 170.0, "weight": 70.0, "dose": 5.0, "pulse": 60.0, "soil": "clay"}


def people(seed, rows):
    random = np.random.default_rng(seed)
    height, dose = random.normal(170, 10, rows), random.uniform(0, 10, rows)
    return {
        "height": height,
        "weight": height - 100 + random.normal(size=rows),
        "dose": dose,
        "pulse": np.where(random.random(rows) < 0.1, np.nan, random.normal(60, 5, rows)),
        "soil": random.choice(["clay", "sand", "loam"], rows),
        "y": dose + random.normal(size=rows),
    }


@pytest.fixture(scope="module")
def judged():
    committee, encoding = committee_of(people(0, 80))
    predictor = predictor_of(committee.trained, encoding=encoding)

    def reasons_and_bounds(table):
        x = new_inputs_from_arrays(table, encoding).x
        return predictor.unlike_training(x), predictor.bounds(Fraction(9, 10), x)

    return reasons_and_bounds


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (dict.fromkeys(ORDINARY), "every input is blank"),
        ({"dose": 50.0}, "dose is far outside"),
        ({"height": 1.7}, "height is far outside"),
        ({"dose": None}, "dose is blank"),
        ({"soil": "peat"}, "soil has a category"),
        ({"height": 185.0, "weight": 55.0}, "such a combination"),
    ],
)
def test_an_unlike_row_is_flagged_with_its_reason(judged, change, reason):
    rows = [ORDINARY, ORDINARY | change, ORDINARY | {"pulse": None}]
    reasons, bounds = judged({name: [row[name] for row in rows] for name in ORDINARY})
    assert reasons[0] == reasons[2] == "" and reason in reasons[1]
    assert np.isnan(bounds).tolist() == [[False, False], [True, True], [False, False]]


def test_ordinary_rows_are_seldom_flagged(judged):
    assert np.mean([bool(reason) for reason in judged(people(1, 2000))[0]]) < 0.01


@pytest.mark.parametrize(("rows", "inputs"), [(12, 2), (30, 20), (25, 60)])
def test_nor_are_they_with_few_rows_and_many_inputs(rows, inputs):
    x = np.random.default_rng(0).normal(size=(rows + 500, inputs))
    committee, encoding = committee_of(
        {f"x{i}": x[:rows, i] for i in range(inputs)} | {"y": x[:rows].sum(axis=1)}
    )
    reasons = predictor_of(committee.trained, encoding=encoding).unlike_training(x[rows:])
    assert np.mean([bool(reason) for reason in reasons]) < 0.1
