"""Who is there: dialling workers, sending them the workload, and noticing when they go."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.outcomes import Schema
from fullrobin.common.wire import messages as m
from fullrobin.common.wire.addresses import MAX_WORKERS
from fullrobin.coordinator.backends.cluster import troubles
from fullrobin.coordinator.backends.cluster.instructions import HangUp, Instruction, Notice, Send
from fullrobin.coordinator.backends.cluster.ledger import Ledger
from fullrobin.coordinator.backends.cluster.member import Member, Stage
from fullrobin.coordinator.backends.cluster.troubles import Trouble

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
    built_in: bool
    schema: Schema
    grain: int


class Roster:
    def __init__(self, offer: Offer, ledger: Ledger, instruct: Callable[[Instruction], None]) -> None:
        self.members: dict[str, Member] = {}
        """By endpoint."""
        self.unfound: dict[str, Trouble | None] = {}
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

    def not_found(self, name: str, trouble: Trouble) -> None:
        if name in self.unfound:
            self.unfound[name] = trouble
            self.explain(name, trouble)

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
                self.lose(member, troubles.NO_ANSWER if was_dialling else troubles.WENT_SILENT, now)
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
        if trouble := troubles.of_kernel(about):
            self.lose(member, trouble, now)
            return
        member.stage, member.boot, member.threads = Stage.LOADING, about.boot, about.threads
        member.serial, member.progressed, member.has_succeeded, member.has_failed = 0, now, False, False
        offer = self._offer
        member.awaited = self.order(member, m.Open, offer.digest, len(offer.blob), offer.learner)

    def send_more(self, member: Member, loading: m.Loading, now: float) -> None:
        if member.stage is Stage.READY:
            self.lose(member, troubles.FORGOT, now)
        elif loading.received < len(self._offer.blob) and loading.echo >= member.awaited:
            # It has seen the last chunk or something later, so what it lacks is either next or was lost.
            data = self._offer.blob[loading.received : loading.received + m.CHUNK_BYTES]
            member.awaited, member.progressed = self.order(member, m.Chunk, loading.received, data), now

    def admit(self, member: Member, now: float) -> None:
        if member.trouble:
            self._instruct(Notice(f"Worker {member.name} has joined."))
            self._said = {said for said in self._said if said[0] != member.name}
        member.stage, member.trouble = Stage.READY, None
        member.progress(now)

    def refuse(self, member: Member, trouble: Trouble, now: float) -> None:
        """Have no more to do with it until it restarts."""
        if member.stage is not Stage.DIALLING:
            self.order(member, m.Close)
            member.refusing_boot = member.boot
        self.lose(member, trouble, now)

    def lose(self, member: Member, trouble: Trouble, now: float) -> None:
        """Take back what it holds, and go back to dialling it."""
        was_dialling, member.stage, member.heard = member.stage is Stage.DIALLING, Stage.DIALLING, now
        if was_dialling and member.boot is not None and trouble.health != "refused":
            return  # How it went is more telling than that it is still away.
        member.trouble, member.is_alias = trouble, False
        unfinished = self._ledger.still_open(member.held)
        self._ledger.reassign(member.held)
        member.held, member.unconfirmed = NO_TASKS, []
        if not len(unfinished) or trouble.health == "refused":
            self.explain(member.name, trouble)
        elif trouble is troubles.LEFT:
            self._instruct(Notice(f"Worker {member.name} has left, and handed its work back."))
        else:
            member.flagged += len(unfinished)
            self.flagged = np.union1d(self._ledger.still_open(self.flagged), unfinished)
            moved = f"The work that it held ({len(unfinished):,}) is flagged and reassigned."
            self._instruct(Notice(f"Worker {member.name}: {trouble.note} {moved}"))

    def explain(self, name: str, trouble: Trouble) -> None:
        """Each worker's trouble is told once, and each piece of advice is given once."""
        if (name, trouble.note) in self._said:
            return
        self._said.add((name, trouble.note))
        self._times_told[trouble.cause] += 1
        times = self._times_told[trouble.cause]
        if times <= MOST_ALIKE:
            is_advised = sum(note == trouble.note for _, note in self._said) > 1
            text = f"{trouble.cause}." if is_advised else trouble.note
            self._instruct(Notice(f"Worker {name}: {text}"))
        elif times == MOST_ALIKE + 1:
            self._instruct(Notice(f"More workers: {trouble.cause}. `fullrobin status` lists them all."))
