"""A design and a learner's needs, put together as a Problem. Files and arrays both come through here."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fullrobin.common.arrays import Ints
from fullrobin.common.dataset import Dataset, Forecast, Labels, Problem
from fullrobin.common.errors import InputError
from fullrobin.common.learners.python.needs import Needs
from fullrobin.common.limits import LEAST_MEAN_WEIGHT
from fullrobin.tables.assembly.encoding import Encoding
from fullrobin.tables.assembly.given import as_given, class_labels
from fullrobin.tables.assembly.guesses import category_means, copied_inputs, forecast_guesses, naive_steps
from fullrobin.tables.assembly.leakage import find_leaks, unvouched
from fullrobin.tables.assembly.raw import (
    RawInputs,
    can_take_as_it_is,
    choose_raw_inputs,
    given_width,
    readable,
)
from fullrobin.tables.design.decide import Design
from fullrobin.tables.design.inputs import (
    Input,
    categorical,
    choose_inputs,
    input_decisions,
    input_matrix,
    input_names,
)
from fullrobin.tables.design.naming import naming
from fullrobin.tables.design.outcome import checked_weights, users_guess
from fullrobin.tables.design.roles import Columns
from fullrobin.tables.design.stationarity import with_differences
from fullrobin.tables.design.subjects import LEADING_COLUMNS
from fullrobin.tables.design.timeline import smoothest_order
from fullrobin.tables.names import fold, shown
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.screening import check_numbers
from fullrobin.tables.parse.table import Table


def build_problem(
    design: Design, needs: Needs | None, lags: int | None = None, without: Sequence[str] = ()
) -> Problem:
    """Fewer `lags` than the roles', or going `without` some columns, changes the inputs and nothing else."""
    table, roles, columns, target, parts = (
        design.table,
        design.roles,
        design.columns,
        design.target,
        design.parts,
    )
    committee, rows = design.is_for_committee, parts.rows
    y, classes = target.values, target.classes
    if committee and needs and needs.inputs == "either":
        needs = replace(needs, inputs="prepared")
    training, has_items = rows.where(parts.trains).all_read(), table.main.items is not None
    inputs, raw, left_out = _inputs(table, roles, columns, training, bool(classes), needs)
    known, unfit = choose_inputs(table, columns.known, rows.where(parts.trains).own, asked_for=True)
    inputs, left_out = inputs + [replace(one, known=True) for one in known], left_out | unfit
    check_numbers(table, _numeric(table, columns.target, classes, inputs), design.used, roles.real)
    timing = replace(columns.timing, lags=lags or columns.timing.lags)
    if committee and roles.lags and not (roles.levels or raw):
        timing = with_differences(table, inputs, rows, bool(classes))
    inputs = [one for one in inputs if one.column not in without]
    raw = raw and replace(raw, columns=tuple(one for one in raw.columns if one.column not in without))
    own_inputs = raw.columns if raw else inputs
    checked = set() if has_items else {one.column for one in inputs}
    unchecked = [one for one in own_inputs if one.column not in checked]
    # Where only the learner can use the columns, as with free text, the others get a constant.
    inputs = inputs or [Input(own_inputs[0].column, "text", ("",))]
    lagged = replace(rows, timing=timing)
    x, latest = input_matrix(table, inputs, lagged, y)
    as_it_is = has_items or bool(raw and not (committee or timing.lags) and raw.is_whole_array(table))
    frame = (
        raw.frame(table, list(lagged.reads()), timing, inputs, x, lagged.now)
        if raw and not as_it_is
        else None
    )
    is_raw = bool(raw) or has_items
    weights = mean_weight = scale = None
    if columns.weights is not None:
        weights = checked_weights(table, columns.weights, rows.own)
        if (mean_weight := math.fsum(weights) / len(weights)) < LEAST_MEAN_WEIGHT:
            weights, scale = weights / mean_weight, mean_weight
    dataset = Dataset(
        x,
        y[rows.own],
        parts.piece,
        parts.splits,
        len(classes),
        latest,
        timing.changes,
        frame=frame,
        given=as_given(table, columns, target, parts, needs, is_raw, as_it_is, scale) if needs else None,
        dealt=None if parts.fold_of is None else parts.own_group,
        weights=weights,
        naive=naive_steps(rows, y, parts.split.owner < len(parts.split.groups))
        if roles.lags and not classes
        else None,
        is_ungrouped=committee and parts.splits.groups == len(rows.own),
    )
    series = table.categories(timing.series, fold).seen_in(rows.own) if timing.series else None
    from_file = len(table.sources) > 1
    leaks, vouched = unvouched(find_leaks(table, roles, columns, parts, dataset, inputs, y), table, roles)
    giveaways = tuple(leak.name for leak in leaks if leak.kind == "copy")
    leaking = {leak.name for leak in leaks} - {columns.target}
    honest = [one for one in inputs if one.column not in leaking]
    guesses = list(forecast_guesses(rows, y)) if roles.lags else []
    for copy in () if classes else copied_inputs(table, honest, lagged, dataset.truth):
        if not any(np.all(copy.values == other.values) for other in guesses):
            guesses.append(copy)
    if columns.baseline:
        own = users_guess(table, target, columns.baseline, rows.own)
        guesses = [own, *(guess for guess in guesses if not np.all(guess.values == own.values))]
    placing = (timing.series, *timing.time) if timing.lags else ()
    needed = [*(one.column for one in own_inputs), *placing]
    labels = Labels(
        target=columns.target,
        inputs=tuple(input_names(own_inputs, timing)),
        groups=tuple(parts.split.groups),
        test_groups=() if from_file else tuple(parts.split.test_groups),
        test_file_groups=tuple(parts.split.test_groups) if from_file else (),
        classes=classes,
        left_out=left_out,
        dropped_rows=parts.dropped,
        giveaways=giveaways,
        leaks=tuple(leak for leak in leaks if leak.kind != "copy"),
        vouched=vouched,
        identifier=columns.identifier,
        differenced=timing.differenced,
        table=table.main.title if table.main.is_file else None,
        grouped_by=columns.named_groups,
        weights=columns.weights,
        mean_weight=mean_weight,
        baseline=columns.baseline,
        known=tuple(one.column for one in inputs if one.known),
        series=tuple(series.names) if series else (),
        dealt=() if parts.fold_of is None else tuple(parts.own_names),
        fold_of=() if parts.fold_of is None else tuple(parts.fold_of.tolist()),
        inputs_are=None if needs is None else "raw" if is_raw else "prepared",
        decisions=(*design.decisions, *input_decisions(table, () if is_raw else inputs)),
        forecast=Forecast(timing.lags, timing.every, timing.changes, timing.series) if timing.lags else None,
        columns=tuple(dict.fromkeys(filter(None, needed))) if committee else (),
        unchecked_inputs=tuple(input_names(unchecked, timing)),
    )
    encoding = Encoding(
        target=columns.target,
        classes=classes,
        inputs=tuple(inputs),
        raw=raw,
        timing=replace(timing, longest_step=rows.timeline.longest_step),
        missing=tuple(table.reading.missing),
        decimal=table.decimal,
        date_order=table.date_order,
        date_format=table.reading.date_format,
        event=target.event,
        given_columns=() if table.main.given is None else tuple(table.main.names[: given_width(table)]),
        labels=class_labels(table, target, rows.own),
        headerless_columns=len(table.main.names) if table.reading.no_header else None,
    )
    means = category_means(table, inputs, lagged, dataset.y)
    numbers = table.row_numbers[rows.own]
    return Problem(
        dataset,
        labels,
        parts.split.scope,
        numbers,
        parts.moments,
        timing.horizon,
        tuple(guesses),
        tuple(means),
        None if timing.time or roles.lags else _sequence(table, columns, rows.own, dataset),
        None if series is None else series.codes[rows.own],
        x_names=tuple(input_names(inputs, timing)),
        encoding=encoding,
    )


def _sequence(table: Table, columns: Columns, rows: Ints, dataset: Dataset) -> Ints | None:
    """By any column of time that no option names."""
    names = [
        name
        for name in table.main.names
        if naming(name).unit or (name in columns.candidates[:LEADING_COLUMNS] and table.kind(name) == "date")
        if name not in (columns.target, *columns.groups) and all(one.has(name) for one in table.sources)
    ]
    return smoothest_order(table, names[:LEADING_COLUMNS], rows, dataset.y, dataset.own_group)


def _numeric(table: Table, target: str, classes: Sequence[str], inputs: list[Input]) -> list[str]:
    """The columns in use that hold numbers. Numbered classes may have a missing-value code too."""
    numbered = table.kind(target) == "number" and all(re.fullmatch(r"-?\d+", name) for name in classes)
    return [target] * numbered + [
        one.column for one in inputs if one.kind == "number" and one.column != target
    ]


def _inputs(
    table: Table, roles: Roles, columns: Columns, training: Ints, classes: bool, needs: Needs | None
) -> tuple[list[Input], RawInputs | None, dict[str, str]]:
    """Beside raw columns, the inputs serve the linear reference and the checks of the table."""
    if table.main.items is not None:
        if needs is None or needs.is_program or needs.must_be_prepared:
            raise InputError(
                "It needs a table, and X is none. Only a Python learner takes that, as raw inputs."
            )
        return [Input(table.main.names[0])], None, {}
    asked_for, is_raw = roles.features is not None, bool(needs and needs.inputs == "raw")
    candidates = [name for name in columns.candidates if not is_raw or readable(table, name, training)]
    inputs, left_out = choose_inputs(table, candidates, training, asked_for, any_text=is_raw)
    if roles.lags:
        inputs.insert(0, categorical(table, columns.target, training) if classes else Input(columns.target))
    # Unless the user asks, no estimator gets an identifier or a row's number to learn from.
    if needs and needs.inputs == "either" and not left_out:
        is_raw = can_take_as_it_is(table, columns, needs)
    raw = choose_raw_inputs(table, roles, columns, left_out, needs) if needs and is_raw else None
    if raw and {one.column for one in raw.columns} - {*raw.optional}:
        used = {one.column for one in raw.columns}
        return inputs, raw, {name: reason for name, reason in left_out.items() if name not in used}
    if not inputs:
        why = "".join(f" {shown(name)} is {reason}." for name, reason in list(left_out.items())[:3])
        raise InputError(
            f"No column is left to be an input.{why} Name some with --features, or forecast with --lags."
        )
    return inputs, raw, left_out
