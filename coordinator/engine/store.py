"""run.sqlite: a job, its fingerprint and every outcome. All other outputs are derived from it."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypeVar, cast

import msgspec
import numpy as np

from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.outcomes import Outcomes
from fullrobin.coordinator.backends.base import Delivery
from fullrobin.coordinator.engine.identity import Identity
from fullrobin.coordinator.engine.results import Results

STORE_NAME = "run.sqlite"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"robn")

Kind: TypeAlias = Literal["run", "committee", "study"]
T = TypeVar("T")

# Outcomes are appended with no index, so that the millionth costs no more to store than the first.
_SCHEMA = f"""
BEGIN;
CREATE TABLE job (name TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE outcomes (
    task INTEGER NOT NULL, train_error REAL, test_error REAL, trainer TEXT NOT NULL, failure TEXT, detail BLOB
);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass
class Effort:
    """What all sittings of a job have taken together."""

    seconds: float = 0.0
    stolen: dict[str, int] = field(default_factory=dict)
    flagged: dict[str, int] = field(default_factory=dict)
    """Both by worker, and both list every worker."""


class Store:
    """Writes become lasting at `commit`. Open one with `for_job` or `existing`, in a `with` block."""

    def __init__(self, path: Path | None) -> None:
        self._name = str(path or "memory")
        with self._explained():
            self._db = sqlite3.connect(path or ":memory:", timeout=30, check_same_thread=False)

    @classmethod
    def for_job(cls, folder: Path | None, kind: Kind, identity: Identity, entries: dict[str, Any]) -> "Store":
        """The job's store, new or to resume. With no folder it lives in memory.

        `entries` describe the job to later readers: bytes as they are, anything else as JSON.
        """
        with ExitStack() as on_error:
            store = on_error.enter_context(cls(folder / STORE_NAME if folder else None))
            with store._explained():
                if not store._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    store._db.executescript(_SCHEMA)
                store._check_format()
                if store._db.execute("SELECT 1 FROM outcomes WHERE failure IS NULL LIMIT 1").fetchone():
                    store._check_same_job(kind, identity)
                else:
                    store._db.execute("DELETE FROM job")  # Nothing was measured, so nothing is lost.
                    store.put("effort", Effort())
                # Failed trainings are tried again, since their cause may have been mended.
                store._db.execute("DELETE FROM outcomes WHERE failure IS NOT NULL")
            for name, value in {
                "kind": kind,
                "identity": identity,
                "fingerprint": identity.fingerprint,
                **entries,
            }.items():
                store.put(name, value)
            store.commit()
            on_error.pop_all()
        return store

    @classmethod
    def existing(cls, folder: Path) -> "Store":
        if not (folder / STORE_NAME).is_file():
            raise InputError(f"There is no stored run in {folder}: it has no {STORE_NAME}.")
        with ExitStack() as on_error:
            store = on_error.enter_context(cls(folder / STORE_NAME))
            with store._explained():
                store._check_format()
            on_error.pop_all()
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @property
    def kind(self) -> Kind:
        return cast(Kind, self.get("kind", str))

    def put(self, name: str, value: Any) -> None:
        stored = value if isinstance(value, bytes) else msgspec.json.encode(value).decode()
        with self._explained():
            self._db.execute("INSERT OR REPLACE INTO job VALUES (?, ?)", (name, stored))

    def has(self, name: str) -> bool:
        with self._explained():
            return bool(self._db.execute("SELECT 1 FROM job WHERE name = ?", (name,)).fetchone())

    def get(self, name: str, as_type: type[T]) -> T:
        with self._explained():
            row = self._db.execute("SELECT value FROM job WHERE name = ?", (name,)).fetchone()
            if row is None:
                raise InputError(f"{self._name} is incomplete: it has no {name}.")
            value: T = row[0] if as_type is bytes else msgspec.json.decode(row[0], type=as_type)
            return value

    def add(self, delivery: Delivery) -> None:
        outcomes = delivery.outcomes
        tasks = outcomes.tasks.tolist()
        columns = {"task": tasks, "trainer": [delivery.trainer] * len(tasks)}
        columns["train_error"], columns["test_error"] = outcomes.errors.T.tolist()
        # Binding a None costs more than all the rest of a row, so empty columns are not named.
        if outcomes.failures:
            columns["failure"] = list(map(outcomes.failures.get, tasks))
        if outcomes.details:
            details = {task: detail.astype("<f8").tobytes() for task, detail in outcomes.details.items()}
            columns["detail"] = list(map(details.get, tasks))
        insert = f"INSERT INTO outcomes ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self._explained():
            self._db.executemany(insert, zip(*columns.values(), strict=True))

    def commit(self) -> None:
        with self._explained():
            self._db.commit()

    def results(self, task_count: int) -> Results:
        results = Results(task_count)
        with self._explained():
            cursor = self._db.execute(
                "SELECT trainer, task, train_error, test_error, failure, detail FROM outcomes"
            )
            while rows := cursor.fetchmany(50_000):
                for trainer, its_rows in groupby(sorted(rows, key=itemgetter(0)), itemgetter(0)):
                    outcomes = _outcomes_of(list(its_rows))
                    if not 0 <= outcomes.tasks.min() <= outcomes.tasks.max() < task_count:
                        raise InputError(f"{self._name} is damaged: it holds a task that its job lacks.")
                    results.add(trainer, outcomes)
        return results

    def image(self) -> bytes:
        return self._db.serialize()

    @classmethod
    def from_image(cls, image: bytes) -> Self:
        store = cls(None)
        store._db.deserialize(image)
        return store

    def save_to(self, folder: Path) -> None:
        """Copy this store into a folder, unless that holds another job."""
        with Store.for_job(folder, self.kind, self.get("identity", Identity), {}) as copy, copy._explained():
            if copy._outcome_count() > self._outcome_count():
                raise InputError(
                    f"{folder} holds more of this job than this result does. Load it again from there."
                )
            self._db.backup(copy._db)

    def _outcome_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM outcomes").fetchone()[0])

    def _check_format(self) -> None:
        with closing(self._db.execute("SELECT * FROM pragma_application_id, pragma_user_version")) as cursor:
            application, version = cursor.fetchone()
        if application != APPLICATION_ID:
            raise InputError(f"{self._name} is not a fullrobin store. Choose another folder.")
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self._name} has format {version}, from a later fullrobin. Upgrade to open it."
            )

    def _check_same_job(self, kind: Kind, identity: Identity) -> None:
        differences = identity.differences(self.get("identity", Identity))
        if self.kind != kind:
            differences = [f"it was made by `fullrobin {self.kind}`"]
        if differences:
            advice = "Choose another --out."
            if len(differences) == 1 and differences[0].startswith("--tolerance"):
                advice = "For another tolerance, use `fullrobin report` with --tolerance."
            raise InputError(
                f"{Path(self._name).parent} holds another job: {'; '.join(differences)}. {advice}"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise FullrobinError(
                f"Cannot use {self._name}: {error}. If the disk is full, make room: "
                "the same command resumes from what was stored."
            ) from error
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise InputError(f"{self._name} is damaged or is not a fullrobin store: {error}.") from error


def _outcomes_of(rows: list[Any]) -> Outcomes:
    _, tasks, train_errors, test_errors, failures, details = zip(*rows, strict=True)
    return Outcomes(
        np.array(tasks, np.int64),
        np.array(
            [train_errors, test_errors], np.float64
        ).T,  # SQLite keeps NaN as NULL, and numpy reverses that.
        {task: failure for task, failure in zip(tasks, failures, strict=True) if failure is not None},
        {
            task: np.frombuffer(raw, "<f8")
            for task, raw in zip(tasks, details, strict=True)
            if raw is not None
        },
    )
