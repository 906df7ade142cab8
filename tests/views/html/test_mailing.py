"""What a page must not hold, since it is passed on."""

import numpy as np
import pytest

from support.commands import fullrobin

LINE = "support.learners:Line"


@pytest.mark.parametrize(
    "job",
    [
        ["run", "--learner", LINE, "--param", "raise_on=21"],
        ["compare", "--model", "linear", "--model", f"{LINE} raise_on=21"],
        ["committee", "--learner", LINE, "--param", "raise_on=89", "--method=group-cv", "--members=5"],
    ],
    ids=lambda job: job[0],
)
def test_a_learners_message_stays_out_of_the_page(job, tmp_path):
    site, (x, y) = np.arange(5).repeat([20, 21, 22, 23, 24]), np.random.default_rng(0).normal(size=(2, 110))
    rows = (f"s{each[0]},{each[1]},{each[2]}" for each in zip(site, x, y, strict=True))
    (tmp_path / "t.csv").write_text("\n".join(["site,x,y", *rows]))
    done = fullrobin(*job, "t.csv", "--target=y", "--group=site", "--threads=1", "--out=out", cwd=tmp_path)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "told to raise" in done.stdout and "told to raise" in (tmp_path / "out/summary.json").read_text()
    assert "told to raise" not in page and "see summary.json" in page
