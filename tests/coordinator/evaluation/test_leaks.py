"""A leak withholds `better` from every command, until it is removed or vouched for."""

import json

import pytest

import fullrobin
from fullrobin import CommitteeClassifier
from fullrobin.common.dataset import Leak

from support.commands import fullrobin as command
from support.corpus import corpus
from support.leaky import HONEST, LEAKY, leaks_of, monthly, rescanned, rescanned_classes, with_blanks
from support.worlds import verdict_of


@pytest.mark.parametrize("name", LEAKY)
def test_each_kind_is_found(name):
    kind, table_of = LEAKY[name]
    assert all(kind in [leak.kind for leak in leaks_of(table_of(seed))] for seed in range(3))


@pytest.mark.parametrize("name", HONEST)
def test_what_only_looks_like_one_is_left_alone(name):
    assert [leak for seed in range(3) for leak in leaks_of(HONEST[name](seed))] == []


@pytest.mark.parametrize("kind", ["effect", "population", "seasonal", "large"])
def test_none_of_the_corpus_is_flagged(kind, real_data):
    for name, table in corpus(real_data, kind).items():
        are_too_many = kind != "seasonal" and table.X[table.groups].nunique() > 256
        assert leaks_of(table, **{"blocks": 200} if are_too_many else {}) == [], name


def test_a_dropped_identifier_still_tells_and_so_does_a_test_file():
    table = rescanned_classes(0)
    assert leaks_of(table, drop=["patient"]) == [Leak("subjects", "patient")]
    assert leaks_of(table, test=["E"]) == [Leak("subjects", "patient")]
    table = rescanned(0)
    first, last = (
        table.X[table.X.scanner.isin(some)].drop(columns="scanner") for some in (list("ABCD"), ["E"])
    )
    result = fullrobin.round_robin(
        first, "y", "patient", test_data=(last, "y"), search="quick", learner="linear"
    )
    assert result.summary["leaks"] == [{"kind": "subjects", "name": "patient"}]


@pytest.mark.parametrize(("table", "name"), [(rescanned_classes(0), "Patient"), (monthly(0, every=6), "y")])
def test_it_is_unclear_until_it_is_vouched_for_by_name(table, name):
    standing = verdict_of(table)
    assert (
        standing.answer == "unclear"
        and standing.reason.startswith("there is a leak")
        and standing.gain_interval[0] > 0
    )
    assert verdict_of(table, vouch=[name]).answer == "better"
    assert verdict_of(table, vouch="rows").answer == "unclear"
    with pytest.raises(fullrobin.InputError, match="no column 'patinet'"):
        verdict_of(table, vouch="patinet")


def test_nothing_is_better_or_reliable_while_it_stands(tmp_path):
    result = fullrobin.round_robin(rescanned(0).X, "y", "scanner", tolerance=9.0)
    assert result.passed_share == 1 and result.summary["reliable_from"] is None
    assert [rival.answer for rival in result.verdict.rivals] == ["unclear"]
    assert "while a leak stands" in str(result) and "follow the target" not in str(result)
    result.save(tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert ">helped by a leak<" in page and ">better<" not in page


def test_a_comparison_and_a_committee_heed_it_too():
    frame = with_blanks(0).X
    frame["score"] = frame.score.abs() + 3
    frame["cause"] = frame.score.map(lambda score: "old age" if score > 4 else "stroke", na_action="ignore")
    compared = fullrobin.compare(
        frame.drop(columns="score"), "y", "site", ["mlp", "linear drop=cause"], search="quick"
    )
    assert compared.selection.answer == "unclear" and "leak" in compared.selection.reason
    assert "better" not in [model.answer for model in compared.models] and compared.summary["giveaways"] == [
        "cause"
    ]
    assert compared["linear drop=cause"].summary["leaks"] == []
    committee = CommitteeClassifier(members=20).fit(frame[["age", "cause"]], frame.y)
    assert committee.verdict_["answer"] == "unclear" and "leak" in committee.verdict_["reason"]


@pytest.mark.slow
def test_the_command_says_what_to_do_and_vouching_trains_nothing_again(tmp_path):
    rescanned_classes(0).X.to_csv(tmp_path / "scans.csv", index=False)
    job = ["run", "scans.csv", "--target", "y", "--group", "scanner", "--out", "out"]
    assert "--vouch patient" in command(*job, "--dry-run", cwd=tmp_path).stdout
    said = command(*job, cwd=tmp_path).stdout
    assert (
        said.startswith("Unclear") and "There is a leak" in said.splitlines()[2] and "--vouch patient" in said
    )
    before = json.loads((tmp_path / "out/summary.json").read_text())
    said = command(*job, "--vouch", "patient", cwd=tmp_path).stdout
    after = json.loads((tmp_path / "out/summary.json").read_text())
    assert said.startswith("Better") and "Vouched for" in said
    assert (after["vouched"], after["seconds"]) == (["patient"], before["seconds"])
