"""Verdicts on a few groups of a real population, checked on all the others."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fullrobin.common.config import CommitteeConfig
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics import metric_named
from fullrobin.coordinator.committee.job import CommitteeJob
from fullrobin.coordinator.evaluation.calibration import Recalibration, log_odds
from fullrobin.tables import committee_from_arrays

from support.committees import concluded
from support.corpus import corpus
from support.worlds import Table, held_out_of, verdict_of

SIZES = (4, 6, 10)
REAL_GAIN = 0.1
"""Of the baseline's error."""
MOST_OTHER_GROUPS = 250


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
    baseline_error: float
    others: object
    """Its predictions of them."""

    @property
    def gain(self):
        return self.baseline_error - self.error

    @property
    def share(self):
        return self.gain / self.baseline_error


def draws(table, learner, count, seed=0, judge=verdict_of, metric="rmse"):
    """So many of each size."""
    frame, names = table.X, table.X[table.groups].unique()
    # In a few rows, the year 97 can look like a missing value.
    table = replace(table, options={"real": "all"} | table.options)
    for size in SIZES:
        for number in range(count):
            random = np.random.default_rng([seed, len(frame), size, number])
            drawn = frame[table.groups].isin(random.choice(names, size, replace=False))
            few, others = replace(table, X=frame[drawn]), frame[~drawn]
            if len(names) > MOST_OTHER_GROUPS:
                others = others[
                    others[table.groups].isin(random.choice(names, MOST_OTHER_GROUPS, replace=False))
                ]
            if (
                few.X.groupby(table.groups)[table.y].nunique().max()
                if metric == "auc"
                else few.X[table.y].nunique()
            ) < 2:
                continue  # It is refused.
            validation, model = held_out_of(few, learner, metric, test_data=(others, table.y))
            error, guessed = (each.error(validation.metric) for each in (model, validation.cv.rivals[0]))
            yield Draw(size, judge(few, learner, metric), error, guessed, model)


def halved(table):
    """With two classes: the target's upper half, and the rest."""
    target = table.X[table.y]
    options = {"task": "classification", "vouch": list(table.X)}  # A small draw can be parted exactly.
    return replace(table, X=table.X.assign(**{table.y: 1 * (target > target.median())}), options=options)


def new_groups_held(found):
    """By figure: the mean share of the other groups that lie in the range for one new group."""
    shares = {}
    for draw in found:
        verdict, model, rows = draw.verdict, draw.others, draw.others.rows
        figures = {"error": (verdict.new_group_interval, model.errors_by_group(metric_named(verdict.metric)))}
        for name, pooled in verdict.across_groups.items():
            values = 1 - model.errors_by_group(metric_named("auc"))
            if name != "auc" and (odds := log_odds(model.probabilities)) is not None:
                values = Recalibration(rows, odds, rows.by_group.of_row, name.endswith("slope")).estimates
            figures[name] = pooled.new_group_interval, values
        for name, (ends, values) in figures.items():
            if ends and len(values := values[np.isfinite(values)]):
                shares.setdefault(name, []).append(
                    np.mean((ends[0] - 1e-12 <= values) & (values <= ends[1] + 1e-12))
                )
    return {name: np.mean(some) for name, some in shares.items()}


def committee_verdict(table, learner, metric):
    """It is checked against a single model, which stands in for the committee on the other groups."""
    problem, _ = committee_from_arrays(table.X, table.y, table.groups, **table.options)
    return concluded(CommitteeJob(problem, CommitteeConfig(Learner(learner), loss=metric))).summary.verdict


def rates(found):
    """The shares that are falsely better, better among the real gains, and whose three intervals hold."""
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
        np.mean(
            [
                low <= each.share <= high
                for each in known
                for low, high in [each.verdict.gain_share_interval or (0, 0)]
            ]
        ),
    )
