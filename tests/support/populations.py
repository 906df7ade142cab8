"""Verdicts on a few groups of a real population, checked on all the others."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fullrobin.common.config import CommitteeConfig
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.committee.job import CommitteeJob
from fullrobin.tables import committee_from_arrays

from support.committees import concluded
from support.corpus import corpus
from support.worlds import Table, verdict_of

SIZES = (4, 6, 10)
REAL_GAIN = 0.1
"""Of the baseline's error."""
MOST_OTHER_ROWS = 3_000


def kept_aside(real_data):
    """Real tables of many groups that played no part in choosing the verdict's constants."""
    effects = corpus(real_data, "effect")
    voices = pd.read_csv(real_data / "grouped" / "parkinsons_updrs.data", sep="\t")
    hours = pd.read_csv(real_data / "grouped" / "bike_hour.csv")
    hours["day"] = "day " + hours.dteday.rank(method="dense").astype(int).astype(str)
    return {
        **{name: effects[name] for name in ("Soybean", "Orthodont", "ames")},
        **corpus(real_data, "large"),
        "Parkinson's": Table(
            voices[["subject#", "age", "HNR", "PPE", "total_UPDRS"]], "total_UPDRS", "subject#"
        ),
        "Bikes by day": Table(hours[["day", "hr", "temp", "hum", "cnt"]], "cnt", "day"),
    }


@dataclass(frozen=True)
class Draw:
    groups: int
    verdict: object
    error: float
    """Of the model that is trained on the drawn groups, on the others."""
    gain: float

    @property
    def share(self):
        return self.gain / (self.error + self.gain)


def draws(table, learner, count, seed=0, judge=verdict_of):
    """So many of each size, under rmse."""
    frame, names = table.X, table.X[table.groups].unique()
    table = replace(
        table, options={"real": "all"}
    )  # In a few rows, the year 97 can look like a missing value.
    for size in SIZES:
        for number in range(count):
            random = np.random.default_rng([seed, len(frame), size, number])
            drawn = frame[table.groups].isin(random.choice(names, size, replace=False))
            few, others = replace(table, X=frame[drawn]), frame[~drawn].drop(columns=table.groups)
            others = (
                others.sample(MOST_OTHER_ROWS, random_state=random)
                if len(others) > 10 * MOST_OTHER_ROWS
                else others
            )
            truth = verdict_of(few, learner, "rmse", test_data=(others, table.y))
            yield Draw(size, judge(few, learner, "rmse"), truth.error, truth.gain)


def committee_verdict(table, learner, metric):
    """It is checked against a single model, which stands in for the committee on the other groups."""
    problem, _ = committee_from_arrays(table.X, table.y, table.groups, **table.options)
    return concluded(CommitteeJob(problem, CommitteeConfig(Learner(learner), loss=metric))).summary.verdict


def rates(found):
    """The shares that are falsely better, better among the real gains, and whose two intervals hold."""
    better = np.array([each.verdict.answer == "better" for each in found])
    shares = np.array([each.share for each in found])
    known = [each for each in found if each.verdict.error_interval and each.verdict.gain_interval]
    return (
        np.mean(better & (shares <= 0)),
        better[shares > REAL_GAIN].mean() if (shares > REAL_GAIN).any() else np.nan,
        np.mean(
            [each.verdict.error_interval[0] <= each.error <= each.verdict.error_interval[1] for each in known]
        ),
        np.mean(
            [each.verdict.gain_interval[0] <= each.gain <= each.verdict.gain_interval[1] for each in known]
        ),
    )
