"""Whether a default committee's quoted error and intervals hold on data that it has not seen.

Each world draws a table and, from the same process, new subjects or the next 100 days. Its line gives the
median ratio of the quoted error to the error there; how many new rows the 90% intervals cover, where a row
that gets no interval is a miss; how often the quoted error's 95% interval holds the new error; how often the
committee is called better than the simple guesses; how often it chose subjects or differences; and how many
new rows were flagged. Arguments: the number of tables, 100 by default, and then any worlds' names.
"""

import sys
from fractions import Fraction
from functools import partial

import numpy as np

from fullrobin.common.config import BackendConfig, CommitteeConfig
from fullrobin.coordinator.committee.job import CommitteeJob
from fullrobin.coordinator.committee.predictor import Predictor
from fullrobin.coordinator.engine.lifecycle import carry_out
from fullrobin.tables import committee_from_arrays, new_inputs_from_arrays

DAYS, LATER_DAYS, NEW_SUBJECTS = 300, 100, 2000


def subjects(random, count=20, visits=(8,), name="patient_id", label=int, signal=0.0, jitter=0.02, **options):
    """Each has its own inputs and its own level of y, which its visits repeat with a little noise."""

    def draw(first, count):
        subject = np.repeat(np.arange(count), random.choice(visits, count))
        x = random.normal(size=(count, 4))[subject] + random.normal(scale=jitter, size=(len(subject), 4))
        y = signal * x[:, 0] + random.normal(scale=4, size=count)[subject] + random.normal(size=len(subject))
        return {name: [label(first + one) for one in subject], **dict(zip("abcd", x.T, strict=True)), "y": y}

    new = draw(1001 + count, NEW_SUBJECTS)
    return draw(1001, count), options, new, new["y"]


def categories(random, rows=150):
    """Independent rows, whose columns repeat as ordinary ones do."""

    def draw(rows):
        region, age, dose = (
            random.integers(12, size=rows),
            random.integers(20, 70, rows),
            random.integers(16, size=rows),
        )
        y = np.sin(3.0 * region) + age / 15 + np.sqrt(dose) + random.normal(size=rows)
        return {"region": [f"R{one}" for one in region], "age": age, "dose": dose, "y": y}

    new = draw(2000)
    return draw(rows), {}, new, new["y"]


def forecast(random, process, horizon=1, series=1, days=DAYS, **options):
    day = np.tile(np.arange(days + LATER_DAYS), series)
    y = np.concatenate([process(random, np.arange(days + LATER_DAYS)) for _ in range(series)])
    whole = {"day": day, "shop": np.repeat(np.arange(series), days + LATER_DAYS), "y": y}
    options |= {"lags": 3, "horizon": horizon, "time": "day", "series": "shop"}
    return {name: column[day < days] for name, column in whole.items()}, options, whole, None


def walk(random, day, drift=0.0):
    return 100 + np.cumsum(drift + random.normal(size=len(day)))


def price(random, day):
    return 100 * np.exp(np.cumsum(random.normal(0.003, 0.02, len(day))))


def trend(random, day, slope=0.1):
    return slope * day + random.normal(size=len(day))


def seasons(random, day, period=7, slope=0.0):
    return 5 * np.sin(2 * np.pi * day / period) + trend(random, day, slope)


def steady(random, day, memory=0.6):
    return np.convolve(random.normal(size=len(day) + 99), memory ** np.arange(100), "valid")


WORLDS = {
    "20 patients": subjects,
    "20 patients, with signal": partial(subjects, signal=6),
    "10 patients": partial(subjects, count=10, visits=(15,)),
    "unnamed numbers": partial(subjects, name="k", count=30, visits=(2, 5, 9)),
    "unnamed text, dropped": partial(subjects, name="k", label=hex, count=40, visits=(4,), drop="k"),
    "a few repeats": partial(subjects, name="k", label=hex, count=100, visits=(1, 1, 1, 2)),
    "alike in y alone": partial(subjects, name="k", label=hex, count=30, visits=(5,), jitter=3),
    "ordinary categories": categories,
    "walk": partial(forecast, process=walk),
    "walk with drift": partial(forecast, process=partial(walk, drift=0.3)),
    "short walk": partial(forecast, process=walk, days=80),
    "walk, horizon 5": partial(forecast, process=walk, horizon=5),
    "walk with drift, horizon 20": partial(forecast, process=partial(walk, drift=0.3), horizon=20),
    "panel of walks": partial(forecast, process=partial(walk, drift=0.2), series=5, days=80),
    "price": partial(forecast, process=price),
    "trend": partial(forecast, process=trend),
    "faint trend": partial(forecast, process=partial(trend, slope=0.01)),
    "weekly season": partial(forecast, process=seasons),
    "slow season with trend": partial(forecast, process=partial(seasons, period=90, slope=0.03)),
    "stationary": partial(forecast, process=steady),
    "noise": partial(forecast, process=partial(steady, memory=0.0)),
}


def trial(world, seed, members):
    table, options, new, truth = WORLDS[world](np.random.default_rng(seed))
    problem, encoding = committee_from_arrays(table, "y", **options)
    job = CommitteeJob(problem, CommitteeConfig(members=members))
    committee = carry_out(job, BackendConfig(threads=1))
    rows, tested = new_inputs_from_arrays(new, encoding), slice(None)
    if truth is None:  # Of each series' forecasts, the last are for days beyond the table.
        series, horizon = new["shop"].max() + 1, options["horizon"]
        tested = np.arange(len(rows.x)).reshape(series, -1)[:, -LATER_DAYS - horizon : -horizon].ravel()
        truth = new["y"].reshape(series, -1)[:, -LATER_DAYS:].ravel()
    inputs = rows.x[tested], None if rows.latest is None else rows.latest[tested]
    predictor, summary = Predictor(committee.trained, encoding.inputs, print), committee.summary
    # The error of relative changes is quoted as a share of the level.
    error = np.mean(((predictor.predict(*inputs)[:, 0] - truth) / (inputs[1] if summary.changes else 1)) ** 2)
    lower, upper = predictor.bounds(Fraction(9, 10), *inputs).T
    low, high = summary.verdict.error_interval or (0, np.inf)
    return {
        "ratio": summary.verdict.error / error,
        "covered": np.mean((lower <= truth) & (truth <= upper)),
        "error held": low <= error <= high,
        "better": summary.verdict.answer == "better",
        "chose": bool(summary.identifier or summary.differenced or summary.changes),
        "flagged": np.isnan(lower).mean(),
    }


def measure(world, tables, members=CommitteeConfig.members):
    trials = [trial(world, seed, members) for seed in range(tables)]
    figures = {name: np.mean([one[name] for one in trials]) for name in trials[0]}
    return figures | {"ratio": np.median([one["ratio"] for one in trials])}


def main(tables=100, *worlds):
    for world in worlds or WORLDS:
        found = measure(world, int(tables))
        ratio = found.pop("ratio")
        shares = ", ".join(f"{name} {share:.1%}" for name, share in found.items())
        print(f"{world:28} ratio {ratio:.2f}, {shares}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
