"""What a round robin's store says of its job, so that findings need neither the table nor a search."""

import zlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fullrobin.common.arrays import Tasks
from fullrobin.common.dataset import Labels
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.roundrobin.question import Strategy, subset_count
from fullrobin.coordinator.roundrobin.search.sample import Sample
from fullrobin.coordinator.roundrobin.search.status import Guesses


@dataclass(frozen=True)
class Record:
    version: str
    command: str | None
    labels: Labels
    group_rows: list[int]
    test_rows: int
    testing: Literal["groups", "file", "complement"]
    learner: str
    params: dict[str, Any]
    repeats: int
    seed: int
    retrains: tuple[int, ...]
    metric: str
    tolerance: float
    baseline: str
    baseline_error: float
    strategy: Strategy

    @property
    def groups(self) -> int:
        return len(self.group_rows)

    @property
    def complement(self) -> bool:
        return self.testing == "complement"

    @property
    def subsets(self) -> int:
        return subset_count(self.groups, self.complement)


@dataclass(frozen=True, eq=False)
class Conclusion:
    """Where a search that guesses ended."""

    guesses: Guesses
    audited: Tasks


def sample_entries(sample: Sample | None) -> dict[str, bytes]:
    return (
        {}
        if sample is None
        else {"sample": np.packbits(np.column_stack([sample.uniform, sample.members]), axis=1).tobytes()}
    )


def stored_sample(store: Store, groups: int) -> Sample | None:
    if not store.has("sample"):
        return None
    packed = np.frombuffer(store.get("sample", bytes), np.uint8).reshape(-1, groups // 8 + 1)
    bits = np.unpackbits(packed, axis=1, count=groups + 1).view(np.bool_)
    return Sample(members=bits[:, 1:], uniform=bits[:, 0])


def store_conclusion(store: Store, conclusion: Conclusion) -> None:
    store.put("guesses", zlib.compress(conclusion.guesses.tobytes()))
    store.put("audited", conclusion.audited.tolist())
    store.commit()


def stored_conclusion(store: Store) -> Conclusion | None:
    if not store.has("guesses"):
        return None
    guesses = np.frombuffer(zlib.decompress(store.get("guesses", bytes)), np.int8)
    return Conclusion(guesses, np.array(store.get("audited", list[int]), np.int64))
