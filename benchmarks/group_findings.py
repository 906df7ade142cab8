"""How often the findings about groups are wrong: which are harmful, and how many are enough.

python benchmarks/group_findings.py PART [TABLES [LEARNER ...]]

PART is harm, worlds, searches, more, real or reliable. `real` reads the tables in $FULLROBIN_DATA.
"""

import sys
from functools import partial

import lab  # noqa: F401  It lends the tests' support.
import numpy as np
import polars as pl
from jobs import data_folder

from support.planted import CAUSES, PLANTED, findings_of, planted, some_groups, yields
from support.worlds import Table, grouped, series, verdict_of

MOST_ALARMS, MOST_ALARMS_OVERALL = 0.15, 0.07
LEAST_NAMED = {"y times 10": 0.90, "y plus 6": 0.75}
LEAST_COVERED = 0.90
HELD_BACK = {"test": ["site 10", "site 11"]}


def world(name, **shape):
    return partial(grouped, name, signal=1.5, **shape)


def named(title, table_of, faults, tables, learner, **options):
    """Prints a row, and returns the share of false alarms and then the share of each fault that is named."""
    sound = [findings_of(table_of(seed), learner, **options).summary for seed in range(tables)]
    shares, cells = [np.mean([bool(each.harmful_groups) for each in sound])], []
    unusual = np.mean([bool(each.unusual_groups) for each in sound])
    for fault in faults:
        runs = (findings_of(planted(table_of(seed), fault), learner, **options) for seed in range(tables))
        found = [
            each
            for run in runs
            for each in run.summary.unusual_groups
            if each.harmful and each.group == PLANTED
        ]
        shares.append(len(found) / tables)
        explained = sum(CAUSES[fault] in each.causes for each in found) / max(len(found), 1)
        cells.append(f"{fault}: {shares[-1]:.0%} (cause {explained:.0%})")
    print(f"| {title} | {shares[0]:.0%} | {unusual:.0%} | {'; '.join(cells)} |", flush=True)
    return shares


def harm(tables=100, learner="linear"):
    found = np.array(
        [
            named(name, world(name), LEAST_NAMED, tables, learner, search="quick")
            for name in ("plain", "sites", "slopes")
        ]
    )
    few_alarms = found[:, 0].max() <= MOST_ALARMS and found[:, 0].mean() <= MOST_ALARMS_OVERALL
    return few_alarms and (found[:, 1:] >= list(LEAST_NAMED.values())).all()


def worlds(tables=40, learner="linear"):
    row = partial(named, tables=tables, learner=learner, search="quick")
    found = [
        row("sites, 5 groups", world("sites", groups=5), ["y plus 6"]),
        row("sites, 30 groups", world("sites", groups=30, rows=20), ["y plus 6"]),
        row("unequal", world("unequal"), ["y plus 6", "an input times 100"]),
        row("heavy", world("heavy"), ["three rows plus 40"]),
        row("classes", world("classes"), ["labels flipped"]),
        row("classes, brier", world("classes"), ["labels flipped"], metric="brier"),
        row("classes, auc", world("classes"), ["labels flipped"], metric="auc"),
        row("rare", world("rare"), []),
        row("counts, poisson", world("counts"), ["y times 10"], metric="poisson"),
        *(
            row(f"{name}, {groups} groups", world(name, groups=groups), ["y times 10"])
            for name in ("counts", "amounts")
            for groups in (6, 10, 20)
        ),
        row("36 farms", yields, ["y halved", "y doubled"]),
    ]
    return max(shares[0] for shares in found) <= MOST_ALARMS


def searches(tables=20, learner="linear"):
    row = partial(named, tables=tables, learner=learner)
    found = [
        row("sites, complete", world("sites"), ["y plus 6"]),
        row("classes, complete", world("classes", groups=8), ["labels flipped"]),
        row("sites, two held back", world("sites", groups=12), ["y plus 6"], **HELD_BACK),
        row("36 farms, a sample", yields, ["y halved"], budget=600),
        *(
            row(f"{name}, horizon {horizon}", partial(series, name, horizon=horizon, steps=120), [])
            for name, horizon in (("noise", 1), ("walk", 1), ("walk", 30), ("drift", 1))
        ),
    ]
    return max(shares[0] for shares in found) <= MOST_ALARMS


def outlooks(title, found, fall, errors):
    """`fall` is the true one, and `errors` are what each table came to with all its groups."""
    given = [(each, error) for each, error in zip(found, errors, strict=True) if each.fall_interval]
    covered = np.mean([each.fall_interval[0] <= fall <= each.fall_interval[1] for each, _ in given])
    reached = np.mean([each.error_interval[0] <= error <= each.error_interval[1] for each, error in given])
    answers = [
        np.mean([each.answer == answer for each in found]) for answer in ("yes", "little", "cannot tell")
    ]
    low, high = np.median([each.fall_interval for each, _ in given], axis=0)
    shares = " | ".join(f"{share:.0%}" for share in (covered, reached, *answers))
    print(f"| {title} | {fall:.1%} | {low:.1%} to {high:.1%} | {shares} |", flush=True)
    return covered


def more(tables=20, learner="linear"):
    """The true errors are those on 2,000 new groups."""
    covered = []
    for name, groups, rows in (
        ("plain", 8, 60),
        ("plain", 8, 4),
        ("sites", 8, 30),
        ("slopes", 8, 30),
        ("sites", 30, 4),
    ):
        found, errors = [], []
        for seed in range(tables):
            whole, new = grouped(name, seed, 1.5, 2 * groups, rows), grouped(name, seed, 1.5, 2000, 1)
            half, fewer = (some_groups(whole, count, seed) for count in (groups, groups - 1))
            options = {"budget": 600} if groups > 20 else {}
            found.append(findings_of(half, learner, metric="rmse", **options).summary.more_groups)
            errors.append(
                [verdict_of(each, learner, "rmse", test_data=(new.X, new.y)).error for each in (fewer, whole)]
            )
        now, then = np.sqrt(np.mean(np.square(errors), axis=0))
        title = f"{name}, {groups} groups of {rows} rows"
        covered.append(outlooks(title, found, 1 - then / now, np.array(errors)[:, 1]))
    return np.mean(covered) >= LEAST_COVERED


def real_tables():
    folder = data_folder() / "grouped"
    voices = pl.read_csv(folder / "parkinsons_updrs.data", separator="\t", infer_schema_length=None)[::5]
    inputs = voices.drop("subject#", "motor_UPDRS", "total_UPDRS")
    yield "Parkinson's", inputs.to_numpy(), voices["total_UPDRS"], voices["subject#"], {}
    vowels = np.loadtxt(folder / "vowel-context.data", delimiter=",")
    vowels = vowels[vowels[:, 1] < 14]
    yield "vowels", vowels[:, 3:13], vowels[:, 13].astype(int), vowels[:, 1], {"task": "classification"}
    bikes = pl.read_csv(folder / "bike_day.csv")
    inputs = bikes.select("yr", "workingday", "weathersit", "temp", "hum", "windspeed", "season")
    yield "bikes by month", inputs.to_numpy(), bikes["cnt"], 12 * bikes["yr"] + bikes["mnth"], {}


def real(tables=10, learner="linear"):
    """Each of `tables` halves is carried forward. The truth is the learning curve of the whole table."""
    covered = []
    for title, x, y, groups, options in real_tables():
        whole = Table(x, np.asarray(y), np.array([f"site {int(group)}" for group in groups]), options)
        count = len(set(whole.groups)) // 2
        run = partial(findings_of, learner=learner, metric=None if options else "rmse", search="sample")
        curve = run(whole, budget=2000).summary.by_size
        found = [
            run(some_groups(whole, count, seed), budget=400).summary.more_groups for seed in range(tables)
        ]
        fall = 1 - curve[-1].pooled_error / curve[count - 2].pooled_error
        covered.append(outlooks(f"{title}, {count} groups", found, fall, [curve[-1].pooled_error] * tables))
    return np.mean(covered) >= LEAST_COVERED


def reliable(tables=12, learner="linear"):
    """How often a sample calls a size reliable that the complete run does not."""
    claims = []
    for seed in range(tables):
        run = partial(findings_of, grouped("sites", seed, 1.5, 14, 10), learner, test=["site 12", "site 13"])
        truth = run().summary.reliable_from or np.inf
        sizes = [run(search="sample", budget=600, seed=draw).summary.reliable_from for draw in range(5)]
        claims += [size < truth for size in sizes if size]
    print(f"{np.mean(claims):.1%} of {len(claims)} claims name too small a size.")
    return np.mean(claims) <= 0.05


def main(part, tables=None, *learners):
    measure, kept = (
        {each.__name__: each for each in (harm, worlds, searches, more, real, reliable)}[part],
        True,
    )
    for learner in learners or ("mlp", "linear"):
        print(f"\n{learner}")
        if part in ("more", "real"):
            print("| Table | Fall | Median range | Covers it | And the error | Yes | Little | Cannot tell |")
        elif part != "reliable":
            print("| World | False alarms: harmful | Unusual | A planted group is named |")
        kept &= measure(*[int(tables)] if tables else [], learner=learner)
    return 0 if kept else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
