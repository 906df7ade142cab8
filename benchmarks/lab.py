"""The tests' real and simulated workers, lent to the benchmarks."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.commands import fullrobin
from support.workers import Lab

__all__ = ["Lab", "fullrobin"]
