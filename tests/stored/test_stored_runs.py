"""Runs that a release stored must open whole in every later one, so these folders are never remade."""

import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

import fullrobin

from support.sites import read_subsets, read_summary, sites

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/*/run.sqlite"))


def released_columns(folder):
    return [{name: row[name] for name in row if name != "baseline_error"} for row in read_subsets(folder)]


def test_every_search_has_a_stored_run():
    assert {folder.name for folder in FOLDERS} == {"complete", "hansel", "guided", "sample"}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name} {folder.name}")
def test_a_stored_run_answers_as_it_did(folder, tmp_path):
    shutil.copy(folder / "run.sqlite", tmp_path)
    result = fullrobin.Result.load(tmp_path)
    assert released_columns(result.save(tmp_path)) == read_subsets(folder)
    assert result.verdict is None and repr(result).startswith("No verdict.\nThis run is from fullrobin 0.1")
    for key, then in read_summary(folder).items():
        if key == "full_model":
            del then["against_baseline"]
        assert result.summary[key] == (pytest.approx(then) if key.startswith("passed_share") else then)


def test_reading_a_stored_run_leaves_its_file_as_it_was_and_a_copy_answers_the_same(tmp_path):
    shutil.copy(FOLDERS[0] / "run.sqlite", tmp_path)
    result = fullrobin.Result.load(tmp_path)
    result.save(tmp_path)
    assert (tmp_path / "run.sqlite").read_bytes() == (FOLDERS[0] / "run.sqlite").read_bytes()
    assert fullrobin.Result.load(result.save(tmp_path / "copy")).summary == result.summary


def test_a_users_own_predictions_beside_a_stored_run_are_not_taken_for_its_own(tmp_path):
    shutil.copy(FOLDERS[0] / "run.sqlite", tmp_path)
    (tmp_path / "predictions.csv").write_text("mine\n1\n")
    assert released_columns(fullrobin.Result.load(tmp_path).save(tmp_path)) == read_subsets(FOLDERS[0])
    assert (tmp_path / "predictions.csv").read_text() == "mine\n1\n"


@pytest.mark.parametrize(("name", "value"), [("guesses", zlib.compress(b"\0")), ("audited", "[99999]")])
def test_guesses_that_do_not_fit_a_stored_run_are_damage(name, value, tmp_path):
    shutil.copy(Path(__file__).parent / "format-1/hansel/run.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db, db:
        db.execute("UPDATE job SET value = ? WHERE name = ?", (value, name))
    with pytest.raises(fullrobin.InputError, match="damaged"):
        fullrobin.Result.load(tmp_path)


def test_an_unfinished_run_stays_readable_and_says_why_it_cannot_resume(tmp_path):
    shutil.copy(FOLDERS[0] / "run.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db, db:
        db.execute("DELETE FROM outcomes WHERE task > 10")
    with pytest.raises(fullrobin.InputError, match=r"fullrobin 0\.1.*`fullrobin report` still reads it"):
        fullrobin.round_robin(*sites(groups=5), test=[6], out=tmp_path)
    found = released_columns(fullrobin.Result.load(tmp_path).save(tmp_path))
    assert found[:10] == read_subsets(FOLDERS[0])[:10]
    assert {row["status"] for row in found[10:]} == {"pending"}
