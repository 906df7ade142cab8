"""A comparison's life: the same subsets for all, its folders, resuming and failures."""

import pytest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import fullrobin
from fullrobin import Comparison, InputError

from support.pipelines import by_name, shops
from support.sites import read_subsets, read_summary
from support.worlds import grouped, series

TABLE = grouped("sites", 0, 1.5, groups=5, rows=12)


def compare(models, table=TABLE, **options):
    return fullrobin.compare(table.X, table.y, table.groups, models, **table.options | options)


def figures(result):
    return {key: result.summary[key] for key in ("selection", "best", "tied_with_best", "pairs", "models")}


class Watcher:
    """It interrupts once the comparison has its answer, if told to."""

    def __init__(self, monkeypatch, interrupts=False):
        self.interrupts, self.events = interrupts, []
        monkeypatch.setattr("fullrobin.views.live.choice.make_watcher", lambda: self)

    def begin(self, standings):
        self.standings = standings
        self.events.append("begin")

    def update(self, progress):
        self.last = progress
        if self.interrupts and self.standings.summary().selection:
            raise KeyboardInterrupt

    def notice(self, text): ...

    def end(self):
        self.events.append("end")


def test_each_model_has_the_run_that_it_would_have_alone():
    result = compare({"plain": "linear", "net": "mlp hidden=3 seed=2"})
    alone = fullrobin.round_robin(TABLE.X, TABLE.y, TABLE.groups, params={"hidden": 3}, seed=2)
    assert result["net"].to_pandas().equals(alone.to_pandas())
    assert result["net"].verdict == alone.verdict and result.models[1].error == alone.verdict.error
    assert result.pairs[0].gain == pytest.approx(-alone.summary["linear_reference"]["gain"])


def test_models_meet_the_same_sample_whatever_their_seeds_and_inputs():
    table = grouped("sites", 0, 1.5, groups=22, rows=5)
    result = compare(["linear seed=1 drop=c1", "linear seed=2"], table, budget=60)
    vectors = {tuple(result[model.name].to_pandas().vector) for model in result.models}
    assert len(vectors) == 1 and result["linear seed=2"].summary["search"] == "sample"
    assert result.models[0].error_interval == result.models[2].error_interval


@pytest.mark.parametrize("test", [None, "complement", "2000"])
def test_models_meet_the_same_rows_whatever_their_lags(test):
    table = series("reverting", 0, years=5, steps=30)
    result = compare(["linear lags=1,12"], table, test=test)
    short, long = result["linear lags=1"], result["linear lags=12"]
    alone = fullrobin.round_robin(table.X, "v", "year", learner="linear", test=test, time="step", lags=12)
    assert short.summary["inputs"] == ["v[t-1]"] and long.verdict == alone.verdict
    assert short.predictions().row.equals(long.predictions().row)
    assert short.to_pandas()[["rows", "baseline_error"]].equals(long.to_pandas()[["rows", "baseline_error"]])


@pytest.mark.slow
def test_a_pipeline_gets_its_raw_columns_beside_a_built_in_learner():
    table = shops()
    result = fullrobin.compare(table, "y", "site", {"own": by_name(), "linear": "linear"}, metric="mse")
    x = table.drop(columns=["site", "y"])
    predicted = cross_val_predict(by_name(), x, table.y, groups=table.site, cv=LeaveOneGroupOut())
    assert result.models[0].error == pytest.approx(((predicted - table.y) ** 2).mean())


def test_an_interrupted_comparison_has_its_answer_and_resumes_with_a_model_added(tmp_path, monkeypatch):
    first, more = ["linear alpha=1,100"], ["mlp", "linear alpha=1,100"]
    watcher = Watcher(monkeypatch, interrupts=True)
    with pytest.raises(KeyboardInterrupt):
        compare(first, out=tmp_path, progress=True)
    stopped = Comparison.load(tmp_path)
    assert watcher.events == ["begin", "end"] and "Unfinished" in repr(stopped)
    assert stopped.selection.error == compare(first).selection.error
    compare(first, out=tmp_path)
    watcher = Watcher(monkeypatch)
    assert figures(compare(more, out=tmp_path, progress=True)) == figures(compare(more))
    assert watcher.events == ["begin", "end"]
    assert (watcher.last.done, watcher.last.planned, watcher.last.resumed) == (90, 90, 60)
    watcher = Watcher(monkeypatch)
    assert compare(first, out=tmp_path, progress=True).summary["tried_earlier"] == ["mlp"]
    assert not watcher.events


def test_a_changed_model_gets_another_folder_and_another_question_is_refused(tmp_path):
    compare({"a": "linear", "b": "linear alpha=5"}, out=tmp_path)
    before = read_subsets(tmp_path / "b")
    result = compare({"a": "linear", "b": "linear alpha=50"}, out=tmp_path)
    assert [model.folder for model in result.models] == ["a", "b-2"]
    assert read_subsets(tmp_path / "b") == before != read_subsets(tmp_path / "b-2")
    with pytest.raises(InputError, match="--metric was nrmse and is now mae"):
        compare(["linear alpha=1,2"], out=tmp_path, metric="mae")
    with pytest.raises(InputError, match="made by `fullrobin compare`"):
        fullrobin.round_robin(TABLE.X, TABLE.y, TABLE.groups, out=tmp_path)
    with pytest.raises(InputError, match="made by `fullrobin run`"):
        compare(["linear alpha=1,2"], out=tmp_path / "a")


def test_saving_gives_each_model_a_folder_inside_and_keeps_targets_out(tmp_path):
    names = ["../up", "A", "a", "summary.json", "nul", "..", "x" * 300]
    result = compare(
        {name: f"linear alpha={number + 1}" for number, name in enumerate(names)}, search="quick"
    )
    folder = Comparison.load(result.save(tmp_path / "first")).save(tmp_path / "second")
    folders = [model["folder"] for model in read_summary(folder)["models"]]
    assert folders == ["up", "A", "a-2", "summary.json-2", "model-nul", "model", "x" * 60]
    assert read_summary(folder / "a-2")["params"] == {"alpha": 3}
    assert Comparison.load(folder).predictions().equals(result.predictions())
    marks = [mark for value in TABLE.y for mark in (repr(float(value))[:12].encode(), value.tobytes())]
    holders = {p.name for p in folder.rglob("*.*") if p.is_file() and any(m in p.read_bytes() for m in marks)}
    assert holders == {"predictions.csv"}


def test_a_model_without_a_verdict_is_left_out_and_one_that_never_works_is_named():
    result = compare({"broken": "support.learners:Line raise_on=48", "a": "linear", "b": "linear alpha=9"})
    assert result.models[0].error is None and [(pair.a, pair.b) for pair in result.pairs] == [("a", "b")]
    assert result.selection.error == compare(["linear alpha=1,9"]).selection.error
    assert "told to raise" in repr(result) and result.summary["failures"][0]["trainings"] == 5
    with pytest.raises(InputError, match=r"In the model 'never'.*told to raise"):
        compare({"never": "support.learners:Line raise_on=all", "a": "linear"})
