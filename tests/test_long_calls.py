"""Long calls from Python: a default that ends, progress, and an interruption that loses no verdict."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import fullrobin
from fullrobin import api
from fullrobin.common.config import RoundRobinConfig
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.engine.progress import Unwatched
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.views.live import choice
from fullrobin.views.live.progress import LineWatcher


def subjects(count):
    random = np.random.default_rng(0)
    x = random.normal(size=(10 * count, 2))
    return (
        x,
        2 * x[:, 0] + random.normal(0, 0.3, len(x)),
        np.char.add("s", (np.arange(len(x)) % count).astype(str)),
    )


@pytest.mark.parametrize(
    ("learner", "groups", "given", "search", "least", "most"),
    [
        (Ridge(), 10, None, "complete", 1022, 1022),
        (Ridge(), 11, None, "sample", 900, 1300),
        (Ridge(), 18, None, "sample", 900, 1300),
        (Ridge(), 18, "complete", "complete", 2**18 - 2, 2**18 - 2),
        ("mlp", 18, None, "complete", 2**18 - 2, 2**18 - 2),
    ],
)
def test_the_default_search(learner, groups, given, search, least, most):
    problem = api.problem_from_arrays(*subjects(groups))
    job = RoundRobin(problem, RoundRobinConfig(learner=Learner.of(learner), search=given), {})
    assert job.record.config.search == search
    assert least <= job.most_trainings <= most


def test_progress_is_shown_to_whoever_watches(monkeypatch):
    monkeypatch.setattr(choice, "make_watcher", lambda: "shown")
    assert isinstance(choice.watcher_for(None), Unwatched)
    assert choice.watcher_for(True) == "shown"
    monkeypatch.setitem(
        sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1))
    )
    assert isinstance(choice.watcher_for(None), LineWatcher)
    monkeypatch.setattr(choice, "is_terminal", lambda stream: True)
    assert choice.watcher_for(None) == "shown"
    assert isinstance(choice.watcher_for(False), Unwatched)


class Impatient(Unwatched):
    """Presses Ctrl-C once so many trainings are done."""

    def __init__(self, done):
        self.done, self.notices = done, []

    def begin(self, board):
        if not self.done:
            raise KeyboardInterrupt

    def update(self, progress):
        if progress.done >= self.done:
            raise KeyboardInterrupt

    def notice(self, text):
        self.notices.append(text)


def test_ctrl_c_after_the_verdict_returns_it(monkeypatch):
    expected, watcher = fullrobin.round_robin(*subjects(19), search="quick").verdict, Impatient(1000)
    monkeypatch.setattr(api, "watcher_for", lambda progress: watcher)
    result = fullrobin.round_robin(*subjects(19))
    assert not result.summary["finished"]
    assert result.verdict == expected
    assert len(result.predictions()) == 190
    assert watcher.notices[-1].startswith("Interrupted.")


def test_an_interrupted_result_is_never_finished(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(RoundRobin, "_linear", interrupt)
    result = fullrobin.round_robin(*subjects(5), search="quick")
    assert not result.summary["finished"] and len(result.by_group) == 5


def test_ctrl_c_before_the_verdict_or_with_a_folder_goes_through(monkeypatch, tmp_path):
    monkeypatch.setattr(api, "watcher_for", lambda progress: Impatient(0))
    with pytest.raises(KeyboardInterrupt):
        fullrobin.round_robin(*subjects(19))
    monkeypatch.setattr(api, "watcher_for", lambda progress: Impatient(1000))
    with pytest.raises(KeyboardInterrupt) as caught:
        fullrobin.round_robin(*subjects(19), out=tmp_path)
    assert "The same call resumes" in caught.value.__notes__[0]
    assert fullrobin.Result.load(tmp_path).verdict["answer"] == "better"
