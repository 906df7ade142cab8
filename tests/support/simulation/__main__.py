"""Runs a range of seeds, and prints what happened in them."""

import argparse
from collections import Counter

from support.simulation.scenario import play

parser = argparse.ArgumentParser()
parser.add_argument("first", type=int)
parser.add_argument("count", type=int)
parser.add_argument("--trace", action="store_true")
given = parser.parse_args()
seen = Counter()
for seed in range(given.first, given.first + given.count):
    seen += play(seed, trace=print if given.trace else None).seen
print(f"{given.count:,} seeds passed.", *(f"{name}: {n:,}" for name, n in sorted(seen.items())), sep="\n")
