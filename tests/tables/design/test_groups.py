import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables import problem_from_arrays

from support.tables import problem, written


def grouped(folder, groups, **given):
    columns = {"g": [f'"{group}"' for group in groups], "a": [0.5] * len(groups), "y": range(len(groups))}
    return problem(folder, columns, **{"group": "g", **given})


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["s10", "S2", "s1"], ("s1", "S2", "s10")),
        (["10", "-1", "2.5", "2", "-3"], ("-3", "-1", "2", "2.5", "10")),
        (["1991.0", "1990", "1990.0"], ("1990", "1991")),
        (["010", "007"], ("007", "010")),
        (["1.1", "1.10"], ("1.1", "1.10")),
        (["12345678901234567", "12345678901234568"], ("12345678901234567", "12345678901234568")),
        (["North", "north ", "North", "b", "B", "B"], ("B", "North")),
        (["Mar", "Jan", "Feb"], ("Jan", "Feb", "Mar")),
        (["13/01/2021", "14/12/2020"], ("2020-12-14", "2021-01-13")),
        (["Feb 2021", "Dec 2020"], ("2020-12", "2021-02")),
        (["EU", "NA", "APAC"], ("APAC", "EU", "NA")),
        (["north", "NA", "south", ""], ("north", "south")),
    ],
)
def test_names_and_their_order(tmp_path, cells, names):
    assert grouped(tmp_path, cells, test="complement").labels.groups == names


@pytest.mark.parametrize(
    ("given", "train", "test"),
    [
        ({}, range(1, 10), [10, 11]),
        ({"test": "2, 9..11"}, [1, *range(3, 9)], [2, 9, 10, 11]),
        ({"train": "1..3"}, [1, 2, 3], [10, 11]),
        ({"train": "01 .. 2.0,5", "test": "4"}, [1, 2, 5], [4]),
        ({"train": "1..3", "test": "complement"}, [1, 2, 3], []),
    ],
)
def test_selections(tmp_path, given, train, test):
    found = grouped(tmp_path, range(1, 12), time="g", **given)
    assert (found.labels.groups, found.labels.test_groups) == (tuple(map(str, train)), tuple(map(str, test)))
    held_back = found.dataset.is_held_back
    assert (found.dataset.y[held_back] + 1).tolist() == test
    assert (found.dataset.y[~held_back] + 1).tolist() == list(train)
    assert found.dataset.group[~held_back].tolist() == list(range(len(train)))
    assert not found.labels.dropped_rows


def test_names_with_commas_and_dots_can_be_chosen(tmp_path):
    names = ["Austin, TX", "Austin", "a..b", "Waco, TX", "c", "d"]
    found = grouped(tmp_path, names, test="austin, tx,A..B", train="c..Waco, TX")
    assert (found.labels.groups, found.labels.test_groups) == (("c", "d", "Waco, TX"), ("a..b", "Austin, TX"))


def test_a_year_chooses_all_its_periods(tmp_path):
    days = ["2019-02-01", "2019-05-01", "2020-01-01", "2020-12-01", "2021-01-01"]
    assert grouped(tmp_path, days, period="quarter", test="2020").labels.test_groups == ("2020Q1", "2020Q4")


def test_blocks_of_groups(tmp_path):
    found = grouped(tmp_path, "abcdef", test="f", blocks=3)
    assert found.labels.groups == ("a..b", "c..d", "e")
    assert found.dataset.group.tolist() == [0, 0, 1, 1, 2, 3]


def test_blocks_of_rows(tmp_path):
    found = grouped(tmp_path, "aaaaaaa", group=None, blocks=3)
    assert found.dataset.group.tolist() == [0, 0, 0, 1, 1, 2, 2]


def test_dropped_rows_are_counted_in_the_chosen_groups_only(tmp_path):
    columns = {"g": [*"aabbcdd", ""], "a": [0.5] * 8, "y": [1, "", 2, 3, 4, "", 5, 6]}
    found = problem(tmp_path, columns, group="g", train="a,b", test="c")
    assert found.labels.dropped_rows == {"no target": 1, "no group": 1}


def test_a_test_file_is_matched_by_name_and_read_the_same_way(tmp_path):
    test_file = written(tmp_path, "Y;extra;SOIL;a\n7;?;peat;1.500\n8;?;Sand;2.000\n", "test.csv")
    training = "g;a;soil;y\n1;0,5;clay;1\n2;1,5;sand;2\n"
    found = problem(tmp_path, training, group="g", test_file=test_file)
    assert found.dataset.x.tolist() == [[0.5, 1, 0], [1.5, 0, 1], [1500, 0, 0], [2000, 0, 1]]
    assert (found.dataset.group.tolist(), found.labels.test_groups) == ([0, 1, 2, 2], ())
    with pytest.raises(InputError, match=r"test\.csv has no column 'soil'"):
        problem(tmp_path, training, group="g", test_file=written(tmp_path, "a,y\n1,2\n", "test.csv"))


@pytest.mark.parametrize(
    ("groups", "given", "message"),
    [
        ("aaa", {}, "only one group, 'a'"),
        ("aaa", {"test": "a"}, "no group to train on with 'a' kept"),
        ([2001, 2001, 2002], {}, "only one group, '2001'"),
        ("abc", {"train": "a..c", "test": "c"}, "overlap in 'c'"),
        ([2001, 2002, 2003], {"train": "2001..2003"}, "--test"),
        ("abc", {"test": "c..a"}, "backwards"),
        ("abc", {"test": ","}, "names no group"),
        (["Hungary", "b", "c"], {"test": "hungry"}, "Did you mean 'Hungary'"),
        ("123", {"test": "2..7"}, "'7', which is not a group. The groups are '1', '2', '3'"),
        ("abc", {"blocks": 3, "test": "c"}, "only 2 training groups"),
        ("abc", {"blocks": 0}, "--blocks must be"),
        ("abc", {"group": None}, "--group"),
        ("abc", {"group": "y"}, "is the target"),
        ("abc", {"period": "year"}, "'a' in row 2 .* not a date"),
        (["2020-01-30", "2020-01-31", "2020-02-30"], {}, "row 4 .* not a date"),
        ("abc", {"test": "a", "test_file": "other.csv"}, "Give one"),
        (["a", "Total", "b", "Total"], {}, "'Total' seems to add up"),
    ],
)
def test_refusals(tmp_path, groups, given, message):
    with pytest.raises(InputError, match=message):
        grouped(tmp_path, groups, **given)


@pytest.mark.parametrize(
    ("name", "labels", "given", "scope", "tested"),
    [
        ("site", "abcde", {}, "new groups", ()),
        ("g", range(1, 6), {}, "new groups", ()),
        ("subject", range(2001, 2006), {}, "new groups", ()),
        ("day_of_week", range(1, 6), {}, "new groups", ()),
        ("time_zone", ["EST", "CET", "UTC"], {}, "new groups", ()),
        ("site", "abcde", {"train": "a..c", "blocks": 2}, "new groups", ()),
        ("year", range(2001, 2006), {"test": "complement"}, "new groups", ()),
        ("harvest", range(2005, 2000, -1), {}, "later periods", ("2005",)),
        ("g", [202011, 202101, 202012], {}, "later periods", ("202101",)),
        ("g", ["2010-11", "2011-12", "2012-13"], {}, "later periods", ("2012-13",)),
        ("g", ["13/01/2021", "14/12/2020", "15/12/2020"], {}, "later periods", ("2021-01-13",)),
        ("WeekNo", [9, 10, 8], {}, "later periods", ("10",)),
        ("survey wave", ["W9", "W10", "W8"], {}, "later periods", ("W10",)),
        ("g", ["Mar", "Jan", "Feb"], {}, "later periods", ("Mar",)),
        ("g", range(1, 6), {"time": "g", "blocks": 2}, "later periods", ("5",)),
        ("g", "abcde", {"group": None, "blocks": 5}, "later periods", ("5",)),
        ("year", range(2001, 2011), {"train": "2001..2003"}, "later periods", ("2009", "2010")),
        ("year", range(2001, 2011), {"train": "2001,2010"}, "these test rows", ("2009",)),
        ("year", range(2001, 2006), {"test": "2005"}, "these test rows", ("2005",)),
    ],
)
def test_what_is_tested_depends_on_whether_the_groups_are_times(tmp_path, name, labels, given, scope, tested):
    columns = {name: labels, "a": [0.5] * len(labels), "y": range(len(labels))}
    found = problem(tmp_path, columns, **{"group": name, **given})
    assert (found.scope, found.labels.test_groups) == (scope, tested)
    assert found.dataset.splits.held_back == len(tested)
    if scope == "later periods":
        assert sorted(found.dataset.group) == found.dataset.group[found.moments.argsort()].tolist()


MONTHS = {"year": [2002, 2002, 2001, 2001], "month": [1, 12, 12, 1], "a": [0.5] * 4, "y": range(4)}


def test_the_months_of_several_years_are_not_in_time_order(tmp_path):
    assert problem(tmp_path, MONTHS, group="month").scope == "new groups"
    assert problem(tmp_path, MONTHS, group="month", time="year,month").scope == "new groups"
    found = problem(tmp_path, MONTHS, group="month,year")
    assert (found.scope, found.labels.groups) == ("later periods", ("1/2001", "12/2001", "1/2002"))


def test_rows_keep_their_numbers_and_their_rank_in_time(tmp_path):
    content = (
        "Title\nday,a,y\n2021-05-01,1,1\n2020-03-01,4,\n\n2019-02-01,2,3\n2020-01-01,2,4\n2019-02-01,7,5\n"
    )
    found = problem(tmp_path, content, group="day", period="year")
    assert (found.row_numbers.tolist(), found.moments.tolist()) == ([3, 6, 7, 8], [2, 0, 1, 0])
    found = problem_from_arrays([[1], [5], [2], [3]], [1, None, 2, 3], list("aabc"))
    assert (found.row_numbers.tolist(), found.moments) == ([0, 2, 3], None)


def test_a_test_file_s_rows_keep_their_groups(tmp_path):
    test_file = written(tmp_path, "g,a,y\nz,1,1\na,1,2\n,1,3\nq,1,\nz,1,4\n", "test.csv")
    found = grouped(tmp_path, "ab", test_file=test_file)
    assert (found.labels.test_groups, found.labels.test_file_groups) == ((), ("a", "z", "(no group)"))
    assert (found.scope, found.dataset.splits.held_back) == ("these test rows", 3)
    assert found.dataset.group.tolist() == [0, 1, 3, 2, 4, 3]
    assert found.row_numbers.tolist() == [2, 3, 2, 3, 4, 6]


def test_groups_from_several_columns(tmp_path):
    columns = {
        "p": ["a/b", "a", "a", "a", ""],
        "q": ["c", "b/c", "d", "D", "d"],
        "a": [0.5] * 5,
        "y": range(5),
    }
    found = problem(tmp_path, columns, group="p, Q", test="a/d")
    assert (found.labels.groups, found.labels.inputs) == (('a/"b/c"', '"a/b"/c'), ("a",))
    assert (found.dataset.group.tolist(), found.labels.dropped_rows) == ([1, 0, 2, 2], {"no group": 1})
    assert problem_from_arrays(columns, "y", ["p", "q"], test=["a/d"]).labels == found.labels
    assert problem(tmp_path, columns | {'"p,q"': "uuvvw"}, group="p,q").labels.groups == ("u", "v", "w")


def test_a_period_beside_another_column(tmp_path):
    columns = {"site": "aab", "on": ["2020-01-05", "2021-01-05", "2020-03-01"], "a": [0.5] * 3, "y": range(3)}
    found = problem(tmp_path, columns, group="site,on", period="year")
    assert (found.scope, found.labels.groups) == ("new groups", ("a/2020", "a/2021", "b/2020"))


@pytest.mark.parametrize("name", ["subject", "g"])
@pytest.mark.parametrize(
    "labels", [("1001-01", "1001-02", "1002-17"), ("1001-01", "1002-02"), ("2001-01", "2001-02", "2001-14")]
)
def test_labels_need_not_be_the_dates_that_they_look_like(tmp_path, name, labels):
    columns = {name: sorted(labels * 3), "y": range(3 * len(labels))}
    found = problem(tmp_path, columns, group=name, series=name, lags=1)
    assert (found.scope, found.labels.groups) == ("new groups", labels)
