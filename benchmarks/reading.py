"""Time and memory to turn a large CSV file into a Problem, against `pandas.read_csv` alone.

Each measurement is a fresh process. Time is CPU time after the imports; memory is the process's peak.
Usage: python benchmarks/reading.py [ROWS]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

COLUMNS = 20
FORMS = {
    "3 decimals": {"float_precision": 3},
    "17 digits": {},
    "blanks and text": {"float_precision": 3},
    "decimal commas": {"float_precision": 3, "separator": ";", "decimal_comma": True},
}
READERS = {
    "pandas": (
        "import pandas",
        "pandas.read_csv(path, **({'sep': ';', 'decimal': ','} if 'commas' in path else {}))",
    ),
    "fullrobin": (
        "from fullrobin.tables import Reading, Roles, round_robin_problem",
        "round_robin_problem(path, Reading(), Roles('y', group='site'))",
    ),
}
MEASURE = """
import sys, time, psutil
{imports}
path = sys.argv[1]
start = time.process_time()
{read}
seconds = time.process_time() - start
if sys.platform == "win32":
    peak = psutil.Process().memory_info().peak_wset
elif sys.platform == "linux":  # Its getrusage would count the parent's peak too.
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
else:
    import resource
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print([seconds, peak / 1e6])
"""


def write_table(folder: Path, form: str, rows: int) -> Path:
    random = np.random.default_rng(0)
    columns = {f"x{column}": random.normal(size=rows) for column in range(COLUMNS - 2)}
    table = pl.DataFrame({"site": random.integers(12, size=rows), "y": random.normal(size=rows), **columns})
    if form == "blanks and text":
        table = table.with_columns(
            *(pl.when(pl.col(name) < 2).then(name) for name in list(columns)[1:]),
            site=pl.format("site {}", "site"),
            x0=pl.when(pl.col("x0") > 0).then(pl.lit("clay")).otherwise(pl.lit("sand")),
        )
    path = folder / f"{form}.csv"
    table.write_csv(path, **FORMS[form])
    return path


def measure(reader: str, path: Path) -> np.ndarray:
    """Seconds and megabytes, each the least of two runs."""
    imports, read = READERS[reader]
    command = [sys.executable, "-c", MEASURE.format(imports=imports, read=read), str(path)]
    return np.min([json.loads(subprocess.check_output(command)) for _ in range(2)], axis=0)


def main(rows: int) -> None:
    print(f"{rows:,} rows by {COLUMNS} columns, as seconds and MB")
    print(f"{'':16}{'pandas':>14}{'fullrobin':>14}{'time':>8}{'memory':>8}{'time for 4x the rows':>23}")
    with tempfile.TemporaryDirectory() as folder:
        for form in FORMS:
            quarter = measure("fullrobin", write_table(Path(folder), form, rows // 4))
            path = write_table(Path(folder), form, rows)
            theirs, ours = measure("pandas", path), measure("fullrobin", path)
            path.unlink()
            figures = "".join(f"{seconds:8.2f}{megabytes:6.0f}" for seconds, megabytes in (theirs, ours))
            ratios = "".join(f"{ratio:7.1f}x" for ratio in ours / theirs)
            print(f"{form:16}{figures}{ratios}{ours[0] / quarter[0]:22.1f}x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
