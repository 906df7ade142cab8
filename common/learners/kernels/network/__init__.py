"""What `mlp` and `backprop` share: a network of one hidden layer, its rows, and its scores."""

from fullrobin.common.learners.registry import Setting


def network_settings(
    hidden: int | str, epochs: int, decay: float, rate: float, momentum: float
) -> dict[str, Setting]:
    """From their defaults."""
    return {
        "hidden": Setting(hidden, 1, 1_024, whole=True),
        "epochs": Setting(epochs, 1, 10_000_000, whole=True),
        "decay": Setting(decay, 0, 1_000_000),
        "rate": Setting(rate, 1e-9, 1_000),
        "momentum": Setting(momentum, 0, 0.999),
    }
