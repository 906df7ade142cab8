"""Resampled models, and fusing their predictions: of all, or only of those that never saw a group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Floats
from fullrobin.common.dataset import Dataset
from fullrobin.common.metrics.metric import Metric


@dataclass(frozen=True, eq=False)
class Resamples:
    data: Dataset
    counts: Counts
    """Models by groups."""
    predictions: Floats
    """Models by rows by outputs."""
    kept: Bools | bool = True
    """Models by rows: False where a forecast left out a row of a drawn block."""

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def blind(self) -> Bools:
        """Groups by models: whether that model never saw that group."""
        blind: Bools = self.counts.T == 0
        return blind

    @property
    def leave_out_every_group(self) -> bool:
        return bool(self.blind.any(axis=1).all())

    def losses(self, metric: Metric) -> Floats:
        """Models by rows."""
        return np.array([metric.losses(self.data.truth, predicted) for predicted in self.predictions])


TRIMMED_SHARE = 0.1
"""Of the members, from each end."""
TIE_BREAK = 1e-9
"""How much the mean probability counts beside a vote or a median, which can tie."""


def optimal_weights(products: Floats, ridge: float) -> Floats:
    """Weights that sum to 1 and minimise the fused error, given the summed products of the members' errors.

    `ridge`, a share of the trace, draws them towards equal weights, and so makes a singular matrix harmless.
    """
    members, trace = len(products), float(np.trace(products))
    if trace <= 0:
        return np.full(members, 1 / members)
    weights = np.linalg.solve(products / trace + ridge * np.eye(members), np.ones(members))
    return np.asarray(weights / weights.sum(), np.float64)


class Fusion:
    """Its methods take the members' predictions for any rows, as members by rows by outputs."""

    def __init__(self, members: Resamples, fuser: str, known: Bools | slice = slice(None)) -> None:
        """`of_all` fits its weights on the `known` rows."""
        self.members, self._data, self._known = members, members.data, known
        self._fuser = fuser
        # With one blind member for each group, as in cross-validation, there is nothing to choose among.
        self._blind_fuser = fuser if members.blind.sum(axis=1).max() > 1 else "mean"

    def of_all(self, predictions: Floats) -> Floats:
        """Rows by outputs."""
        if self._fuser in ("trimmed", "median"):
            return self._finished(self._middle(predictions))
        if self._fuser == "olc":
            return self._finished(np.tensordot(self._weights, predictions, 1))
        return self._finished(self._ballots(predictions).mean(axis=0))

    def blind_to_each_group(self, predictions: Floats) -> Floats:
        """Groups by rows by outputs, each from the members that never saw that group."""
        if self._blind_fuser in ("trimmed", "median"):
            return self._finished(np.array([self._middle(predictions[b]) for b in self.members.blind]))
        return self._finished(np.tensordot(self._blind_weights, self._ballots(predictions), 1))

    @cached_property
    def held_out(self) -> Floats:
        """Each of the data set's rows, predicted with no help from its group: rows by outputs."""
        predictions = self.members.predictions
        if self._blind_fuser in ("trimmed", "median"):
            fused = np.empty(predictions.shape[1:])
            for blind, rows in zip(self.members.blind, self._rows_by_group, strict=True):
                fused[rows] = self._middle(predictions[:, rows][blind])
        else:
            weights = self._blind_weights[self._data.group]
            fused = np.einsum("rm,mro->ro", weights, self._ballots(predictions))
        return self._finished(fused)

    def _middle(self, predictions: Floats) -> Floats:
        members = len(predictions)
        cut = (members - 1) // 2 if self._fuser == "median" else int(TRIMMED_SHARE * members)
        middle: Floats = np.sort(predictions, axis=0)[cut : members - cut].mean(axis=0)
        return middle + TIE_BREAK * predictions.mean(axis=0) if self._data.classes else middle

    def _ballots(self, predictions: Floats) -> Floats:
        if self._fuser != "vote":
            return predictions
        votes: Floats = np.eye(self._data.classes)[predictions.argmax(axis=-1)] + TIE_BREAK * predictions
        return votes

    def _finished(self, fused: Floats) -> Floats:
        """Only the mean of probabilities is sure to be a probability."""
        if not self._data.classes:
            return fused
        fused = np.maximum(fused, 0)
        shares: Floats = fused / fused.sum(axis=-1, keepdims=True)
        return shares

    @cached_property
    def _rows_by_group(self) -> list[np.ndarray]:
        return np.split(
            np.argsort(self._data.group, kind="stable"), np.cumsum(self._data.splits.group_rows)[:-1]
        )

    @cached_property
    def _errors(self) -> Floats:
        data = self._data
        truth = np.eye(data.classes)[data.y.astype(np.int64)] if data.classes else data.y[:, None]
        misses = self.members.predictions - truth
        return misses if data.weights is None else misses * np.sqrt(data.weights)[:, None]

    @property
    def _ridge(self) -> float:
        """Most of these errors are in-sample and reward overfitting, so few groups get a strong pull.

        It is a fixed rule, because a tuned one would have seen the rows that it is scored on.
        """
        return 1 / self._data.groups

    @cached_property
    def _weights(self) -> Floats:
        return optimal_weights(_products(self._errors[:, self._known]), self._ridge)

    @cached_property
    def _blind_weights(self) -> Floats:
        """Groups by members. The optimal ones come from the other groups' rows alone."""
        blind = self.members.blind
        weights: Floats = blind / blind.sum(axis=1, keepdims=True)
        if self._blind_fuser == "olc":
            products = _products(self._errors)
            for group, rows in enumerate(self._rows_by_group):
                some = np.flatnonzero(blind[group])
                others = products[np.ix_(some, some)] - _products(self._errors[np.ix_(some, rows)])
                weights[group, some] = optimal_weights(others, self._ridge)
        return weights


def _products(errors: Floats) -> Floats:
    flat = errors.reshape(len(errors), -1)
    return flat @ flat.T
