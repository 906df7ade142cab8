"""Which learners a stored committee may run without being asked."""

import pytest

from fullrobin import InputError
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.committee.allowlist import check_trusted, remember


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.mark.parametrize("name", ["mlp", "sklearn.linear_model:Ridge", "sklearn.svm:SVC"])
def test_built_in_learners_and_scikit_learn_estimators_are_trusted(name):
    assert check_trusted(Learner(name), ()) is None


@pytest.mark.parametrize("name", ["json:dumps", "sklearn.datasets:load_iris", "json"])
def test_other_callables_are_not(name):
    with pytest.raises(InputError, match="--allow"):
        check_trusted(Learner(name), ["js", "sklearn.svm"])


@pytest.mark.parametrize("name", ["sklearn_like:Ridge", ""])
def test_a_module_that_is_not_here_is_said_to_be_missing(name):
    with pytest.raises(InputError, match="PYTHONPATH"):
        check_trusted(Learner(name), ())


def test_trust_in_ones_own_learner_covers_neither_other_parameters_nor_a_namesake(tmp_path, monkeypatch):
    for folder in ("mine", "theirs"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "model.py").write_text("raise SystemExit('checking must not import')")
    learner = Learner("model:make", {"depth": 2})
    monkeypatch.chdir(tmp_path / "mine")
    remember(learner)
    check_trusted(learner, ())
    with pytest.raises(InputError):
        check_trusted(Learner("model:make", {"depth": 3}), ())
    monkeypatch.chdir(tmp_path / "theirs")
    with pytest.raises(InputError):
        check_trusted(learner, ())
