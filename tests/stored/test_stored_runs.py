"""Runs that a release stored must open whole in every later one, so these folders are never remade."""

import shutil
from pathlib import Path

import pytest

import fullrobin

from support.sites import read_subsets, read_summary

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/*/run.sqlite"))


def test_every_search_has_a_stored_run():
    assert {folder.name for folder in FOLDERS} == {"complete", "hansel", "guided", "sample"}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name} {folder.name}")
def test_a_stored_run_answers_as_it_did(folder, tmp_path):
    shutil.copy(folder / "run.sqlite", tmp_path)
    result = fullrobin.Result.load(tmp_path)
    assert read_subsets(result.save(tmp_path)) == read_subsets(folder)
    for key, then in read_summary(folder).items():
        assert result.summary[key] == (pytest.approx(then) if key.startswith("passed_share") else then)
