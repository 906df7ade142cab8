"""How the built-in learners' time and memory grow with rows, inputs, hidden units and classes.

Each row compares the cost per row and weight with that of a small network, so 1 is proportional growth.
"""

import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
from measuring import Bench, Row, timed

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.registry import Learner

MOST = 2
"""Any more than this is a cliff."""


@dataclass(frozen=True)
class Shape:
    rows: int = 1260
    inputs: int = 10
    hidden: int = 8
    outputs: int = 1

    @property
    def products(self):
        """Multiplications by weights, forwards and backwards, in one pass over the rows."""
        return self.rows * self.hidden * (2 * self.inputs + 3 * self.outputs)

    def dataset(self):
        """A bent and noisy target, in one group, with one test row."""
        random = np.random.default_rng(0)
        x = random.normal(size=(self.rows + 1, self.inputs))
        y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + random.normal(0, 0.2, len(x))
        group = np.append(np.zeros(self.rows, np.int64), 1)
        if self.outputs == 1:
            return Dataset.of(x, y, group, held_back=1)
        return Dataset.of(
            x, np.floor(y.argsort().argsort() * self.outputs / len(y)), group, self.outputs, held_back=1
        )


def pass_timer(shape, learner, epochs):
    """A function that trains without stopping early, and returns the seconds per network and pass."""
    subsets = np.ones((Learner(learner).traits.grain, 1), np.uint16)
    bench = Bench(shape.dataset(), subsets, learner, hidden=shape.hidden, epochs=epochs, decay=0.001)

    def seconds_per_pass():
        workspace = bench.fitter.workspace
        workspace.set(first_patience=1e30, promise=2, passes=0)
        seconds, _ = timed(bench.test_errors)
        return seconds / (workspace.call.passes or epochs * len(subsets))

    return seconds_per_pass


def nanoseconds_per_product(shape, learner):
    seconds_per_pass = pass_timer(shape, learner, epochs=50)
    return min(seconds_per_pass() for _ in range(5)) / shape.products * 1e9


def bytes_per_row(shape, learner):
    tracemalloc.start()
    pass_timer(shape, learner, epochs=1)()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / shape.rows


def rows():
    small = Shape()
    larger = {
        "ten times the rows": replace(small, rows=10 * small.rows),
        "100 inputs": replace(small, inputs=100),
        "64 hidden units": replace(small, hidden=64),
        "11 classes": replace(small, outputs=11),
    }
    for learner in ("mlp", "backprop"):
        for name, shape in larger.items():
            now, before = (nanoseconds_per_product(each, learner) for each in (shape, small))
            sides = f"{now:.3f} ns", f"{before:.3f} ns when small"
            yield Row(
                f"{learner}'s time per product, {name}", *sides, now / before, MOST, lower_is_better=True
            )
        now, before = (bytes_per_row(each, learner) for each in (larger["ten times the rows"], small))
        sides = f"{now:.0f} B", f"{before:.0f} B when small"
        yield Row(
            f"{learner}'s memory per row, ten times the rows",
            *sides,
            now / before,
            MOST,
            lower_is_better=True,
        )
