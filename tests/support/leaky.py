"""Seeded tables with a leak, and honest ones that look like them."""

from functools import partial

import numpy as np
import pandas as pd

from fullrobin.tables import problem_from_arrays

from support.worlds import Table


def rescanned(seed, name="patient", label=int, drift=0.0, group="scanner", restarting=False):
    """Each of 40 subjects is measured in five groups. Its target moves between them by `drift`."""
    random = np.random.default_rng([seed, 1])
    subject, side = np.repeat(np.arange(40), 5), np.tile(np.arange(5), 40)
    person = np.arange(200) if restarting else subject
    x = random.normal(size=(200, 4))[person] + random.normal(0, 0.2, (200, 4))
    y = random.normal(size=200)[person] + drift * random.normal(size=200)
    names = 2001 + side if group == "year" else np.array(list("ABCDE"))[side]
    frame = pd.DataFrame(x.round(2), columns=list("abcd")).assign(y=y.round(2), **{group: names})
    return Table(frame.assign(**{name: [label(100 + each) for each in subject]}), "y", group)


def rescanned_classes(seed, **options):
    table = rescanned(seed, **options)
    table.X["y"] = np.where(table.X.y > 0, "case", "control")
    return table


def repeated(seed, share=0.2, levels=None):
    """So many rows are copied into another group. With `levels`, the inputs and the target are coarse."""
    random = np.random.default_rng([seed, 2])
    x = random.integers(levels, size=(400, 3)) if levels else random.normal(size=(400, 3)).round(2)
    y = x[:, 0] - x[:, 1] + random.normal(size=400)
    frame = pd.DataFrame(x, columns=list("abc")).assign(
        y=np.where(y > 0, "yes", "no") if levels else y.round(1)
    )
    frame = pd.concat([frame, frame.sample(frac=share, random_state=random)], ignore_index=True)
    return Table(frame.assign(site=random.choice(list("ABCDEF"), len(frame))), "y", "site")


def repeated_with_extras(seed):
    """The copies differ in their batch, and in an input that describes the site."""
    table = repeated(seed)
    table.X["batch"], table.X["beds"] = 1 + (table.X.index >= 400), table.X.site.map(ord) ** 2
    return table


def same_items(seed):
    """A crossed design: every rater meets the same 30 items, and mostly agrees with the others."""
    random = np.random.default_rng([seed, 3])
    x = np.tile(random.normal(size=(30, 3)).round(2), (8, 1))
    y = np.where(2 * x[:, 0] + random.normal(size=240) > 0, "yes", "no")
    frame = pd.DataFrame(x, columns=list("abc")).assign(y=y, item_id=np.tile(np.arange(30), 8))
    return Table(frame.assign(rater=np.repeat(list("ABCDEFGH"), 30)), "y", "rater")


def with_blanks(seed, in_cases=0.0, in_others=1.0, classes=("died", "lived")):
    """An input is blank in those shares of the first class, and of the others."""
    random = np.random.default_rng([seed, 4])
    y = random.choice(classes, 300)
    blank = random.random(300) < np.where(y == classes[0], in_cases, in_others)
    frame = pd.DataFrame(
        {"age": random.normal(60, 9, 300).round(), "y": y, "site": random.choice(list("ABCDE"), 300)}
    )
    return Table(frame.assign(score=np.where(blank, np.nan, random.normal(size=300).round(2))), "y", "site")


def monthly(seed, every=1, shape="walk", by_days=False, digits=3):
    """Twenty years, of which only every so many months were measured."""
    random, months = np.random.default_rng([seed, 5]), pd.date_range("2000-01-01", periods=241, freq="MS")
    steps, place = random.normal(size=241), np.arange(241)
    values = {
        "walk": 100 + steps.cumsum(),
        "wild walk": 100 + random.standard_t(2, 241).cumsum(),
        "price": np.exp((0.02 + 0.03 * steps).cumsum()),
        "smooth": 100 + 10 * np.sin(place / 15 + seed),
        "trend": 100 + place + 0.02 * steps,
        "peak": 100 + 0.3 * place + 10 * (place % 12 == 11) + 0.02 * steps,
        "counts": 1.0 * random.poisson(3, 241).cumsum(),
        "policy rate": 5 + (0.25 * steps.round() * (random.random(241) < 0.3)).cumsum(),
    }[shape]
    axis = (months - months[0]).days.to_numpy() if by_days else place
    values = np.interp(axis, axis[::every], values[::every]).round(digits)
    return Table(pd.DataFrame({"date": months, "y": values}), "y", "date", {"period": "year", "lags": 3})


LEAKY = {
    "patients in every group": ("subjects", rescanned_classes),
    "at every visit": ("subjects", partial(rescanned_classes, group="year")),
    "their target varies a little": ("subjects", partial(rescanned, drift=0.25)),
    "their column has no telling name": ("subjects", partial(rescanned, name="k")),
    "their labels are text": ("subjects", partial(rescanned, label="P{}".format)),
    "a fifth of the rows copied": ("rows", repeated),
    "a twentieth copied": ("rows", partial(repeated, share=0.05)),
    "the copies differ in a batch and a site's size": ("rows", repeated_with_extras),
    "filled only for cases": ("blank", with_blanks),
    "the same, with classes of -1 and 1": ("blank", partial(with_blanks, classes=(-1, 1))),
    "blank for one class of three, with slips": (
        "blank",
        partial(with_blanks, in_cases=0.98, in_others=0.0, classes=("a", "b", "c")),
    ),
    "quarters made months": ("interpolated", partial(monthly, every=3)),
    "years made months, by days": ("interpolated", partial(monthly, every=12, by_days=True)),
    "the same, to one decimal": ("interpolated", partial(monthly, every=12, digits=1)),
    "every other month, of a price": ("interpolated", partial(monthly, every=2, shape="price", digits=5)),
}
HONEST = {
    "a crossed design": partial(rescanned, drift=1.0),
    "a panel across years": partial(rescanned, drift=0.25, group="year"),
    "numbers that start again at each site": partial(rescanned_classes, restarting=True),
    "the same items for every rater": same_items,
    "a coarse table": partial(repeated, share=0, levels=3),
    "a less coarse table": partial(repeated, share=0, levels=12),
    "more often blank in one class": partial(with_blanks, in_cases=0.2, in_others=0.7),
    **{
        shape: partial(monthly, shape=shape)
        for shape in ("walk", "wild walk", "price", "smooth", "trend", "counts", "policy rate")
    },
    "a peak each December": partial(monthly, shape="peak", digits=1),
    "a rounded walk": partial(monthly, digits=0),
}


def leaks_of(table, **options):
    return problem_from_arrays(table.X, table.y, table.groups, **table.options | options).labels.all_leaks
