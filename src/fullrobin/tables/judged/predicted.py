"""Columns of predictions that were made elsewhere: whether they are numbers, classes or probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_CLASSES, MAX_MODELS
from fullrobin.coordinator.judge.submission import Submitted
from fullrobin.tables.design.outcome import Target, label_in, read_target
from fullrobin.tables.names import listing, shown
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.categories import label_key
from fullrobin.tables.parse.table import Table

ROUNDED = 0.02
"""How far from 1 a row's probabilities may add up."""
FEW_VALUES = 20
"""A target with no more may hold classes."""


def read_predicted(
    table: Table, roles: Roles, named: list[list[str]], beside: Sequence[str] = ()
) -> tuple[Target, dict[str, Submitted]]:
    """Each of `named` is some models' columns, or one model's for each class.

    `beside` are the probabilities that go with the column `prediction` of a predictions.csv.
    """
    target = _target(table, roles, [*named, *[list(beside)] * bool(beside)])
    found: dict[str, Submitted] = {}
    for names in named:
        if _are_by_class(target, names):
            found[names[0].rpartition(": ")[0] or ", ".join(names)] = Submitted(_risks(table, target, names))
            continue
        if _add_to_one(table, names):
            raise InputError(
                f"{listing(names)} add up to 1, but their names do not tell the classes of "
                f"{shown(target.name)}. Name each as p(CLASS)."
            )
        for name in names:
            values, are_risks = target.predicted_by(table, name)
            if are_risks:
                is_turned = target.class_named_in(name) == 0
                found[f"1 - {name}" if is_turned else name] = Submitted(np.column_stack([1 - values, values]))
            elif not target.classes:
                found[name] = Submitted(values[:, None])
            elif name == "prediction" and _are_by_class(target, beside):
                are_merged = len(beside) > len(target.classes)  # Then it chose among other classes.
                chosen = None if are_merged else np.nan_to_num(values).astype(np.int64)
                found[name] = Submitted(_risks(table, target, beside), chosen)
            else:
                chosen = np.nan_to_num(values).astype(np.int64)
                found[name] = Submitted(np.eye(len(target.classes))[chosen] + 0 * values[:, None], chosen)
    if len(found) > MAX_MODELS:
        raise InputError(f"That makes {len(found):,} models, and the limit is {MAX_MODELS}.")
    return target, found


def _target(table: Table, roles: Roles, named: list[list[str]]) -> Target:
    if not named or not all(named):
        raise InputError("Say which column holds the predictions, with --prediction.")
    name = table.find(roles.target)
    if any(name in some for some in named):
        raise InputError(f"{shown(name)} is the target, so it cannot be a prediction too.")
    target = read_target(table, name, roles)
    values = np.unique(target.values[~np.isnan(target.values)])
    if roles.task is None and not target.classes and 2 <= len(values) <= FEW_VALUES:
        classes = read_target(table, name, replace(roles, task="classification"))
        if len(values) == 2 or any(_are_by_class(classes, some) for some in named):
            target = classes
        elif all(_among(table, some, values) for some in named):
            raise InputError(
                f"{shown(name)} and its predictions hold the same {len(values)} numbers. If they stand for "
                "classes, add --task classification. If they are counts or ratings, add --task regression."
            )
    return _with_unseen(table, target, named) if target.classes else target


def _among(table: Table, names: list[str], values: Floats) -> bool:
    given = np.concatenate([table.numbers(name) for name in names])
    return bool(np.isin(given[~np.isnan(given)], values).all())


def _add_to_one(table: Table, names: list[str]) -> bool:
    if len(names) < 2 or any(table.kind(name) != "number" for name in names):
        return False
    return not (np.abs(np.sum([table.numbers(name) for name in names], axis=0) - 1) > ROUNDED).any()


def _with_unseen(table: Table, target: Target, named: list[list[str]]) -> Target:
    """A model may know classes that no tested row has."""
    labels = {label_key(label): label for label in target.labels}
    for names in named:
        if _are_by_class(target, names):
            offered = [[label_in(name) for name in names]]
        else:
            are_labels = (name for name in names if table.kind(name) == "text" or len(target.classes) > 2)
            offered = [
                table.categories(name).names for name in are_labels if not table.has_countless_labels(name)
            ]
        for some in offered:
            if len(some) <= MAX_CLASSES and any(label_key(label) in labels for label in some):
                labels = labels | {
                    label_key(label): label for label in some if label_key(label) not in labels
                }
    whole = tuple(labels.values())
    return replace(target, labels=whole, classes=target.classes if target.event else whole)


def _are_by_class(target: Target, names: Sequence[str]) -> bool:
    keys = {label_key(label_in(name)) for name in names}
    return bool(target.classes) and len(keys) == len(names) > 1 and keys >= set(map(label_key, target.labels))


def _risks(table: Table, target: Target, names: Sequence[str]) -> Floats:
    """Rows by classes. The columns of an event's classes are added up."""
    values = np.column_stack([table.numbers(name) for name in names])
    wrong = (np.abs(values.sum(axis=1) - 1) > ROUNDED) | (values < 0).any(axis=1)
    if wrong.any():
        raise InputError(
            f"In {table.place(int(wrong.argmax()))}, {listing(names)} are no probabilities that add to 1. "
            "If they are logits, apply softmax. If they are different models, give each its own --prediction."
        )
    risks = np.zeros((len(values), len(target.classes)))
    for name, column in zip(names, values.T, strict=True):
        risks[:, target.class_of(label_in(name))] += column
    return np.asarray(risks / risks.sum(axis=1, keepdims=True))
