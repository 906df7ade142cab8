import io
from dataclasses import replace

import numpy as np

from fullrobin.views.csv_files import write_subsets

from support.finished_runs import run_of


def test_errors_of_every_size_are_written_as_python_writes_them():
    run, random = run_of("complete"), np.random.default_rng(0)
    errors = random.random(255) * 10.0 ** random.integers(-20, 20, 255)
    errors[:7] = 0, 1, 1e-4, 1e16, 1e15, np.inf, np.nan
    write_subsets(file := io.StringIO(), replace(run.subsets, train_error=errors), run.summary.groups)
    written = [line.split(",")[6] for line in file.getvalue().splitlines()[1:]]
    assert written == ["" if np.isnan(error) else repr(error) for error in errors.tolist()]
