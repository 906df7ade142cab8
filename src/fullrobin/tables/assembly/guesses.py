"""The guesses that a referee would make from this table, out of nothing that the model could not know."""

from collections.abc import Iterator, Sequence

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.guess import Guess
from fullrobin.common.metrics.truth import Truth
from fullrobin.tables.design.inputs import Input, encode, input_names
from fullrobin.tables.design.timeline import Rows
from fullrobin.tables.parse.dates import DAY
from fullrobin.tables.parse.stamps import HOUR, MONTH, WEEK, YEAR
from fullrobin.tables.parse.table import Table, spread

SEASONS = {"day": DAY, "week": WEEK, "year": YEAR}
STEPS = {"half": YEAR / 2, "quarter": YEAR / 4, "month": MONTH, "week": WEEK, "day": DAY, "hour": HOUR}
NEAR, PLAUSIBLE, LEAST_CORRELATION = 0.7, 1.12, 0.3
"""A copy of an input is a guess if its error is under the first, as a multiple of the mean's, or under the
second with that correlation."""
STEEPEST = 1.5
"""Of the target's slope on it. Beyond that it is another quantity, or in other units."""
MOST_CATEGORIES_TRIED = 3
ROWS_SCREENED = 5_000


def forecast_guesses(rows: Rows, y: Floats) -> Iterator[Guess]:
    """`y` is the whole table's target. In a panel, every guess stays within a row's own series."""
    timeline, places = rows.timeline, rows.positions
    series = np.unique(timeline.series, return_inverse=True)[1]
    whose = "each series' own mean" if rows.timing.series else "the mean"
    if rows.timing.series:
        yield Guess("by cell", name=whose, cell=series[places])
    if (seconds := timeline.seconds) is None or not len(steps := np.diff(seconds)[np.diff(series) == 0]):
        return
    step = float(np.quantile(steps, 0.25, method="lower"))  # Not the median, which may span a weekend.
    unit = next((name for name, length in STEPS.items() if 0.9 < step / length < 1.1), "time")
    for season, length in SEASONS.items():
        points = round(length / step) if step > 0 else 0
        if points < 2 or np.ptp(seconds) < length:
            continue
        # In whole days, so that an hour meets the same hour.
        earlier, are_last = _seasons_back(rows, series, y, length // DAY * DAY, step)
        when = (
            ("the day before" if season == "day" else f"last {season}")
            if are_last
            else f"in the last known {season}"
        )
        yield Guess("given", name=f"the same {unit} {when}", values=y[timeline.rows[earlier]])
        point = np.round((seconds[places] - seconds[0]) / length * points).astype(np.int64) % points
        cell = np.unique(series[places] * points + point, return_inverse=True)[1]
        yield Guess("by cell", name=f"{whose} for that {unit} of the {season}", cell=cell)


def naive_steps(rows: Rows, y: Floats, is_history: Bools) -> Floats:
    """Each row's series' mean absolute step: over its history, or if that is flat, over all of it."""
    timeline = rows.timeline
    series = np.unique(timeline.series, return_inverse=True)[1]
    steps = np.where(timeline.depth > 0, np.abs(np.diff(y[timeline.rows], prepend=np.nan)), np.nan)

    def means(counted: Bools) -> Floats:
        return np.bincount(series, np.where(counted, steps, 0)) / np.maximum(np.bincount(series, counted), 1)

    earlier, whole = means(~np.isnan(steps) & is_history[timeline.rows]), means(~np.isnan(steps))
    return np.where(earlier > 0, earlier, whole)[series[rows.positions]]


def _seasons_back(rows: Rows, series: Ints, y: Floats, length: float, step: float) -> tuple[Ints, bool]:
    """For each row, the place of the latest target that was known and lies whole seasons before it.

    Where there is none, as in the first season, that of the last value. Also whether one season usually does.
    """
    timeline, places = rows.timeline, rows.positions
    assert timeline.seconds is not None
    seconds, latest = timeline.seconds, timeline.last_known[places - rows.timing.horizon]
    seasons = np.maximum(np.ceil((seconds[places] - seconds[latest] - step / 2) / length), 1)
    # Series follow one another on one axis, so that a single search serves them all.
    axis = np.maximum.accumulate(seconds - seconds.min() + series * (np.ptp(seconds) + 1))
    known = np.flatnonzero(~np.isnan(y[timeline.rows]))
    before = np.searchsorted(axis[known], axis[places] - seasons * length + step / 2, "right") - 1
    found = np.minimum(known[before], latest)
    return np.where((before >= 0) & (series[found] == series[places]), found, latest), np.median(seasons) == 1


def copied_inputs(table: Table, inputs: Sequence[Input], rows: Rows, truth: Truth) -> Iterator[Guess]:
    """The input that is nearest to the target, by squared and by absolute misses. A gap gets its mean."""
    numbers = [one for one in inputs if one.kind in ("number", "flag", "duration")]
    reads, some = list(rows.reads()), spread(np.arange(len(truth)), ROWS_SCREENED)
    plan = [(one, read) for one in numbers for read in ([rows.own] if one.known else reads)]
    # A forecast's first input is its last value, which is a guess already.
    is_forecast = int(bool(rows.timing.lags) and numbers[:1] == list(inputs[:1]))
    if len(plan) <= is_forecast:
        return
    with np.errstate(all="ignore"):
        x = encode(table, numbers, [read[some] for read in reads], rows.own[some])[:, is_forecast:]
        y, weights = truth.y[some, None], truth.row_weights[some, None]

        def mean(values: Floats) -> Floats:
            return np.asarray(np.nansum(weights * values, axis=0) / (weights * ~np.isnan(values)).sum(axis=0))

        means = mean(x)
        x = np.where(np.isnan(x), means, x)
        variances = mean((x - means) ** 2)
        slopes = mean((x - means) * y) / variances
        is_related = slopes * variances**0.5 > LEAST_CORRELATION * mean((y - mean(y)) ** 2) ** 0.5
        most = np.where(is_related, PLAUSIBLE, NEAR) * (slopes < STEEPEST)
        best = []
        for power in (2, 1):
            errors = (mean(np.abs(x - y) ** power) / mean(np.abs(y - mean(y)) ** power)) ** (1 / power)
            if (is_plausible := errors < most).any():
                best.append(int(np.where(is_plausible, errors, np.inf).argmin()))
    for column in dict.fromkeys(best):
        (one, read), name = (
            plan[column + is_forecast],
            input_names(numbers, rows.timing)[column + is_forecast],
        )
        values = np.nan_to_num(encode(table, [one], [read])[:, 0], nan=means[column])
        yield Guess("given", name=f"a copy of {name}", values=values)


def category_means(table: Table, inputs: Sequence[Input], rows: Rows, y: Floats) -> list[Guess]:
    """Named by their inputs: the few categories that say most about the target, if there are other inputs."""
    found: list[tuple[float, Guess]] = []
    for one in inputs if len(inputs) > 1 and not rows.timing.lags else ():
        if one.kind in ("text", "flag"):
            cell = np.unique(table.categories(one.column).codes[rows.own], return_inverse=True)[1]
            # Less what so many cells would explain by chance.
            explained = (
                np.bincount(cell, y - y.mean()) ** 2 / np.bincount(cell)
            ).sum() - cell.max() * y.var()
            found.append((explained, Guess("by cell", name=one.column, cell=cell)))
            found = sorted(found, key=lambda each: -each[0])[:MOST_CATEGORIES_TRIED]
    return [guess for _, guess in found]
