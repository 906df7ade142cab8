"""The cluster as a `Backend`: a thread that joins the scheduler to the sockets, the clock and the driver."""

import secrets
import threading
import time
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from fullrobin.common.arrays import Tasks
from fullrobin.common.errors import Malformed
from fullrobin.common.learners.evaluate import schema_of
from fullrobin.common.learners.python.fingerprint import Fingerprint
from fullrobin.common.learners.trainer import Trainer
from fullrobin.common.packing import content_hash, pack_workload
from fullrobin.common.wire.addresses import parse_workers
from fullrobin.common.wire.keys import load_keys
from fullrobin.common.wire.lookup import Lookup, keep_looking_up
from fullrobin.common.wire.messages import decode_reply, encode
from fullrobin.common.wire.sockets import Break, Dialler, Mailbox, Switchboard
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import BackendStatus, Delivery, Notify
from fullrobin.coordinator.backends.cluster import worker_errors
from fullrobin.coordinator.backends.cluster.roster import HangUp, Notice, Offer, Send, Stage
from fullrobin.coordinator.backends.cluster.scheduler import Scheduler
from fullrobin.coordinator.backends.local import LocalBackend


def check_cluster(workers: str, key: Path | None) -> None:
    """Raise InputError for a bad list of workers or a bad key."""
    parse_workers(workers)
    load_keys(key)


def offer_of(workload: Workload, timeout: float | None) -> Offer:
    blob, learner = pack_workload(workload), workload.learner
    return Offer(
        run=secrets.randbits(63),
        blob=blob,
        digest=content_hash(blob),
        learner=learner.name,
        same_bits=learner.traits.same_bits and not workload.scorer,
        schema=schema_of(workload),
        grain=workload.grain,
        code=Fingerprint.of(learner, workload.scorer),
        timeout=timeout,
        metric=workload.metric if workload.scorer else None,
    )


class ClusterBackend:
    def __init__(
        self,
        workload: Workload,
        notify: Notify,
        workers: str,
        key: Path | None,
        threads: int | None = None,
        timeout: float | None = None,
    ) -> None:
        addresses, keys = parse_workers(workers), load_keys(key)
        self._workload, self._notify, self._threads = workload, notify, threads
        self._offer = offer_of(workload, timeout)
        self._scheduler = Scheduler(self._offer, list(map(str, addresses)), time.monotonic())
        self._local: LocalBackend | None = None
        self._lock = threading.Lock()
        """Over the two above, which `status` reads from the driver's thread."""
        self._outstanding = self._capacity = 0
        self._finished: SimpleQueue[Delivery | BaseException | None] = SimpleQueue()
        self._closing = threading.Event()
        self._board = Switchboard(keys)
        self._dialler = Dialler(self._board, self._on_reply, self._on_break)
        self._mailbox: Mailbox[Tasks | Lookup | None] = Mailbox(self._board, self._on_mail)
        keep_looking_up(addresses, keys, self._mailbox.post, self._closing)
        self._thread = threading.Thread(target=self._serve, name="cluster", daemon=True)
        self._thread.start()

    def room(self) -> int:
        capacity = self._capacity
        room = capacity - self._outstanding
        return room if room > capacity // 8 else 0  # A few large submissions cost less than many small ones.

    def submit(self, tasks: Tasks) -> None:
        self._outstanding += len(tasks)
        self._mailbox.post(tasks)

    def collect(self, timeout: float) -> list[Delivery]:
        deliveries: list[Delivery] = []
        while True:
            try:
                item = self._finished.get(block=not deliveries, timeout=timeout)
            except Empty:
                return deliveries
            if isinstance(item, Delivery):
                self._outstanding -= len(item.outcomes)
                deliveries.append(item)
            elif item is None:
                return deliveries
            elif deliveries:
                self._finished.put(item)  # What has finished is stored first.
                return deliveries
            else:
                raise item

    def status(self) -> BackendStatus:
        with self._lock:
            status, here = self._scheduler.status(), self._scheduler.here
            local = self._local.status() if self._local else BackendStatus()
            ours = tuple(replace(worker, trained=here.trained) for worker in local.workers)
        return replace(status, workers=status.workers + ours, overdue=status.overdue + local.overdue)

    def close(self) -> None:
        self._closing.set()
        self._mailbox.post(None)
        self._thread.join()
        if self._local:
            self._local.close()
            members, liveness = self._scheduler.roster.members.values(), self._scheduler.liveness
            if liveness.falling_back and not any(member.trained for member in members):
                # Said again at the end, where it will be read: the run did not go as the user asked.
                self._notify(f"This machine did all the training. {liveness.excuse()}")

    # The rest runs on the sockets' thread.

    def _serve(self) -> None:
        members, next_tick = self._scheduler.roster.members, 0.0
        try:
            while not self._closing.is_set():
                ready = self._board.wait(next_tick - time.monotonic())
                with self._lock:
                    self._board.read(ready)
                    if (now := time.monotonic()) >= next_tick:
                        self._tick(now)
                        next_tick = now + self._scheduler.tick_seconds
                self._carry_out()
            self._scheduler.close()
            self._carry_out()
        except BaseException as error:
            self._finished.put(error)
        finally:
            joined = frozenset(m.endpoint for m in members.values() if m.stage is not Stage.DIALLING)
            self._dialler.close(flush=joined)
            self._board.close()
            self._mailbox.close()

    def _tick(self, now: float) -> None:
        scheduler = self._scheduler
        scheduler.tick(now)
        capacity = scheduler.capacity if scheduler.liveness.started else 0
        if (scheduler.liveness.falling_back or scheduler.ledger.referred) and not self._local:
            trainer = Trainer(self._workload, self._offer.timeout, self._offer.code)
            self._local = LocalBackend(trainer, self._workload.grain, self._threads)
        if self._local:
            for delivery in self._local.collect(0):
                scheduler.trained_here(delivery.outcomes, now)
            room = self._local.room()
            capacity += len(scheduler.here.held) * 2 + (2 * room if scheduler.liveness.falling_back else 0)
            if len(leftovers := scheduler.leftovers(room, now)):
                self._local.submit(leftovers)
        was_none, self._capacity = not self._capacity, capacity
        if capacity and was_none:
            self._finished.put(None)  # The driver need not sleep out its wait.

    def _carry_out(self) -> None:
        for instruction in self._scheduler.instructions():
            match instruction:
                case Delivery():
                    self._finished.put(instruction)
                case Send():
                    self._dialler.send(instruction.endpoint, encode(instruction.message))
                case HangUp():
                    self._dialler.hang_up(instruction.endpoint)
                case Notice():
                    self._notify(instruction.text)

    def _on_mail(self, mail: Tasks | Lookup | None) -> None:
        if not isinstance(mail, Lookup):
            if mail is not None:
                self._scheduler.submit(mail, time.monotonic())
        elif isinstance(mail.endpoints, OSError):
            self._scheduler.roster.not_found(mail.name, worker_errors.of_lookup(mail.endpoints))
        else:
            self._scheduler.roster.found(mail.name, mail.endpoints, time.monotonic())

    def _on_reply(self, endpoint: str, raw: bytes) -> None:
        try:
            self._scheduler.receive(endpoint, decode_reply(raw), time.monotonic())
        except Malformed as error:
            self._scheduler.unreadable(endpoint, error, time.monotonic())

    def _on_break(self, endpoint: str, why: Break) -> None:
        self._scheduler.broken(endpoint, worker_errors.of_break(endpoint, why), time.monotonic())
