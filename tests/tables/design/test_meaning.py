"""What a table's owner declares wins over a guess, and a doubt that matters is asked about."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fullrobin
from fullrobin.common.errors import InputError
from fullrobin.tables import problem_from_arrays
from fullrobin.tables.design import inputs
from fullrobin.tables.read import parquet

from support.tables import assert_same, problem

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(2, 120)).round(3)
CODES, SITE = RANDOM.integers(0, 5, 120), np.array(list("ABCDEF"))[np.arange(120) % 6]
TERMS = [f"{season} {year}" for year in range(2012, 2017) for season in ("Spring", "Fall")]


def csv(**columns):
    return pd.DataFrame({"x": X, "y": Y} | columns).to_csv(index=False)


@pytest.mark.parametrize("role", ["x", "y"])
@pytest.mark.parametrize("form", ["pandas", "polars", "parquet"])
def test_declared_categories_of_numbers_are_as_letters(role, form, tmp_path):
    plain = pd.DataFrame({"x": X, "y": Y, "site": SITE})
    expected = problem_from_arrays(
        plain.assign(**{role: np.array(list("vwxyz"))[CODES]}), "y", "site"
    ).dataset
    frame = plain.assign(**{role: pd.Categorical(CODES)})
    if form == "polars":
        frame = pl.DataFrame(
            plain.to_dict("list") | {role: pl.Series(CODES.astype(str), dtype=pl.Categorical)}
        )
    if form == "parquet":
        found = problem(tmp_path, frame.to_parquet(), "t.parquet", group="site").dataset
    else:
        found = problem_from_arrays(frame, "y", "site").dataset
    np.testing.assert_array_equal(found.x, expected.x)
    np.testing.assert_array_equal(found.y, expected.y)
    assert found.classes == expected.classes


def test_a_declared_order_orders_classes_and_times_but_makes_no_site_a_time(tmp_path):
    grades = pd.Categorical.from_codes(CODES % 3, ["low", "middle", "high"], ordered=True)
    terms = pd.Categorical(np.repeat(TERMS, 12), TERMS, ordered=True)
    frame = pd.DataFrame({"x": X, "y": grades, "term": terms})
    for found in (
        problem_from_arrays(frame, "y", "term"),
        problem(tmp_path, frame.to_parquet(), "t.parquet", group="term"),
    ):
        assert found.labels.classes == ("low", "middle", "high")
        assert (found.scope, found.labels.groups + found.labels.test_groups) == (
            "later periods",
            tuple(TERMS),
        )
    assert problem_from_arrays(X, Y, pd.Categorical(SITE, ordered=True)).scope == "new groups"


def test_categories_without_an_order_keep_the_natural_one():
    waves = pd.Series(
        [f"Wave {number}" for number in np.arange(120) // 10 + 1], name="wave", dtype="category"
    )
    assert problem_from_arrays(X, Y, waves).labels.test_groups == ("Wave 11", "Wave 12")


@pytest.mark.parametrize(
    ("name", "labels"), [("term", TERMS), ("visit", ["baseline", "treatment", "follow-up"])]
)
def test_times_that_cannot_be_ordered_are_asked_about(name, labels, tmp_path):
    table = csv(**{name: np.repeat(labels, 120 // len(labels))})
    with pytest.raises(InputError, match="--order file"):
        problem(tmp_path, table, group=name)
    for order in ("file", ",".join(labels).upper(), labels):
        found = problem(tmp_path, table, group=name, order=order)
        assert (found.scope, found.labels.groups + found.labels.test_groups) == (
            "later periods",
            tuple(labels),
        )
    assert problem(tmp_path, table, group=name, order="none").scope == "new groups"
    assert problem(tmp_path, table, group=name, test=labels[-1]).scope == "these test rows"


def test_terms_in_order_are_as_the_halves_of_years(tmp_path):
    halves = [f"{year}H{half}" for year in range(2012, 2017) for half in (1, 2)]
    found, expected = (
        fullrobin.round_robin(X, Y, np.repeat(labels, 12), search="quick", **given).verdict
        for labels, given in ((TERMS, {"order": "file"}), (halves, {}))
    )
    assert found == expected


def test_the_order_overrules_a_guess_either_way(tmp_path):
    years = 2001 + np.arange(120) // 20
    assert problem(tmp_path, csv(g=years), group="g").scope == "later periods"
    assert problem(tmp_path, csv(g=years), group="g", order="none").scope == "new groups"
    assert problem(tmp_path, csv(farm=years), group="farm").scope == "new groups"
    assert problem(tmp_path, csv(g=SITE), group="g", order="sorted").labels.test_groups == ("F",)


@pytest.mark.parametrize(
    ("order", "message"),
    [("A,B,C,D,E", "lacks 'F'"), ("A,B,C,D,E,F,A", "twice"), ("fiel", "'fiel' is no group")],
)
def test_a_faulty_order_is_refused(order, message, tmp_path):
    with pytest.raises(InputError, match=message):
        problem(tmp_path, csv(g=SITE), group="g", order=order)


def test_an_order_that_the_rows_own_times_contradict_is_refused(tmp_path):
    with pytest.raises(InputError, match="do not follow one another"):
        problem(tmp_path, csv(g=SITE, t=np.arange(120)), group="g", order="sorted", time="t", lags=2)


@pytest.mark.parametrize("levels", [["drug", "other"], ["yes", "no"]])
def test_a_blank_category_is_a_level(levels):
    treatment = np.array([*levels, None])[CODES % 3]
    frame = pd.DataFrame({"treatment": treatment, "y": 5 * (CODES % 3 == 2) + Y / 10})
    result = fullrobin.round_robin(frame, "y", SITE, learner="linear", metric="rmse", search="quick")
    assert result.verdict.error < 0.12
    assert result.model().predict(frame[["treatment"]]) == pytest.approx(5 * (CODES % 3 == 2), abs=0.1)


def test_a_committee_knows_a_blank_category_from_a_new_one():
    frame = pd.DataFrame({"treatment": np.array(["drug", "other", None])[CODES % 3], "x": X})
    committee = fullrobin.CommitteeRegressor(learner="linear", members=20).fit(
        frame, 5 * (CODES % 3 == 2) + Y
    )
    new = pd.DataFrame({"treatment": ["drug", None, "herb", "drug"], "x": [0, 0, 0, 99]})
    assert [reason[:9] for reason in committee.unlike_training(new)] == ["", "", "treatment", "x is far "]


def test_numbers_named_as_classes_are_asked_about(tmp_path):
    table = csv(site=SITE, **{"class": CODES})
    with pytest.raises(InputError, match="--task classification"):
        problem(tmp_path, table, target="class", group="site")
    assert problem(tmp_path, table, target="class", group="site", task="classification").dataset.classes == 5


def test_a_scale_with_no_middle_is_read(tmp_path):
    scale = RANDOM.choice([-3, -2, -1, 1, 2, 3], 120)
    np.testing.assert_array_equal(
        problem(tmp_path, csv(x=scale, site=SITE), group="site").dataset.x[:, 0], scale
    )


def test_a_second_header_of_numbers_is_skipped(tmp_path):
    header, rows = (
        pd.DataFrame({"day": np.arange(120) * 2.5, "x": X, "y": Y}).to_csv(index=False).split("\n", 1)
    )
    clean = problem(tmp_path, f"{header}\n{rows}", blocks=4)
    assert_same(problem(tmp_path, f"{header}\ncode:,5,2\n{rows}", blocks=4), clean)


@pytest.mark.parametrize("calculated", [False, True])
def test_formulas_that_were_never_calculated_are_refused(calculated, tmp_path):
    book, saved, stored = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in [("site", "x", "y", "z"), *zip(SITE.tolist(), X, Y, ["=1-1"] * 120, strict=True)]:
        book.active.append(row)
    book.calculation.fullCalcOnLoad = not calculated
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(stored, "w") as copy:
        for part in source.namelist():
            content = source.read(part).replace(b"<v />", b"<v>0</v>").replace(b"<v/>", b"<v>0</v>")
            copy.writestr(part, content.replace(b"<v></v>", b"<v>0</v>"))
    if calculated:
        assert problem(tmp_path, stored.getvalue(), "t.xlsx", group="site").labels.inputs == ("x", "z")
    else:
        with pytest.raises(InputError, match="never calculated"):
            problem(tmp_path, stored.getvalue(), "t.xlsx", group="site")


YEARS = list(range(2010, 2020))
WAVES, MONTHS = [f"Wave {number}" for number in range(1, 13)], ["Jan", "Feb", "Mar", "Apr", "May", "Jun"]


@pytest.mark.parametrize(
    ("name", "labels", "order"),
    [("year", YEARS, YEARS[::-1]), ("wave", WAVES, sorted(WAVES)), ("month", MONTHS, sorted(MONTHS))],
)
def test_an_order_that_cannot_be_times_gives_way_to_the_labels_own(name, labels, order):
    plain = pd.Series(np.repeat(labels, 120 // len(labels)), name=name)
    found = problem_from_arrays(X, Y, plain.astype(pd.CategoricalDtype(order, ordered=True)))
    assert_same(found, problem_from_arrays(X, Y, plain))
    assert found.labels.test_groups[-1] == str(labels[-1])


def test_an_alphabetical_order_of_terms_is_asked_about():
    with pytest.raises(InputError, match="--order"):
        problem_from_arrays(X, Y, pd.Categorical(np.repeat(TERMS, 12), ordered=True))


def test_the_event_of_two_classes_does_not_follow_their_declared_order():
    events, risks = (Y > 0) * 1, 1 / (1 + np.exp(-4 * Y))
    found = fullrobin.judge(
        pd.Series(pd.Categorical(events, [1, 0], ordered=True)), risks, groups=SITE, metric="brier"
    )
    assert found.verdict.error == pytest.approx(np.mean((risks - events) ** 2))


def test_declared_numbers_still_tell_the_time_and_identify():
    frame = pd.DataFrame({"elapsed": pd.Categorical(10 * np.arange(120)[::-1]), "y": Y})
    with pytest.raises(InputError, match="runs backwards"):
        problem_from_arrays(frame, "y", None, lags=2, blocks=5)
    frame = pd.DataFrame({"patient_id": pd.Categorical(np.arange(120) % 20), "x": X})
    assert problem_from_arrays(frame, Y, SITE).labels.inputs == ("x",)


def test_polars_declarations_survive_parquet(tmp_path):
    visits = ["screening", "baseline", "exit"]
    columns = {"visit": pl.Series(np.repeat(visits, 40), dtype=pl.Enum(visits)), "y": Y}
    pl.DataFrame(columns | {"k": pl.Series(CODES.astype(str), dtype=pl.Categorical)}).write_parquet(
        file := io.BytesIO()
    )
    found = problem(tmp_path, file.getvalue(), "t.parquet", group="visit")
    assert (found.labels.test_groups, len(found.labels.inputs)) == (("exit",), 5)


def test_studies_with_years_in_their_names_are_no_times(tmp_path):
    studies = np.repeat(["Smith 2004", "Jones 2010", "Ito 2001"], 40)
    assert problem(tmp_path, csv(study=studies), group="study").scope == "new groups"


def test_a_known_category_beyond_the_table_is_unknown_and_not_blank():
    kind = np.array(["a", "b", None])[CODES % 3]
    frame = pd.DataFrame({"t": np.arange(120), "c": kind, "y": 3 * (CODES % 3 == 2) + Y / 10})
    result = fullrobin.round_robin(
        frame, "y", blocks=5, time="t", lags=2, known="c", learner="linear", search="quick"
    )
    assert result.model().forecast(frame)["prediction"].iloc[-1] == pytest.approx(frame.y.mean(), abs=0.5)


MONTH_STARTS = pd.date_range("2005", periods=120, freq="MS")


@pytest.mark.parametrize(
    "spelled",
    [
        MONTH_STARTS.strftime("%Y %b"),
        MONTH_STARTS.strftime("%d%b%Y:%H:%M:%S").str.upper(),
        MONTH_STARTS.strftime("%d%b%y:%H:%M:%S"),
        MONTH_STARTS.strftime("%Y.%m"),
        2005 + np.arange(120) / 12,
        (2005 + np.arange(120) / 12).round(2),
        (2005 + (np.arange(120) + 0.5) / 12).round(4),
    ],
)
@pytest.mark.parametrize("period", ["year", "month"])
def test_dates_as_statistics_programs_write_them(spelled, period, tmp_path):
    found, expected = (
        problem(tmp_path, csv(date=dates), group="date", period=period, lags=2)
        for dates in (spelled, MONTH_STARTS)
    )
    assert_same(found, expected)


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: pl.from_pandas(frame.assign(k=frame.k.astype(str).astype("category"))).lazy(),
        pa.table,
        lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
        lambda frame: frame.assign(x=pd.arrays.SparseArray(X)),
        lambda frame: frame.set_index("site"),
    ],
)
def test_other_kinds_of_frame(form):
    frame = pd.DataFrame({"x": X, "k": pd.Categorical(CODES), "y": Y, "site": SITE})
    assert_same(problem_from_arrays(form(frame), "y", "site"), problem_from_arrays(frame, "y", "site"))
    model = fullrobin.round_robin(form(frame), "y", "site", learner="linear", search="quick").model()
    np.testing.assert_array_equal(model.predict(form(frame)), model.predict(frame))


def test_an_index_that_counts_is_a_column_of_its_parquet_file(tmp_path):
    frame = pd.DataFrame({"x": X, "y": Y}, pd.RangeIndex(1900, 2020, name="year"))
    found = problem(tmp_path, frame.to_parquet(), "t.parquet", group="year", blocks=4)
    assert_same(found, problem(tmp_path, frame.to_csv(), group="year", blocks=4))


def test_too_many_cells_are_refused_before_they_are_unpacked(tmp_path, monkeypatch):
    unpacked, unpack = [], parquet._Columns._unpack
    monkeypatch.setattr(
        parquet._Columns, "_unpack", lambda *given: unpacked.append(given[2]) or unpack(*given)
    )
    monkeypatch.setattr(inputs, "MAX_CELLS", 1000)
    frame = pd.DataFrame(np.tile(X, (20, 1)).T).add_prefix("x").assign(y=Y, site=SITE)
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        problem(tmp_path, frame.to_parquet(), "t.parquet", group="site")
    assert sorted(unpacked) == ["site", "y"]
