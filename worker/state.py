"""A worker's logic: events and the time in, instructions out. No sockets, threads or clocks belong here."""

import math
from dataclasses import dataclass, field
from itertools import count
from typing import TypeAlias

import numpy as np

from fullrobin.common import VERSION
from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.errors import Malformed
from fullrobin.common.learners.pool import Pace
from fullrobin.common.learners.registry import KERNEL_VERSION
from fullrobin.common.outcomes import Outcomes, check_tasks
from fullrobin.common.wire import messages as m
from fullrobin.common.wire.addresses import is_endpoint
from fullrobin.common.wire.messages import Reply, Steal, pack_outcomes, sendable, slice_size
from fullrobin.worker.allowlist import objection_to


@dataclass(slots=True)
class Answer:
    """Send on a connection that the other side made. If it is gone, call `disconnected`."""

    route: bytes
    message: Reply


@dataclass(slots=True)
class AskPeer:
    endpoint: str
    message: Steal


@dataclass(slots=True)
class HangUp:
    endpoint: str


@dataclass(slots=True)
class Load:
    """Make ready to train this workload, then call `loaded` or `load_failed`."""

    slot: int
    """Names one opening of a run: a run that is dropped and opened again gets another."""
    blob: bytes
    opening: m.Open


@dataclass(slots=True)
class Unload:
    """Stop the slot's trainings and let go of its data."""

    slot: int


@dataclass(slots=True)
class Train:
    """Train on one free thread, then call `finished`, even if the slot was unloaded meanwhile."""

    slot: int
    ticket: int
    tasks: Tasks


@dataclass(slots=True)
class Abandon:
    """Stop that slice's training. `finished` is still called."""

    ticket: int


@dataclass(slots=True)
class Log:
    text: str


Instruction: TypeAlias = Answer | AskPeer | HangUp | Load | Unload | Train | Abandon | Log


class Backlog:
    """The tasks that a worker holds for one run: its queue, and the slices that are training."""

    def __init__(self, task_count: int, grain: int) -> None:
        self.queue: Tasks = NO_TASKS
        self.training: dict[int, Tasks] = {}
        """By ticket."""
        self._holds = np.zeros(task_count, np.bool_)
        self._grain = grain
        self._pace = Pace()
        self._first_seen: dict[int, float] = {}
        self._looked = 0.0
        self._cancelled: dict[int, Tasks] = {}
        self._singles = 0
        """How many of the next slices are to have one task each."""

    def look(self, now: float) -> None:
        """Slices are aged by the heartbeat, which spares starting one from knowing the time."""
        self._looked = now
        self._first_seen = {ticket: self._first_seen.get(ticket, now) for ticket in self.training}

    def slices(self) -> tuple[tuple[int, float], ...]:
        now = self._looked
        return tuple(
            (len(tasks), now - self._first_seen.get(ticket, now)) for ticket, tasks in self.training.items()
        )

    def everything(self) -> Tasks:
        return np.concatenate([*self.training.values(), self.queue])

    def add(self, tasks: Tasks) -> int:
        """Queue those that are not held already, and count them. Raises Malformed."""
        check_tasks(tasks, len(self._holds))
        new = tasks[~self._holds[tasks]]
        self._holds[new] = True
        self.queue = np.concatenate([self.queue, new])
        return len(new)

    def drop(self, tasks: Tasks) -> None:
        """Those that have started go on."""
        unwanted = np.isin(self.queue, tasks)
        self._holds[self.queue[unwanted]] = False
        self.queue = self.queue[~unwanted]

    def cancel(self, tasks: Tasks) -> list[int]:
        """The tickets of the slices that have to be abandoned for it."""
        self.drop(tasks)
        tickets = [ticket for ticket, started in self.training.items() if np.isin(started, tasks).any()]
        self._cancelled |= dict.fromkeys(tickets, tasks)
        return tickets

    def give_away(self, kept: int) -> Tasks:
        """Take all but the first `kept` off the queue."""
        self.queue, given = self.queue[:kept], self.queue[kept:]
        self._holds[given] = False
        return given

    def start(self, ticket: int, threads: int) -> Tasks:
        """Slices shrink as the queue runs out, so that other threads and thieves can share the end."""
        half_a_share = math.ceil(len(self.queue) / (2 * threads * self._grain)) * self._grain
        size = 1 if self._singles else min(slice_size(self._pace, self._grain), half_a_share)
        self._singles = max(self._singles - 1, 0)
        self.training[ticket], self.queue = self.queue[:size], self.queue[size:]
        return self.training[ticket]

    def finish(self, ticket: int, seconds: float) -> None:
        tasks = self.training.pop(ticket)
        self._holds[tasks] = False
        self._cancelled.pop(ticket, None)
        self._pace.record(len(tasks), seconds)

    def take_back(self, ticket: int) -> None:
        """The slice was abandoned. What is still wanted of it comes next, a task at a time."""
        tasks = self.training.pop(ticket)
        self.queue = np.concatenate([tasks, self.queue])
        self._singles += len(tasks)
        self.drop(self._cancelled.pop(ticket, NO_TASKS))


CACHE_SECONDS = 600.0
CACHE_SIZE = 2


@dataclass(eq=False)
class Run:
    number: int
    slot: int
    opening: m.Open
    route: bytes
    expires: float
    """When to drop it, unless its coordinator speaks first."""
    echo: int = 0
    arriving: bytearray = field(default_factory=bytearray)
    blob: bytes | None = None
    """The packed workload, once it is whole."""
    backlog: Backlog | None = None
    """Once it is loaded."""
    peers: set[str] = field(default_factory=set)
    """Those that it has dialled to steal from."""
    stolen: int = 0
    """Since the last heartbeat."""
    trained: int = 0
    served: float = 0.0
    """Seconds of training, on a scale that all runs share, so that they can take turns."""


class WorkloadCache:
    """The workloads of the last few runs, so that a run that resumes or reconnects sends nothing again."""

    def __init__(self) -> None:
        self.blobs: dict[str, tuple[bytes, float]] = {}

    def put(self, digest: str, blob: bytes, now: float) -> None:
        self.blobs.pop(digest, None)
        self.blobs[digest] = (blob, now)
        self.blobs = dict(list(self.blobs.items())[-CACHE_SIZE:])

    def get(self, digest: str) -> bytes | None:
        return self.blobs[digest][0] if digest in self.blobs else None

    def tidy(self, now: float) -> None:
        self.blobs = {digest: kept for digest, kept in self.blobs.items() if now - kept[1] < CACHE_SECONDS}


MAX_RUNS = 8
MOST_PEERS = 16
"""Connections that a run keeps open for later steals."""
PATIENCE_SECONDS = 30.0
"""For a coordinator that is connected but says nothing."""
GRACE_SECONDS = 3.0
"""For one whose connection has ended: if it dials again at once, a long training is not lost."""
PARTING_SECONDS = 2.0


class WorkerState:
    def __init__(self, boot: int, threads: int, allowed: tuple[str, ...]) -> None:
        self.boot, self.threads, self.allowed = boot, threads, allowed
        self.runs: dict[int, Run] = {}
        self.cache = WorkloadCache()
        self.has_left = False
        self._busy = self._trained = 0
        self._numbers = count(1)
        self._next_beat = 0.0
        self._leave_by: float | None = None
        self._instructions: list[Instruction] = []

    def instructions(self) -> list[Instruction]:
        """What is to be done, since the last call."""
        self._start_slices()
        instructions, self._instructions = self._instructions, []
        return instructions

    def receive(self, route: bytes, request: m.Request, now: float) -> None:
        if isinstance(request, m.Hello):
            self._introduce(route)
        elif isinstance(request, m.Steal):
            self._be_robbed(route, request)
        elif request.boot == self.boot and request.run in self.runs:
            self._obey(self.runs[request.run], route, request, now)
        elif request.boot == self.boot and isinstance(request, m.Open):
            self._open(route, request, now)
        elif not isinstance(request, m.Close):
            self._instructions.append(Answer(route, m.Forgotten(*self._header(request.run, request.serial))))

    def receive_loot(self, loot: m.Loot) -> None:
        run = self.runs.get(loot.run)
        if run and run.backlog:
            try:
                run.stolen += run.backlog.add(loot.tasks)
            except Malformed:
                return  # The coordinator will find that nobody holds them.
            self._beat(run)

    def disconnected(self, route: bytes, now: float) -> None:
        for run in self.runs.values():
            if run.route == route:
                run.expires = min(run.expires, now + GRACE_SECONDS)
                if run.backlog:
                    run.backlog.give_away(0)

    def loaded(self, slot: int, task_count: int, grain: int) -> None:
        if run := self._in_slot(slot):
            run.backlog = Backlog(task_count, grain)
            self._beat(run)

    def load_failed(self, slot: int, reason: str, now: float) -> None:
        if run := self._in_slot(slot):
            self._abort(run, reason, now)

    def finished(self, slot: int, ticket: int, outcomes: Outcomes | None, seconds: float) -> None:
        self._busy -= 1
        run = self._in_slot(slot)
        if run and run.backlog and outcomes is None:
            run.backlog.take_back(ticket)
        elif run and run.backlog and outcomes:
            run.backlog.finish(ticket, seconds)
            run.served += seconds
            run.trained += len(outcomes)
            self._trained += len(outcomes)
            self._start_slices()  # First, so that the thread does not wait while these are sent.
            for fields in pack_outcomes(outcomes, seconds):
                whole = (*self._header(run.number, run.echo), *fields)
                self._tell(run, m.Trained(*whole))

    def leave(self, now: float) -> None:
        """Start nothing more, give what is training a moment to finish, and say goodbye."""
        self._leave_by = self._leave_by or now + PARTING_SECONDS

    def tick(self, now: float) -> None:
        if self._leave_by is not None and (not self._busy or now >= self._leave_by):
            for run in list(self.runs.values()):
                self._tell(run, m.Leaving(*self._header(run.number, run.echo)))
                self._drop(run, "handed back", now)
            self.has_left = True
        if now >= self._next_beat:
            self._next_beat = now + m.BEAT_SECONDS
            self.cache.tidy(now)
            for run in list(self.runs.values()):
                if now >= run.expires:
                    self._drop(run, "dropped, because its coordinator has gone", now)
                    continue
                if run.backlog:
                    run.backlog.look(now)
                self._beat(run)

    def _introduce(self, route: bytes) -> None:
        load = (self._busy, len(self.runs), self._trained)
        about = m.About(self.boot, VERSION, KERNEL_VERSION, self.threads, *load, self.allowed)
        self._instructions.append(Answer(route, about))

    def _open(self, route: bytes, order: m.Open, now: float) -> None:
        reason = objection_to(order.learner, order.metric, self.allowed)
        if order.size > m.MAX_WORKLOAD_BYTES:
            reason = f"the data set is too large: a worker takes {m.MAX_WORKLOAD_BYTES >> 20:,} MB at most."
        if reason:
            self._refuse(route, order.run, order.serial, reason, lasting=True)
        elif len(self.runs) >= MAX_RUNS:
            reason = f"it is already serving {MAX_RUNS} runs. It will join when one of them ends."
            self._refuse(route, order.run, order.serial, reason, lasting=False)
        else:
            run = Run(order.run, next(self._numbers), order, route, now)
            run.served = min((other.served for other in self.runs.values()), default=0.0)
            self.runs[run.number] = run
            self._instructions.append(Log(f"Run {run.number:x} opened, with the learner {order.learner}."))
            if blob := self.cache.get(run.opening.digest):
                self._load(run, blob)
            run.echo = order.serial - 1
            self._obey(run, route, order, now)

    def _obey(self, run: Run, route: bytes, order: m.Order, now: float) -> None:
        if order.serial <= run.echo:
            return
        run.echo, run.route, run.expires = order.serial, route, now + PATIENCE_SECONDS
        try:
            match order:
                case m.Batch() if run.backlog:
                    run.backlog.add(order.tasks)
                case m.Drop() if run.backlog:
                    run.backlog.drop(order.tasks)
                    self._beat(run)
                case m.Cancel() if run.backlog:
                    self._instructions += map(Abandon, run.backlog.cancel(order.tasks))
                case m.Hint() if run.backlog and not len(run.backlog.queue):
                    self._steal(run, order)
                case m.Chunk():
                    self._take_chunk(run, order)
                case m.Open():
                    if run.backlog:
                        run.backlog.give_away(0)  # The coordinator lost touch, and has reassigned them.
                    self._beat(run)
                case m.Close():
                    self._drop(run, "ended", now)
        except Malformed as error:
            self._abort(run, f"it was sent a malformed message: {error}.", now)

    def _take_chunk(self, run: Run, chunk: m.Chunk) -> None:
        if len(chunk.data) > m.CHUNK_BYTES or chunk.offset + len(chunk.data) > run.opening.size:
            raise Malformed("a chunk of the data set is too large")
        if run.blob is None and chunk.offset == len(run.arriving):
            run.arriving += chunk.data
            if len(run.arriving) == run.opening.size:
                self._load(run, bytes(run.arriving))
        self._beat(run)

    def _load(self, run: Run, blob: bytes) -> None:
        run.blob, run.arriving = blob, bytearray()
        self._instructions.append(Load(run.slot, blob, run.opening))

    def _steal(self, run: Run, hint: m.Hint) -> None:
        if not is_endpoint(hint.endpoint):
            raise Malformed("a peer's address is not numeric")
        if len(run.peers) >= MOST_PEERS:
            self._instructions += map(HangUp, sorted(run.peers))
            run.peers.clear()
        if self._leave_by is None:
            run.peers.add(hint.endpoint)
            self._instructions.append(AskPeer(hint.endpoint, m.Steal(run.number, hint.peer_boot)))

    def _be_robbed(self, route: bytes, steal: m.Steal) -> None:
        run = self.runs.get(steal.run)
        if steal.boot == self.boot and run and run.backlog and len(run.backlog.queue):
            loot = run.backlog.give_away(len(run.backlog.queue) // 2)
            self._instructions.append(Answer(route, m.Loot(run.number, self.boot, loot)))
            self._beat(run)

    def _start_slices(self) -> None:
        while self._busy < self.threads and self._leave_by is None:
            waiting = [(r, r.backlog) for r in self.runs.values() if r.backlog and len(r.backlog.queue)]
            if not waiting:
                return
            run, backlog = min(waiting, key=lambda pair: (len(pair[1].training), pair[0].served))
            ticket = next(self._numbers)
            self._busy += 1
            self._instructions.append(Train(run.slot, ticket, backlog.start(ticket, self.threads)))

    def _beat(self, run: Run) -> None:
        header = self._header(run.number, run.echo)
        if run.backlog is None:
            self._tell(run, m.Loading(*header, len(run.arriving) if run.blob is None else run.opening.size))
        else:
            self._tell(run, m.Holding(*header, run.backlog.everything(), run.backlog.slices(), run.stolen))
            run.stolen = 0

    def _abort(self, run: Run, reason: str, now: float) -> None:
        self._refuse(run.route, run.number, run.echo, reason, lasting=True)
        self._drop(run, "dropped", now)

    def _refuse(self, route: bytes, number: int, echo: int, reason: str, lasting: bool) -> None:
        refusal = m.Refusal(*self._header(number, echo), sendable(reason), lasting)
        self._instructions.append(Answer(route, refusal))
        if lasting:
            self._instructions.append(Log(f"This worker refused run {number:x}: {refusal.reason}"))

    def _drop(self, run: Run, how: str, now: float) -> None:
        del self.runs[run.number]
        if run.blob and run.backlog:  # Only loading proves that the bytes match their hash.
            self.cache.put(run.opening.digest, run.blob, now)
        shared = {peer for other in self.runs.values() for peer in other.peers}
        self._instructions += [Unload(run.slot), *map(HangUp, sorted(run.peers - shared))]
        self._instructions.append(Log(f"Run {run.number:x} {how}. It trained {run.trained:,} here."))

    def _tell(self, run: Run, report: m.Reply) -> None:
        self._instructions.append(Answer(run.route, report))

    def _header(self, number: int, echo: int) -> tuple[int, int, int, int]:
        return number, self.boot, next(self._numbers), echo

    def _in_slot(self, slot: int) -> Run | None:
        return next((run for run in self.runs.values() if run.slot == slot), None)
