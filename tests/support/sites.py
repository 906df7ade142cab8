"""A small made-up table of sites, and reading a run's outputs."""

import csv
import json

import numpy as np


def sites(groups=5, rows=12, seed=0):
    """X, y and groups. Site k has rows + k rows, and the last site is for testing."""
    random = np.random.default_rng(seed)
    site = np.repeat(np.arange(1, groups + 2), rows + np.arange(1, groups + 2))
    x = random.normal(size=(len(site), 3)) * [1, 10, 100] + [0, 5, 1000]
    y = 50 + x @ [2, 0.3, 0.01] + random.normal(size=len(site))
    return x, y, site


def write_sites(path, *, groups=5, rows=12, change=None):
    x, y, site = sites(groups, rows)
    table = [["site", "a", "b", "c", "y"], *([s, *row, t] for s, row, t in zip(site, x, y, strict=True))]
    if change:
        change(table)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(table)
    return [path, "--target", "y", "--group", "site", "--test", str(groups + 1)]


def read_subsets(folder):
    with (folder / "subsets.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_summary(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}
