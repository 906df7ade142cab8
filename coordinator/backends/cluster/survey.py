"""Asking workers how they are, without starting a run."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

from fullrobin.common.errors import Malformed
from fullrobin.common.wire.addresses import AUTO, parse_workers
from fullrobin.common.wire.keys import load_keys
from fullrobin.common.wire.lookup import Lookup, keep_looking_up
from fullrobin.common.wire.messages import About, Hello, Objection, decode_reply, encode
from fullrobin.common.wire.sockets import Break, Dialler, Mailbox, Switchboard
from fullrobin.coordinator.backends.cluster import worker_errors
from fullrobin.coordinator.backends.cluster.worker_errors import WorkerError

WAIT_SECONDS = 4.0
GATHER_SECONDS = 1.5
"""How long after the first worker's announcement the others' may come."""


@dataclass
class Finding:
    name: str
    about: About | None = None
    error: WorkerError | None = worker_errors.NO_ANSWER


def survey(workers: str, key: Path | None) -> list[Finding]:
    """A finding for each address of each worker, in the order of the list. Announced ones come last."""
    return _Survey(workers, key).run()


class _Survey:
    def __init__(self, workers: str, key: Path | None) -> None:
        self._addresses = parse_workers(workers)
        self._board = Switchboard(load_keys(key))
        self._dialler = Dialler(self._board, self._on_reply, self._on_break)
        self._by_name = {str(address): [Finding(str(address))] for address in self._addresses}
        self._by_endpoint: dict[str, Finding] = {}
        self._unfound = set(self._by_name)
        self._awaited: set[str] = set()
        self._gather_until = 0.0

    def run(self) -> list[Finding]:
        mailbox, stop = Mailbox(self._board, self._on_lookup), threading.Event()
        keep_looking_up(self._addresses, self._board.keys, mailbox.post, stop)
        deadline = time.monotonic() + WAIT_SECONDS * (2 if AUTO in self._addresses else 1)
        try:
            while (now := time.monotonic()) < self._gather_until or (
                now < deadline and (self._unfound or self._awaited)
            ):
                self._board.read(self._board.wait(0.05))
        finally:
            stop.set()
            self._dialler.close()
            self._board.close()
            mailbox.close()
        listed = list(map(str, self._addresses))
        announced = sorted(self._by_name.keys() - set(listed))
        return [finding for name in listed + announced for finding in self._by_name[name]]

    def _on_lookup(self, lookup: Lookup) -> None:
        if lookup.name in self._by_name and lookup.name not in self._unfound:
            return
        self._unfound.discard(lookup.name)
        if lookup == Lookup(str(AUTO), []):
            self._gather_until = time.monotonic() + GATHER_SECONDS
        if isinstance(lookup.endpoints, OSError):
            self._by_name[lookup.name][0].error = worker_errors.of_lookup(lookup.endpoints)
            return
        self._by_name[lookup.name] = []
        for endpoint in lookup.endpoints:
            if endpoint not in self._by_endpoint:
                self._by_endpoint[endpoint] = Finding(lookup.name if len(lookup.endpoints) == 1 else endpoint)
                self._by_name[lookup.name].append(self._by_endpoint[endpoint])
                self._awaited.add(endpoint)
                self._dialler.send(endpoint, encode(Hello()))

    def _on_reply(self, endpoint: str, raw: bytes) -> None:
        try:
            reply = decode_reply(raw)
        except Malformed as error:
            self._conclude(endpoint, None, worker_errors.of_malformed(error))
            return
        if isinstance(reply, About):
            self._conclude(endpoint, reply, worker_errors.of_kernel(reply))
        elif isinstance(reply, Objection):
            self._conclude(endpoint, None, worker_errors.of_objection(reply.reason))

    def _on_break(self, endpoint: str, why: Break) -> None:
        self._conclude(endpoint, None, worker_errors.of_break(endpoint, why))

    def _conclude(self, endpoint: str, about: About | None, error: WorkerError | None) -> None:
        if endpoint in self._awaited:
            self._awaited.remove(endpoint)
            self._by_endpoint[endpoint].about, self._by_endpoint[endpoint].error = about, error
