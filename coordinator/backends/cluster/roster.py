"""Who is there: what is known of each worker, dialling it, sending it the workload, and noticing it go."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeAlias

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.learners.pool import Pace
from fullrobin.common.learners.python.fingerprint import Fingerprint
from fullrobin.common.outcomes import Schema
from fullrobin.common.wire import messages as m
from fullrobin.common.wire.addresses import MAX_WORKERS
from fullrobin.common.wire.messages import MAX_HELD, Request, slice_size
from fullrobin.coordinator.backends.base import Delivery, Health, WorkerStatus
from fullrobin.coordinator.backends.cluster import worker_errors
from fullrobin.coordinator.backends.cluster.ledger import Ledger
from fullrobin.coordinator.backends.cluster.worker_errors import WorkerError

MOST_DOUBTS = 8
REST_SECONDS = 30.0
"""Each further rest is twice as long."""


class Stage(Enum):
    DIALLING = auto()
    LOADING = auto()
    READY = auto()


@dataclass(eq=False)
class Member:
    endpoint: str
    name: str
    """As the user would recognise it."""
    grain: int
    heard: float
    """When it last spoke, or was last dialled afresh."""
    stage: Stage = Stage.DIALLING
    error: WorkerError | None = None
    is_alias: bool = False
    """Whether it turned out to be a second address of another member."""
    boot: int | None = None
    refusing_boot: int | None = None
    threads: int = 0
    next_beat: float = 0.0
    serial: int = 0
    """Of its latest report."""
    awaited: int = 0
    """The serial of the latest chunk, which must be answered before the next goes."""

    held: Tasks = field(default_factory=lambda: NO_TASKS)
    """Roughly in the order of its training."""
    unconfirmed: list[tuple[int, Tasks]] = field(default_factory=list)
    """Batches, by serial, that were sent after its latest heartbeat was written."""
    pace: Pace = field(default_factory=Pace)
    slice: int = 1
    """How many tasks one of its threads takes at a time."""
    progressed: float = 0.0
    """When it last finished something, or was given something to start on."""
    hints: list[float] = field(default_factory=list)
    """When it was told to steal, since then."""
    stalled: bool = False

    slow: list[tuple[Tasks, float]] = field(default_factory=list)
    """The slices that were over a second old at its latest heartbeat, each with when it began."""
    queued: Tasks = field(default_factory=lambda: NO_TASKS)
    """What it had not started then."""
    is_starved: bool = False
    """Whether it had started nothing then, because other runs had all its threads."""

    doubts: int = 0
    """How many of its failures are of a new kind, and not yet confirmed."""
    rests: int = 0
    rests_until: float = 0.0

    trained: int = 0
    stolen: int = 0
    flagged: int = 0

    def record(self, tasks: int, seconds: float, now: float) -> None:
        self.pace.record(tasks, seconds)
        self.slice, self.is_starved = slice_size(self.pace, self.grain), False
        self.progress(now)

    def progress(self, now: float) -> None:
        self.progressed, self.hints, self.stalled = now, [], False

    @property
    def window(self) -> int:
        """How many tasks it should hold: enough to go on with while more are on their way."""
        slices = 6 if 0 < self.slice * (self.pace.per_task or 0) < 0.1 else 3
        return min(self.threads * slices * max(self.slice, self.grain), MAX_HELD)

    @property
    def is_benched(self) -> bool:
        """Whether it gets no work until it is known if its failures are its own fault."""
        return self.doubts >= MOST_DOUBTS

    @property
    def is_idle(self) -> bool:
        """Whether a thread of its is waiting for work."""
        return len(self.held) < self.threads and not self.is_benched and not self.is_starved

    @property
    def is_fit(self) -> bool:
        return not self.stalled and not self.is_benched

    @property
    def unstarted(self) -> Tasks:
        """A guess, since heartbeats are too rare to say."""
        started = min(self.threads * self.slice, len(self.held) // 2)
        return self.held[max(started, self.threads * self.grain) :]

    def status(self) -> WorkerStatus:
        working = self.stage is Stage.READY and len(self.held) and not self.stalled
        rate = self.threads / self.pace.per_task if working and self.pace.per_task else 0.0
        note = self.error.note if self.error else ""
        return WorkerStatus(
            self.name, self._health(), self.threads, self.trained, self.stolen, self.flagged, rate, note
        )

    def _health(self) -> Health:
        if self.stage is Stage.DIALLING:
            return self.error.health if self.error else "connecting"
        if self.stalled:
            return "stalled"
        return "loading" if self.stage is Stage.LOADING else "working" if len(self.held) else "idle"


@dataclass(slots=True)
class Send:
    """Dial first, if need be."""

    endpoint: str
    message: Request


@dataclass(slots=True)
class HangUp:
    endpoint: str


@dataclass(slots=True)
class Notice:
    text: str


Instruction: TypeAlias = Send | HangUp | Notice | Delivery


SILENCE_SECONDS = 6.0
MOST_ALIKE = 20
"""How many workers are named for one cause."""


@dataclass(frozen=True)
class Offer:
    """A run, as workers see it."""

    run: int
    blob: bytes
    digest: str
    learner: str
    same_bits: bool
    schema: Schema
    grain: int
    code: Fingerprint = field(default_factory=Fingerprint)
    timeout: float | None = None
    metric: str | None = None
    """If it is the user's own code."""


class Roster:
    def __init__(self, offer: Offer, ledger: Ledger, instruct: Callable[[Instruction], None]) -> None:
        self.members: dict[str, Member] = {}
        """By endpoint."""
        self.unfound: dict[str, WorkerError | None] = {}
        """Listed names with no address yet, and why, once that is known."""
        self.flagged: Tasks = NO_TASKS
        self._offer, self._ledger, self._instruct = offer, ledger, instruct
        self._serial = 0
        self._said: set[tuple[str, str]] = set()
        self._times_told: Counter[str] = Counter()

    def found(self, name: str, endpoints: list[str], now: float) -> None:
        self.unfound.pop(name, None)
        for endpoint in endpoints:
            if endpoint not in self.members and len(self.members) < MAX_WORKERS:
                is_apt = len(endpoints) == 1 and all(member.name != name for member in self.members.values())
                self.members[endpoint] = Member(
                    endpoint, name if is_apt else endpoint, self._offer.grain, now
                )

    def not_found(self, name: str, error: WorkerError) -> None:
        if name in self.unfound:
            self.unfound[name] = error
            self.explain(name, error)

    def order(self, member: Member, kind: Callable[..., m.Request], *fields: Any) -> int:
        """Send it an order, and return that order's serial."""
        self._serial += 1
        self._instruct(Send(member.endpoint, kind(self._offer.run, member.boot, self._serial, *fields)))
        return self._serial

    def tick(self, now: float) -> None:
        # Dialling costs far more than a ping, so in a long list those that are away are tried less often.
        redial_seconds = min(max(m.BEAT_SECONDS, len(self.members) / 100), SILENCE_SECONDS - 1)
        for member in self.members.values():
            if now - member.heard > SILENCE_SECONDS:
                # The connection is suspect too: after a cut, TCP can take minutes to try again.
                self._instruct(HangUp(member.endpoint))
                was_dialling = member.stage is Stage.DIALLING
                self.lose(member, worker_errors.NO_ANSWER if was_dialling else worker_errors.WENT_SILENT, now)
            if now >= member.next_beat:
                if member.stage is Stage.DIALLING:
                    member.next_beat = now + redial_seconds
                    self._instruct(Send(member.endpoint, m.Hello()))
                else:
                    member.next_beat = now + m.BEAT_SECONDS
                    self.order(member, m.Ping)

    def greet(self, member: Member, about: m.About, now: float) -> None:
        if member.stage is not Stage.DIALLING:
            return
        member.heard = now
        member.is_alias = any(
            other.boot == about.boot and other.stage is not Stage.DIALLING for other in self.members.values()
        )
        if member.is_alias or about.boot == member.refusing_boot:
            return
        if about.boot == member.boot and now < member.rests_until:
            return
        if error := worker_errors.of_kernel(about):
            self.lose(member, error, now)
            return
        member.stage, member.boot, member.threads = Stage.LOADING, about.boot, about.threads
        member.serial, member.progressed, offer = 0, now, self._offer
        opening = offer.digest, len(offer.blob), offer.learner, offer.code.files, offer.code.packages
        member.awaited = self.order(member, m.Open, *opening, offer.timeout, offer.metric)

    def send_more(self, member: Member, loading: m.Loading, now: float) -> None:
        if member.stage is Stage.READY:
            self.lose(member, worker_errors.FORGOT, now)
        elif loading.received < len(self._offer.blob) and loading.echo >= member.awaited:
            # It has seen the last chunk or something later, so what it lacks is either next or was lost.
            data = self._offer.blob[loading.received : loading.received + m.CHUNK_BYTES]
            member.awaited, member.progressed = self.order(member, m.Chunk, loading.received, data), now

    def admit(self, member: Member, now: float) -> None:
        if member.error:
            self._instruct(Notice(f"Worker {member.name} has joined."))
            self._said = {said for said in self._said if said[0] != member.name}
        member.stage, member.error = Stage.READY, None
        member.progress(now)

    def refuse(self, member: Member, error: WorkerError, now: float) -> None:
        """Have no more to do with it until it restarts."""
        if member.stage is not Stage.DIALLING:
            self.order(member, m.Close)
            member.refusing_boot = member.boot
        self.lose(member, error, now)

    def rest(self, member: Member, failure: str, now: float) -> None:
        """Give it nothing for a while, or until it restarts. What went wrong there may mend itself."""
        seconds = REST_SECONDS * 2**member.rests
        member.rests, member.rests_until = member.rests + 1, now + seconds
        self.order(member, m.Close)
        self.lose(member, worker_errors.of_failure(failure, seconds), now)

    def lose(self, member: Member, error: WorkerError, now: float) -> None:
        """Take back what it holds, and go back to dialling it."""
        was_dialling, member.stage, member.heard = member.stage is Stage.DIALLING, Stage.DIALLING, now
        if was_dialling and member.boot is not None and error.health != "refused":
            return  # How it went is more telling than that it is still away.
        member.error, member.is_alias = error, False
        unfinished = self._ledger.still_open(member.held)
        self._ledger.reassign(member.held)
        member.held, member.queued, member.unconfirmed, member.slow = NO_TASKS, NO_TASKS, [], []
        member.is_starved = False
        if not len(unfinished) or error.health in ("refused", "resting"):
            self.explain(member.name, error)
        elif error is worker_errors.LEFT:
            self._instruct(Notice(f"Worker {member.name} has left, and handed its work back."))
        else:
            member.flagged += len(unfinished)
            self.flagged = np.union1d(self._ledger.still_open(self.flagged), unfinished)
            moved = f"The work that it held ({len(unfinished):,}) is flagged and reassigned."
            self._instruct(Notice(f"Worker {member.name}: {error.note} {moved}"))

    def explain(self, name: str, error: WorkerError) -> None:
        """Each worker's error is told once, and each piece of advice is given once."""
        if (name, error.note) in self._said:
            return
        self._said.add((name, error.note))
        self._times_told[error.cause] += 1
        times = self._times_told[error.cause]
        if times <= MOST_ALIKE:
            is_advised = sum(note == error.note for _, note in self._said) > 1
            text = f"{error.cause}." if is_advised else error.note
            self._instruct(Notice(f"Worker {name}: {text}"))
        elif times == MOST_ALIKE + 1:
            self._instruct(Notice(f"More workers: {error.cause}. `fullrobin status` lists them all."))
