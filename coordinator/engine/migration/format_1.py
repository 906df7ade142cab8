"""From run.sqlite format 1, which fullrobin 0.1 wrote, to what format 2 holds.

Its table `job` has JSON or bytes by name. Its table `outcomes` has a row for each training: two errors,
and a `detail` whose meaning depends on the kind of job.
"""

import json
import sqlite3
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.kernels.network.layout import Layout
from fullrobin.common.learners.registry import Learner
from fullrobin.common.outcomes import Outcomes, Schema, Shapes, check_tasks
from fullrobin.common.packing import pack
from fullrobin.common.splits import Splits
from fullrobin.common.workload import Workload
from fullrobin.coordinator.engine.identity import Identity
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.evaluation.intervals import mean_interval

ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class _Converted:
    entries: dict[str, Any]
    schema: Schema
    arrays: Callable[[Floats, Floats], dict[str, Floats]]
    """From a batch's errors and details."""


def read(db: sqlite3.Connection) -> tuple[dict[str, bytes], Results] | None:
    """The packed entries and the outcomes, or None if no job was ever put in it.

    Raises ValueError, TypeError or LookupError if it is damaged.
    """
    job: dict[str, Any] = {
        name: value if isinstance(value, bytes) else json.loads(value)
        for name, value in db.execute("SELECT name, value FROM job")
    }
    if not job:
        return None
    if db.execute("PRAGMA quick_check").fetchone() != ("ok",):
        raise ValueError("SQLite's own check fails")
    width = (db.execute("SELECT max(length(detail)) FROM outcomes").fetchone()[0] or 0) // 8
    converted = {"run": _run, "committee": _committee, "study": _study}[job["kind"]](job, db, width)
    identity, results = Identity({"format_1": job["fingerprint"]}), Results(converted.schema)
    entries = converted.entries | {"effort": job["effort"], "job": (job["kind"], identity, converted.schema)}
    width = 0 if job["kind"] == "run" else width
    cursor = db.execute("SELECT trainer, task, train_error, test_error, failure, detail FROM outcomes")
    while rows := cursor.fetchmany(ROWS_AT_ONCE):
        for trainer, its_rows in groupby(sorted(rows, key=itemgetter(0)), itemgetter(0)):
            _, tasks, train, test, reasons, details = zip(*its_rows, strict=True)
            failures = {task: why for task, why in zip(tasks, reasons, strict=True) if why is not None}
            numbers = np.full((len(tasks), width), np.nan)
            for position, raw in enumerate(details if width else ()):
                numbers[position] = np.nan if raw is None else np.frombuffer(raw, "<f8")
            arrays = converted.arrays(np.array([train, test], np.float64).T, numbers)
            batch = Outcomes(np.array(tasks, np.int64), arrays, failures)
            results.add(
                trainer, Outcomes.from_bytes(batch.tasks, failures, batch.to_bytes(), converted.schema)
            )
    return {name: pack(value) for name, value in entries.items()}, results


def _errors(errors: Floats, _details: Floats) -> dict[str, Floats]:
    return {"train_error": errors[:, 0], "test_error": errors[:, 1]}


def _run(job: dict[str, Any], db: sqlite3.Connection, _width: int) -> _Converted:
    old = job["record"]
    groups, held_back = len(old["group_rows"]), int(old["testing"] != "complement")
    rows = np.array([*old["group_rows"], *[old["test_rows"]] * held_back], np.int64)
    strategy = old["strategy"]
    record = {
        **{
            name: old[name]
            for name in ("version", "command", "labels", "retrains", "baseline", "baseline_error")
        },
        "splits": Splits(np.arange(len(rows)), rows, None, held_back),
        "config": {
            "learner": Learner(old["learner"], old["params"], old["repeats"], old["seed"]),
            "metric": old["metric"],
            "tolerance": old["tolerance"],
            "search": strategy["search"],
            "audit": strategy["audit"] or 0,
            "budget": strategy["budget"] or 0,
        },
    }
    entries: dict[str, Any] = {"record": record}
    subset_tasks = 1 << groups
    if "sample" in job:
        packed = np.frombuffer(job["sample"], np.uint8).reshape(-1, groups // 8 + 1)
        bits = np.unpackbits(packed, axis=1, count=groups + 1).view(np.bool_)
        record["sample"], subset_tasks = {"members": bits[:, 1:], "uniform": bits[:, 0]}, len(bits)
    if "guesses" in job:
        try:
            guesses = np.frombuffer(zlib.decompress(job["guesses"]), np.int8)
        except zlib.error as error:
            raise ValueError(error) from error
        audited = np.array(job["audited"], np.int64)
        check_tasks(audited, subset_tasks)
        entries["conclusion"] = {"guesses": guesses.reshape(subset_tasks), "audited": audited}
    # Only the training on all groups has a detail: its loss less the baseline's, in blocks of the test rows.
    for (raw,) in db.execute("SELECT detail FROM outcomes WHERE detail IS NOT NULL"):
        entries["against_baseline"] = (
            "better" if mean_interval(np.frombuffer(raw, "<f8"))[1] < 0 else "no better"
        )
    shapes: Shapes = {"train_error": (), "test_error": ()}
    return _Converted(entries, Schema(subset_tasks + len(old["retrains"]), shapes), _errors)


def _committee(job: dict[str, Any], _db: sqlite3.Connection, width: int) -> _Converted:
    workload = _workload(job["workload"])
    if "purged" in job:
        workload = _purging(workload, _workload(job["purged"]))
    data = workload.dataset
    predicted = len(data.y) * data.outputs
    width = max(width, predicted)
    gaps = _direct_weights(workload, width - predicted)

    def arrays(errors: Floats, details: Floats) -> dict[str, Floats]:
        """A detail is the predictions for every row, and then the weights."""
        details = details if details.size else np.full((len(errors), width), np.nan)
        predictions = details[:, :predicted].reshape(len(errors), -1, data.outputs)
        weights = np.insert(details[:, predicted:], gaps, 0, axis=1)
        return _errors(errors, details) | {"predictions": predictions, "weights": weights}

    shapes: Shapes = {"train_error": (), "test_error": ()}
    shapes |= {"predictions": (len(data.y), data.outputs), "weights": (width - predicted + len(gaps),)}
    entries = {name: job[name] for name in ("labels", "layout", "encoding", "command")}
    entries |= {"workload": workload, "config": job["recipe"] | {"learner": workload.learner}}
    entries["sample"] = {"errors_cluster": False}  # So that its intervals stay as they were.
    return _Converted(entries, Schema(workload.task_count, shapes), arrays)


def _direct_weights(workload: Workload, width: int) -> Ints:
    """Where a model of that width needs zeros. Each of `mlp`'s networks now ends in a direct layer."""
    data, learner = workload.dataset, workload.learner
    if learner.name != "mlp" or not width:
        return np.zeros(0, np.int64)
    layout = Layout(data.x.shape[1], learner.settings()["hidden"], data.outputs, direct=True)
    ends = width - layout.direct_layer * np.arange(learner.repeats)
    return ends.repeat(layout.size - layout.direct_layer)


def _workload(blob: bytes) -> Workload:
    old = msgspec.msgpack.decode(blob)

    def array(name: str, dtype: str) -> Any:
        return None if old[name] is None else np.frombuffer(old[name], f"<{dtype}").astype(dtype)

    x = array("x", "f8").reshape(-1, old["inputs"])
    data = Dataset.of(
        x, array("y", "f8"), array("group", "i8"), old["classes"], array("latest", "f8"), old["changes"]
    )
    sized = {"hidden": 8} if old["learner"] == "mlp" else {}
    learner = Learner(old["learner"], sized | json.loads(old["params"]), old["repeats"], old["seed"])
    plan = array("plan", "u2").reshape(-1, data.groups)
    return Workload(data, learner, old["metric"], plan, keep_models=True)


def _purging(blocks: Workload, pieces: Workload) -> Workload:
    """A forecast stored its plan twice: by blocks, and purged, by pieces. The two show what overlaps what."""
    assert blocks.plan is not None and pieces.plan is not None
    piece = pieces.dataset.piece
    block = np.zeros(pieces.dataset.groups, np.int64)
    block[piece] = blocks.dataset.piece
    kept_beside = (pieces.plan > 0).T.astype(np.float32) @ (blocks.plan == 0)
    splits = Splits(block, np.bincount(piece), kept_beside == 0)
    return replace(blocks, dataset=replace(blocks.dataset, piece=piece, splits=splits))


def _study(job: dict[str, Any], _db: sqlite3.Connection, width: int) -> _Converted:
    study = job["study"]
    schema = Schema(study["trials"] * len(study["sizes"]), {"measures": (width,)})
    return _Converted(
        {"study": study, "command": job["command"]}, schema, lambda _, details: {"measures": details}
    )
