"""run.sqlite: a job's description and every outcome. All other outputs are derived from it.

The file has three tables. `entries` describe the job, by name. `batches` are outcomes, only ever appended.
`seal` is a checksum of both, so that damage is refused and never changes an answer.
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import numpy as np

from fullrobin.common.arrays import Ints
from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.outcomes import Outcomes, Schema
from fullrobin.common.packing import pack, unpack
from fullrobin.coordinator.engine.identity import Identity
from fullrobin.coordinator.engine.results import Effort, Results

STORE_NAME = "run.sqlite"
FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"robn")

T = TypeVar("T")

_TABLES = (
    "CREATE TABLE entries (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
    "CREATE TABLE batches (heading BLOB NOT NULL, numbers BLOB NOT NULL)",
    "CREATE TABLE seal (digest BLOB NOT NULL)",
    "INSERT INTO seal VALUES (x'')",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_NOT_DAMAGE = ("BUSY", "CANTOPEN", "FULL", "IOERR", "LOCKED", "PERM", "READONLY")


@dataclass(frozen=True, eq=False)
class _Heading:
    """What a batch says besides its numbers. One with no trainer means that failures are tried again."""

    trainer: str | None
    tasks: Ints
    failures: dict[int, str]


class Store:
    """A job and its results, in memory. Within `kept_in`, each `commit` also makes them last."""

    def __init__(self, kind: str, identity: Identity, schema: Schema, entries: dict[str, Any]) -> None:
        self.kind, self.identity, self.results = kind, identity, Results(schema)
        self._entries: dict[str, bytes] = {}
        self._file: _File | None = None
        for name, value in {"job": (kind, identity, schema), "effort": Effort(), **entries}.items():
            self.put(name, value)

    @staticmethod
    def read(folder: Path) -> "Store":
        """A folder's store, of any released format. The file is left as it is."""
        if not (folder / STORE_NAME).is_file():
            raise InputError(f"There is no stored run in {folder}: it has no {STORE_NAME}.")
        with closing(_File(folder / STORE_NAME)) as file:
            store = file.read()
        if store is None:
            raise InputError(f"{folder / STORE_NAME} is damaged: it is empty.")
        if why := store.find("refusal", str):
            raise InputError(f"The job in {folder} was stopped, and its results are void: {why}")
        return store

    @contextmanager
    def kept_in(self, folder: Path) -> Iterator[Self]:
        """For a new store. If the folder holds the same job it takes over its results, and so resumes."""
        with closing(_File(folder / STORE_NAME)) as file:
            earlier = self._same_job(file.read(), folder)
            if earlier is not None:
                self._entries = {**earlier._entries, **self._entries}
                self.put("effort", earlier.get("effort", Effort))
            if earlier is not None and file.version == FORMAT_VERSION:
                self.results = earlier.results
                for name, value in self._entries.items():
                    file.put(name, value)
            else:
                for trainer, outcomes in earlier.results.batches() if earlier else ():
                    wanted = outcomes.extras.keys() & self.results.schema.extras
                    self.add(
                        trainer, replace(outcomes, extras={task: outcomes.extras[task] for task in wanted})
                    )
                self._write_anew(file)
            if self.results.failures:  # Their cause may have been mended.
                self.results.forget_failures()
                file.add(_Heading(None, np.empty(0, np.int64), {}), b"")
            file.commit()
            self._file = file
            try:
                yield self
            finally:
                self._file = None

    def save_to(self, folder: Path) -> None:
        """Copy this store into a folder, unless that holds another job or more of this one."""
        with closing(_File(folder / STORE_NAME)) as file:
            earlier = self._same_job(file.read(), folder)
            surplus = 1 if earlier is None else self.results.done.sum() - earlier.results.done.sum()
            if surplus < 0:
                raise InputError(
                    f"{folder} holds more of this job than this result does. Load it again from there."
                )
            if earlier is not None and not surplus and earlier._entries == self._entries:
                return
            self._write_anew(file)
            file.commit()

    def _write_anew(self, file: "_File") -> None:
        file.begin_anew()
        for name, value in self._entries.items():
            file.put(name, value)
        for trainer, outcomes in self.results.batches():
            file.add(_Heading(trainer, outcomes.tasks, outcomes.failures), outcomes.to_bytes())

    def _same_job(self, earlier: "Store | None", folder: Path) -> "Store | None":
        """None if nothing was measured there, since then nothing can be lost."""
        if earlier is None:
            return None
        done = earlier.results.done  # A comparison has no tasks: its models' folders hold them.
        if len(done) and done.sum() == len(earlier.results.failures):
            return None
        if earlier.kind != self.kind:
            raise InputError(
                f"{folder} holds another job: it was made by `fullrobin {earlier.kind}`. "
                "Choose another --out."
            )
        self.identity.check_same(earlier.identity, folder)
        return earlier

    def has(self, name: str) -> bool:
        return name in self._entries

    def get(self, name: str, kind: type[T]) -> T:
        try:
            return unpack(self._entries[name], kind)
        except (KeyError, ValueError) as error:
            raise InputError(f"The stored {self.kind} is damaged in its {name}: {error}.") from error

    def find(self, name: str, kind: type[T]) -> T | None:
        return self.get(name, kind) if self.has(name) else None

    def put(self, name: str, value: Any) -> None:
        self._entries[name] = pack(value)
        if self._file:
            self._file.put(name, self._entries[name])

    def add(self, trainer: str, outcomes: Outcomes) -> None:
        if self._file:
            self._file.add(_Heading(trainer, outcomes.tasks, outcomes.failures), outcomes.to_bytes())
        self.results.add(trainer, outcomes)

    def commit(self) -> None:
        if self._file:
            self._file.commit()


class _File:
    """Writes wait in memory until `commit`, so that Ctrl-C cannot part a row from its checksum."""

    def __init__(self, path: Path) -> None:
        self._path, self.version = path, FORMAT_VERSION
        self._entry_digests: dict[str, bytes] = {}
        self._chain = b""
        """The digest of all batches, in order."""
        self._stored = 0
        """How many there are."""
        self._is_new = False
        self._entries: dict[str, bytes] = {}
        self._batches: list[tuple[bytes, bytes]] = []
        with self._explained():
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)

    def close(self) -> None:
        self._db.close()

    def read(self) -> Store | None:
        """None if the file is empty."""
        with self._explained(), self._db:
            self._db.execute("BEGIN")  # A run may be adding to it.
            application, self.version, pages = self._db.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_count"
            ).fetchone()
            if not pages:
                return None
            if application != APPLICATION_ID:
                raise ValueError("it lacks fullrobin's mark")
            if not 1 <= self.version <= FORMAT_VERSION:
                raise InputError(
                    f"{self._path} has format {self.version}. Unless it is damaged, it is from a later "
                    "fullrobin: upgrade to open it."
                )
            if not (found := self._read_sealed() if self.version == FORMAT_VERSION else self._migrated()):
                return None
            store = Store(*unpack(found[0]["job"], tuple[str, Identity, Schema]), {})
            store._entries, store.results = found
            return store

    def _migrated(self) -> tuple[dict[str, bytes], Results] | None:
        from fullrobin.coordinator.engine.migration import format_1, format_2

        def identity_in(name: str) -> Identity | None:
            with suppress(InputError):
                return Store.read(self._path.parent / name).identity if name else None
            return None

        found = format_1.read(self._db) if self.version == 1 else self._read_sealed()
        return found and format_2.upgraded(*found, identity_in)

    def _read_sealed(self) -> tuple[dict[str, bytes], Results]:
        entries = dict(self._db.execute("SELECT name, value FROM entries"))
        self._entry_digests = {name: _digest(value) for name, value in entries.items()}
        # Checked first, in a pass of its own, so that no damaged size is ever believed.
        for heading, numbers in self._db.execute("SELECT heading, numbers FROM batches ORDER BY rowid"):
            self._chain, self._stored = _digest(self._chain, heading, numbers), self._stored + 1
        if self._db.execute("SELECT digest FROM seal").fetchall() != [
            (_seal(self._entry_digests, self._chain),)
        ]:
            raise ValueError("its checksum is wrong")
        results = Results(schema := unpack(entries["job"], tuple[str, Identity, Schema])[2])
        for packed, numbers in self._db.execute("SELECT heading, numbers FROM batches ORDER BY rowid"):
            batch = unpack(packed, _Heading)
            if batch.trainer is None:
                results.forget_failures()
            else:
                results.add(batch.trainer, Outcomes.from_bytes(batch.tasks, batch.failures, numbers, schema))
        return entries, results

    def begin_anew(self) -> None:
        self._is_new, self._entry_digests, self._chain, self._stored = True, {}, b"", 0

    def put(self, name: str, value: bytes) -> None:
        self._entries[name] = value

    def add(self, heading: _Heading, numbers: bytes) -> None:
        self._batches.append((pack(heading), numbers))

    def commit(self) -> None:
        digests = self._entry_digests | {name: _digest(value) for name, value in self._entries.items()}
        chain = self._chain
        for batch in self._batches:
            chain = _digest(chain, *batch)
        seal = _seal(digests, chain)
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if self._is_new:
                for (table,) in self._db.execute(
                    "SELECT name FROM sqlite_master WHERE type = 'table'"
                ).fetchall():
                    self._db.execute(f'DROP TABLE "{table}"')
                for statement in _TABLES:
                    self._db.execute(statement)
            self._db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", self._entries.items())
            # By number, so that a commit that Ctrl-C cut short can be made again.
            self._db.executemany(
                "INSERT OR REPLACE INTO batches (rowid, heading, numbers) VALUES (?, ?, ?)",
                ((number, *batch) for number, batch in enumerate(self._batches, self._stored)),
            )
            self._db.execute("UPDATE seal SET digest = ?", (seal,))
        stored = self._stored + len(self._batches)
        # In one step, for the same reason.
        vars(self).update(
            _entry_digests=digests, _chain=chain, _stored=stored, _is_new=False, _entries={}, _batches=[]
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (sqlite3.Error, ValueError, TypeError, LookupError, msgspec.MsgspecError) as error:
            if getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_NOT_DAMAGE):
                raise FullrobinError(
                    f"Cannot use {self._path}: {error}. If the disk is full, make room: "
                    "the same command resumes from what was stored."
                ) from error
            raise InputError(f"{self._path} is damaged or is not a fullrobin store: {error}.") from error


def _digest(*parts: bytes) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.digest()


def _seal(entry_digests: dict[str, bytes], chain: bytes) -> bytes:
    return _digest(msgspec.msgpack.encode(sorted(entry_digests.items())), chain)
