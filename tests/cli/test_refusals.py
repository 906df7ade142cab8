"""Bad input exits with 2 and one clear message, and harms nothing."""

import sqlite3
from contextlib import closing

import pytest

from support.commands import fullrobin
from support.sites import contents, write_sites


def assert_refused(done, *parts):
    assert done.returncode == 2 and not done.stdout and "Traceback" not in done.stderr
    assert sum(line.startswith("Error:") for line in done.stderr.splitlines()) == 1
    assert [part for part in parts if part not in done.stderr] == []


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ("--group stie", ["stie", "'site'"]),
        ("--train 1", ["group"]),
        ("--tolerance often", ["often", "3%"]),
        ("--tolerance nan", ["nan"]),
        ("--metric log-loss", ["log-loss", "regression"]),
        ("--budget 5", ["guided or sample"]),
        ("--learner mpl", ["'mlp'"]),
        ("--learner nowhere:thing", ["nowhere"]),
        ("--learner support.learners:Lime", ["'Line'"]),
        ("--learner support.learners:Line --param slep=1", ["slep"]),
        ("--param hiden=3", ["hidden"]),
        ("--param hidden", ["KEY=VALUE"]),
        ("--workers a --dask b", ["one place"]),
    ],
)
def test_bad_options(tmp_path, options, parts):
    assert_refused(fullrobin("run", *write_sites(tmp_path / "t.csv"), *options.split(), cwd=tmp_path), *parts)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize(
    ("change", "parts"),
    [(list.clear, ["empty"]), (lambda table: table[8].__setitem__(2, "oops"), ["oops", "9"])],
)
def test_bad_tables(tmp_path, change, parts):
    assert_refused(fullrobin("run", *write_sites(tmp_path / "t.csv", change=change), cwd=tmp_path), *parts)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.slow
def test_a_folder_with_another_job_is_refused_naming_the_difference(tmp_path):
    job = ["run", *write_sites(tmp_path / "t.csv"), "--out", tmp_path / "out"]
    fullrobin(*job)
    before = contents(tmp_path / "out")
    assert_refused(fullrobin(*job, "--seed", 3), "--seed was 0 and is now 3")
    assert_refused(fullrobin(*job, "--drop", "a"), "--drop was not given and is now a")
    assert_refused(fullrobin(*job, "--tolerance", "3%"), "fullrobin report")
    write_sites(tmp_path / "t.csv", change=lambda table: table[5].__setitem__(1, 0.5))
    assert_refused(fullrobin(*job), "the data changed")
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("name", ["subsets.csv", "report.html", "run.sqlite"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    job = write_sites(tmp_path / "t.csv")
    (tmp_path / name).write_text("a year of my work, and not a database")
    before = contents(tmp_path)
    assert_refused(fullrobin("run", *job, "--out", tmp_path), name)
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_stores_that_are_absent_foreign_or_newer_are_refused(tmp_path):
    assert_refused(fullrobin("report", tmp_path), "no stored run")
    job = ["run", *write_sites(tmp_path / "t.csv"), "--out"]
    fullrobin(*job, tmp_path / "new")
    for folder, statement in (
        (tmp_path / "new", "PRAGMA user_version = 99"),
        (tmp_path, "CREATE TABLE mine (a)"),
    ):
        with closing(sqlite3.connect(folder / "run.sqlite")) as db:
            db.execute(statement)
    assert_refused(fullrobin("report", tmp_path / "new"), "upgrade to open it")
    assert_refused(fullrobin(*job, tmp_path), "not a fullrobin store")


@pytest.mark.slow
@pytest.mark.parametrize("edited", ["mine.py", "parts/settings.py"])
def test_an_edit_to_any_of_the_learners_files_makes_another_job(tmp_path, edited):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/settings.py").write_text("SLEEP = 0\n")
    (tmp_path / "mine.py").write_text(
        "from functools import partial\nfrom parts.settings import SLEEP\nfrom support.learners import Line\n"
        "make = partial(Line, sleep=SLEEP)\n"
    )
    job = [
        "run",
        *write_sites(tmp_path / "t.csv", groups=2),
        "--learner=mine:make",
        "--out=out",
        "--threads=1",
    ]
    assert fullrobin(*job, cwd=tmp_path).returncode == 0
    with (tmp_path / edited).open("a") as file:
        file.write("SLEEP = 0.001\n")
    assert_refused(fullrobin(*job, cwd=tmp_path), "the learner's code changed")


@pytest.mark.parametrize("out", ["", "x" * 300])
def test_a_folder_that_cannot_be(tmp_path, out):
    assert_refused(fullrobin("run", *write_sites(tmp_path / "t.csv"), "--out", out, cwd=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
