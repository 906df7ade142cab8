"""The target, and the columns that are set against it: weights, and predictions that were made elsewhere."""

import re
from dataclasses import dataclass, replace

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Decision
from fullrobin.common.errors import InputError, did_you_mean
from fullrobin.common.guess import Guess
from fullrobin.common.limits import LEAST_WEIGHT, MAX_CLASSES, MAX_WEIGHT
from fullrobin.tables.design.inputs import Input, category_numbers, encode
from fullrobin.tables.design.naming import naming
from fullrobin.tables.names import fold, listing, shown, split_list
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.categories import FLAGS, Categories, label_key
from fullrobin.tables.parse.table import Table

_AS_QUANTITY = "If it is a quantity, write it as plain numbers and use --task regression."
_NO_AND_YES = {("no", "yes"), ("n", "y"), ("false", "true"), ("neg", "pos"), ("negative", "positive")}
_OF_A_CLASS = re.compile(
    r"(?i)p\((.*)\)|(?:p|prob[a-z]*|\.pred|class)[ _.](.*)|pred[ _.](\D.*)"
    r"|(?:p|prob)(\d+)|(.*)[ _.]prob[a-z]*|(.*)"
)
"""As in `p(ill)`, `prob_ill`, tidymodels' `.pred_ill`, H2O's `p1`, `ill_prob` or plain `ill`."""
_NUMBER = re.compile(r"-?[\d.]+")


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    values: Floats
    """For each row of the table: a number, or the number of its class. NaN where missing."""
    classes: tuple[str, ...] = ()
    event: tuple[str, ...] = ()
    """The labels that --event names. They are the second class, and all others the first."""
    labels: tuple[str, ...] = ()
    """All that the column holds, before any are merged."""

    def seen_in(self, used: Ints, rows: int) -> "Target":
        """With only the classes that are used. Raises InputError unless so many rows can teach those."""
        if not self.classes:
            return self
        codes = np.nan_to_num(self.values, nan=-1).astype(np.int64)
        seen = Categories(list(self.classes), codes).seen_in(used)
        _check_classes(self.name, seen.names, rows)
        return replace(self, values=_as_floats(seen.codes), classes=tuple(seen.names))

    def predicted_by(self, table: Table, column: str) -> tuple[Floats, bool]:
        """What a column predicts, NaN where blank, and whether that is a score for the second class."""
        if not self.classes:
            return table.numbers(column), False
        labels = self.labels
        if not table.has_countless_labels(column) and not (category_numbers(table, column, labels) < 0).any():
            numbers = class_numbers(table, column, self.classes, self.event)
            if len(labels) > 2 and self.event and table.kind(column) == "number":
                given = table.numbers(column)[~np.isnan(numbers)]
                if np.isin(given, (0, 1)).all() and (given != numbers[~np.isnan(numbers)]).any():
                    raise InputError(
                        f"The 0 and 1 of column {shown(column)} may be classes of {shown(self.name)}, or no "
                        "and yes. Write true where it predicts the event, and false elsewhere."
                    )
            if not (numbers < 0).any():
                return numbers, False
        are_flags = table.kind(column) == "text" and set(map(fold, table.categories(column).names)) <= set(
            FLAGS
        )
        if not (are_flags or table.kind(column) == "number") or len(self.classes) != 2:
            raise InputError(
                f"Column {shown(column)} must hold classes of {shown(self.name)}: {listing(self.classes)}. "
                "Or, with two classes or --event, it may hold a probability."
            )
        scores = encode(table, [Input(column, "flag" if are_flags else "number")], [np.arange(len(table))])[
            :, 0
        ]
        own = self.class_named_in(column)
        if own is not None and len(self.labels) > 2 and (own == 0 or len(self.event) > 1):
            raise InputError(
                f"Column {shown(column)} is the risk of one class, which is not the event's. "
                "Give a column for every class, in one --prediction."
            )
        are_ordered = (
            all(map(_NUMBER.fullmatch, self.classes)) or tuple(map(fold, self.classes)) in _NO_AND_YES
        )
        if own is None and not (self.event or are_ordered):
            raise InputError(
                f"Column {shown(column)} may be the risk of {' or of '.join(map(shown, self.classes))}. "
                "Say which with --event."
            )
        return 1 - scores if own == 0 else scores, not are_flags

    def class_of(self, label: str) -> int:
        key = label_key(label)
        return (
            int(key in map(label_key, self.event))
            if self.event
            else [*map(label_key, self.classes)].index(key)
        )

    def class_named_in(self, column: str) -> int | None:
        """Of a column that stands alone. A bare number there is a mere name, as pandas gives one."""
        label = label_in(column)
        is_named = label_key(label) in map(label_key, self.labels) and not _NUMBER.fullmatch(column)
        return self.class_of(label) if is_named else None


def label_in(column: str) -> str:
    """The class whose probability a column of that name would hold."""
    found = _OF_A_CLASS.fullmatch(re.sub(r"^[^(]*?: ", "", column).rstrip("*"))
    return found[found.lastindex or 0] if found else column


def read_target(table: Table, name: str, roles: Roles) -> Target:
    kind, task = table.kind(name), "classification" if roles.event else roles.task
    kind = "text" if kind == "number" and table.is_categorical(name) else kind
    if kind == "empty":
        raise InputError(f"The target {shown(name)} has no values in {table.main.title}.")
    if kind == "duration" and task != "classification":
        return Target(name, table.clocks(name) / 3600)
    if task is None and kind == "number" and _are_class_codes(name, table.numbers(name)):
        raise InputError(
            f"The numbers in {shown(name)} may stand for classes. "
            "Give --task classification, or --task regression if they are amounts."
        )
    if task == "regression" or (task is None and kind == "number"):
        return Target(name, table.numbers(name))
    if task is None and kind in ("date", "clock"):
        raise InputError(
            f"The target {shown(name)} holds dates or times. Choose a column of numbers or classes."
        )
    if roles.changes:
        raise InputError(f"--changes needs a target of numbers, and {shown(name)} holds classes.")
    if table.has_countless_labels(name):
        raise InputError(
            f"The target {shown(name)} has thousands of classes, and the limit is {MAX_CLASSES}. "
            + _AS_QUANTITY
        )
    found = table.categories(name)
    if len(found.names) > 2:  # Of two, the second is the event, which their labels decide.
        found = found.in_order_of(table.declared_order(name), label_key)
    if not roles.event:
        return Target(name, _as_floats(found.codes), tuple(found.names), (), tuple(found.names))
    event = _event(name, found.names, roles)
    rest = [label for label in found.names if label not in event]
    if not rest:
        raise InputError(f"--event names every class of {shown(name)}, which leaves none to tell it from.")
    classes = rest[0] if len(rest) == 1 else f"not {' or '.join(event)}", " or ".join(event)
    return Target(name, class_numbers(table, name, classes, event), classes, event, tuple(found.names))


def target_decision(table: Table, target: Target, roles: Roles) -> Decision:
    reason = "declared so" if table.is_categorical(target.name) else "text" if target.classes else "numbers"
    if (table.kind(target.name) == "number" and reason != "declared so") == bool(target.classes) and (
        roles.task or roles.event
    ):
        reason = "your options or your model say so"
    return Decision("target", (target.name,), "classes" if target.classes else "a quantity", reason, "--task")


def _are_class_codes(name: str, values: Floats) -> bool:
    """With two values it hardly matters, since the mean of their codes is a risk."""
    if not naming(name).is_of_classes:
        return False
    codes = np.unique(values[~np.isnan(values)])
    return 2 < len(codes) <= MAX_CLASSES and not (codes % 1).any()


def class_numbers(table: Table, column: str, classes: tuple[str, ...], event: tuple[str, ...]) -> Floats:
    """NaN for a blank, and -1 for a label that is no class."""
    numbers = category_numbers(table, column, event or classes)
    return np.where(np.isnan(numbers), np.nan, numbers >= 0) if event else numbers


def checked_weights(table: Table, name: str, rows: Ints) -> Floats:
    """Those of these rows, none of which has a weight of 0."""
    weights = table.numbers(name)[rows]
    faults = {
        "is blank": np.isnan(weights),
        "is negative": weights < 0,
        f"is outside {LEAST_WEIGHT:g} to {MAX_WEIGHT:g}": (weights < LEAST_WEIGHT) | (weights > MAX_WEIGHT),
    }
    for fault, found in faults.items():
        if found.any():
            more = f", and {found.sum() - 1:,} more" * int(found.sum() > 1)
            raise InputError(
                f"The weight {shown(name)} {fault} in {table.place(rows[found].min())}{more}. "
                "Correct it, or give 0 to leave the row out."
            )
    return weights


def users_guess(table: Table, target: Target, column: str, rows: Ints) -> Guess:
    values, are_risks = target.predicted_by(table, column)
    name = "the baseline" if fold(column) == "baseline" else f"the baseline {column}"
    return Guess("risks" if are_risks else "given", name=name, values=values[rows], is_users=True)


def _event(target: str, labels: list[str], roles: Roles) -> tuple[str, ...]:
    def key(label: str) -> str:
        return repr(float(label)) if re.fullmatch(r"-?\d+(\.\d*)?", label) else label_key(label)

    known = {fold(label): label for label in labels} | {key(label): label for label in labels}
    event = []
    for typed in split_list(roles.event or (), lambda item: key(item) in known):
        if (label := known.get(key(typed), known.get(fold(typed)))) is None:
            raise InputError(
                f"--event names {shown(typed)}, which is no class of {shown(target)}."
                + (did_you_mean(typed, labels) or f" Its classes are {listing(labels)}.")
            )
        event.append(label)
    if not event:
        raise InputError("--event names no class.")
    return tuple(label for label in labels if label in event)


def _as_floats(codes: Ints) -> Floats:
    return np.where(codes < 0, np.nan, codes)


def _check_classes(name: str, classes: list[str], rows: int) -> None:
    if len(classes) < 2:
        raise InputError(
            f"The target {shown(name)} has only one class, {listing(classes)}, so there is nothing to learn."
        )
    if len(classes) > MAX_CLASSES or (rows >= 10 and len(classes) > 0.8 * rows):
        limit = f"the limit is {MAX_CLASSES}" if len(classes) > MAX_CLASSES else f"there are only {rows} rows"
        raise InputError(
            f"The target {shown(name)} has {len(classes):,} classes ({listing(classes, 3)}), and {limit}. "
            + _AS_QUANTITY
        )
