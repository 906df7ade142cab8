"""`committee`, `predict`, `study` and `report` as a user runs them."""

import csv
import io
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from fullrobin import CommitteeRegressor
from fullrobin.common.config import CommitteeConfig
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload
from fullrobin.coordinator.engine.store import Store

from support.browser import browser, open_report  # noqa: F401
from support.commands import fullrobin
from support.committees import keep_only, noisy_plane, write_table
from support.workers import Lab

TARGET = "<script>alert(1)</script>[red]"
X, Y = noisy_plane(30)


def succeed(*arguments, **options):
    done = fullrobin(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*arguments, **options):
    done = fullrobin(*arguments, **options)
    assert (done.returncode, done.stdout) == (2, "") and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def columns_of(text):
    names, *rows = csv.reader(io.StringIO(text))
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("table") / "t.csv", a=X[:, 0], b=X[:, 1], **{TARGET: Y + 1000})


@pytest.fixture(scope="module")
def command(table):
    return ["committee", table, "--target", TARGET, "--members", 40, "--fuser", "olc", "--seed", 3]


@pytest.fixture(scope="module")
def stored(table, command):
    text = succeed(*command, "--out", table.parent / "out")
    answer, size, reach = text.splitlines()[:3]
    assert answer.startswith("Better: the committee predicts ")
    assert "less error than the training mean" in size and "only for new rows" in reach
    return table.parent / "out"


def test_the_command_and_the_estimator_agree_and_columns_match_by_name(stored, tmp_path):
    estimator = CommitteeRegressor(members=40, fuser="olc", seed=3).fit(X, Y + 1000)
    summary = summary_of(stored)
    assert summary["estimates"] == pytest.approx(estimator.estimates_)
    assert summary["baseline_error"] == pytest.approx(Y.var() * (30 / 29) ** 2)
    facts = [summary[key] for key in ("rows", "method", "members", "fuser", "loss")]
    assert facts == [30, "bootstrap", 40, "olc", "mse"]
    new = write_table(tmp_path / "new.csv", note=["x"] * 4, B=X[:4, 1], a=X[:4, 0])
    found = columns_of(succeed("predict", stored, new, "--interval", "90%"))
    assert list(found) == ["prediction", "lower", "upper"]
    expected = np.column_stack([estimator.predict(X[:4]), estimator.predict_interval(X[:4])])
    assert pytest.approx(expected) == np.array(list(found.values()), float).T
    assert expected[:, 0] == pytest.approx(Y[:4] + 1000, abs=2)


@pytest.mark.slow
def test_workers_train_the_same_committee(stored, table, command, tmp_path):
    with Lab(tmp_path) as lab:
        lab.start(2)
        summary = json.loads(succeed(*command, *lab.options(), "--out", tmp_path / "out", "--json"))
    assert sum(worker["trained"] for worker in summary["workers"]) == summary["trainings"]
    assert summary["estimates"] == summary_of(stored)["estimates"]
    here, there = (succeed("predict", out, table, "--interval", "90%") for out in (stored, tmp_path / "out"))
    assert here == there


@pytest.mark.slow
def test_an_unfinished_committee_reports_what_it_can_and_resumes(stored, table, command, tmp_path):
    out = shutil.copytree(stored, tmp_path / "out")
    keep_only(out, lambda tasks: tasks < 70)
    partial = json.loads(succeed("report", out, "--json"))
    assert (partial["finished"], partial["pending"], partial["estimates"]["committee"]) == (False, 7, None)
    assert partial["estimates"]["cv"] == summary_of(stored)["estimates"]["cv"]
    assert "unfinished" in refusal("predict", out, table)
    assert "70 resumed" in fullrobin(*command, "--out", out).stderr
    assert summary_of(out)["estimates"] == summary_of(stored)["estimates"]


@pytest.mark.slow
def test_mistakes_are_named_and_harm_nothing(stored, command, tmp_path):
    before = (stored / "summary.json").read_bytes()
    assert "no column 'b'" in refusal("predict", stored, write_table(tmp_path / "new.csv", a=[1, 2]))
    assert "--members was 40 and is now 41" in refusal(*command, "--members", 41, "--out", stored)
    assert "`fullrobin committee`" in refusal("study", "--out", stored)
    assert (stored / "summary.json").read_bytes() == before


def test_a_95_percent_interval_from_6_rows_is_refused(tmp_path):
    six = write_table(tmp_path / "six.csv", a=X[:6, 0], y=Y[:6])
    succeed("committee", six, "--target", "y", "--out", tmp_path / "out")
    assert "at least 19 rows" in refusal("predict", tmp_path / "out", six, "--interval", "95%")


def test_a_dry_run_counts_the_trainings_and_writes_nothing(command, tmp_path):
    assert "77 trainings" in succeed(*command, "--dry-run", cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_class_names_stay_text_and_the_report_counts_them(tmp_path, open_report):  # noqa: F811
    names = np.where(X[:, 0] > 0, "=1+1", "<img src=x onerror=alert(1)>")
    classes = write_table(tmp_path / "classes.csv", a=X[:, 0], kind=names)
    summary = json.loads(succeed("committee", classes, "--target", "kind", "--out", tmp_path, "--json"))
    found = columns_of(succeed("predict", tmp_path, classes, "--probabilities"))
    assert set(found["prediction"]) == {"'=1+1", "<img src=x onerror=alert(1)>"}
    assert [float(p) > 0.5 for p in found["p(=1+1)"]] == [name == "'=1+1" for name in found["prediction"]]
    cells = open_report(tmp_path / "report.html").locator("#held-out td").all_inner_texts()
    assert {cells[0], cells[4]} == set(names)
    assert (int(cells[2]) + int(cells[5])) / 30 == pytest.approx(summary["estimates"]["committee"])


def test_the_report_is_in_plain_words_and_holds_no_row(stored, open_report):  # noqa: F811
    page = open_report(stored / "report.html")
    assert [page.locator(f"#{name}-chart circle").count() for name in ("rivals", "held-out")] == [1, 3]
    header, words = (page.locator(part).inner_text() for part in ("header", "main"))
    assert TARGET in header and "a and b" in header and "95% interval" in header
    assert not re.search("group_cv|b632|Quote|of mlp", words)

    data = page.locator("#data").text_content()
    held_out = columns_of((stored / "predictions.csv").read_text())
    bands = np.array([held_out["prediction"], held_out["target"]], float)
    bands = bands[:, bands[0].argsort()].reshape(2, 3, 10).mean(axis=2)
    verdict, [gain] = summary_of(stored)["verdict"], json.loads(data)["forests"]["rivals"]["rows"]
    assert [gain["value"], *gain["interval"]] == pytest.approx([verdict["gain"], *verdict["gain_interval"]])
    drawn = [[band[name] for band in json.loads(data)["calibration"]] for name in ("predicted", "observed")]
    assert np.array(drawn) == pytest.approx(bands)
    for text in (data + words.replace(",", ""), (stored / "summary.json").read_text()):
        figures = np.array(re.findall(r"\d+\.\d+", text), float)
        assert len(figures) < 80 and np.abs(figures[:, None] - (Y + 1000)).min() > 1e-4


def test_held_out_predictions_give_the_quoted_error(stored):
    held_out, verdict = columns_of((stored / "predictions.csv").read_text()), summary_of(stored)["verdict"]
    assert list(held_out) == ["row", "group", "target", "prediction"]
    row, target, predicted = (np.array(held_out[name], float) for name in ("row", "target", "prediction"))
    assert row.tolist() == list(range(2, 32)) and target.tolist() == (Y + 1000).tolist()
    assert np.mean((predicted - target) ** 2) == pytest.approx(verdict["error"])


def test_predict_keeps_ids_and_gives_unlike_rows_no_interval(stored, tmp_path):
    ids = ["007", "=1+1", "x"]
    new = write_table(tmp_path / "new.csv", ID=ids, lower=[1, 2, 3], a=["0.1", "", "30"], b=["0.2", "", "0"])
    done = fullrobin("predict", stored, new, "--interval", "90%", "--keep", "id,lower")
    found = columns_of(done.stdout)
    assert list(found) == ["prediction", "lower", "upper", "ID", "lower (kept)", "unlike_training"]
    assert found["ID"] == ("007", "'=1+1", "x") and done.returncode == 0 and "2 of 3 rows" in done.stderr
    assert found["lower"][0] and found["lower"][1:] == found["upper"][1:] == ("", "")
    assert found["unlike_training"] == ("", "every input is blank", "a is far outside its training range")


def test_repeated_patients_are_resampled_whole_and_show_no_skill(tmp_path):
    random, patient = np.random.default_rng(0), np.repeat(np.arange(20), 8)
    a, b, y = (random.normal(size=(20, 3))[patient] + random.normal(scale=0.02, size=(160, 3))).T
    table = write_table(tmp_path / "t.csv", patient_id=1001 + patient, a=a, b=b, y=y)
    text, summary = succeed("committee", table, "--target", "y", "--out", tmp_path), summary_of(tmp_path)
    assert "the same patient_id" in text and "are better" not in text
    assert (summary["resampled"], summary["identifier"]) == (20, "patient_id")
    assert summary["verdict"]["answer"] != "better" and summary["verdict"]["error"] > 0.8 * y.var()
    assert "1007" not in re.findall(r"\b\d{4}\b", (tmp_path / "summary.json").read_text())


@pytest.mark.slow
def test_a_python_learner_is_refitted_but_only_if_it_is_trusted(table, tmp_path):
    log, out = tmp_path / "fits.log", tmp_path / "out"
    learner = [
        "--learner",
        "support.learners:Line",
        "--param",
        f"log={log}",
        "--method",
        "cv",
        "--members",
        2,
    ]
    succeed("committee", table, "--target", TARGET, *learner, "--threads", 1, "--out", out)
    own = succeed("predict", out, table)
    members = [LinearRegression().fit(np.delete(X, row, 0), np.delete(Y, row) + 1000) for row in range(30)]
    expected = np.mean([member.predict(X) for member in members], axis=0)
    assert np.array(columns_of(own)["prediction"], float) == pytest.approx(expected)

    log.unlink()
    stranger = {"XDG_STATE_HOME": str(tmp_path / "elsewhere")}
    assert "--allow 'support.learners'" in refusal("predict", out, table, **stranger)
    assert not log.exists()
    assert succeed("predict", out, table, "--allow", "support", **stranger) == own


@pytest.mark.slow
def test_failed_members_are_left_out_and_said(tmp_path):
    sites = np.repeat(np.arange(5), [2, 4, 6, 8, 10])
    table = write_table(tmp_path / "t.csv", a=X[:, 0], b=X[:, 1], site=sites, y=Y + 1000)
    learner = ["--learner", "support.learners:Line", "--param", "raise_on=32", "--threads", 1]
    done = fullrobin("committee", table, "--target", "y", "--group", "site", *learner, "--out", tmp_path)
    summary = summary_of(tmp_path)
    assert done.returncode == 3 and "told to raise" in done.stdout
    assert 0 < summary["failed"] == 200 - summary["members"] and summary["estimates"]["committee"] < 1
    done = fullrobin("predict", tmp_path, table)
    assert done.returncode == 3 and f"{summary['failed']} of the members failed" in done.stderr
    assert np.array(columns_of(done.stdout)["prediction"], float) == pytest.approx(Y + 1000, abs=2)


@pytest.mark.slow
def test_a_small_study_shows_the_papers_orderings(tmp_path, open_report):  # noqa: F811
    small = ["study", "--sizes", "10", "--trials", 30, "--members", 14, "--epochs", 2000, "--out", tmp_path]
    assert succeed(*small, "--threads", 2).startswith("Hypothesis 1 is")
    summary = summary_of(tmp_path)
    [figures] = summary["by_size"]
    true = {name: error["mean"] for name, error in figures["true_error"].items()}
    assert min(true.values()) > 0.2**2  # Nothing beats the noise.
    assert true["train-and-test"] > true["one network"] > 2 * figures["estimates"]["resubstitution"]["mean"]
    assert all(each["first_is"] != "higher" for each in summary["hypothesis_1"]["against_one_network"])
    page = open_report(tmp_path / "report.html")
    assert [page.locator(f"#figure-{number} circle").count() for number in (1, 2)] == [5, 11]

    keep_only(tmp_path, lambda tasks: tasks % 5 > 0)
    assert json.loads(succeed(*small, "--threads", 1, "--json"))["by_size"] == summary["by_size"]


@pytest.mark.parametrize("checked", ["mlp", "sklearn.linear_model:Ridge"])
def test_a_store_that_names_two_learners_runs_only_the_one_that_was_checked(checked, table, stored, tmp_path):
    store, log = Store.read(stored), tmp_path / "fits.log"
    hidden = Learner("support.learners:Line", {"log": str(log)})
    workload = store.get("workload", Workload)
    named = workload.learner if checked == "mlp" else Learner(checked)
    store.put("workload", replace(workload, learner=replace(named, estimator=hidden.name)))
    store.put("config", replace(store.get("config", CommitteeConfig), learner=hidden))
    store.save_to(tmp_path)
    predicted = columns_of(succeed("predict", tmp_path, table))["prediction"]
    assert np.array(predicted, float) == pytest.approx(Y + 1000, abs=2) and not log.exists()
