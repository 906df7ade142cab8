"""A round robin's answer, for programs and notebooks."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from fullrobin.common.errors import InputError
from fullrobin.coordinator.engine.folder import claimed
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.inference import Interval
from fullrobin.coordinator.roundrobin.findings.conclude import Findings, conclude
from fullrobin.coordinator.roundrobin.findings.subsets import Cube
from fullrobin.coordinator.roundrobin.search.status import Status
from fullrobin.coordinator.roundrobin.verdict import HeldOut
from fullrobin.views.csv_files import held_out_columns, read_held_out, subset_columns, written_vectors
from fullrobin.views.html.roundrobin import notebook_html
from fullrobin.views.outputs import write_outputs
from fullrobin.views.text.roundrobin import summary_text


class Figures(dict[str, Any]):
    """A part of summary.json. Its keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Result:
    """Comes from `round_robin` or `Result.load`. It holds every outcome, so it can answer again."""

    def __init__(self, findings: Findings, folder: Path | None = None) -> None:
        self._findings, self._folder = findings, folder

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """The run in an output folder, finished or not."""
        store = Store.read(Path(folder))
        if store.kind != "run":
            raise InputError(f"{folder} holds a {store.kind}, not a round robin.")
        return cls(conclude(store), Path(folder).absolute())

    @property
    def verdict(self) -> Figures | None:
        """Whether the model beats the baseline on unseen rows: `answer` is "better", "worse" or "unclear".

        It also has `scope`, `error`, `baseline_error` and `gain`, with `error_interval` and `gain_interval`.
        """
        return self.summary["verdict"] and Figures(self.summary["verdict"])

    @property
    def by_group(self) -> list[Figures]:
        """For each tested group: `group`, `rows`, `error`, `baseline_error`, and measures such as `r2`."""
        return [Figures(each) for each in self.summary["by_group"]]

    def predictions(self) -> Any:
        """The verdict's held-out predictions, as a pandas frame with the columns of predictions.csv."""
        import pandas

        if (held_out := self._held_out()) is None:
            raise InputError("This result has no predictions. They are kept only in a run's predictions.csv.")
        return pandas.DataFrame(held_out_columns(held_out, self._findings.summary.classes))

    def errors_by_group(self) -> Any:
        """Each measured subset's error on each group, as a pandas frame: vectors by groups.

        A cell is NaN where the subset trained on that group.
        """
        import pandas

        cube, subsets = Cube.of(self._findings.store), self._findings.subsets
        if cube is None:
            raise InputError("This run is from fullrobin 0.1, which kept no errors by group.")
        measured = np.flatnonzero(subsets.status == Status.MEASURED)
        vectors = pandas.Index(written_vectors(subsets.members(measured)), name="vector")
        return pandas.DataFrame(cube.errors(subsets, measured), vectors, list(cube.names))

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
        return type(self)(
            replace(conclude(self._findings.store, tolerance), held_out=self._findings.held_out), self._folder
        )

    def to_pandas(self) -> Any:
        """The rows of subsets.csv."""
        import pandas

        types = {"passed": "Int8", "train_error": float, "test_error": float, "baseline_error": float}
        return pandas.DataFrame(self._columns()).astype(types)

    def to_polars(self) -> Any:
        """The rows of subsets.csv."""
        import polars

        types = {"passed": polars.Int8} | dict.fromkeys(
            ("train_error", "test_error", "baseline_error"), polars.Float64
        )
        return polars.DataFrame(self._columns(), schema_overrides=types)

    def save(self, folder: str | Path) -> Path:
        """Write the same output folder as the command does. One that holds another job is refused."""
        folder = Path(folder)
        with claimed(folder):
            self._findings.store.save_to(folder)
            write_outputs(replace(self._findings, held_out=self._held_out()), folder)
        return folder

    def _held_out(self) -> HeldOut | None:
        if self._folder is None or not (path := self._folder / "predictions.csv").exists():
            return self._findings.held_out
        summary = self._findings.summary
        try:
            return read_held_out(path, [each.group for each in summary.by_group], summary.classes)
        except (ValueError, LookupError) as error:
            raise InputError(
                f"{path} was changed after the run wrote it. Run the job again to mend it."
            ) from error

    def _columns(self) -> dict[str, list[Any]]:
        return subset_columns(self._findings.subsets, self._findings.summary.groups)

    def __repr__(self) -> str:
        return summary_text(self._findings.summary)

    def _repr_html_(self) -> str:
        return notebook_html(self._findings.summary, self._findings.subsets)
