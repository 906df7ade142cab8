"""The corpus of real tables, as its jobs.csv lists them."""

import pandas as pd

from support.worlds import Table


def corpus(real_data, kind):
    """By name. Each X is a frame, and y and the groups are the names of its columns."""
    found = {}
    for job in pd.read_csv(real_data / "corpus" / "jobs.csv").query("kind == @kind").itertuples():
        words = job.options.split()
        options = {
            name[2:]: int(value) if value.isdigit() else value
            for name, value in zip(words[::2], words[1::2], strict=True)
        }
        frame = pd.read_csv(real_data / "corpus" / job.file)
        found[job.file.removesuffix(".csv")] = Table(
            frame, options.pop("target"), options.pop("group"), options
        )
    return found
