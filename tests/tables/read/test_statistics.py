"""SPSS, Stata and SAS files, against their own library's reading and against the same table as CSV."""

import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables import round_robin_problem

from support.tables import assert_same, options, problem

RANDOM = np.random.default_rng(0)
TRIAL = pd.DataFrame(
    {
        "SITE": np.arange(60.0) % 4 + 1,
        "ARM": RANDOM.choice([1.0, 2, 3], 60),
        "AGREE": RANDOM.choice([1.0, 2, 3, 4, 5], 60),
        "AGE": RANDOM.integers(20, 60, 60) * 1.0,
        "Y": RANDOM.integers(0, 400, 60) / 8,
    }
)
LABELS = {"ARM": {1: "a placebo", 2: "b low", 3: "c high"}, "AGREE": {1: "not at all", 5: "wholly"}}
ROLES = {"target": "y", "group": "site"}


def read(path, **given):
    return round_robin_problem(path, *options(**ROLES | given))


@pytest.mark.parametrize("kind", ["sav", "dta", "por", "xport"])
def test_it_reads_what_readstat_does(kind, tmp_path):
    path = tmp_path / f"trial.{'XPT' if kind == 'xport' else kind}"
    getattr(pyreadstat, f"write_{kind}")(TRIAL.assign(AGE=TRIAL.AGE.mask(TRIAL.AGE > 55)), path)
    theirs, _ = getattr(pyreadstat, f"read_{kind}")(path)
    assert_same(read(path), problem(tmp_path, theirs.to_csv(index=False), **ROLES))


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_value_labels_make_categories_and_missing_codes_blanks(kind, tmp_path):
    path, code = tmp_path / f"trial.{kind}", 99 if kind == "sav" else "a"
    missing = {"missing_ranges" if kind == "sav" else "missing_user_values": {"AGE": [code]}}
    coded = TRIAL.assign(AGE=[code if age > 50 else age for age in TRIAL.AGE])
    getattr(pyreadstat, f"write_{kind}")(coded, path, variable_value_labels=LABELS, **missing)
    plain = TRIAL.assign(ARM=TRIAL.ARM.map(LABELS["ARM"]), AGE=TRIAL.AGE.mask(TRIAL.AGE > 50))
    found = read(path)
    assert_same(found, problem(tmp_path, plain.to_csv(index=False), **ROLES))
    assert found.labels.inputs == ("ARM=a placebo", "ARM=b low", "ARM=c high", "AGREE", "AGE")


def test_labelled_visits_follow_their_codes(tmp_path):
    visits = {1: "screening", 2: "baseline", 3: "month six", 4: "exit"}
    trial = TRIAL.rename(columns={"SITE": "visit"})
    pyreadstat.write_sav(trial, tmp_path / "t.sav", variable_value_labels={"visit": visits})
    found = read(tmp_path / "t.sav", group="visit")
    assert (found.scope, found.labels.groups + found.labels.test_groups) == (
        "later periods",
        tuple(visits.values()),
    )


def test_two_codes_with_one_label_stay_apart(tmp_path):
    labels = {"SITE": {1: "north", 2: "North", 3: "east", 4: "west"}}
    pyreadstat.write_sav(TRIAL, tmp_path / "t.sav", variable_value_labels=labels)
    assert len(read(tmp_path / "t.sav").labels.groups) == 4


@pytest.mark.parametrize("suffix", ["sav", "dta", "sas7bdat", "xpt"])
def test_a_damaged_file_and_a_missing_library_are_named(suffix, tmp_path, monkeypatch):
    (path := tmp_path / f"t.{suffix}").write_text("site,y\n1,2\n")
    with pytest.raises(InputError, match=f"cannot be read as a .{suffix} file"):
        read(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"fullrobin\[stats\]"):
        read(path)


@pytest.mark.parametrize(("column", "values"), [("ARM", [1.0, 2, 3, 4]), ("AGREE", [5.0, 1, 5, 1])])
def test_a_second_file_is_read_as_the_first_was(column, values, tmp_path):
    for name, rows in ("a.sav", TRIAL), ("t.sav", TRIAL[:4].assign(**{column: values})):
        pyreadstat.write_sav(rows, tmp_path / name, variable_value_labels=LABELS)
    data = read(tmp_path / "a.sav", features=column, test_file=tmp_path / "t.sav").dataset
    np.testing.assert_array_equal(data.x[-4:], np.eye(4, 3) if column == "ARM" else np.c_[values])


@pytest.mark.parametrize("kind", ["sav", "por"])
def test_an_encoding_may_be_given(kind, tmp_path):
    getattr(pyreadstat, f"write_{kind}")(TRIAL, path := tmp_path / f"t.{kind}")
    assert_same(read(path, encoding="latin-1"), read(path))
