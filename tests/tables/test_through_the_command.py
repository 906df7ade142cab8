"""From a file to subsets.csv: against pandas and least squares, and in other saved forms."""

import numpy as np
import pandas as pd
import pytest

from support.commands import fullrobin

JOB = ["--target", "y", "--group", "day", "--period", "quarter", "--series", "shop", "--metric", "rmse"]


def panel():
    """Two shops' days in no order, with some holes in an input."""
    random = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", "2021-03-31")
    frame = pd.DataFrame({"day": np.tile(days, 2), "shop": np.repeat(["Köln", "Ulm"], len(days))})
    frame["y"] = (2000 + random.normal(0, 9, len(frame)).cumsum()).round(2)
    frame["rain"] = np.where(random.random(len(frame)) < 0.1, np.nan, random.random(len(frame)).round(2))
    return frame.sample(frac=1, random_state=0)


def subsets(path, *options):
    out = path.with_name(f"{path.name}.out")
    done = fullrobin("run", path, *JOB, "--features", "rain", "--threads", 1, "--out", out, *options)
    assert done.returncode == 0, done.stderr
    return out / "subsets.csv"


@pytest.mark.slow
def test_a_weekly_panel_tested_in_its_middle_matches_pandas(tmp_path):
    panel().to_csv(tmp_path / "panel.csv", index=False)
    options = ["--every", "week", "--lags", 2, "--horizon", 3, "--changes", "--test", "2020Q3"]
    found = subsets(tmp_path / "panel.csv", *options, "--learner", "sklearn.linear_model:LinearRegression")

    days = panel().sort_values("day")
    weeks = days.groupby(["shop", days["day"].dt.to_period("W")]).tail(1)
    weeks = weeks.assign(quarter=weeks["day"].dt.to_period("Q").astype(str))
    near, far = (weeks.groupby("shop").shift(back) for back in (3, 4))
    x = pd.DataFrame({"one": 1, "y": far["y"] / near["y"] - 1, "near": near["rain"], "far": far["rain"]})
    tested = weeks["quarter"] == "2020Q3"
    usable = far["y"].notna() & (near["quarter"] != "2020Q3") & (far["quarter"] != "2020Q3")
    usable &= weeks.groupby("shop")["quarter"].shift(-2) != "2020Q3"  # Unknown at the first test forecast.
    rows = pd.read_csv(found, dtype={"vector": str})
    assert len(rows) == 15
    for row in rows.itertuples():
        chosen = np.array(["2020Q1", "2020Q2", "2020Q4", "2021Q1"])[[bit == "1" for bit in row.vector]]
        training = usable & weeks["quarter"].isin(chosen)
        filled = x.fillna(x[training].mean())
        weights = np.linalg.lstsq(filled[training], (weeks["y"] / near["y"] - 1)[training])[0]
        misses = (near["y"] * (1 + filled @ weights) - weeks["y"])[tested]
        assert row.rows == training.sum()
        assert row.test_error == pytest.approx(np.sqrt((misses**2).mean()), rel=1e-6)


def test_saved_forms_give_the_same_bytes(tmp_path):
    frame = panel()
    frame.to_csv(tmp_path / "clean.csv", index=False)
    german = frame[::-1].to_csv(sep=";", decimal=",", date_format="%d.%m.%Y", na_rep="n/a")
    (tmp_path / "german.csv").write_bytes(f"Verkäufe\n\n{german}".encode("cp1252"))
    frame.to_excel(tmp_path / "book.xlsx", index=False, startrow=2)
    clean, *others = (
        subsets(tmp_path / name, "--lags", 2).read_bytes()
        for name in ("clean.csv", "german.csv", "book.xlsx")
    )
    assert others == [clean, clean]
