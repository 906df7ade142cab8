"""From run.sqlite format 2, which fullrobin 0.2 wrote. Format 3 has the same tables, and other entries.

Its networks scored the rows that a training left out 16 at a time, group after group. If the last, short
vector began in the first group, all its losses went to that group, and the others' cells were left at 0.
Such cells become NaN, and whatever was concluded from them is withheld.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from fullrobin.common.arrays import Bools, Tasks
from fullrobin.common.outcomes import Schema
from fullrobin.common.packing import pack, unpack
from fullrobin.common.splits import Splits
from fullrobin.common.workload import members
from fullrobin.coordinator.engine.identity import Identity
from fullrobin.coordinator.engine.results import Results

LANES = 16
NETWORKS = ("mlp", "backprop")
MISPLACED = "in which fullrobin 0.2.0 may have given small groups' losses to another group"
WITHHELD = (
    f"this is a job {MISPLACED}. The findings that came from those losses are withheld. "
    "To get them, run its command again with another --out."
)
NEVER_KEPT = (
    "this run is from fullrobin 0.1, which kept no predictions or errors by group. "
    "Run it again, into a new folder."
)
NO_INTERVAL = {
    "answer": "unclear",
    "gain_interval": None,
    "error_interval": None,
    "reason": "its interval is withheld",
}


@dataclass(frozen=True, eq=False)
class _Sample:
    members: Bools


@dataclass(frozen=True, eq=False)
class _Record:
    splits: Splits
    retrains: tuple[int, ...]
    sample: _Sample | None = None


@dataclass(frozen=True, eq=False)
class _Dataset:
    splits: Splits


@dataclass(frozen=True, eq=False)
class _Workload:
    dataset: _Dataset


class _Entries:
    """Packed values, as plain JSON that can be edited. Their arrays stay as they are."""

    def __init__(self, packed: dict[str, bytes]) -> None:
        self.packed = dict(packed)

    def get(self, name: str) -> Any:
        return msgspec.json.decode(self.packed[name].partition(b"\n")[0]) if name in self.packed else None

    def update(self, name: str, **changes: Any) -> None:
        if name in self.packed:
            self.packed[name] = pack(self.get(name) | changes) + self.packed[name].partition(b"\n")[2]

    def close(self, why: str) -> None:
        self.identify(lambda identity: replace(identity, closed=why))

    def identify(self, change: Callable[[Identity], Identity]) -> None:
        kind, identity, schema = unpack(self.packed["job"], tuple[str, Identity, Schema])
        self.packed["job"] = pack((kind, change(identity), schema))


def upgraded(
    packed: dict[str, bytes], results: Results, identity_in: Callable[[str], Identity | None]
) -> tuple[dict[str, bytes], Results]:
    """`identity_in` opens the run in the folder of that name, beside the store, if it can."""
    entries = _Entries(packed)
    kind, identity, _ = entries.get("job")
    is_first = "format_1" in identity["facts"]
    if is_first:
        entries.close("of fullrobin 0.1, which trained and scored otherwise")
    elif identity["facts"].get("classes") and identity["facts"].get("learner") not in (*NETWORKS, "linear"):
        entries.close("of fullrobin 0.2.0, which gave your learner numbers in place of your labels")
    if kind == "committee":
        entries.update("workload", as_drawn=is_first)
        if not is_first and entries.get("workload")["learner"]["name"] in NETWORKS:
            _close_if_reordered(entries, unpack(entries.packed["workload"], _Workload).dataset.splits)
    elif kind == "compare":
        _comparison(entries, identity_in)
    elif kind == "run" and is_first:
        entries.update(
            "record", withheld=NEVER_KEPT, beats_baseline=entries.get("against_baseline") == "better"
        )
    elif kind == "run":
        results = _run(entries, results)
    entries.packed.pop("against_baseline", None)
    return entries.packed, results


def _run(entries: _Entries, results: Results) -> Results:
    old, verdict = entries.get("record"), entries.get("verdict")
    entries.update("verdict", metric=old["config"]["metric"], baseline=old["baseline"])
    record = unpack(entries.packed["record"], _Record)
    splits, tasks = record.splits, np.flatnonzero(results.done)
    if old["config"]["learner"]["name"] not in NETWORKS:
        return results
    _close_if_reordered(entries, splits)
    if splits.group_rows.min() >= LANES - 1:
        return results
    is_fold, left_out = _left_out(record, tasks, len(results.done))
    cells = results.of("group_losses", tasks)
    # With a stratum for each class, rows were added one by one. A fold that predicts has no other use.
    wrong = _are_misplaced(splits, is_fold, left_out, cells[:, :, 0] != 0) & (cells.shape[2] == 1)
    wrong &= ~(is_fold & np.isin(tasks, list(results.extras)))
    if not wrong.any():
        return results
    entries.close(MISPLACED)
    entries.update("record", withheld=WITHHELD)
    if verdict and verdict["scope"] == "new groups":
        # Its interval came from the trainings that lack two of its units.
        each, lacking = splits.groups / verdict["units"], left_out.sum(axis=1)
        is_pair = (2 * np.floor(each) <= lacking) & (lacking <= 2 * np.ceil(each))
        if (wrong & np.where(is_fold, each > 1, is_pair)).any():
            entries.update("verdict", **NO_INTERVAL, ranks_only=False)
            entries.update("linear_reference", **NO_INTERVAL)
            entries.update("diagnosis", fold_values=None)
    # A test error is wrong too, if losses moved between groups that it is on and groups that it is not.
    lost = tasks[
        wrong & ~is_fold & left_out[:, : splits.training_groups].any(axis=1) & (splits.held_back > 0)
    ]
    if len(lost):
        entries.packed.pop("conclusion", None)  # A search's guesses followed from them.
    mended = Results(results.schema)
    for trainer, batch in results.batches():
        batch.arrays["group_losses"][np.isin(batch.tasks, tasks[wrong])] = np.nan
        mended.add(trainer, batch.select(~np.isin(batch.tasks, lost)))
    return mended


def _close_if_reordered(entries: _Entries, splits: Splits) -> None:
    """A group whose rows can all be purged now has another place in a network's training."""
    if not splits.rows[: splits.groups].all():
        entries.close("of fullrobin 0.2.0, whose networks met such short groups in another order")


def _left_out(record: _Record, tasks: Tasks, task_count: int) -> tuple[Bools, Bools]:
    """Which tasks are folds, whose groups were not stored, and for the others the groups that they lack."""
    groups, sample = record.splits.training_groups, record.sample
    starts = np.maximum(tasks - (task_count - len(record.retrains)) + 1, 0)
    tasks = np.where(starts > 0, np.array((0, *record.retrains))[starts], tasks)
    is_fold = tasks >= (1 << groups if sample is None else len(sample.members))
    tasks = np.where(is_fold, 0, tasks)
    return is_fold, record.splits.of_subsets(
        members(tasks, groups) if sample is None else sample.members[tasks]
    )[0] == 0


def _are_misplaced(splits: Splits, is_fold: Bools, left_out: Bools, has_losses: Bools) -> Bools:
    """One group has all the losses, and the other groups' rows would fit in its last vector."""
    rows, holder = splits.group_rows, has_losses.argmax(axis=1)
    least, next_least = np.sort(rows)[:2]
    others = np.where(
        is_fold, np.where(rows[holder] == least, next_least, least), left_out @ rows - rows[holder]
    )
    spare = -rows[holder] % LANES
    return np.asarray((has_losses.sum(axis=1) == 1) & (others > 0) & (others < spare))


def _comparison(entries: _Entries, identity_in: Callable[[str], Identity | None]) -> None:
    entries.identify(Identity.of_the_question)
    old = entries.get("summary")
    shared = {name: old[name] for name in ("scope", "metric", "baseline", "baseline_error", "rows")}
    leaks = [{"kind": "copy", "name": name} for name in old["giveaways"]]
    entries.update("summary", selection=old["selection"] and old["selection"] | shared, leaks=leaks)
    networks = {
        each["name"]: each for each in old["models"] if each["learner"] in NETWORKS and each["answer"]
    }
    runs = {name: identity_in(model["folder"]) for name, model in networks.items()}
    unsound = {name for name, run in runs.items() if run is None or run.closed == MISPLACED}
    if not unsound:
        return
    entries.close(MISPLACED)
    why = f"{WITHHELD} Its predictions.csv came from them too."
    if missing := [networks[name]["folder"] for name, run in runs.items() if run is None]:
        why += f" Or restore its folder {missing[0]}, without which it cannot be checked."
    # The choices came from the cells. So did the intervals on new groups, and otherwise the subsets' errors.
    lost = dict.fromkeys(("passed_share", "passed_share_interval", "share", "share_interval"))
    if old["scope"] == "new groups":
        lost = NO_INTERVAL
        values = [value | lost if value["model"] in networks else value for value in old["input_values"]]
        entries.update("summary", tied_with_best=[], input_values=values)
    entries.update(
        "summary",
        withheld=why,
        selection=old["selection"] and shared | {"reason": "the choices are withheld"},
        models=[model | lost if model["name"] in unsound else model for model in old["models"]],
        pairs=[pair | lost if unsound & {pair["a"], pair["b"]} else pair for pair in old["pairs"]],
    )
