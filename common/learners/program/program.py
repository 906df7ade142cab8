"""A program behind `fit` and `predict`. One run of it trains and predicts, so `fit` only keeps its rows."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.errors import InputError
from fullrobin.common.learners.program.command import words_of
from fullrobin.common.learners.python.answers import NoProbabilities
from fullrobin.common.text import printable

LAST_WORDS = 300
"""Characters of what it printed, in the reason for a failure."""
_shown: set[str] = set()


class ProgramFailed(Exception):
    pass


def program_factory(name: str, params: dict[str, Any]) -> Callable[..., "Program"]:
    words = words_of(name)
    if shutil.which(words[0]) is None:
        raise InputError(
            f"The program {words[0]!r} is not on the PATH, or may not be run. "
            'Name a script after its interpreter, as in "cmd:Rscript fit.R".'
        )
    for key in params:
        if not (key.isidentifier() and key.isascii()):
            raise InputError(f"A program's parameters are named by letters, digits and _, unlike {key!r}.")
    return lambda **given: Program(words, given)


class Program:
    random_state: int | None = None

    def __init__(self, words: list[str], params: dict[str, Any]) -> None:
        self._words, self._params = words, params
        self._last: tuple[str, dict[str, list[str]]] | None = None
        """The rows that it last predicted, and the columns that it wrote."""

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> "Program":
        if sample_weight is not None and "sample_weight" in (*X.columns, y.name):
            raise ProgramFailed(
                "its weights go in the column sample_weight, so the table's own needs another name"
            )
        table = X.copy() if sample_weight is None else X.assign(sample_weight=sample_weight)
        table.insert(table.shape[1], y.name, y.to_numpy(), allow_duplicates=True)
        self._training, self._target = _as_csv(table), y.to_numpy()
        return self

    @property
    def classes_(self) -> Any:
        return np.unique(self._target)

    def predict(self, X: Any) -> Any:
        columns = self._run(X)
        if self._has_probabilities(columns) and (len(columns) == 1 or "prediction" not in columns):
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        if len(columns) > 1 and "prediction" not in columns:
            raise ProgramFailed(
                f"none of the columns that it wrote is called prediction: {list(columns)[:9]}"
            )
        return columns["prediction"] if len(columns) > 1 else next(iter(columns.values()))

    def predict_proba(self, X: Any) -> Floats:
        columns = self._run(X)
        if not self._has_probabilities(columns):
            raise NoProbabilities(
                f"the program to write a column for each class, such as p({self.classes_[0]})"
            )
        found = [np.array(each, np.float64) for each in self._by_class(columns) if each is not None]
        if len(found) < len(self.classes_):
            found.insert(self._by_class(columns).index(None), 1 - found[0])
        return np.column_stack(found)

    def _has_probabilities(self, columns: dict[str, list[str]]) -> bool:
        """Of two classes, one is enough."""
        return self._by_class(columns).count(None) <= (len(self.classes_) == 2)

    def _by_class(self, columns: dict[str, list[str]]) -> list[list[str] | None]:
        labels = [str(label).removesuffix(".0") for label in self.classes_]
        if labels in (["0", "1"], ["False", "True"]) and len(columns) == 1:
            ((name, cells),) = columns.items()
            if _bare(name) not in ("0", "false") and any(
                re.fullmatch(r"0?\.\d*[1-9]\d*|[\d.]+e-\d+", cell) for cell in cells
            ):
                return [None, cells]  # The risk of a 1, as most programs give it.
        bare = {_bare(name): cells for name, cells in columns.items() if name != "prediction"}
        is_plain = len(set(map(_bare, labels))) == len(labels)
        return [
            columns.get(f"p({label})") or columns.get(label) or (bare.get(_bare(label)) if is_plain else None)
            for label in labels
        ]

    def _run(self, X: Any) -> dict[str, list[str]]:
        rows = _as_csv(X)
        if self._last is None or self._last[0] != rows:
            with tempfile.TemporaryDirectory(prefix="fullrobin-", ignore_cleanup_errors=True) as folder:
                self._last = rows, _columns(self._run_in(Path(folder), rows), len(X))
        return self._last[1]

    def _run_in(self, folder: Path, rows: str) -> str:
        train, test, out = (folder / f"{name}.csv" for name in ("train", "predict", "predictions"))
        train.write_text(self._training, "utf-8", newline="")
        test.write_text(rows, "utf-8", newline="")
        settings = {f"PARAM_{key}": value for key, value in self._params.items()}
        env = {
            f"FULLROBIN_{key}": value if isinstance(value, str) else json.dumps(value)
            for key, value in (settings | {"SEED": (self.random_state or 0) % 2**31}).items()  # R's limit.
        }
        # Not a pipe, which a process that it leaves behind would keep open.
        with (folder / "printed").open("w+", encoding="utf-8", errors="replace") as printed:
            status = subprocess.call(
                [*self._words, train, test, out],
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                env=os.environ | env,
            )
            printed.seek(0)
            lines = [line.rstrip() for line in printed if line.strip()]
        for line in lines:  # Every training would repeat the same greetings.
            if line not in _shown:
                _shown.add(line)
                print(printable(line), file=sys.stderr)
        if status or not out.is_file():
            what = f"ended with status {status}" if status else "wrote nothing to its last argument"
            said = " ".join(" ".join(lines[-9:]).split()).replace(f"{folder}{os.sep}", "")[-LAST_WORDS:]
            raise ProgramFailed(f"it {what}" + f": {said}" * bool(said))
        return out.read_text("utf-8-sig")


def _bare(name: str) -> str:
    """The same for a class, `p(class)`, and what R makes of those as names: `p.class.`, or `X1` for 1."""
    return re.sub(r"^p[(.]|^X(?=[\d.])|\W", "", name).casefold()


def _as_csv(table: Any) -> str:
    return str(table.to_csv(index=False, na_rep="NA", lineterminator="\n"))


def _columns(text: str, rows: int) -> dict[str, list[str]]:
    """One column needs no header. One without a name holds row names, as R and pandas write them."""
    lines = [line for line in csv.reader(io.StringIO(text)) if line]
    if len(lines) == rows and len(lines[0]) == 1 and lines[0] != ["prediction"]:
        lines.insert(0, ["prediction"])
    if len(lines) != rows + 1:
        raise ProgramFailed(f"it wrote {max(len(lines) - 1, 0):,} predictions for {rows:,} rows")
    if len(set(map(len, lines))) > 1:
        raise ProgramFailed("the lines that it wrote differ in their numbers of commas")
    return {name.strip(): list(cells) for name, *cells in zip(*lines, strict=True) if name.strip()}
