import pytest

from fullrobin.common.errors import InputError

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
    found = grouped(tmp_path, range(1, 12), **given)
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
        ("aaa", {}, "no group to train on with 'a' kept"),
        ("aab", {}, "only one group, 'a'"),
        ("abc", {"train": "a..c", "test": "c"}, "overlap in 'c'"),
        ("abc", {"train": "a..c"}, "--test"),
        ("abc", {"test": "c..a"}, "backwards"),
        ("abc", {"test": ","}, "names no group"),
        (["Hungary", "b", "c"], {"test": "hungry"}, "Did you mean 'Hungary'"),
        ("123", {"test": "2..7"}, "'7', which is not a group. The groups are '1', '2', '3'"),
        ("abc", {"blocks": 3}, "only 2 training groups"),
        ("abc", {"blocks": 0}, "--blocks must be"),
        ("abc", {"group": None}, "--group"),
        ("abc", {"group": "y"}, "is the target"),
        ("abc", {"period": "year"}, "'a' in row 2 .* not a date"),
        ("abc", {"test": "a", "test_file": "other.csv"}, "Give one"),
        (["a", "Total", "b", "Total"], {}, "'Total' seems to add up"),
        (range(5000), {}, "thousands of training groups"),
        (range(400), {}, "320 training groups, and the limit is 256.*--period.*--blocks"),
    ],
)
def test_refusals(tmp_path, groups, given, message):
    with pytest.raises(InputError, match=message):
        grouped(tmp_path, groups, **given)
