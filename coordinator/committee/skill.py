"""Whether a committee's held-out predictions beat what needs no model, by more than luck would.

The rivals are fitted on all rows, which flatters them a little. Held out they would be too easy to beat:
with two equal classes, the commonest class of the other rows is always wrong.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.dataset import Dataset
from fullrobin.common.metrics import baseline_name, baseline_predictions, row_losses
from fullrobin.coordinator.inference import Mean


@dataclass(frozen=True)
class Skill:
    verdict: Literal["better", "within chance", "no better"]
    rival: str
    """What the verdict is against, in words: the baseline, unless a constant is harder to beat."""
    rival_error: float
    gain_interval: tuple[float, float]
    """At 95%, for the rival's mean loss less the committee's."""


def judge(data: Dataset, loss: str, held_out: Floats) -> Skill:
    losses = row_losses(loss, data.y, held_out)
    rivals = {baseline_name(data, loss): baseline_predictions(data, loss)} | _best_constant(data, loss)
    gains = {name: row_losses(loss, data.y, guesses) - losses for name, guesses in rivals.items()}
    rival = min(gains, key=lambda name: gains[name].mean())
    # Rows of one group err together, so each group counts as one piece of evidence.
    gain = Mean.of(np.bincount(data.group, gains[rival]) * data.groups / len(data.y))
    wins = gain.mean > 0 and np.ptp(data.y) > 0  # On a constant target, only rounding can win.
    return Skill(
        "no better" if not wins else "better" if gain.low > 0 else "within chance",
        rival,
        float(row_losses(loss, data.y, rivals[rival]).mean()),
        (gain.low, gain.high),
    )


def _best_constant(data: Dataset, loss: str) -> dict[str, Floats]:
    """On pure noise it beats the last value, and under mae the mean, so beating those proves nothing."""
    if loss == "mae":
        return {"the training median": np.full((len(data.y), 1), np.median(data.y))}
    timeless = Dataset(data.x, data.y, data.group, data.classes)
    return {baseline_name(timeless, loss): baseline_predictions(timeless, loss)}
