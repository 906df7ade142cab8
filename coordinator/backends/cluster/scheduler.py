"""The coordinator's logic: events and the time in, instructions out. No sockets, threads or clocks."""

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.errors import Malformed
from fullrobin.common.outcomes import Outcomes, check_tasks
from fullrobin.common.wire import messages as m
from fullrobin.common.wire.messages import unpack_outcomes
from fullrobin.coordinator.backends.base import (
    COORDINATOR,
    BackendStatus,
    Delivery,
    Overdue,
    WorkerStatus,
    overdue_seconds,
)
from fullrobin.coordinator.backends.cluster import worker_errors
from fullrobin.coordinator.backends.cluster.dispatch import Dispatch
from fullrobin.coordinator.backends.cluster.health import Confirmation, Liveness
from fullrobin.coordinator.backends.cluster.ledger import Ledger
from fullrobin.coordinator.backends.cluster.roster import Instruction, Member, Notice, Offer, Roster, Stage
from fullrobin.coordinator.backends.cluster.worker_errors import WorkerError

OWN_PAUSE_SECONDS = 2.0


class Scheduler:
    def __init__(self, offer: Offer, names: list[str], now: float) -> None:
        self._offer, self._ticked = offer, now
        self._instructions: list[Instruction] = []
        self._instruct = self._instructions.append
        self._disagreeing: set[str] = set()
        self.ledger = Ledger(offer.schema.task_count)
        self.roster = Roster(offer, self.ledger, self._instruct)
        self.roster.unfound = dict.fromkeys(names)
        self.liveness = Liveness(self.roster, self._instruct, now)
        self._dispatch = Dispatch(self.ledger, self.roster)
        self._confirmation = Confirmation(self.ledger, self.roster, self._dispatch)
        self.here = Member("", COORDINATOR, offer.grain, now)
        """This process, as a holder of leftovers."""
        self.capacity = 0
        """How many open tasks keep the workers busy: what they should hold, and as much again."""

    @property
    def tick_seconds(self) -> float:
        """A tick looks at every worker. It is urgent only while somebody may run out of work."""
        is_steady = self.ledger.queue and not self.liveness.falling_back
        return max(0.05 if is_steady else 0.01, len(self.roster.members) / 5000)

    def instructions(self) -> list[Instruction]:
        """What is to be done, since the last call."""
        instructions = self._instructions.copy()
        self._instructions.clear()
        return instructions

    def submit(self, tasks: Tasks, now: float) -> None:
        all_were_fed = bool(self.ledger.queue)
        if not (fits := m.fits_a_reply(tasks, self._offer.schema)).all():
            self.ledger.refer(tasks[~fits])
            tasks = tasks[fits]
        self.ledger.add(tasks)
        if not all_were_fed:
            self._dispatch.share_out(self._ready(), now)

    def receive(self, endpoint: str, reply: m.Reply, now: float) -> None:
        member = self.roster.members[endpoint]
        try:
            if isinstance(reply, m.Report):
                if reply.run == self._offer.run:
                    self._read_report(member, reply, now)
            elif isinstance(reply, m.About):
                self.roster.greet(member, reply, now)
            elif isinstance(reply, m.Objection):
                self.roster.refuse(member, worker_errors.of_objection(reply.reason), now)
        except Malformed as error:
            self.unreadable(endpoint, error, now)

    def unreadable(self, endpoint: str, error: Malformed, now: float) -> None:
        self.roster.refuse(self.roster.members[endpoint], worker_errors.of_malformed(error), now)

    def broken(self, endpoint: str, error: WorkerError, now: float) -> None:
        self.roster.lose(self.roster.members[endpoint], error, now)

    def tick(self, now: float) -> None:
        pause, self._ticked = now - self._ticked, now
        if pause > OWN_PAUSE_SECONDS:  # This process was suspended, which is not the workers' fault.
            for member in self.roster.members.values():
                member.heard, member.progressed = now, min(member.progressed + pause, now)
        self.roster.tick(now)
        self.liveness.tick(now)
        self.ledger.expire(now)
        ready = self._ready()
        self._confirmation.tick(ready)
        self._dispatch.share_out(ready, now)
        self._dispatch.even_out(ready, self.here, now)
        self.capacity = 2 * sum(member.window for member in ready)

    def leftovers(self, most: int, now: float) -> Tasks:
        """What this process should start training. Pass the outcomes to `trained_here`."""
        if not self.liveness.falling_back and not self.ledger.referred:
            return NO_TASKS
        tasks = self.ledger.take_referred(most)
        twice, tasks = self.ledger.divide(tasks, self.here.held)
        self.ledger.holders[twice] -= 1
        if self.liveness.falling_back:
            tasks = np.concatenate([tasks, self.ledger.take(most - len(tasks))])
            for stalled in self._ready():
                # From the back, since the front may hang here too.
                unfinished = self.ledger.still_open(stalled.held)[::-1]
                copies = self.ledger.divide(unfinished, np.concatenate([self.here.held, tasks]))[1]
                copies = copies[: most - len(tasks)]
                self.ledger.hold(copies)
                tasks = np.concatenate([tasks, copies])
        if not len(self.here.held):
            self.here.progressed = now
        self.here.held = np.concatenate([self.here.held, tasks])
        return tasks

    def trained_here(self, outcomes: Outcomes, now: float) -> None:
        self.here.progressed = now
        self._release(self.here, outcomes)
        self._confirmation.of_coordinator(outcomes, now)
        self._settle(self.here, outcomes)

    def close(self) -> None:
        for member in self.roster.members.values():
            if member.stage is not Stage.DIALLING:
                self.roster.order(member, m.Close)

    def status(self) -> BackendStatus:
        members = [member for member in self.roster.members.values() if not member.is_alias]
        unfound = [
            WorkerStatus(name, "connecting", note=error.note if error else "")
            for name, error in self.roster.unfound.items()
        ]
        held = np.concatenate([self.here.held, *(member.held for member in members)])
        return BackendStatus(
            (*(member.status() for member in members), *unfound),
            self.ledger.still_open(held),
            self.ledger.still_open(self.roster.flagged),
            tuple(
                Overdue(unfinished, member.name, self._ticked - began)
                for member in members
                for tasks, began in member.slow
                if self._ticked - began > overdue_seconds(self.liveness.longest_slice)
                and len(unfinished := self.ledger.still_open(tasks))
            ),
        )

    def _read_report(self, member: Member, report: m.Report, now: float) -> None:
        is_current = member.stage is not Stage.DIALLING and report.boot == member.boot
        is_news = is_current and report.serial > member.serial
        if is_news:
            member.heard, member.serial = now, report.serial
        if isinstance(report, m.Trained):
            # However late it is, an outcome is as good as any other.
            outcomes = unpack_outcomes(report, self._offer.schema)
            if is_news:
                member.record(len(outcomes), report.seconds, now)
            if not outcomes.failures:  # A failure can be quick where a training is long.
                self.liveness.longest_slice = max(self.liveness.longest_slice, report.seconds)
            self._take_in(member, outcomes, is_news, now)
        elif isinstance(report, m.Forgotten):
            if member.stage is not Stage.DIALLING and report.echo >= member.awaited:
                self.roster.lose(member, worker_errors.FORGOT, now)
        elif is_news:
            self._read_news(member, report, now)
        if member.stage is Stage.READY and self.ledger.queue:
            self._dispatch.top_up(member, member.window, now)

    def _read_news(self, member: Member, report: m.Report, now: float) -> None:
        match report:
            case m.Holding():
                self._reconcile(member, report, now)
            case m.Loading():
                self.roster.send_more(member, report, now)
            case m.Refusal():
                part_with = self.roster.refuse if report.lasting else self.roster.lose
                part_with(member, worker_errors.refused(report.reason), now)
            case m.Leaving():
                self.roster.lose(member, worker_errors.LEFT, now)

    def _reconcile(self, member: Member, holding: m.Holding, now: float) -> None:
        check_tasks(holding.tasks, self._offer.schema.task_count)
        if member.stage is Stage.LOADING:
            self.roster.admit(member, now)
        # A batch that crossed this heartbeat on the wire is not missing from it.
        member.unconfirmed = [sent for sent in member.unconfirmed if sent[0] > holding.echo]
        held = holding.tasks
        for _, batch in member.unconfirmed:
            held = np.concatenate([held, self.ledger.divide(batch, held)[1]])
        self.ledger.exchange(member.held, held, now)
        was_starved, member.is_starved = member.is_starved, bool(len(holding.tasks) and not holding.slices)
        if holding.stolen or (len(held) and not len(member.held)) or was_starved > member.is_starved:
            member.progress(now)
        member.held, member.queued, member.slow = held, holding.tasks, []
        for size, seconds in holding.slices:
            started, member.queued = member.queued[:size], member.queued[size:]
            if seconds:
                member.slow.append((started, now - seconds))
        member.stolen += holding.stolen
        self._cancel_finished(member, member.queued)
        if any(began < now - self.liveness.patience for _, began in member.slow):
            self._dispatch.call_off(member, self._ready(), now - self.liveness.patience)

    def _take_in(self, member: Member, outcomes: Outcomes, is_news: bool, now: float) -> None:
        finished = self._release(member, outcomes)
        is_news = is_news and member.stage is Stage.READY
        self._settle(member, self._confirmation.of_worker(member, outcomes, is_news, now))
        if outcomes.failures:
            self.ledger.mislay(finished, now)

    def _release(self, member: Member, outcomes: Outcomes) -> Tasks:
        finished, member.held = self.ledger.divide(member.held, outcomes.tasks)
        self.ledger.holders[finished] -= 1
        member.slow = [
            (tasks, began) for tasks, began in member.slow if not len(self.ledger.divide(tasks, finished)[0])
        ]
        return finished

    def _settle(self, member: Member, outcomes: Outcomes) -> None:
        first, differing = self.ledger.settle(outcomes)
        if len(first):
            member.trained += len(first)
            self._instruct(Delivery(member.name, first))
            if self.ledger.holders[first.tasks].any():
                for other in self._ready():
                    self._cancel_finished(other, other.held)
        if len(differing) and self._offer.same_bits and member.name not in self._disagreeing:
            self._disagreeing.add(member.name)
            text = (
                f"Task {differing[0]} was trained twice, and the result from {member.name} differs from the "
                "first, which stands. Built-in learners should agree everywhere: a machine may be faulty."
            )
            self._instruct(Notice(text))

    def _cancel_finished(self, member: Member, tasks: Tasks) -> None:
        if len(finished := tasks[~self.ledger.open[tasks]]):
            self.roster.order(member, m.Drop, finished[: m.MAX_HELD])

    def _ready(self) -> list[Member]:
        return [member for member in self.roster.members.values() if member.stage is Stage.READY]
