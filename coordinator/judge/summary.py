"""The shape of a judgement's summary.json."""

from dataclasses import dataclass

from fullrobin.coordinator.engine.about import Ranking
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.contest import Standing
from fullrobin.coordinator.evaluation.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class JudgementSummary(Ranking):
    verdict: Verdict
    """Of the one model, or with several, of choosing between them."""
    models: list[Standing]


@dataclass(frozen=True)
class Judged:
    summary: JudgementSummary
    store: Store


def conclude(store: Store) -> Judged:
    return Judged(store.get("summary", JudgementSummary), store)
