"""What a network assumes before it sees a row. The lists have an entry for each of `Layout.parts`."""

import math

from fullrobin.common.learners.kernels.layout import Layout


def start_limits(layout: Layout) -> list[float]:
    """How far from zero weights may start."""
    # A unit with very few inputs starts steep, or it would never learn to bend.
    return [max(4 / layout.inputs, math.sqrt(5 / layout.inputs)), 1, math.sqrt(1 / layout.hidden), 0]


def decay_multiples(learner: str, layout: Layout) -> list[float]:
    """What the parameter `decay` is multiplied by."""
    if learner == "backprop":
        return [1, 0, 1, 0]
    # More inputs offer more ways to fit noise. Log odds need a wider range than a standardised target.
    if layout.outputs > 1:
        return [layout.inputs / 3, 0.1, 3, 0]
    return [layout.inputs * min(max(layout.inputs / 10, 0.3), 3), 0.1, 10, 0]


def noise_floor(layout: Layout) -> float:
    """The share of the target's variance that `mlp` counts as noise however closely it fits."""
    # With many inputs a close fit comes cheaply, and proves little.
    return min(max(layout.inputs**2 / 16_000, 0.001), 0.05)
