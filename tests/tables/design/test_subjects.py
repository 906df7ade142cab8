"""A committee finds the column that repeats with its subjects, and takes no ordinary column for one."""

import numpy as np
import pytest

from fullrobin.tables import Reading, Roles, committee_from_arrays, committee_problem

NAMES = [
    first + last for first in ("Al", "Be", "Cor", "Da", "El", "Fa") for last in ("ba", "do", "li", "na", "ro")
]
LABELS = {
    "from 1": lambda subject: subject + 1,
    "scattered": lambda subject: (subject + 7) ** 3 * 7919 % 99_991,
    "coded": lambda subject: [f"P{one:03}" for one in subject],
    "hashed": lambda subject: [f"x{(one + 9) * 2654435761 % 2**32:x}" for one in subject],
}
SEEDS = range(3)


def visits(seed, sizes, jitter=0.05):
    random, subject = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    x = random.normal(size=(len(sizes), 3))[subject] + random.normal(scale=jitter, size=(len(subject), 3))
    y = random.normal(scale=3, size=len(sizes))[subject] + random.normal(size=len(subject))
    order = random.permutation(len(y))
    return subject[order], {"a": x[order, 0], "b": x[order, 1], "c": x[order, 2], "y": y[order]}


def problem_of(table, **options):
    return committee_from_arrays(table, "y", **options)[0]


def are_the_same_groups(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize(
    "sizes", [[8] * 20, [20] * 10, [25] * 6, [2] * 15 + [1] * 70, [1, 2, 9] * 10], ids=len
)
@pytest.mark.parametrize(
    "options", [{}, {"drop": "k"}, {"features": "a,b,c"}, {"features": "k,a,b,c"}], ids=str
)
def test_an_identifier_is_found_whatever_it_is_called_and_whatever_its_role(label, sizes, options):
    subject, table = visits(len(sizes), sizes)
    problem = problem_of(table | {"k": LABELS[label](subject)}, **options)
    assert problem.labels.identifier == "k" and are_the_same_groups(problem.dataset.group, subject)
    assert label == "scattered" or problem.labels.inputs == ("a", "b", "c")


@pytest.mark.parametrize("seed", SEEDS)
def test_subjects_may_be_alike_in_their_target_alone_even_under_a_strong_input(seed):
    subject, table = visits(seed, [6] * 30, jitter=5)
    table["y"] += 2 * table["a"]
    for labels in (subject, np.array(NAMES)[subject]):
        assert problem_of(table | {"who": labels}).labels.identifier == "who"


@pytest.mark.parametrize("name", ["patient_id", "Subject", "subject#", "ID", "ParticipantId", "mouse no"])
def test_a_name_is_enough(name):
    table = visits(0, [1] * 60)[1] | {name: np.arange(60) // 10}
    assert problem_of(table).labels.identifier == name
    assert problem_of(table, independent_rows=True).dataset.groups == 60


def test_the_subject_is_preferred_to_its_site_its_visit_and_its_traits():
    subject, table = visits(0, [6] * 30)
    traits = {"age": 20 + subject * 37 % 55, "weight": 50.5 + subject * 11 % 31, "site_id": subject % 5}
    problem = problem_of(traits | table | {"k": LABELS["coded"](subject), "visit_id": np.arange(180) % 6})
    assert problem.labels.identifier == "k"


def test_with_no_identifier_a_repeated_measurement_stands_in_and_stays_an_input():
    subject, table = visits(0, [6] * 30, jitter=0)
    problem = problem_of(table)
    assert are_the_same_groups(problem.dataset.group, subject) and problem.labels.inputs == ("a", "b", "c")


def test_rows_with_a_blank_identifier_are_kept_as_subjects_of_their_own():
    subject, table = visits(0, [8] * 20)
    data = problem_of(table | {"k": np.where(np.arange(160) < 5, np.nan, subject)}).dataset
    assert (len(data.y), data.groups) == (160, 25)


@pytest.mark.parametrize("rows", [30, 100, 400, pytest.param(6000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("effect", ["none", "age", "dose", "region", "kind", "colour", "hour of use"])
def test_ordinary_columns_raise_no_alarm(rows, effect):
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        sizes = {"age": 60, "dose": 18, "region": 12, "kind": 8, "colour": 3, "hour of use": 24, "count": 200}
        codes = {name: random.integers(size, size=rows) for name, size in sizes.items()}
        table = codes | {
            "age": codes["age"] + 18,
            "dose": 100 + 50 * codes["dose"],
            "region": [f"R{one}" for one in codes["region"]],
            "colour": np.array(NAMES)[codes["colour"]],
            "height": random.normal(1.7, 0.1, rows).round(2),
            "rare": random.random(rows) < 0.05,
            "order_id": np.arange(rows),
            "category_id": random.integers(3, size=rows),
        }
        code = codes.get(effect, np.zeros(rows, int))
        smooth = effect in ("age", "dose", "hour of use")
        signal = 3 * np.sin(4 * code / sizes[effect]) if smooth else random.normal(scale=3, size=12)[code]
        assert problem_of(table | {"y": signal + random.normal(size=rows)}).labels.identifier is None


def test_replicates_of_a_designed_experiment_raise_no_alarm():
    heat, time = (np.repeat(axis.ravel(), 3) for axis in np.meshgrid(np.arange(100, 200, 10), [1.5, 3, 6]))
    y = heat / 10 * np.log(time) + np.random.default_rng(0).normal(scale=0.1, size=90)
    assert problem_of({"heat": heat, "kelvin": heat + 273.15, "soak": time, "y": y}).labels.identifier is None


@pytest.mark.parametrize(
    ("path", "target", "identifier"),
    [
        ("scarce/slump_test.data", "FLOW(cm)", None),
        ("grouped/bike_day.csv", "cnt", None),
        ("grouped/heart_disease_uci.csv", "HeartDisease", None),
        ("grouped/parkinsons_updrs.data", "total_UPDRS", "subject#"),
    ],
)
def test_real_tables(real_data, path, target, identifier):
    assert committee_problem(real_data / path, Reading(), Roles(target))[0].labels.identifier == identifier


def test_the_unnamed_speakers_of_the_vowel_table_are_found(real_data):
    reading, roles = Reading(no_header=True), Roles("c14", task="classification")
    assert committee_problem(real_data / "grouped/vowel-context.data", reading, roles)[0].dataset.groups == 15


@pytest.mark.parametrize("sizes", [[3] * 4000, [600] * 20, [1] * 9000 + [2] * 200], ids=len)
def test_a_long_table_is_judged_on_some_of_its_rows(sizes):
    subject, table = visits(0, sizes)
    assert are_the_same_groups(problem_of(table | {"k": subject}).dataset.group, subject)
