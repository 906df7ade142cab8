"""A round robin's answer, for programs and notebooks."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from fullrobin.common.errors import InputError
from fullrobin.coordinator.engine.folder import claimed
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.inference import Interval
from fullrobin.coordinator.roundrobin.findings.conclude import Findings, conclude
from fullrobin.views.csv_files import subset_columns
from fullrobin.views.html.roundrobin import notebook_html
from fullrobin.views.outputs import write_outputs
from fullrobin.views.text.roundrobin import summary_text


class Result:
    """Comes from `round_robin` or `Result.load`. It holds every outcome, so it can answer again."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """The run in an output folder, finished or not."""
        store = Store.read(Path(folder))
        if store.kind != "run":
            raise InputError(f"{folder} holds a {store.kind}, not a round robin.")
        return cls(conclude(store))

    @property
    def passed_share(self) -> float | None:
        return self._findings.summary.passed_share

    @property
    def passed_share_interval(self) -> Interval | None:
        """At 95%, or None where the share is exact."""
        return self._findings.summary.passed_share_interval

    @property
    def minimal_passing(self) -> list[list[str]]:
        return self._findings.summary.minimal_passing

    @property
    def maximal_failing(self) -> list[list[str]]:
        return self._findings.summary.maximal_failing

    @cached_property
    def summary(self) -> dict[str, Any]:
        """All that summary.json holds."""
        summary: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self._findings.summary))
        return summary

    def at(self, tolerance: float | str) -> Self:
        """The answer at another tolerance, without training."""
        return type(self)(conclude(self._findings.store, tolerance))

    def to_pandas(self) -> Any:
        """The rows of subsets.csv."""
        import pandas

        types = {"passed": "Int8", "train_error": float, "test_error": float}
        return pandas.DataFrame(self._columns()).astype(types)

    def to_polars(self) -> Any:
        """The rows of subsets.csv."""
        import polars

        types = {"passed": polars.Int8, "train_error": polars.Float64, "test_error": polars.Float64}
        return polars.DataFrame(self._columns(), schema_overrides=types)

    def save(self, folder: str | Path) -> Path:
        """Write the same output folder as the command does. One that holds another job is refused."""
        folder = Path(folder)
        with claimed(folder):
            self._findings.store.save_to(folder)
            write_outputs(self._findings, folder)
        return folder

    def _columns(self) -> dict[str, list[Any]]:
        return subset_columns(self._findings.subsets, self._findings.summary.groups)

    def __repr__(self) -> str:
        return summary_text(self._findings.summary)

    def _repr_html_(self) -> str:
        return notebook_html(self._findings.summary, self._findings.subsets)
