"""Runs a range of seeds, and prints what happened in them."""

import argparse
import sys
from collections import Counter

from support.simulation.scenario import play

parser = argparse.ArgumentParser()
parser.add_argument("first", type=int)
parser.add_argument("count", type=int)
parser.add_argument("--trace", action="store_true")
given = parser.parse_args()
seen, failed = Counter(), 0
for played, seed in enumerate(range(given.first, given.first + given.count), 1):
    try:
        seen += play(seed, trace=print if given.trace else None).seen
    except AssertionError as error:
        failed += 1
        print(error, flush=True)
    if not played % 5000 or played == given.count:
        print(f"{played - failed:,} of {played:,} seeds passed.", flush=True)
print(*(f"{name}: {n:,}" for name, n in sorted(seen.items())), sep="\n")
sys.exit(bool(failed))
