"""A program as the learner: real R for the results, and the shell for the ways to go wrong."""

import io
import json
import shutil
import signal
import subprocess

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import fullrobin
from fullrobin.common.errors import FullrobinError
from fullrobin.common.learners.program.command import is_among, words_of
from fullrobin.common.learners.program.program import Program, ProgramFailed
from fullrobin.coordinator.compare.models import parse_spec

from support import commands
from support.workers import kill_tree, wait_until

needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
RANDOM = np.random.default_rng(0)
ODD = '$(touch hacked), "b"\nc'
TABLE = pd.DataFrame({"site": np.repeat(list("ABC"), 20), "dose": RANDOM.normal(size=60)})
TABLE = TABLE.assign(arm=RANDOM.choice(["a", ODD], 60), w=RANDOM.uniform(1, 3, 60))
TABLE["y"] = TABLE.dose + (TABLE.arm == "a") + RANDOM.normal(0, 0.7, 60)
NUMBERS = np.column_stack([TABLE.dose, TABLE.arm == "a"])
READ = "files <- commandArgs(TRUE); train <- read.csv(files[1]); new <- read.csv(files[2])\n"
SCRIPTS = {
    "lm.R": f"{READ}fit <- lm(y ~ dose + arm, train, weights = train$sample_weight)\n"
    "write.csv(data.frame(prediction = predict(fit, new)), files[3])\n",
    "glm.R": f"{READ}fit <- glm(y == 'ill' ~ dose + arm, binomial, train)\n"
    "write.csv(data.frame(ill = predict(fit, new, type = 'response')), files[3], row.names = FALSE)\n",
    "level.sh": 'tail -n +2 "$2" | sed "s/.*/${FULLROBIN_PARAM_level:-$FULLROBIN_SEED}/" > "$3"\n',
    "hang.sh": "mktemp -d; sleep 1000 & echo $! >> pids; wait\n",
}
JOB = ["t.csv", "--target=y", "--group=site"]
LEVEL = ["--learner=cmd:sh level.sh", "--features=dose"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    TABLE.to_csv("t.csv", index=False)
    for name, text in SCRIPTS.items():
        (tmp_path / name).write_text(text)
    yield tmp_path
    assert not (tmp_path / "hacked").exists()


def held_out(model, y, **options):
    return cross_val_predict(model, NUMBERS, y, groups=TABLE.site, cv=LeaveOneGroupOut(), **options)


@needs_r
def test_r_gives_least_squares_and_a_model_to_predict_with():
    result = fullrobin.round_robin(TABLE, "y", "site", learner="cmd:Rscript lm.R", weights="w")
    expected = held_out(LinearRegression(), TABLE.y, params={"sample_weight": TABLE.w})
    assert result.predictions().prediction.to_numpy() == pytest.approx(expected)
    whole = LinearRegression().fit(NUMBERS, TABLE.y, TABLE.w).predict(NUMBERS)
    assert result.model().predict(TABLE[["arm", "dose"]]) == pytest.approx(whole)


@needs_r
@pytest.mark.slow
def test_r_gives_logistic_regressions_risks_on_a_worker_that_allows_that_very_command(lab):
    (table := TABLE.assign(y=np.where(TABLE.y > 0.5, "ill", "well"))).to_csv("t.csv", index=False)
    lab.start(allow=["cmd:Rscript  'glm.R'"])
    job = ["run", *JOB, "--metric=brier", "--json", *lab.options()]
    done = commands.fullrobin(*job, "--learner=cmd:Rscript glm.R", "--out=out")
    assert json.loads(done.stdout)["coordinator_trained"] == 0
    expected = held_out(LogisticRegression(C=1e12, tol=1e-10), table.y, method="predict_proba")[:, 0]
    assert pd.read_csv("out/predictions.csv")["p(ill)"].to_numpy() == pytest.approx(expected, abs=1e-5)
    done = commands.fullrobin(*job, "--learner=cmd:Rscript --vanilla glm.R")
    assert "--allow 'cmd:Rscript --vanilla glm.R'" in " ".join(done.stderr.split())
    assert json.loads(done.stdout)["coordinator_trained"] == 6


@pytest.mark.slow
def test_a_worker_with_another_script_does_not_join(lab, folder, monkeypatch):
    lab.start(allow=["cmd:sh level.sh"])
    shutil.copytree(folder, folder / "desk", ignore=shutil.ignore_patterns("desk"))
    (folder / "desk/level.sh").write_text(f"{SCRIPTS['level.sh']}# Edited.\n")
    done = commands.fullrobin("run", *JOB, *LEVEL, *lab.options(), cwd=folder / "desk")
    assert done.returncode == 0 and "level.sh differs" in " ".join(done.stderr.split())


@pytest.mark.slow
def test_settings_and_the_seed_come_in_the_environment_and_an_edited_script_does_not_resume(folder):
    job = {"metric": "mae", "features": "dose", "out": "out", "seed": 3}
    models = ["cmd:sh level.sh level=1,2", "cmd:sh level.sh"]
    found = fullrobin.compare(TABLE, "y", "site", models, **job)
    assert [model.error for model in found.models] == pytest.approx(
        [abs(TABLE.y - n).mean() for n in (1, 2, 3)]
    )
    (folder / "level.sh").write_text("# Edited.\n")
    with pytest.raises(fullrobin.InputError, match=r"level\.sh differs"):
        fullrobin.round_robin(
            TABLE, "y", "site", learner=models[1], **job | {"out": f"out/{found.models[2].folder}"}
        )


def test_a_script_that_is_edited_during_the_run_stops_it(folder):
    (folder / "level.sh").write_text(f"{SCRIPTS['level.sh']}echo '#' >> level.sh\n")
    done = commands.fullrobin("run", *JOB, *LEVEL)
    assert done.returncode == 2 and "level.sh differs" in done.stderr


@pytest.mark.slow
def test_a_committee_runs_a_program_only_where_it_is_trusted(folder):
    assert not commands.fullrobin(
        "committee", *JOB, *LEVEL, "--param=level=2", "--members=4", "--out=m"
    ).returncode
    assert set(pd.read_csv(io.StringIO(commands.fullrobin("predict", "m", "t.csv").stdout)).prediction) == {2}
    shutil.rmtree(folder / "state")
    assert "add --allow 'cmd:sh level.sh'" in commands.fullrobin("predict", "m", "t.csv", "--allow=sh").stderr
    assert not commands.fullrobin("predict", "m", "t.csv", "--allow=cmd:sh level.sh").returncode


def assert_nothing_is_left(folder):
    def is_gone(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, (folder / "pids").read_text().split())))
    wait_until(lambda: not any((folder / "temporary").iterdir()))


def test_a_timeout_kills_all_that_the_program_started(folder):
    done = commands.fullrobin("run", *JOB, "--learner=cmd:sh hang.sh", "--timeout=0.5", "--blocks=2")
    assert done.returncode == 2 and "longer than the --timeout" in done.stderr
    assert_nothing_is_left(folder)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_so_does_the_end_of_the_command(folder, number):
    process = subprocess.Popen([*commands.COMMAND, "run", *JOB, "--learner=cmd:sh hang.sh"])
    try:
        wait_until((folder / "pids").exists)
        process.send_signal(number)
        process.wait(30)
        assert_nothing_is_left(folder)
    finally:
        kill_tree(process)


def answering(script, y=(1.5, 2.5)):
    program = Program(["sh", "-c", script, "sh"], {})
    return program.fit(pd.DataFrame({"x": [1, None]}), pd.Series(y, name="y"))


@pytest.mark.parametrize(
    "text",
    ["7\\n8", "x\\r\\n7\\r\\n8\\r\\n\\r\\n", ",0\\n0,7\\n1,8", "\\357\\273\\277prediction,se\\n7,1\\n8,1"],
)
def test_predictions_as_programs_write_them(text):
    assert answering(f"printf '{text}' > \"$3\"").predict(pd.DataFrame({"x": [1, 2]})) == ["7", "8"]


def test_the_files_that_it_gets(folder):
    answering('cat "$1" "$2" > seen; echo 1 > "$3"').predict(pd.DataFrame({"x": [None]}))
    assert (folder / "seen").read_text() == "x,y\n1.0,1.5\nNA,2.5\nx\nNA\n"


@pytest.mark.parametrize(
    "text", ["p(a),p(b)\\n.2,.8", "b,a\\n.8,.2", "prediction,b\\nb,.8", "p(a)\\n.2", "prediction,p.b.\\nb,.8"]
)
def test_probabilities_go_by_their_names(text):
    program, x = answering(f"printf '{text}' > \"$3\"", ["b", "a"]), pd.DataFrame({"x": [1]})
    assert program.predict_proba(x)[0] == pytest.approx([0.2, 0.8]) and list(program.predict(x)) == ["b"]


@pytest.mark.parametrize("text", ["prediction\\n0.8", "x\\n.8", "X0,X1\\n.2,.8", "p.0.\\n0.2"])
def test_the_risk_of_a_1(text):
    program, x = answering(f"printf '{text}' > \"$3\"", [1, 0]), pd.DataFrame({"x": [1]})
    assert program.predict_proba(x)[0] == pytest.approx([0.2, 0.8]) and list(program.predict(x)) == [1]


def test_no_input_is_overwritten_by_the_weights_and_no_edited_script_becomes_the_model(folder):
    job = {"learner": "cmd:sh level.sh", "search": "quick"}
    with pytest.raises(fullrobin.InputError, match="needs another name"):
        fullrobin.round_robin({"sample_weight": TABLE.dose}, TABLE.y, TABLE.site, weights=TABLE.w, **job)
    result = fullrobin.round_robin(NUMBERS, TABLE.y, TABLE.site, **job)
    (folder / "level.sh").write_text("# Edited.\n")
    with pytest.raises(FullrobinError, match=r"level\.sh differs"):
        result.model()


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo no such column >&2; exit 3", "ended with status 3: no such column"),
        ("read answer", "ended with status 1"),
        ("true", "wrote nothing"),
        (': > "$3"', "0 predictions for 2 rows"),
        ('printf "prediction\\n1" > "$3"', "1 predictions for 2 rows"),
        ('printf "a,b\\n1,2\\n3,4" > "$3"', "called prediction"),
        ('printf "prediction\\n1,5\\n3,4" > "$3"', "commas"),
    ],
)
def test_failures_give_their_cause(script, words):
    with pytest.raises(ProgramFailed, match=words):
        answering(script).predict(pd.DataFrame({"x": [1, 2]}))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"learner": "cmd:"}, "takes a program"),
        ({"learner": "cmd:sh 'fit"}, "closing quote"),
        ({"learner": "cmd:lm.R"}, "after its interpreter"),
        ({"learner": "cmd:sh level.sh", "inputs": "prepared"}, "as they are"),
        ({"learner": "cmd:sh level.sh", "params": {"a=b": 1}}, "letters, digits"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(fullrobin.InputError, match=words):
        fullrobin.round_robin(TABLE, "y", "site", **options)


def test_words_mean_nothing_to_a_shell():
    assert words_of(r'cmd:"C:\My R\Rscript" a.R; $x #1 >b') == [r"C:\My R\Rscript", "a.R;", "$x", "#1", ">b"]
    assert not is_among("cmd:sh a.sh -c", ["cmd:sh a.sh", "cmd:sh", "cmd"]) and not is_among(
        "cmd:'", ["cmd:sh"]
    )
    grid = parse_spec("cmd:Rscript --max=2 'my fit.R' depth=2,4")
    assert (grid.learner, list(grid.settings)) == ("cmd:Rscript --max=2 'my fit.R'", ["depth"])
